package llm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"praison/internal/llm/wire"
)

const (
	// No provider caches fewer than 512 tokens, and little text has fewer than two bytes to a token.
	leastCachedBytes = 1024
	cacheLife        = 5 * time.Minute // after an entry's last use, at Anthropic; others keep theirs longer
	longestWarming   = time.Minute     // so that one stuck request does not hold up a batch
	mostPrefixes     = 4096            // that a process remembers
)

// cacheMinimum is the fewest tokens that the model's provider caches.
func (e *endpoint) cacheMinimum() int {
	const usual = 1024
	return cmp.Or(e.listed.CacheMinimum, usual)
}

// cacheRules says how the model is told what to cache.
func (e *endpoint) cacheRules(api string) wire.CacheRules {
	var major, minor int
	_, _ = fmt.Sscanf(strings.TrimPrefix(e.Model, "openai/"), "gpt-%1d.%d", &major, &minor) // what a name lacks stays 0
	switch {
	case api == ChatAPI && !e.breakpoints:
	case api == MessagesAPI || api == ChatAPI && isClaude(e.Model):
		return wire.ClaudeCache
	case major > 5 || major == 5 && minor >= 6:
		return wire.OpenAICache
	}
	return wire.AutomaticCache
}

// cuts returns where the shared prefixes end that are long enough to be cached: at most the shortest and the longest.
func (r *Request) cuts() (cuts []wire.Cut) {
	for _, prefix := range r.Shared {
		cut := wire.Cut{Bytes: len(strings.TrimRight(prefix.Text, " \t\r\n"))}
		cut.Message = slices.IndexFunc(r.Messages, func(m Message) bool { return m.Role == prefix.Role })
		if cut.Message < 0 || !strings.HasPrefix(r.Messages[cut.Message].Text, prefix.Text) {
			continue
		}
		if strings.TrimSpace(prefix.Text) == "" { // all that is shared lies before this message
			if cut.Message--; cut.Message < 0 || r.Messages[cut.Message].Role != System {
				continue
			}
			cut.Bytes = len(r.Messages[cut.Message].Text)
		}
		before, _ := wire.Size(r.Messages[:cut.Message], r.Tools)
		if before+cut.Bytes >= leastCachedBytes && (len(cuts) == 0 || r.adds(cuts[len(cuts)-1], cut)) {
			cuts = append(cuts[:min(len(cuts), 1)], cut)
		}
	}
	return cuts
}

// adds reports whether there is text between two cuts.
func (r *Request) adds(from, to wire.Cut) bool {
	return to.Message > from.Message ||
		to.Message == from.Message && to.Bytes > from.Bytes && strings.TrimSpace(r.Messages[to.Message].Text[from.Bytes:to.Bytes]) != ""
}

// warmPrefixes lets one request put a shared prefix into the provider's cache before others send it. An entry exists
// only once its reply has begun, so requests that start together would each pay to write it.
type warmPrefixes struct {
	mu      sync.Mutex
	entries map[[sha256.Size]byte]*warmPrefix
}

type warmPrefix struct {
	used    time.Time     // when a request last sent it
	warming chan struct{} // if not nil, a request is writing it, and closes this when it has or cannot
}

// await returns when the request may be sent. The caller then calls done: with true when the reply has begun,
// and in any case at its end. Only the first call counts.
func (w *warmPrefixes) await(ctx context.Context, request *Request) (done func(begun bool), err error) {
	var mine []*warmPrefix
	done = func(begun bool) {
		if mine == nil {
			return
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, entry := range mine {
			if begun {
				entry.used = time.Now()
			}
			close(entry.warming)
			entry.warming = nil
		}
		mine = nil
	}
	patience := time.NewTimer(longestWarming)
	defer patience.Stop()
	for cuts := request.cuts(); len(cuts) > 0; {
		claimed, warming := w.claim(request.digest(cuts[0]))
		if claimed != nil {
			mine = append(mine, claimed)
		}
		if warming == nil {
			cuts = cuts[1:]
			continue
		}
		select {
		case <-warming:
		case <-patience.C:
			return done, nil
		case <-ctx.Done():
			return done, context.Cause(ctx)
		}
	}
	return done, nil
}

// claim returns the entry if the caller is to write it, or a channel to wait on if another is. With neither, it is warm.
func (w *warmPrefixes) claim(digest [sha256.Size]byte) (claimed *warmPrefix, warming <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	entry := w.entries[digest]
	if entry == nil {
		if w.entries == nil || len(w.entries) >= mostPrefixes { // forgetting one costs only a wait
			w.entries = map[[sha256.Size]byte]*warmPrefix{}
		}
		entry = &warmPrefix{}
		w.entries[digest] = entry
	}
	switch {
	case entry.warming != nil:
		return nil, entry.warming
	case time.Since(entry.used) < cacheLife:
		entry.used = time.Now()
		return nil, nil
	}
	entry.warming = make(chan struct{})
	return entry, nil
}

// digest identifies the prompt up to a cut.
func (r *Request) digest(cut wire.Cut) [sha256.Size]byte {
	hash := sha256.New()
	for _, tool := range r.Tools {
		fmt.Fprint(hash, tool.Name)
	}
	for _, message := range r.Messages[:cut.Message] {
		fmt.Fprint(hash, message.Text)
	}
	fmt.Fprint(hash, r.Messages[cut.Message].Text[:cut.Bytes])
	return [sha256.Size]byte(hash.Sum(nil))
}
