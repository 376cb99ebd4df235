package python

import (
	"context"
	"encoding/json"
	"errors"

	"praison/internal/fault"
	"praison/internal/tools"
)

// session is one run's Python process, from its first call to its end.
type session struct {
	processes *processes
	run       *tools.Run
	turn      lock // held by the plain function that is running
	taking    lock // guards child
	child     *child
}

func (s *Source) session(run *tools.Run) *session {
	found, _ := tools.State(run, s, func() (*session, error) { // cannot fail
		return &session{processes: s.processes, run: run, turn: make(lock, 1), taking: make(lock, 1)}, nil
	})
	return found
}

// bind makes the tool send the host's operation op, about the object called name, to the calling run's process.
func (s *Source) bind(tool *tools.Tool, op, name string, coroutine bool) *tools.Tool {
	tool.Ready = func(ctx context.Context, run *tools.Run) (func(), error) { return s.session(run).ready(ctx, coroutine) }
	tool.Call = func(ctx context.Context, run *tools.Run, args json.RawMessage) (result tools.Result, err error) {
		c, err := s.session(run).process(ctx)
		if err == nil {
			err = c.do(ctx, run, coroutine, op, map[string]any{"name": name, "args": args}, &result)
		}
		if e, ok := errors.AsType[*fault.Error](err); ok && e.Status == fault.Failed && e.Pos.File == "" {
			err = fault.New(fault.Failed, "%s: %w", tool.Name, e.Err).At(tool.Pos).WithHint("%s", e.Hint)
		}
		return result, err
	}
	return tool
}

// ready waits for the call's turn and for the import, neither of which counts against its timeout.
func (s *session) ready(ctx context.Context, coroutine bool) (done func(), err error) {
	done = func() {}
	if !coroutine {
		if err := s.turn.acquire(ctx); err != nil {
			return nil, err
		}
		done = s.turn.release
		tools.Started(ctx)
	}
	if _, err := s.process(ctx); err != nil {
		done()
		return nil, err
	}
	return done, nil
}

// process returns the run's process, or a new one in place of one that has ended.
func (s *session) process(ctx context.Context) (_ *child, err error) {
	if err := s.taking.acquire(ctx); err != nil {
		return nil, err
	}
	defer s.taking.release()
	if s.child != nil && s.child.alive() {
		return s.child, nil
	}
	if s.child != nil {
		s.run.Guard.User.Notify(s.processes.options.Label + " runs in a new Python process, so its globals start over")
	}
	s.child, err = s.processes.take(ctx, s.run.Guard.Policy.Workspace, s.run.Log)
	return s.child, err
}

// Close ends the process with its run.
func (s *session) Close() error {
	s.taking <- struct{}{}
	defer s.taking.release()
	if s.child != nil {
		s.child.stop()
	}
	return nil
}
