package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/tools"
)

// stub is how many bytes a shrunk result keeps.
const stub = 200

// compacting is one conversation's model. When the conversation outgrows the window it shrinks tool results,
// oldest first, then long arguments, then sums up the turns before this one, and asks again each time.
// What it has shrunk stays so, which keeps the requests' prefix stable.
// The task, the model's words in this turn and the pairing of calls with results are never touched.
type compacting struct {
	llm.Model
	journal *journal.Journal
	off     bool

	from, to int           // where the earlier turns lie in a request
	summary  []llm.Message // what stands in their place, once they are summed up
	view     []llm.Message // the conversation as the model gets it
	viewed   int           // how many of the request's messages that covers
}

func (c *compacting) Complete(ctx context.Context, request *llm.Request) (*llm.Reply, error) {
	c.view, c.viewed = append(c.view, request.Messages[c.viewed:]...), len(request.Messages)
	for {
		sent := *request
		sent.Messages = c.view
		reply, err := c.Model.Complete(ctx, &sent)
		if !errors.Is(err, llm.ErrTooLong) || c.off {
			return reply, err
		}
		done, failure := c.makeRoom(ctx, request.Messages[c.from:c.to])
		if done == "" {
			return nil, cmp.Or(failure, err)
		}
		c.journal.Emit(journal.Event{Type: journal.Compact, Addr: journal.Where(ctx), Text: "the conversation outgrew the model's window, so " + done})
	}
}

// makeRoom shrinks the view in the mildest way that is left, and says how. With none left it says nothing.
func (c *compacting) makeRoom(ctx context.Context, earlier []llm.Message) (done string, err error) {
	c.view = slices.Clone(c.view) // a model that records or caches may have kept the last one
	if results, saved := shrink(c.view); saved > 0 {
		return fmt.Sprintf("%d bytes were cut from %d tool results", saved, results), nil
	}
	if calls, saved := shrinkArguments(c.view); saved > 0 {
		return fmt.Sprintf("%d bytes were cut from %d earlier calls' arguments", saved, calls), nil
	}
	if len(earlier) == 0 || c.summary != nil {
		return "", nil
	}
	if c.summary, err = Summarize(ctx, c.Model, earlier, Size{}); err != nil {
		return "", err
	}
	c.view = slices.Replace(c.view, c.from, c.to, c.summary...)
	return fmt.Sprintf("%d earlier messages were summarized", len(earlier)), nil
}

// history returns a request's messages as a later turn goes on from them: with the summary, and without the system message.
func (c *compacting) history(messages []llm.Message) []llm.Message {
	if c.summary == nil {
		return messages[c.from:]
	}
	return slices.Concat(c.summary, messages[c.to:])
}

// shrink frees about half of what tool results take. Those that the model has not yet answered go last, and by halves.
func shrink(messages []llm.Message) (results, saved int) {
	total, fresh := 0, 0
	for i, message := range messages {
		if message.Role == llm.Tool {
			total += weight(message)
		}
		if message.Role == llm.Assistant {
			fresh = i
		}
	}
	for i, message := range messages {
		keep := stub
		if i > fresh {
			keep = max(stub, len(message.Text)/2)
		}
		if saved > total/2 || i == fresh && saved > 0 {
			break
		}
		if message.Role != llm.Tool || weight(message) <= 2*stub {
			continue
		}
		messages[i].Text = tools.Clip(message.Text, keep) + "\n[The rest was cut to fit your context window. If you need it, ask for a smaller part.]"
		messages[i].Images = nil
		results, saved = results+1, saved+weight(message)-weight(messages[i])
	}
	return results, saved
}

// shrinkArguments cuts the long arguments of calls that have been made, such as a file's content. They stay JSON.
func shrinkArguments(messages []llm.Message) (calls, saved int) {
	for i, message := range messages {
		messages[i].Calls = slices.Clone(message.Calls)
		for j, call := range message.Calls {
			cut, _ := json.Marshal(map[string]string{"cut_to_fit_context": tools.Clip(call.Args, stub)}) // a map of strings always marshals
			if len(call.Args) > 4*len(cut) {
				messages[i].Calls[j].Args = string(cut)
				calls, saved = calls+1, saved+len(call.Args)-len(cut)
			}
		}
	}
	return calls, saved
}

// weight is about how many bytes of text a message is worth.
func weight(message llm.Message) int {
	const image = 1000 * bytesPerToken
	return len(message.Text) + image*len(message.Images)
}
