// Package fault holds errors that carry a status, a position and a hint.
// The status decides the exit code, so a failure is classed where it is understood.
package fault

import (
	"context"
	"errors"
	"fmt"
)

// Error is a failure that a user can act on.
type Error struct {
	Status Status
	Pos    Pos    // where in the user's files, if anywhere
	Hint   string // what to do instead
	Err    error  // what is wrong
}

// ErrFatal marks a failure that every other run would meet too, such as a bad key or no credit.
// It ends the run at once, and stops a batch.
var ErrFatal = errors.New("no other run can succeed either")

// ErrUnrecoverable marks a failure that the run must not go on from until a person has looked, such as a changed protected file.
// Neither allow_failure nor a model gets past it, but the other rows of a batch go on.
var ErrUnrecoverable = errors.New("the run cannot go on")

// New returns an error of the given status. The format may use %w.
func New(status Status, format string, args ...any) *Error {
	return &Error{Status: status, Err: fmt.Errorf(format, args...)}
}

// At sets the position and returns e.
func (e *Error) At(pos Pos) *Error {
	e.Pos = pos
	return e
}

// WithHint sets the hint and returns e.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// Error gives the position, the cause and the hint on one line.
func (e *Error) Error() string {
	text := e.Err.Error()
	if e.Pos.File != "" {
		text = e.Pos.String() + ": " + text
	}
	if e.Hint != "" {
		text += "; " + e.Hint
	}
	return text
}

func (e *Error) Unwrap() error { return e.Err }

// StatusOf classes any error. Of several joined errors, the first that has a status decides.
func StatusOf(err error) Status {
	if err == nil {
		return Success
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Status
	}
	if errors.Is(err, context.Canceled) {
		return Interrupted
	}
	return Failed
}

// Words is s as people read it. Scripts know "timeout" for any spent budget, but a person would look for a slow call.
func (s Status) Words() string {
	if s == Timeout {
		return "limit reached"
	}
	return string(s)
}

// Outermost returns err if it is itself an Error. One that it only wraps is already part of its text,
// so its position and hint must not be shown again.
func Outermost(err error) (*Error, bool) {
	e, ok := err.(*Error) //nolint:errorlint // see above
	return e, ok
}

// Split undoes errors.Join, at any depth, so that each error can be shown by itself.
func Split(err error) []error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok || errors.Join(joined.Unwrap()...).Error() != err.Error() {
		return []error{err}
	}
	var all []error
	for _, each := range joined.Unwrap() {
		all = append(all, Split(each)...)
	}
	return all
}

// Pos is a place in a file. Line and Col count from 1; 0 means unknown.
type Pos struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
	Col  int    `json:"column,omitempty"`
	Text string `json:"-"` // the line itself, shown as a snippet
}

func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}
