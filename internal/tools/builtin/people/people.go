// Package people lets an agent ask the user a question.
// Where nobody can answer, the agent is told so at once.
package people

import (
	"context"
	"errors"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/tools"
)

// maxChoices is as many buttons as every chat platform shows under one message.
const maxChoices = 25

// Tools returns the family's tools.
func Tools() []*tools.Tool {
	tool := tools.Define("clarify", "Ask the user one question and get the answer. Use it only when you cannot go on without knowing.",
		tools.Asks, clarify)
	tool.Timeout = -1
	return []*tools.Tool{tool}
}

type clarifyArgs struct {
	Question string   `json:"question" jsonschema:"The question"`
	Choices  []string `json:"choices,omitempty" jsonschema:"A few short answers to pick from"`
}

func clarify(ctx context.Context, run *tools.Run, args clarifyArgs) (tools.Result, error) {
	question := tools.Question{Text: strings.TrimSpace(args.Question)}
	if question.Text == "" {
		return tools.Result{}, fault.New(fault.Invalid, "the question is empty")
	}
	if len(args.Choices) > maxChoices {
		return tools.Result{}, fault.New(fault.Invalid, "there are %d choices, and the limit is %d", len(args.Choices), maxChoices)
	}
	for _, choice := range args.Choices {
		if choice = strings.TrimSpace(choice); choice != "" && !slices.Contains(question.Choices, choice) {
			question.Choices = append(question.Choices, choice)
		}
	}
	answer, err := run.Guard.User.Ask(ctx, question.Text, question.Choices)
	switch {
	case errors.Is(err, guard.ErrNobody):
		// Without a model nobody could read this and guess, so a step must not take it for an answer.
		return tools.Result{Failed: true, Text: "Nobody is there to answer: this run is non-interactive. " +
			"Do not ask again. Go on with your best judgement, and say what you assumed."}, nil
	case errors.Is(err, guard.ErrLater):
		return tools.Result{Text: "The question was sent. The user's next message answers it.", Question: &question}, nil
	case err != nil:
		return tools.Result{}, err
	case strings.TrimSpace(answer) == "":
		return tools.Result{Text: "The user gave no answer. Go on with your best judgement.", Value: new("")}, nil
	}
	return tools.Result{Text: "The user answered: " + answer, Value: &answer, Links: guard.Links(answer)}, nil
}
