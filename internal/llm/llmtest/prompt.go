package llmtest

import (
	"bytes"
	"errors"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// imageBytes is the text that costs as much as an image.
const imageBytes = 1000 * bytesPerToken

// block is a piece of a prompt, as a prompt cache sees it.
type block struct {
	role       string // tools, system, user, assistant or tool
	text       string // what is billed
	identity   string // what else must match
	breakpoint bool
	endsTurn   bool // it is the last before a reply
}

func (r *Request) isClaude() bool { return r.Claude || strings.Contains(r.Model, "claude") }

// blocks returns the prompt in the order in which a provider caches it.
func (r *Request) blocks() (blocks []block) {
	var add func(role string, part gjson.Result)
	add = func(role string, part gjson.Result) {
		if part.IsArray() {
			for _, inner := range part.ForEach {
				add(role, inner)
			}
			return
		}
		b := block{role: role, text: part.Str, breakpoint: part.IsObject() && (part.Get("cache_control").Exists() || part.Get("prompt_cache_breakpoint").Exists())}
		switch kind := part.Get("type").Str; {
		case part.Type == gjson.Null:
			return
		case part.Type == gjson.String:
		case role == "tools":
			b.text = withoutBreakpoint(part)
		case strings.Contains(kind, "image"):
			b.text, b.identity = strings.Repeat(" ", imageBytes), withoutBreakpoint(part)
		case kind == "tool_result":
			add("tool", part.Get("content"))
			blocks[len(blocks)-1].breakpoint = b.breakpoint
			return
		case strings.HasSuffix(kind, "text"):
			b.text = part.Get("text").Str
		default:
			for _, path := range []string{"name", "input", "arguments", "function.name", "function.arguments", "thinking", "encrypted_content"} {
				b.text += part.Get(path).String()
			}
		}
		if n := len(blocks); n > 0 && role == "assistant" && blocks[n-1].role != role {
			blocks[n-1].endsTurn = true
		}
		blocks = append(blocks, b)
	}
	add("tools", r.Get("tools"))
	add("system", r.Get("system"))
	for _, item := range append(r.Get("messages").Array(), r.Get("input").Array()...) {
		switch role := item.Get("role").Str; {
		case role != "":
			add(role, item.Get("content"))
			add(role, item.Get("tool_calls"))
		case item.Get("output").Exists():
			add("tool", item.Get("output"))
		default:
			add("assistant", item)
		}
	}
	blocks[len(blocks)-1].endsTurn = true
	return blocks
}

func withoutBreakpoint(part gjson.Result) string {
	raw, _ := sjson.Delete(part.Raw, "cache_control") // the path is valid
	raw, _ = sjson.Delete(raw, "prompt_cache_breakpoint")
	return raw
}

// checkCache refuses the breakpoints of another maker's model, and more than Claude takes.
func (r *Request) checkCache() error {
	claude, openAI := bytes.Count(r.Body, []byte(`"cache_control":`)), bytes.Count(r.Body, []byte(`"prompt_cache_`))
	switch {
	case claude > 4:
		return errors.New("a maximum of 4 blocks with cache_control may be provided")
	case claude > 0 && !r.isClaude():
		return errors.New("unknown parameter: cache_control")
	case openAI > 0 && !strings.Contains(r.Model, "gpt-6") && !strings.Contains(r.Model, "gpt-5.6"):
		return errors.New("prompt_cache_options and prompt_cache_breakpoint are not supported on this model")
	}
	return nil
}

// tier returns the service tier that an OpenAI request asks for, if that has a price of its own.
func (r *Request) tier() string {
	if tier := r.Get("service_tier").Str; tier == "flex" || tier == "priority" {
		return tier
	}
	return ""
}
