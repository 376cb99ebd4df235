package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm"
)

// window keeps a conversation within what its model takes. Between two compactions each request extends the one before,
// so a provider's cache hits. A compaction breaks that, so it comes late and frees much.
type window struct {
	Compacted
	sent   llm.Request // the conversation as the model gets it
	viewed int         // how many of the conversation's messages that covers
	room   int         // the tokens that the model takes, if it has said
	gauge  gauge
}

// gauge corrects sizes that are judged from lengths by what the server has counted.
type gauge struct {
	judged, counted         int // the latest request that was answered
	judgedGain, countedGain int // the growth from one request to the next, added up
}

func (g *gauge) observe(judged, counted int) {
	if g.counted > 0 && judged > g.judged && counted > g.counted {
		g.judgedGain = g.judgedGain + judged - g.judged
		g.countedGain = g.countedGain + counted - g.counted
	}
	g.judged, g.counted = judged, counted
}

func (g *gauge) tokens(request *llm.Request) int {
	const prior = 100 // tokens taken as judged rightly, so that a first small step does not set the rate
	judged := request.Tokens()
	switch {
	case g.counted == 0:
		return judged
	case judged < g.judged:
		return g.counted * judged / g.judged
	}
	return g.counted + (judged-g.judged)*(g.countedGain+prior)/(g.judgedGain+prior)
}

// messages returns the conversation without the system message.
func (c *conversation) messages() []llm.Message { return c.request.Messages[c.system:] }

// history returns the conversation as a later turn goes on from it. That turn can read no result of this one back,
// and the change of words voids the model's reasoning.
func (c *conversation) history() []llm.Message {
	state := c.window.Compacted
	if state.Edited == 0 {
		return c.messages()
	}
	state.Edited = len(c.messages())
	return state.view(c.messages(), len(c.task.History), "")
}

// viewOf returns the request that would go out after a compaction.
func (c *conversation) viewOf(state Compacted) *llm.Request {
	request, reader := c.request, c.own.read
	request.Messages = slices.Concat(request.Messages[:c.system], state.view(c.messages(), len(c.task.History), reader.Name))
	if state.Cleared > 0 || len(state.Cut) > 0 {
		request.Tools = append(slices.Clip(request.Tools), spec(reader))
	}
	return &request
}

func (c *conversation) adopt(state Compacted) {
	c.window.Compacted, c.window.sent, c.window.viewed = state, *c.viewOf(state), len(c.request.Messages)
}

// catchUp brings the view to this round, with what an earlier attempt compacted in it.
func (c *conversation) catchUp() error {
	w := &c.window
	next := c.request
	next.Messages = append(w.sent.Messages, c.request.Messages[w.viewed:]...)
	next.Tools = w.sent.Tools
	w.sent, w.viewed = next, len(c.request.Messages)
	past, ok := c.Journal.Past(journal.Compact, c.addr)
	if !ok || past.Data == nil {
		return nil
	}
	state, err := journal.Payload[Compacted](past)
	c.adopt(state)
	return err
}

// learn takes from a reply what it tells of sizes.
func (w *window) learn(reply *llm.Reply) {
	w.room = reply.Room
	w.gauge.observe(w.sent.Tokens(), reply.Read)
}

// limit is the most tokens that a request may have.
func (c *conversation) limit() int {
	asked := c.agent.Compaction.MaxTokens
	asked -= asked / 50 // the newest results are not yet counted
	return min(cmp.Or(asked, math.MaxInt32), cmp.Or(c.window.room, math.MaxInt32), cmp.Or(c.window.Limit, math.MaxInt32))
}

// complete asks the model, and compacts the conversation first if it would not fit, or afterwards if it did not.
func (c *conversation) complete(ctx context.Context) (*llm.Reply, error) {
	w, settings := &c.window, c.agent.Compaction
	var refusal error
	for {
		size := w.gauge.tokens(&w.sent)
		barred := settings.MaxTokens > 0 && size > settings.MaxTokens
		if size > c.limit() && !settings.Off {
			shrunk, err := c.compact(ctx, barred || refusal != nil)
			if err != nil {
				return nil, err
			}
			if shrunk {
				refusal = nil
				continue
			}
		}
		if refusal != nil {
			return nil, refusal
		}
		if barred {
			return nil, fault.New(fault.Failed, "the request has about %d tokens, and context.max_tokens is %d", size, settings.MaxTokens).
				WithHint("raise it, or shorten the input")
		}
		sent := w.sent // what cannot shrink is sent as it is, since only the server can count it
		reply, err := c.agent.Model.Complete(ctx, &sent)
		if !errors.Is(err, llm.ErrTooLong) {
			return reply, err
		}
		refusal = err
		if w.room = llm.RoomOf(err); w.room == 0 || w.room >= size {
			// What the server took last is known to fit, unless it is far less than what it refused.
			w.Limit = size * 3 / 4
			if w.gauge.counted < size {
				w.Limit = max(w.Limit, w.gauge.counted)
			}
		}
	}
}

// compact shrinks the view in the mildest way that is left, and reports whether there was one.
// A summary that frees little is bought only if the request cannot go without it.
func (c *conversation) compact(ctx context.Context, must bool) (shrunk bool, err error) {
	messages, limit, task := c.messages(), c.limit(), len(c.task.History)
	size := func(state Compacted) int { return c.window.gauge.tokens(c.viewOf(state)) }
	// The model's last reply and its results stay, and as much before them as fills an eighth of the window.
	latest := len(messages)
	for i := latest - 1; i > task && latest == len(messages); i-- {
		if messages[i].Role == llm.Assistant {
			latest = i
		}
	}
	recent := len(messages)
	for bytes := limit / 8 * bytesPerToken; recent > 0 && weight(messages[recent-1]) <= bytes; recent-- {
		bytes -= weight(messages[recent-1])
	}

	state, done := c.window.Compacted, ""
	state.Edited, state.Usage, state.Reused = len(messages), llm.Usage{}, nil
	try := func(what string, change func(*Compacted)) {
		next := state
		change(&next)
		if size(next) < size(state) {
			state, done = next, done+", and "+what
		}
	}
	crowded := func() bool { return size(state) > limit*3/4 } // it would soon be compacted again
	try("old results were cleared", func(s *Compacted) { s.Cleared = max(s.Cleared, min(recent, latest)) })
	if crowded() {
		try("recent results were cleared", func(s *Compacted) { s.Cleared = latest })
		try("long arguments were cut", func(s *Compacted) { s.Arguments = len(messages) })
	}
	summed := state
	summed.Summarized, summed.Summary = latest, ""
	canSummarize := latest > max(state.Summarized, 1)
	worthIt := canSummarize && crowded() && size(state)-size(summed) > limit/4
	if !worthIt && size(state) > limit {
		spare := max(limit-size(withCuts(state, messages, latest, 0)), 0)
		try("the latest results were cut", func(s *Compacted) {
			for bytes := spare * bytesPerToken * 3 / 4; ; bytes /= 2 {
				if *s = withCuts(state, messages, latest, bytes); size(*s) <= limit || bytes == 0 {
					return
				}
			}
		})
	}
	if worthIt || canSummarize && must && done == "" {
		reply, err := summarize(ctx, c.agent.Model, c.request, state.view(messages[:latest], task, c.own.read.Name), limit*bytesPerToken*3/4)
		if err != nil {
			return false, err
		}
		state.Summarized, state.Summary, state.Usage = latest, c.Tools.Guard.Env.Redact(reply.Message.Text), reply.Usage
		state.Reused = reply.Reused
		done += ", and earlier messages were summarized"
	}
	if done == "" {
		return false, nil
	}
	before := c.window.gauge.tokens(&c.window.sent)
	c.adopt(state)
	c.Journal.Emit(journal.Event{Type: journal.Compact, Addr: c.addr, Data: state,
		Text: fmt.Sprintf("the conversation outgrew its window at about %d tokens%s", before, done)})
	return true, nil
}

// withCuts shares bytes among the long results from a position on.
func withCuts(state Compacted, messages []llm.Message, from, bytes int) Compacted {
	var long []int
	for i := from; i < len(messages); i++ {
		if longResult(messages[i]) {
			long = append(long, i)
		}
	}
	slices.SortStableFunc(long, func(a, b int) int { return weight(messages[a]) - weight(messages[b]) })
	cuts := map[int]int{}
	maps.Copy(cuts, state.Cut)
	for n, i := range long {
		keep := min(max(bytes/(len(long)-n), stub), weight(messages[i]))
		bytes -= keep
		if keep < weight(messages[i]) {
			cuts[i] = keep
		}
	}
	state.Cut = cuts
	return state
}
