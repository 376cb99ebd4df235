package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"praison/internal/llm"
	"praison/internal/tools"
)

// stub is how many bytes are left of a long argument, and the least that is left of a result which is cut.
const stub = 200

// Compacted is the data of a journal.Compact event: all that the model no longer sees of a conversation, so far.
// A position counts the messages after the system's, from 0.
type Compacted struct {
	Edited     int           `json:"edited"`               // messages before this position go without the model's reasoning
	Cleared    int           `json:"cleared,omitempty"`    // long results before it are cleared
	Arguments  int           `json:"arguments,omitempty"`  // long arguments before it are cut
	Summarized int           `json:"summarized,omitempty"` // Summary stands for all before it, but the task
	Summary    string        `json:"summary,omitempty"`
	Cut        map[int]int   `json:"cut,omitempty"`    // the bytes that are left of the result at a position
	Limit      int           `json:"limit,omitempty"`  // in tokens, as the model's refusals showed it
	Usage      llm.Usage     `json:"usage,omitzero"`   // of the summary, in the event for which it was written
	Reused     *llm.Original `json:"reused,omitempty"` // in its place, if the summary came from the reply cache
}

// view returns a conversation as the model gets it. The task is at that position, and reader names the tool that
// gives a result back, if one can.
func (s Compacted) view(messages []llm.Message, task int, reader string) []llm.Message {
	var view []llm.Message
	for i, message := range messages {
		if i < s.Edited {
			message = withoutReasoning(message)
		}
		switch {
		case i == task && s.Summarized > task+1:
			message.Text += "\n\n" + workPrefix + s.Summary
		case i == task && s.Summarized > 0:
			view = summaryTurn(s.Summary)
		case i < s.Summarized:
			continue
		case i < s.Cleared && longResult(message):
			message.Text, message.Images = "[Cleared to save space.]", nil
			if reader != "" {
				message.Text = fmt.Sprintf("[Cleared: %s %d]", reader, i)
			}
		case s.Cut[i] > 0:
			message.Text, message.Images = cutResult(message, i, s.Cut[i], reader), nil
		case i < s.Arguments:
			cutArguments(message.Calls)
		}
		view = append(view, message)
	}
	return view
}

// withoutReasoning drops a provider's own fields. Claude signs its thinking together with the tools and messages before it,
// and refuses it once any of those has changed. Leaving out all of it up to a point is allowed, if it stays out.
func withoutReasoning(message llm.Message) llm.Message {
	message.Extra, message.Calls = nil, slices.Clone(message.Calls)
	for i := range message.Calls {
		message.Calls[i].Extra = nil
	}
	return message
}

func longResult(message llm.Message) bool {
	return message.Role == llm.Tool && weight(message) > 2*stub
}

func cutResult(result llm.Message, position, keep int, reader string) string {
	text := tools.Excerpt(result.Text, keep, func(from, to int) string {
		if reader == "" {
			return fmt.Sprintf("[%d bytes were cut to fit your context window.]", to-from)
		}
		return fmt.Sprintf("[%d bytes were cut to fit your context window. For them, call %s with result %d, from %d.]", to-from, reader, position, from)
	})
	if len(result.Images) > 0 {
		text += "\n[An image was left out to fit your context window.]"
	}
	return text
}

// cutArguments cuts the long arguments of calls that have been made, such as a file's content. They stay JSON.
func cutArguments(calls []llm.Call) {
	for i, call := range calls {
		cut, _ := json.Marshal(map[string]string{"cut_to_fit_context": tools.Clip(call.Args, stub)}) // a map of strings always marshals
		if len(call.Args) > 4*len(cut) {
			calls[i].Args = string(cut)
		}
	}
}

// weight is about how many bytes of text a message is worth.
func weight(message llm.Message) int {
	const image = 1000 * bytesPerToken
	return len(message.Text) + image*len(message.Images)
}

type readArgs struct {
	Result int `json:"result" jsonschema:"Its number"`
	From   int `json:"from,omitempty" jsonschema:"The byte to start at"`
}

// readResult gives back a result from the conversation, which a resume rebuilds from the journal.
// It is a note and no data, since a replay has compared the data once already.
func (c *conversation) readResult(_ context.Context, _ *tools.Run, args readArgs) (tools.Result, error) {
	messages := c.messages()
	result := at(messages, max(args.Result, 0))
	if result.Role != llm.Tool {
		return tools.Result{}, fmt.Errorf("%w: there is no result %d", tools.ErrArguments, args.Result)
	}
	return tools.Result{Note: result.Text[min(max(args.From, 0), len(result.Text)):], Images: result.Images}, nil
}
