// Package lua turns a folder's tools.lua into tools.
// The file is compiled once, and each run gets a Lua state of its own, whose host modules ask the run's guard.
package lua

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"sync"
	"time"

	"praison/internal/fault"
	"praison/internal/tools"
)

// File is the name of the file that holds a folder's Lua tools.
const File = "tools.lua"

// loadTimeout bounds the top-level code, which runs even for a recipe that is only looked at.
const loadTimeout = 5 * time.Second

// Source is the tools of one tools.lua.
type Source struct {
	files fs.FS
	label string
	kind  tools.Kind
	limit time.Duration // of loading

	chunks sync.Map // file name to func() (*chunk, error)

	mu     sync.Mutex
	loaded bool
	tools  []*tools.Tool
}

// New returns the source of the tools.lua in files, a folder that people know as label. It reads nothing yet.
func New(files fs.FS, label string, kind tools.Kind) *Source {
	return &Source{files: files, label: label, kind: kind, limit: loadTimeout}
}

// Origin implements tools.Source.
func (s *Source) Origin() (tools.Kind, string) { return s.kind, filepath.Join(s.label, File) }

// List implements tools.Source. It runs the top-level code in a state that can do no I/O.
func (s *Source) List(ctx context.Context) (tools.Listing, error) {
	list, err := s.Open(ctx, nil)
	return tools.Listing{Tools: list}, err
}

// Open implements tools.Source. It returns every tool, since none costs anything until it is called.
func (s *Source) Open(ctx context.Context, _ []string) ([]*tools.Tool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.loaded {
		list, err := s.loadInTime(ctx)
		if err != nil {
			return nil, err
		}
		s.tools, s.loaded = list, true
	}
	return s.tools, nil
}

// Close implements tools.Source. States end with their runs.
func (s *Source) Close() error { return nil }

// loadInTime gives up on a load that is stuck where no context reaches, as in the compiler.
func (s *Source) loadInTime(ctx context.Context) ([]*tools.Tool, error) {
	const grace = 500 * time.Millisecond
	late := fault.New(fault.Invalid, "the file did not load within %s", s.limit).
		WithHint("top-level code only declares; do the work inside a tool")
	limited, cancel := context.WithTimeoutCause(ctx, s.limit, late)
	defer cancel()
	var list []*tools.Tool
	done := make(chan error, 1)
	go func() {
		done <- newState(s, nil).enter(limited, func(c *call) (err error) {
			list, err = s.load(c)
			return err
		})
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, s.loadError(err)
		}
		return list, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-time.After(s.limit + grace):
		return nil, s.loadError(late)
	}
}

// loadError words a failure for whoever named the folder: a bad recipe, at a path that they can open.
func (s *Source) loadError(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	var all []error
	for _, each := range fault.Split(err) {
		e := asFault(each, fault.Invalid)
		e.Status, e.Pos = fault.Invalid, s.shown(e.Pos)
		all = append(all, e)
	}
	return errors.Join(all...)
}

// shown puts the folder's label before a position. Errors of calls go without,
// so that what the model reads does not depend on where the recipe lies.
func (s *Source) shown(pos fault.Pos) fault.Pos {
	if pos.File == "" {
		pos.File = File
	}
	pos.File = filepath.Join(s.label, filepath.FromSlash(pos.File))
	return pos
}

// load runs the top-level code of a state that has no run, and describes its tools.
func (s *Source) load(c *call) ([]*tools.Tool, error) {
	if err := c.declare(); err != nil {
		if c.readEnv {
			err = asFault(err, fault.Invalid).WithHint("variables are unset while tools are listed, so read them inside the tool")
		}
		return nil, err
	}
	chunks := s.reachable(c.chunks)
	types := newTypes(chunks)
	code := s.digest(chunks)
	var list []*tools.Tool
	var errs []error
	for _, name := range c.names {
		tool, err := c.describe(c.entries[name], types)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		tool.Pos = s.shown(tool.Pos)
		tool.Queued, tool.Guarded, tool.Code = true, true, code
		tool.Call = func(ctx context.Context, run *tools.Run, args json.RawMessage) (tools.Result, error) {
			if tool.Effects == tools.Reads {
				ctx = context.WithValue(ctx, readOnlyKey{}, name)
			}
			return s.call(ctx, run, name, args)
		}
		list = append(list, tool)
	}
	return list, errors.Join(errs...)
}

func (s *Source) call(ctx context.Context, run *tools.Run, name string, args json.RawMessage) (result tools.Result, err error) {
	st, err := tools.State(run, s, func() (*state, error) {
		st := newState(s, run)
		// The next call of the reply must not take this call's turn.
		return st, st.enter(tools.WithStarted(ctx, func() {}), (*call).declare)
	})
	if err != nil {
		return result, err
	}
	err = st.enter(ctx, func(c *call) (err error) {
		result, err = c.invoke(name, args)
		return err
	})
	return result, err
}
