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

// Type says what happened.
type Type string

// The types of events. Their comments are part of the manual, in docs/reference/json.md.
const (
	// An attempt begins: the run, or a resume. `name` is the recipe and `text` the run's id. In a batch, `hash` covers the recipe, its tools and its models,
	// and `data` also has `steps` and `basis`, a digest of the models and the shared variables.
	RunStart Type = "run.start"
	// What the caller gave. For a row, `hash` is its lasting identity, `text` is `resumed` if its earlier events still count,
	// and `data.changed` names the first 20 files or tools that made it stale.
	RunInput Type = "run.input"
	// An attempt ends, unless it is killed. `text` is the first 32 KB of the output, and `data` the attempt's metrics, with `rows` for a batch.
	// For a row, `data` has `output`, its output `files`, and in `clock` the built-in variables that it used.
	RunEnd Type = "run.end"
	// A step begins. `name` is its agent, tool or included recipe.
	StepStart Type = "step.start"
	// A step ends. `text` is `reused` if an earlier attempt had finished it. `hash` is of its output, and `data` is the output of a task or a tool step.
	StepEnd Type = "step.end"
	// A round of a loop over files has read its file. `name` is the path, and `hash` is of the content.
	LoopFile Type = "loop.file"
	// A failure that `allow_failure` went on from, which stands in a resume. `hash` is of what the step read.
	StepFailed Type = "step.failed"
	// A step with `protect` ran something that the guard cannot see into. `hash` is of the protected files, and a `status` says that they were compared.
	Protect Type = "protect"
	// The attempt ends, and waits for a person. `data` is the question.
	Question Type = "question"
	// A person answered. `text` is the answer, and `data` the question.
	Answer Type = "answer"
	// A batch service has answered, so the steps that waited for it begin again.
	Wave Type = "wave"
	// Messages go to the model: the task in round 1, and later a rejection. `name` is the agent, and `hash` is of what the author and the world wrote.
	// `data` has `messages`, and in round 1 `tools` and the answer's `schema`.
	Prompt Type = "prompt"
	// The model answered. `name` is the model, and `data` the reply.
	ModelReply Type = "model.reply"
	// A request was paid for and gave no usable reply. It has `data.usage`.
	ModelWaste Type = "model.waste"
	// A search of knowledge paid for embeddings. It has `data.model` and `data.usage`.
	Embedded Type = "model.embed"
	// A call begins. `name` is the tool, and `data.args` the arguments as text, which may not be JSON.
	ToolStart Type = "tool.start"
	// A call ends.
	ToolEnd Type = "tool.end"
	// Only when recording: an answer from the network or from a command.
	Exchange Type = "exchange"
	// Only when recording or replaying: what the author and the world put in a round's request.
	Authored Type = "authored"
	// The conversation was shrunk to fit its window. `data` says what is cleared, cut and summarized so far, and has a new summary's `usage`.
	Compact Type = "compact"
	// `text` tells of a wait, a retry, a fallback, a skipped step or steps that run again.
	Notice Type = "notice"
	// A step ran out of attempts; a resume goes on from here with fresh ones.
	GiveUp Type = "give_up"
	// The earlier events of `step`, and of the steps within it, no longer count.
	Discard Type = "discard"
	// Only in a batch: a row read or changed something. `data` has a `kind` (`given`, `read`, `search`, `tool`, `env`, `wrote`, `kept`, `effect` or `unseen`),
	// a `name` or a `search`, and what it is compared by.
	Touch Type = "touch"
	// Only in a batch: the row with this `hash` is first found stale, with `since` and `changed` in `data`, or no longer is, with no `data`.
	Stale Type = "stale"
)

// Addr places an event in its run, whatever the order in which things finish.
type Addr struct {
	// The path of step names, joined by "/". A loop's round, from 0, follows its name, as in "each[2]/draft",
	// and a delegated task is named by the call that made it, as in "draft/#3.1".
	Step  string `json:"step,omitempty"`
	Round int    `json:"round,omitempty"` // the model call, from 1
	Call  int    `json:"call,omitempty"`  // the tool call of that round, from 1; a tool step has no round, and a guardrail no call
}

// Event is one line of a journal. Read its Data with Payload, which puts the Shared values back.
type Event struct {
	Type    Type      `json:"type"`              // what happened
	Version int       `json:"version,omitempty"` // the format, on `run.start`
	Time    time.Time `json:"time,omitzero"`     // when it was written, in UTC
	Row     int       `json:"row,omitempty"`     // of a batch, from 1
	Addr
	Name    string       `json:"name,omitempty"`    // of the recipe, agent, model or tool
	Status  fault.Status `json:"status,omitempty"`  // how something ended
	Error   string       `json:"error,omitempty"`   // why it failed
	Text    string       `json:"text,omitempty"`    // depends on the type
	Seconds float64      `json:"seconds,omitempty"` // how long it took
	Hash    string       `json:"hash,omitempty"`    // depends on the type
	Data    any          `json:"data,omitempty"`    // depends on the type

	// Only in a batch's file: the values that are stored once, and were cut out of `data`.
	Shared []Splice `json:"shared,omitempty"`

	dir  string // of the journal that it was read from
	line []byte // its encoding, once masked has made it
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
