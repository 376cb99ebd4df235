package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/tools"
)

// CallStatus is how a call ended.
type CallStatus string

// The statuses. Refused, Broken, MissingDeps and Unknown mean that the tool could not work.
const (
	Answered    CallStatus = "ok"      // the tool answered
	ToolError   CallStatus = "error"   // the tool's own answer was an error: "no such order"
	BadCall     CallStatus = "invalid" // an unknown tool or broken arguments, so nothing ran
	Refused     CallStatus = "refused" // by the guard or a person
	Broken      CallStatus = "failed"  // the tool could not work
	MissingDeps CallStatus = "lacking" // a program, a module or a key is missing
	Unknown     CallStatus = "unknown" // an earlier attempt was stopped during the call
)

func (s CallStatus) exit() fault.Status {
	switch s {
	case Answered:
		return fault.Success
	case BadCall:
		return fault.Invalid
	case Refused:
		return fault.Denied
	case MissingDeps:
		return fault.MissingDeps
	}
	return fault.Failed
}

// CallEnd is the data of a journal.ToolEnd event. For an error, Text holds what the model is told of it.
type CallEnd struct {
	tools.Result
	Status  CallStatus `json:"verdict"`           // how the call went
	Private bool       `json:"private,omitempty"` // by now the run has seen private data
	Fatal   bool       `json:"fatal,omitempty"`   // the error ended the run, so no model saw it: a resume calls again if that is safe
}

const errorPrefix = "Error: "

// maxShownArgs is how many bytes of a call's arguments a warning shows.
const maxShownArgs = 200

// Cause is the text of a call's error.
func (c CallEnd) Cause() string { return strings.TrimPrefix(c.Text, errorPrefix) }

// Err returns the call's error, with the status that it gives a command or a step that depends on it.
func (c CallEnd) Err() error {
	if c.Status == Answered {
		return nil
	}
	return fault.New(c.Status.exit(), "%s", c.Cause())
}

// CallStart is the data of a journal.ToolStart event.
type CallStart struct {
	Args string `json:"args"`
}

// ToolCall is one call of a tool.
type ToolCall struct {
	Tool *tools.Tool
	Args string
	// Whole is for a caller that is no model: the result is not cut, and an earlier attempt's
	// failure does not stand, since nobody acted on it.
	Whole      bool
	Limit      int  // otherwise, the bytes to show; 0 is the run's
	Repeatable bool // a check: safe to make again, whatever the tool's effects, and its failure stands
	Approval   *Approval
}

// Call makes a call at the context's address, or takes its end from an earlier attempt.
// It returns an error only if the failure is fault.ErrFatal or fault.ErrUnrecoverable, if the run has to wait, or if the context ended first.
// In those last two cases, and for an unrecoverable call of another agent or recipe, the journal has no end of the call.
func (l *Loop) Call(ctx context.Context, call ToolCall) (CallEnd, error) {
	addr := journal.Where(ctx)
	event := journal.Event{Addr: addr, Name: call.Tool.Name}
	start := time.Now()
	called, found, err := l.fromJournal(addr, call)
	if called.Status == Unknown && !call.Whole { // without a model, it is the error that the user sees
		l.Tools.Guard.User.Notify(fmt.Sprintf("%s: the run was stopped during the call %s %s; check whether it took effect",
			addr.Step, call.Tool.Name, tools.Clip(l.Tools.Guard.Env.Conceal(call.Args), maxShownArgs)))
	}
	if found || err != nil {
		return called, err
	}
	if called.Status != Unknown {
		if err := context.Cause(ctx); err != nil {
			return CallEnd{}, err
		}
		if call.Tool, err = l.approved(ctx, call); err != nil {
			return CallEnd{}, err
		}
		start = time.Now()
		event.Type, event.Data = journal.ToolStart, CallStart{call.Args}
		l.Journal.Emit(event)
		if called, err = l.perform(ctx, call); err != nil && !called.Fatal {
			return CallEnd{}, err
		}
	}
	called.Private = l.Tools.Guard.Private()
	event.Type, event.Data = journal.ToolEnd, called
	event = event.Ended(start, nil)
	event.Status = called.Status.exit()
	l.Journal.Emit(event)
	return called, err
}

// fromJournal looks for the call in earlier attempts. One that may have changed something and has no end is Unknown.
func (l *Loop) fromJournal(addr journal.Addr, call ToolCall) (called CallEnd, found bool, err error) {
	began, ok := l.Journal.Past(journal.ToolStart, addr)
	if !ok {
		return CallEnd{}, false, nil
	}
	if start, err := journal.Payload[CallStart](began); err != nil || began.Name != call.Tool.Name || start.Args != l.Tools.Guard.Env.Redact(call.Args) {
		return CallEnd{}, false, err
	}
	end, ok := l.Journal.Past(journal.ToolEnd, addr)
	if !ok {
		if call.Tool.Has(tools.Changes|tools.Command) && !call.Repeatable {
			called = CallEnd{Status: Unknown, Result: tools.Result{Text: errorPrefix + "the run was stopped during this call of " +
				call.Tool.Name + ", so its outcome is unknown. Check whether it took effect before you repeat it."}}
		}
		return called, false, nil
	}
	if called, err = journal.Payload[CallEnd](end); err != nil {
		return CallEnd{}, false, err
	}
	l.Tools.NoteResult(called.Result, called.Private)
	l.Tools.Guard.Env.NoteMasks(called.Text)
	stands := called.Status == Unknown || called.Status == Answered && (!called.Failed || call.Repeatable) || called.Status == ToolError && call.Repeatable
	if called.Fatal && !call.Tool.Has(tools.Changes|tools.Command) || call.Whole && !stands {
		return CallEnd{}, false, nil
	}
	return called, true, nil
}

func (l *Loop) perform(ctx context.Context, call ToolCall) (CallEnd, error) {
	addr := journal.Where(ctx)
	ctx = llm.WithMeter(ctx, func(used llm.Reply) { l.Journal.Emit(journal.Event{Type: journal.Embedded, Addr: addr, Data: used}) })
	var result tools.Result
	var err error
	if call.Whole {
		result, err = l.Tools.Whole(ctx, call.Tool, json.RawMessage(call.Args))
	} else {
		result, err = l.Tools.Show(ctx, call.Tool, json.RawMessage(call.Args), call.Limit)
	}
	called := CallEnd{Result: result, Status: Answered}
	if err != nil {
		if ctx.Err() != nil {
			return CallEnd{}, context.Cause(ctx)
		}
		unrecoverable := errors.Is(err, fault.ErrUnrecoverable)
		if (unrecoverable || fault.StatusOf(err) == fault.Waiting) && call.Tool.Has(tools.Delegates) { // a resume enters it again
			return CallEnd{}, err
		}
		called = CallEnd{Result: tools.Result{Text: errorPrefix + err.Error()}, Status: statusOf(err)}
		if called.Fatal = unrecoverable || errors.Is(err, fault.ErrFatal); called.Fatal { // a model could only spend more on it
			return called, fault.Within(call.Tool.Name, err)
		}
	}
	if called.Status == Refused && addr.Round > 0 { // without a model, the refusal is the error that the user sees
		l.Tools.Guard.User.Notify(call.Tool.Name + " was refused: " + err.Error())
	}
	return called, nil
}

func statusOf(err error) CallStatus {
	switch {
	case errors.Is(err, tools.ErrArguments), errors.Is(err, errNoSuchTool):
		return BadCall
	case !tools.Broken(err):
		return ToolError
	case fault.StatusOf(err) == fault.Denied:
		return Refused
	case fault.StatusOf(err) == fault.MissingDeps:
		return MissingDeps
	}
	return Broken
}
