package flow

import (
	"context"
	"errors"
	"strings"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/template"
	"praison/internal/yamldoc"
)

// unrecoverable makes an error a fault.ErrUnrecoverable, and keeps its words.
type unrecoverable struct{ error }

func (unrecoverable) Unwrap() error { return fault.ErrUnrecoverable }

// allowedKey is in the context of a step with allow_failure, and of the steps under it.
type allowedKey struct{}

func failureAllowed(ctx context.Context) bool { return ctx.Value(allowedKey{}) != nil }

// stopsRun reports whether an error is more than a step's failure: an interrupt, a wait, an unrecoverable one,
// or one that every step would meet, such as a spent budget or a bad key.
func stopsRun(ctx context.Context, err error) bool {
	status := fault.StatusOf(err)
	return errors.Is(err, fault.ErrUnrecoverable) || errors.Is(err, fault.ErrFatal) || ctx.Err() != nil || status == fault.Waiting || status == fault.Interrupted
}

// tolerate is perform with allow_failure, which makes a value of how the step ended.
func (w *walker) tolerate(ctx context.Context, s *scope, at string, step *recipe.Step) (template.Value, error) {
	if step.SkipOnFailure || step.AllowFailure && !step.OnlyTooLong { // that refusal is free, so a resume may meet it again
		ctx = context.WithValue(ctx, allowedKey{}, true)
	}
	value, err := w.protect(ctx, s, at, step)
	allowed := step.AllowFailure && (!step.OnlyTooLong || err == nil || errors.Is(err, llm.ErrTooLong))
	if !allowed || err != nil && stopsRun(ctx, err) || err == nil && step.Run != nil {
		return value, err
	}
	ended := struct {
		OK     bool           `json:"ok"`
		Output template.Value `json:"output"`
		Error  string         `json:"error"`
	}{OK: err == nil, Output: value}
	if err == nil {
		return object(ended), nil
	}
	ended.Error = w.cause(err)
	w.Journal.Emit(journal.Event{Type: journal.Notice, Addr: journal.Addr{Step: at}, Text: "failed, which allow_failure allows: " + firstLine(ended.Error)})
	if rejected, ok := errors.AsType[rejection](err); ok {
		ended.Output = rejected.output
	}
	if step.Run == nil {
		return object(ended), nil
	}
	if exited, ok := errors.AsType[exitError](err); ok {
		return object(exited.exit), nil
	}
	return object(exit{Code: -1, Stderr: ended.Error}), nil
}

// failure is the data of a journal.StepFailed event.
type failure struct {
	Exit    *exit `json:"exit,omitempty"`
	Private bool  `json:"private,omitempty"` // by now the run has seen private data
}

// failOnce is perform, except that a failure which an earlier attempt went on from stands. Later steps have built on it:
// the tests that failed before an agent's change would pass now, and a model that gave up would be paid again.
func (w *walker) failOnce(ctx context.Context, s *scope, at string, step *recipe.Step) (template.Value, error) {
	if !failureAllowed(ctx) || !isLeaf(step) {
		return w.perform(ctx, s, at, step)
	}
	event := journal.Event{Type: journal.StepFailed, Addr: journal.Addr{Step: at}, Hash: w.inputs(s, step)}
	var data failure
	if past, ok := w.Journal.Past(event.Type, event.Addr); ok && past.Hash == event.Hash {
		var err error
		if data, err = journal.Payload[failure](past); err != nil {
			return template.Value{}, unrecoverable{err}
		}
		event = past
		if data.Private {
			w.guard.SawPrivate()
		}
	} else {
		value, err := w.perform(ctx, s, at, step)
		if err == nil || stopsRun(ctx, err) {
			return value, err
		}
		if exited, ok := errors.AsType[exitError](err); ok {
			data.Exit = &exited.exit
		}
		data.Private = w.guard.Private()
		event.Status, event.Error, event.Data = fault.StatusOf(err), w.cause(err), data
		w.Journal.Emit(event)
	}
	if data.Exit != nil {
		return template.Value{}, exitError{errors.New(event.Error), *data.Exit}
	}
	return template.Value{}, fault.New(event.Status, "%s", event.Error)
}

// inputs hashes the values that a step works on.
func (w *walker) inputs(s *scope, step *recipe.Step) string {
	lookup, redact := s.lookup(w.vars), w.guard.Env.Redact
	var texts []string
	for _, ref := range step.Refs() {
		value, _, _ := lookup(ref.Name) // an error is reported when the text is filled
		texts = append(texts, redact(value.Text))
	}
	if step.Task != nil {
		for _, part := range w.context(s, step.Task) {
			texts = append(texts, redact(part.Text))
		}
	}
	return journal.Hash(texts)
}

// cause is an error as later steps read it. A position or a hint would change their prompts with each edit of the recipe.
func (w *walker) cause(err error) string {
	if e, ok := fault.Outermost(err); ok {
		err = e.Err
	}
	return w.guard.Env.Redact(err.Error())
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func object(fields any) template.Value { return template.FromJSON([]byte(yamldoc.Encode(fields))) }
