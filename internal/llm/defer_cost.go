package llm

import (
	"cmp"
	"slices"
	"sync/atomic"

	"praison/internal/llm/wire"
)

// batchHitPercent is the least that Anthropic promises of its prompt cache within a batch.
const batchHitPercent = 30

// replySizes is the mean length of a model's live replies.
type replySizes struct{ count, tokens atomic.Int64 }

func (s *replySizes) add(tokens int) {
	s.tokens.Add(int64(tokens))
	s.count.Add(1)
}

// mean counts a short reply in, so that there is one before the first.
func (s *replySizes) mean() int {
	const shortReply = 200
	return int((s.tokens.Load() + shortReply) / (s.count.Load() + 1))
}

// compareCosts reckons what the rest of a conversation costs live, where the prompt cache is sure, and in batches, where it is not.
// A conversation is taken to go on for as many rounds as it has had, and to grow as it has.
func (c *client) compareCosts(request *Request) (live, batched float64) {
	if c.rates == nil {
		return 0, 0
	}
	tokens := func(messages []Message) int { return (&Request{Messages: messages, Tools: request.Tools}).Tokens() }
	shared, size, output := 0, request.Tokens(), c.replies.mean()
	if cuts := request.cuts(); len(cuts) > 0 {
		cut := cuts[len(cuts)-1]
		shared = min(size, tokens(request.Messages[:cut.Message])+cut.Bytes/bytesPerToken)
	}
	minimum := c.cacheMinimum()
	if shared < minimum {
		shared = 0
	}
	isReply := func(m Message) bool { return m.Role == Assistant }
	rounds, growth := 0, 0
	if first := slices.IndexFunc(request.Messages, isReply); first >= 0 && len(request.Tools) > 0 {
		replies := slices.DeleteFunc(slices.Clone(request.Messages), func(m Message) bool { return !isReply(m) })
		rounds = len(replies)
		growth, output = (size-tokens(request.Messages[:first]))/rounds, (&Request{Messages: replies}).Tokens()/rounds
	}
	output = min(output, cmp.Or(c.spec.MaxTokens, output))
	hits, cached := shared*batchHitPercent/100, shared
	for range rounds + 1 {
		usage := Usage{Input: size, Cached: cached, Output: output}
		if len(request.Tools) > 0 && size >= minimum {
			usage.CacheWrites, cached = size-cached, size
		}
		live += c.rates.price(usage, 0).Cost
		batched += c.rates.price(Usage{Input: size, Cached: hits, CacheWrites: shared - hits, Output: output}, 0).Cost * c.rates.tier(messageBatches)
		size += growth
	}
	return live, batched
}

// worstCase is the most that an item of a batch can use: all of its prompt is written to the cache, and its reply fills max_tokens.
func (c *client) worstCase(request *Request, sent *wire.Request) hold {
	const usualLimit = 8192 // what the format sends without one
	usage := Usage{Input: request.Tokens(), Output: cmp.Or(sent.MaxTokens, usualLimit)}
	usage.CacheWrites = usage.Input
	return holdOf(c.bill(usage, &wire.Draft{Tier: messageBatches}))
}

// hold is a share of a budget that is set aside.
type hold struct {
	Tokens int     `json:"tokens,omitempty"`
	Cost   float64 `json:"cost_usd,omitempty"`
}

func holdOf(usage Usage) hold { return hold{usage.Input + usage.Output, usage.Cost} }

// usage is the hold as a budget counts what is pending.
func (h hold) usage() Usage { return Usage{Input: h.Tokens, Cost: h.Cost} }

// setAside is reserve for what is spent already, or will be whatever the limits say.
func (all budgets) setAside(h hold) { all.settle(Usage{Input: -h.Tokens, Cost: -h.Cost}, Usage{}) }

// deferredEstimate is the estimate of a live request, under --defer.
func (e *endpoint) deferredEstimate(live Usage) Usage {
	later, service := live, e.service()
	if service == messageBatches {
		later.Cached = live.Cached * batchHitPercent / 100
		later.CacheWrites = live.Cached - later.Cached
	}
	if later = e.bill(later, &wire.Draft{Tier: service}); later.Cost > live.Cost {
		return live
	}
	return later
}
