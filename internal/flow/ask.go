package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"praison/internal/agent"
	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/recipe"
	"praison/internal/template"
	"praison/internal/tools"
)

// AskExchange is the name of a person's answer in a recording.
const AskExchange = "ask"

// Question is what a run waits for a person to answer. It is the run's error, and the data of a journal.Question event.
type Question struct {
	ID      string   `json:"id"` // of its place in the run, its words, and what it is about
	Step    string   `json:"step"`
	Text    string   `json:"text"`
	Choices []string `json:"choices,omitempty"`

	addr journal.Addr
}

func (q *Question) Error() string {
	if q.Choices != nil {
		return "waiting for an answer (" + strings.Join(q.Choices, ", ") + ") to: " + q.Text
	}
	return "waiting for an answer to: " + q.Text
}

// Accept returns an answer as the run takes it, which for a choice is as the recipe spells it.
func (q *Question) Accept(answer string) (string, error) {
	if answer = strings.TrimSpace(answer); q.Choices == nil || slices.Contains(q.Choices, answer) {
		return answer, nil
	}
	if i := slices.IndexFunc(q.Choices, func(choice string) bool { return strings.EqualFold(choice, answer) }); i >= 0 {
		return q.Choices[i], nil
	}
	return "", fault.New(fault.Invalid, "%q is not among the choices: %s", answer, strings.Join(q.Choices, ", "))
}

// ask does a step that puts a question.
func (w *walker) ask(ctx context.Context, s *scope, at string, ask *recipe.Ask) (template.Value, error) {
	lookup := s.lookup(w.vars)
	text, err := ask.Question.Render(lookup)
	if err != nil {
		return template.Value{}, failed(err)
	}
	choices, err := recipe.Fill(lookup, ask.Choices...)
	if err != nil {
		return template.Value{}, failed(err)
	}
	if ask.Choices != nil && choices == nil {
		return template.Value{}, fault.New(fault.Failed, "the list of choices is empty").At(ask.Choices[0].Pos)
	}
	// A yes to one draft is no yes to another, even if the question does not quote it.
	answer, err := w.answer(journal.At(ctx, journal.Addr{Step: at}), &Question{Text: text, Choices: choices}, s.last().Text, w.askUser)
	return template.Value{Text: answer}, err
}

// answer returns the answer to a question at the context's address: the journal's, or else the one that put gets.
// If nobody is there, the error is fault.Waiting.
func (w *walker) answer(ctx context.Context, q *Question, about string, put func(context.Context, *Question) (string, error)) (string, error) {
	addr, g := journal.Where(ctx), w.guard
	q.addr, q.Step, q.Text = addr, addr.Step, g.Env.Redact(strings.TrimSpace(q.Text))
	for i, choice := range q.Choices {
		q.Choices[i] = g.Env.Redact(strings.TrimSpace(choice))
	}
	q.ID = journal.Hash(addr.Step, addr.Round, addr.Call, q.Text, q.Choices, g.Env.Redact(about))
	if past, _ := w.Journal.Past(journal.Answer, addr); past.Hash == q.ID {
		g.Vouch(past.Text)
		return past.Text, nil
	}
	request := tools.Question{Text: q.Text, Choices: q.Choices}
	answer, err := tools.Outside(ctx, w.agents.Tools, AskExchange, tools.Asks, request, func() (string, error) { return put(ctx, q) })
	if errors.Is(err, guard.ErrNobody) || errors.Is(err, guard.ErrLater) {
		return "", fault.New(fault.Waiting, "%w", q)
	} else if err != nil {
		return "", err
	}
	answer = g.Env.Redact(answer)
	g.Vouch(answer)
	w.Journal.Emit(journal.Event{Type: journal.Answer, Addr: addr, Hash: q.ID, Text: answer, Data: q})
	return answer, nil
}

// askUser asks the user until the answer is one of the choices.
func (w *walker) askUser(ctx context.Context, q *Question) (string, error) {
	for text := q.Text; ; {
		answer, err := w.guard.User.Ask(ctx, text, q.Choices)
		if err != nil {
			return "", err
		}
		if answer, err = q.Accept(answer); err == nil {
			return answer, nil
		}
		text = "That is not among the choices.\n" + q.Text
	}
}

// noteWaiting records the question that a run ends on. Where several branches wait, that is the first in the file.
func (x *Execution) noteWaiting(err error) {
	if q, waits := errors.AsType[*Question](err); waits {
		x.Journal.Emit(journal.Event{Type: journal.Question, Addr: q.addr, Hash: q.ID, Data: q})
	}
}

// review has a person accept a task's answer, or send it back.
func (w *walker) review(ctx context.Context, task *recipe.Task, answer string) error {
	q := &Question{Text: fmt.Sprintf("%s answered:\n\n%s\n\nAccept it with ok or an empty answer, or say what to change.", task.Agent.Name, answer)}
	feedback, err := w.answer(ctx, q, "", w.askUser)
	if err != nil || feedback == "" || strings.EqualFold(feedback, "ok") {
		return err
	}
	return agent.Feedback(feedback)
}

// approval returns what stands before an agent's calls, or nil if none of them needs asking.
func (w *walker) approval(member *recipe.Agent) *agent.Approval {
	if !member.Approval.All && member.Approval.Tools == nil {
		return nil
	}
	listed := w.program.Offered(member.Approval.Tools)
	return &agent.Approval{
		Needed: func(tool *tools.Tool) bool {
			return member.Approval.All && !tool.Has(tools.Asks) || slices.ContainsFunc(listed, func(each *tools.Tool) bool {
				return cmp.Or(each.AliasOf, each.Name) == cmp.Or(tool.AliasOf, tool.Name)
			})
		},
		Ask: func(ctx context.Context, tool *tools.Tool, args json.RawMessage) (bool, error) {
			q := &Question{Text: fmt.Sprintf("%s wants to call %s with %s", member.Name, tool.Name, tools.Readable(args)), Choices: []string{"yes", "no"}}
			answer, err := w.answer(ctx, q, "", func(ctx context.Context, q *Question) (string, error) {
				yes, err := w.guard.User.Approve(ctx, q.Text)
				if yes {
					return "yes", err
				}
				return "no", err
			})
			return answer == "yes", err
		},
	}
}
