package python

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"praison/internal/fault"
	"praison/internal/tools"
)

// lease is one run's hold on a child, from its first call to its end, unless sharing frees it between calls.
type lease struct {
	pool  *pool
	run   *tools.Run
	turn  chan struct{} // held by the plain function that is running
	held  chan struct{} // guards the rest, while a child is being taken too
	child *child
	calls int    // under way
	had   string // the fingerprint of the child that it last gave back
	keeps bool   // a call has left something in the child
}

func (s *Source) lease(run *tools.Run) *lease {
	l, _ := tools.State(run, s, func() (*lease, error) { // cannot fail
		return &lease{pool: s.pool, run: run, turn: make(chan struct{}, 1), held: make(chan struct{}, 1)}, nil
	})
	return l
}

func (s *Source) caller(d described, tool *tools.Tool) func(context.Context, *tools.Run, json.RawMessage) (tools.Result, error) {
	return func(ctx context.Context, run *tools.Run, args json.RawMessage) (tools.Result, error) {
		var result tools.Result
		err := s.lease(run).do(ctx, d.Async, "call", map[string]any{"name": d.Key, "args": args}, &result)
		if e, ok := errors.AsType[*fault.Error](err); ok && e.Status == fault.Failed && e.Pos.File == "" {
			err = fault.New(fault.Failed, "%s: %w", d.Name, e.Err).At(tool.Pos).WithHint("%s", e.Hint)
		}
		return result, err
	}
}

// do runs a request in the run's child. Its time starts with its turn, so a call that hangs fails alone.
func (l *lease) do(ctx context.Context, coroutine bool, op string, with, value any) error {
	if !coroutine {
		if err := acquire(ctx, l.turn); err != nil {
			return err
		}
		defer func() { <-l.turn }()
		tools.Started(ctx)
	}
	c, err := l.take(ctx)
	if err != nil {
		return err
	}
	defer l.release(ctx)
	if limit := cmp.Or(l.run.Timeout, tools.DefaultTimeout); limit > 0 {
		late := fault.New(fault.Failed, "timed out after %s", limit).WithHint("the recipe's tool_timeout sets this limit")
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, late)
		defer cancel()
	}
	return c.do(ctx, l.run, coroutine, op, with, value)
}

// take returns the run's child, or a new one in place of one that has ended.
func (l *lease) take(ctx context.Context) (*child, error) {
	if err := acquire(ctx, l.held); err != nil {
		return nil, err
	}
	defer func() { <-l.held }()
	if l.child == nil || !l.child.alive() {
		died := l.child != nil
		if died {
			l.pool.discard(l.child)
		}
		var err error
		if l.child, err = l.pool.take(ctx, l.run.Guard.Policy.Workspace, l.run.Log); err != nil {
			return nil, err
		}
		if died || l.had != "" && l.had != l.child.fresh {
			l.run.Guard.User.Notify(l.pool.options.Label + " runs in a new Python process, so its globals start over")
		}
		l.child.used, l.keeps = true, false
	}
	l.calls++
	return l.child, nil
}

// release ends a call, and gives the child back if any other would serve the run as well.
func (l *lease) release(ctx context.Context) {
	l.held <- struct{}{}
	defer func() { <-l.held }()
	if l.calls--; l.calls > 0 || l.keeps || l.child == nil {
		return
	}
	if l.keeps = !l.pool.sharing.untouched(ctx, l.child); !l.keeps {
		l.had, l.child.used = l.child.fresh, false
		l.pool.put(l.child)
		l.child = nil
	}
}

// Close gives the child back when the run ends.
func (l *lease) Close() error {
	l.held <- struct{}{}
	defer func() { <-l.held }()
	if l.child != nil {
		l.pool.put(l.child)
		l.child = nil
	}
	return nil
}

func acquire(ctx context.Context, lock chan<- struct{}) error {
	select {
	case lock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
