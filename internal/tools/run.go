package tools

import (
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"sync"
	"time"

	"praison/internal/document"
	"praison/internal/guard"
	"praison/internal/store"
)

// Run is what a tool knows of the run, row or chat that calls it.
type Run struct {
	ID     string
	Dir    string       // the run's own folder, removed when the run is pruned; it may not exist yet
	Scope  string       // whose memories, todos and schedules these are: a recipe's, a row's or a chat user's
	Chat   *Chat        // nil outside a bot
	Recipe fs.FS        // the recipe's folder, on disk or embedded
	Guard  *guard.Guard // closing it ends the run's state too
	Store  *store.Store

	Documents *document.Reader
	Indexes   string // the folder of the indexes of knowledge, which no tool can see

	Timeout time.Duration // of a call; 0 is DefaultTimeout

	// Log shows a line that a tool's author wrote for people, on stderr.
	Log func(line string)
	// Find resolves any tool by name, for a tool that calls another through Call.
	// With builtin set it looks only among the built-ins.
	Find func(ctx context.Context, name string, builtin bool) (*Tool, error)
	// Approve, if set, is asked before each call, and refuses it by returning an error. It also sees to Tool.NeedsApproval.
	Approve func(ctx context.Context, tool *Tool, args json.RawMessage) error
	// Intercept, if set, stands around each call whose arguments fit. It may answer in place of call.
	Intercept Interceptor
	// Tape, if set, records or answers what would reach the network or run a command.
	Tape Tape
}

// For returns the run as a call under the context has it: with the paths read-only that its step protects.
func (r *Run) For(ctx context.Context) *Run {
	g := r.Guard.For(ctx)
	if g == r.Guard {
		return r
	}
	step := *r
	step.Guard = g
	return &step
}

// With returns the run under another guard, and without the state that its sources keep.
func (r *Run) With(g *guard.Guard) *Run {
	return &Run{ID: r.ID, Dir: r.Dir, Scope: r.Scope, Chat: r.Chat, Recipe: r.Recipe, Guard: g, Store: r.Store, Documents: r.Documents, Indexes: r.Indexes, Log: r.Log, Find: r.Find}
}

// Interceptor returns a call's result: the one that call gives, or another.
type Interceptor func(tool *Tool, args json.RawMessage, call func() (Result, error)) (Result, error)

// Chat says where a bot's turn takes place.
type Chat struct {
	Address   string // names the conversation that schedules fire into
	Origin    []byte // who asks, and where, in the bot's own form; a schedule keeps it
	Scheduled bool   // a schedule started this turn, so it may add none
}

// State returns what a source keeps for the length of one run, such as a Lua state, and opens it on first use.
// A failure is not kept, so the next call tries again. A value that is an io.Closer is closed with the run.
func State[T any](run *Run, key any, open func() (T, error)) (T, error) {
	type slot struct {
		sync.Mutex
		value T
		ready bool
	}
	found, ok := run.Guard.Values.Load(key)
	if !ok {
		found, _ = run.Guard.Values.LoadOrStore(key, &slot{})
	}
	s := found.(*slot)
	s.Lock()
	defer s.Unlock()
	if s.ready {
		return s.value, nil
	}
	value, err := open()
	if err != nil {
		return value, err
	}
	s.value, s.ready = value, true
	if closer, ok := any(value).(io.Closer); ok {
		run.Guard.OnClose(closer.Close)
	}
	return value, nil
}

// Tape stands between a run and the world outside.
type Tape interface {
	// Exchange returns the reply to a request: a recorded one, or the one that do gives.
	Exchange(ctx context.Context, name string, effects Effects, request json.RawMessage, do func() (json.RawMessage, error)) (json.RawMessage, error)
}

// Outside does something that reaches the network or runs a command, through the run's Tape if it has one.
// The request and the reply must survive a trip through JSON. The pipeline already does this for whole tools
// that have the Network or Command effect; it is for the host calls of a tool that itself always runs.
func Outside[Reply any](ctx context.Context, run *Run, name string, effects Effects, request any, do func() (Reply, error)) (Reply, error) {
	if effects != Asks { // an answer does not go out of date
		run.Guard.NoteUnseen(name)
	}
	if run.Tape == nil {
		return do()
	}
	var reply Reply
	raw, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	raw, err = run.Tape.Exchange(ctx, name, effects, raw, func() (json.RawMessage, error) {
		live, err := do()
		if err != nil {
			return nil, err
		}
		return json.Marshal(live)
	})
	if err != nil {
		return reply, err
	}
	err = json.Unmarshal(raw, &reply)
	return reply, err
}
