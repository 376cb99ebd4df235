package llm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"praison/internal/llm/wire"
)

// message returns the reply, if it is whole and usable.
func (c *client) message(a *attempt, request *Request) (Message, error) {
	if err := c.checkFinish(&a.Draft); err != nil {
		return Message{}, err
	}
	message := Message{Role: Assistant, Text: afterThought(a.Text(), request.Messages), Extra: a.Extra}
	ids := make(map[string]bool, len(a.Calls))
	for i, call := range a.Calls {
		if call.Name == "" {
			return Message{}, c.transient("called a tool without naming it")
		}
		args := arguments(string(call.Args))
		if call.ID == "" || call.ID == "null" || ids[call.ID] {
			call.ID = wire.ShortID(fmt.Sprint(len(request.Messages), i, call.Name, args))
		}
		ids[call.ID] = true
		message.Calls = append(message.Calls, Call{ID: call.ID, Name: toolName(call.Name, request), Args: args, Extra: call.Extra})
	}
	switch {
	case len(message.Calls) > 0:
	case writesCall(message.Text, request):
		f := c.transient("wrote a tool call as its answer, so no tool ran")
		f.hint = "check that the server reads this model's tool calls, or use another model"
		f.advice = "To use a tool, make a real tool call. A call that is written in the text of an answer does not run."
		return Message{}, f
	case a.Finish == "tool_calls":
		return Message{}, c.transient("announced tool calls and sent none")
	case strings.TrimSpace(message.Text) == "":
		f := c.transient("gave an empty answer")
		f.hint = "reword the task, or use another model"
		if request.prompted {
			return Message{}, c.final(nil, "gave an empty answer, also when it was asked to go on").WithHint("%s", f.hint)
		}
		if isClaude(c.Model) { // it has decided that its turn is over, and would decide so again
			f.prompt = "Go on, and end with your answer to the task."
		}
		return Message{}, f
	default:
		message.Text = a.request.Output.Undo(message.Text)
	}
	if !request.obeyedBy(message.Calls) { // a server can ignore it, and a model its words
		f := c.transient("did not obey tool_choice: %s", request.ToolChoice)
		f.hint = "use a model and a server that do, or remove tool_choice"
		return Message{}, f
	}
	return message, nil
}

// chooses reports whether the request takes the choice of a tool from the model.
func (r *Request) chooses() bool {
	return len(r.Tools) > 0 && r.ToolChoice != "" && r.ToolChoice != "auto"
}

func (r *Request) obeyedBy(calls []Call) bool {
	switch {
	case !r.chooses():
		return true
	case r.ToolChoice == "none":
		return len(calls) == 0
	}
	return slices.ContainsFunc(calls, func(call Call) bool { return r.ToolChoice == "required" || call.Name == r.ToolChoice })
}

// checkFinish accepts only the reasons that are known to mean a whole reply.
func (c *client) checkFinish(d *wire.Draft) error {
	if d.Refusal.Len() > 0 || d.Finish == "refusal" {
		return c.final(nil, "refused to answer: %s", c.quote(cmp.Or(d.Refusal.String(), d.Text(), "it gave no reason"))).
			WithHint("reword the task or its input")
	}
	reason := strings.ToLower(d.Finish)
	is := func(reasons ...string) bool { return slices.Contains(reasons, reason) }
	cut := is("length", "max_tokens", "max_output_tokens")
	switch {
	case is("stop", "tool_calls", "function_call", "tool_call", "tool_use", "end_turn", "stop_sequence", "eos", "eos_token", "end", "complete", "completed"):
		return nil
	case is("model_length", "model_context_window_exceeded"), cut && c.local && c.spec.MaxTokens == 0:
		return c.tooLong("the reply filled the window")
	case cut && c.spec.MaxTokens > 0:
		return c.final(nil, "was cut off at max_tokens, %d (finish reason %s)", c.spec.MaxTokens, reason).WithHint("raise max_tokens, or ask for less")
	case cut:
		return c.final(nil, "was cut off at its output limit (finish reason %s)", reason).WithHint("set a higher max_tokens in the agent's llm, or ask for less")
	case strings.HasPrefix(reason, "content_filter") || is("safety", "recitation", "prohibited_content", "blocklist", "spii", "sensitive"):
		return c.filtered("finish reason " + c.quote(d.Finish))
	}
	return c.transient("did not finish its reply (finish reason %s)", c.quote(d.Finish))
}
