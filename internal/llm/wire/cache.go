package wire

import (
	"slices"
	"strings"

	"praison/internal/tools"
)

// Cache says which starts of a prompt will be sent again, so that the provider's prompt cache keeps those and no others.
type Cache struct {
	Rules     CacheRules
	Shared    []Cut // where the starts end that other conversations have too, shortest first; at most two
	Continues bool  // the whole prompt is likely to start the next request
}

// CacheRules is a way of telling a server what to cache.
type CacheRules int

// The rules. Under both of the last, a write costs more than plain input.
const (
	AutomaticCache CacheRules = iota // the server is told nothing
	ClaudeCache                      // caches only up to a breakpoint
	OpenAICache                      // also caches the whole prompt, unless told not to
)

// Cut is a place in a prompt: after so many bytes of a message's text.
type Cut struct{ Message, Bytes int }

// Part is a text or an image of a message.
type Part struct {
	Text       string
	Image      *tools.Image
	Breakpoint bool // a cached prefix ends with it
}

// Parts splits a message at its breakpoints. It returns nil for one that can be sent as a plain text.
func (r *Request) Parts(i int) []Part {
	message, done := &r.Messages[i], 0
	var parts []Part
	for _, cut := range r.Cache.Shared {
		if cut.Message == i && r.Cache.Rules != AutomaticCache {
			parts = append(parts, Part{Text: message.Text[done:cut.Bytes], Breakpoint: true})
			done = cut.Bytes
		}
	}
	endsPrefix := r.EndsPrefix(i)
	if parts == nil && len(message.Images) == 0 && !endsPrefix {
		return nil
	}
	if rest := message.Text[done:]; strings.TrimSpace(rest) != "" { // Claude refuses a blank part
		parts = append(parts, Part{Text: rest})
	}
	for j := range message.Images {
		parts = append(parts, Part{Image: &message.Images[j]})
	}
	if endsPrefix && parts != nil {
		parts[len(parts)-1].Breakpoint = true
	}
	return parts
}

// EndsPrefix reports whether Claude is to cache the conversation up to the end of a message.
func (r *Request) EndsPrefix(i int) bool {
	return r.Cache.Rules == ClaudeCache && r.Cache.Continues && r.endsRequest(i)
}

// endsRequest reports whether a message is the last of this request or of the one before it. Claude looks for an entry
// only 20 blocks back from a breakpoint, and one round of parallel calls can add more.
func (r *Request) endsRequest(i int) bool {
	rest := r.Messages[i+1:]
	return len(rest) == 0 || rest[0].Role == Assistant && !slices.ContainsFunc(rest[1:], func(m Message) bool { return m.Role == Assistant })
}

// EndPart closes the object of a part, with its breakpoint if it has one.
func (b *Body) EndPart(request *Request, breakpoint bool) *Body {
	switch {
	case !breakpoint:
		return b.Raw("}")
	case request.Cache.Rules == ClaudeCache:
		return b.Raw(`,"cache_control":{"type":"ephemeral"}}`)
	}
	return b.Raw(`,"prompt_cache_breakpoint":{"mode":"explicit"}}`)
}

// CacheOptions keeps OpenAI from charging a write for the end of a prompt that will not be sent again.
func (b *Body) CacheOptions(request *Request) {
	if request.Cache.Rules == OpenAICache && !request.Cache.Continues {
		b.Raw(`,"prompt_cache_options":{"mode":"explicit"}`)
	}
}
