package flow

import (
	"errors"

	"praison/internal/fault"
	"praison/internal/llm"
	"praison/internal/recipe"
)

// blamed marks an error that already names its step.
type blamed struct {
	error
	pos fault.Pos
}

func (b blamed) Unwrap() error { return b.error }

// blame names the step in an error, unless a step within it is named there.
func blame(at string, step *recipe.Step, err error) error {
	if _, named := errors.AsType[blamed](err); named || err == nil {
		return err
	}
	err = fault.Within("step "+at, err)
	if e, ok := fault.Outermost(err); ok {
		e.Err = blamed{e.Err, step.Pos}
		return e
	}
	return blamed{err, step.Pos}
}

// Blamed returns where the recipe has the step that an error names, if it names one.
func Blamed(err error) fault.Pos {
	b, _ := errors.AsType[blamed](err)
	return b.pos
}

// failed makes a failure of the run out of an error in a text or a condition: by now the recipe
// and the variables have been checked, so the cause is an output that lacks what was expected of it.
func failed(err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*fault.Error](err); ok {
		return &fault.Error{Status: fault.Failed, Pos: e.Pos, Hint: e.Hint, Err: unusable{e.Err}}
	}
	return err
}

// unusable marks an error that follows from the outputs so far.
type unusable struct{ error }

func (u unusable) Unwrap() error { return u.error }

// Recurs reports whether a resume would fail in the same way, since it keeps the output that is the cause.
func Recurs(err error) bool {
	_, recurs := errors.AsType[unusable](err)
	return recurs || errors.Is(err, llm.ErrTooLong)
}
