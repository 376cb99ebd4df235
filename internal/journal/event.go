// Package journal keeps the events of a run, append-only.
// Progress, --events, --json, resume, recordings and reports are all views of these events.
package journal

import (
	"context"
	"encoding/json"
	"time"

	"praison/internal/fault"
)

// Version is the format of journals and recordings. A later format must still read this one.
const Version = 1

// Type says what happened. docs/journal.md gives each type's fields.
type Type string

// The types of events.
const (
	RunStart   Type = "run.start" // also the first event of each resume
	RunInput   Type = "run.input" // the variables, and a fingerprint of each step
	RunEnd     Type = "run.end"
	StepStart  Type = "step.start"
	StepEnd    Type = "step.end"
	StepFailed Type = "step.failed" // a failure that allow_failure lets the run go on from; it stands in a resume
	Protect    Type = "protect"     // a step's protected files were open to what the guard cannot see, and whether they stayed the same
	Question   Type = "question"    // what the run waits for a person to answer
	Answer     Type = "answer"
	Prompt     Type = "prompt" // messages of ours that go out with a round's request
	ModelReply Type = "model.reply"
	ModelWaste Type = "model.waste" // tokens that were paid for a reply that could not be used
	Embedded   Type = "model.embed" // tokens that a tool call had an embedding model read
	ToolStart  Type = "tool.start"
	ToolEnd    Type = "tool.end"
	Exchange   Type = "exchange" // only when recording: an answer from the network or from a command
	Authored   Type = "authored" // only when recording or replaying: what the author and the world put in a round's request
	Compact    Type = "compact"
	Notice     Type = "notice"
	GiveUp     Type = "give_up" // a step ran out of attempts; a resume goes on from here with fresh ones
	Discard    Type = "discard" // earlier events of a step no longer count
	Touch      Type = "touch"   // only in a batch: a row read or changed something
	Stale      Type = "stale"   // only in a batch: what a row read has changed, or has changed back
)

// Addr places an event in its run, whatever the order in which things finish.
type Addr struct {
	// Step is the path of step names, joined by "/". A loop's round follows its name, as in "each[2]/draft",
	// and a delegated task is named by the call that made it, as in "draft/#3.1".
	Step  string `json:"step,omitempty"`
	Round int    `json:"round,omitempty"` // the model call, from 1
	Call  int    `json:"call,omitempty"`  // the tool call of that round, from 1
}

// Event is one line of a journal.
type Event struct {
	Type    Type      `json:"type"`
	Version int       `json:"version,omitempty"` // on run.start
	Time    time.Time `json:"time,omitzero"`
	Row     int       `json:"row,omitempty"` // of a batch, from 1
	Addr
	Name    string       `json:"name,omitempty"` // of the recipe, agent, model or tool
	Status  fault.Status `json:"status,omitempty"`
	Error   string       `json:"error,omitempty"`
	Text    string       `json:"text,omitempty"`
	Seconds float64      `json:"seconds,omitempty"` // how long it took
	Hash    string       `json:"hash,omitempty"`
	Data    any          `json:"data,omitempty"` // read it with Payload

	// Shared says where values that are stored once were cut out of Data. Payload puts them back.
	Shared []Splice `json:"shared,omitempty"`

	dir  string // of the journal that it was read from
	line []byte // its encoding, once Masked has made it
}

// UnmarshalJSON leaves Data undecoded, because its type belongs to a package above this one.
func (e *Event) UnmarshalJSON(line []byte) error {
	type fields Event
	decoded := struct {
		*fields
		Data json.RawMessage `json:"data"`
	}{fields: (*fields)(e)}
	err := json.Unmarshal(line, &decoded)
	if decoded.Data != nil {
		e.Data = decoded.Data
	}
	return err
}

// Payload returns an event's Data, whether the event was just emitted or read from a file.
func Payload[T any](e Event) (T, error) {
	data, _ := e.Data.(T)
	if raw, ok := e.Data.(json.RawMessage); ok {
		var decoded T
		raw, err := e.spliced(raw)
		if err == nil {
			err = json.Unmarshal(raw, &decoded)
		}
		return decoded, err
	}
	return data, nil
}

// Ended returns the event with the outcome and the duration of something that began at start.
func (e Event) Ended(start time.Time, err error) Event {
	e.Seconds = SecondsSince(start)
	e.Status = fault.StatusOf(err)
	if err != nil {
		e.Error = err.Error()
	}
	return e
}

// SecondsSince is a duration as events and results give it: to the microsecond.
func SecondsSince(start time.Time) float64 { return float64(time.Since(start).Microseconds()) / 1e6 }

type addrKey struct{}

// At tells what runs under the context where in the run it is.
func At(ctx context.Context, addr Addr) context.Context {
	return context.WithValue(ctx, addrKey{}, addr)
}

// Where returns the address that At gave.
func Where(ctx context.Context) Addr {
	addr, _ := ctx.Value(addrKey{}).(Addr)
	return addr
}
