package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"praison/internal/fault"
	"praison/internal/guard"
)

// The limits of a call, unless the recipe sets its own.
const (
	DefaultTimeout   = 2 * time.Minute
	DefaultMaxOutput = 48 << 10
)

// grace is how long a call whose time is up may take to notice.
const grace = 700 * time.Millisecond

// Call passes one call through the pipeline, and returns the whole result with its secrets masked.
func (r *Run) Call(ctx context.Context, tool *Tool, args json.RawMessage) (Result, error) {
	result, err := r.call(ctx, tool, args)
	if err != nil {
		r.NoteResult(Result{}, tool.private())
		return Result{}, r.Guard.Env.RedactError(err)
	}
	result.Text, result.Note, result.Incomplete = r.clean(result.Text), r.clean(result.Note), r.clean(result.Incomplete)
	if result.Value != nil {
		result.Value = new(r.clean(*result.Value))
	}
	for i, link := range result.Links {
		result.Links[i] = r.clean(link)
	}
	r.NoteResult(result, tool.private())
	// A mask in place of a number leaves text that is no longer JSON.
	result.JSON = result.JSON && json.Valid([]byte(result.Text))
	return result, nil
}

func (r *Run) call(ctx context.Context, tool *Tool, args json.RawMessage) (Result, error) {
	// A run stops when its journal cannot take a call's start, and a resume would then make the call again.
	if err := context.Cause(ctx); err != nil {
		return Result{}, err
	}
	checker, err := State(r, tool, func() (*Checker, error) { return tool.Checker() })
	if err != nil {
		return Result{}, err
	}
	if args, err = checker.Arguments(args); err != nil {
		return Result{}, err
	}
	// The built-ins know which of their arguments get written. Of any other tool, each one may be.
	if ForModel(ctx) && tool.Source != FromBuiltin && tool.Has(Changes) && r.Guard.Env.HoldsMask(string(args)) {
		return Result{}, fault.New(fault.Denied, "%s was not called: its arguments hold %s, which stands for a secret", tool.Name, guard.Mask).
			WithHint("leave that part out")
	}
	if r.Approve != nil {
		if err := r.Approve(ctx, tool, args); err != nil {
			return Result{}, err
		}
	}
	if r.Intercept != nil {
		return r.Intercept(tool, args, func() (Result, error) { return r.taped(ctx, tool, args) })
	}
	return r.taped(ctx, tool, args)
}

func (r *Run) taped(ctx context.Context, tool *Tool, args json.RawMessage) (Result, error) {
	if tool.NeedsApproval && r.Approve == nil {
		if err := r.askUser(ctx, tool, args); err != nil {
			return Result{}, err
		}
	}
	if !tool.Has(Network | Command) {
		return r.Timed(ctx, tool, args)
	}
	return Outside(ctx, r, tool.Name, tool.Effects, args, func() (Result, error) { return r.Timed(ctx, tool, args) })
}

// askUser returns an error unless the user approves the call.
func (r *Run) askUser(ctx context.Context, tool *Tool, args json.RawMessage) error {
	yes, err := r.Guard.User.Approve(ctx, r.clean("call "+tool.Name+" with "+Readable(args)))
	switch {
	case errors.Is(err, guard.ErrNobody):
		return fault.New(fault.Denied, "%s needs approval, and %w", tool.Name, err).At(tool.Pos).
			WithHint("run it at a terminal, or take the approval out of the tool's definition")
	case err == nil && !yes:
		return fault.New(fault.Denied, "the user did not approve this call of %s", tool.Name)
	}
	return err
}

// Timed is the pipeline's last stage, which runs the call under its timeout. On its own it is for an author's code
// that no model can call, such as an output class. A call that is stuck where no context reaches is left behind.
func (r *Run) Timed(ctx context.Context, tool *Tool, args json.RawMessage) (Result, error) {
	r = r.For(ctx)
	if tool.Source != FromBuiltin && !tool.Guarded {
		guard.Unguarded(ctx)
	}
	if tool.Ready != nil {
		done, err := tool.Ready(ctx, r)
		if err != nil {
			return Result{}, err
		}
		defer done()
	}
	limit := cmp.Or(tool.Timeout, r.Timeout, DefaultTimeout)
	callCtx := ctx
	if limit > 0 {
		var cancel context.CancelFunc
		callCtx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	type ending struct {
		result Result
		err    error
	}
	done := make(chan ending, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- ending{err: fault.New(fault.Failed, "%s crashed: %v", tool.Name, cause)}
			}
		}()
		result, err := tool.Call(callCtx, r, args)
		done <- ending{result, err}
	}()
	var end ending
	select {
	case end = <-done:
	case <-callCtx.Done():
		select {
		case end = <-done:
		case <-time.After(grace):
			end.err = callCtx.Err()
		}
	}
	switch {
	case end.err != nil && ctx.Err() != nil:
		return Result{}, context.Cause(ctx)
	case end.err != nil && callCtx.Err() != nil:
		return Result{}, fault.New(fault.Failed, "%s timed out after %s", tool.Name, limit).
			WithHint("the recipe's tool_timeout sets this limit")
	}
	return end.result, end.err
}

// Conceal returns text as a model may read it: without secrets, or what has the shape of one.
func (r *Run) Conceal(text string) string {
	concealed := r.Guard.Env.Conceal(text)
	if concealed != text {
		r.Guard.User.Notify("a token or password was kept from the model, which reads " + guard.Mask + " in its place")
	}
	return concealed
}

// NoteResult takes in a call's result, of this attempt or an earlier one, as far as it decides what later calls may do.
func (r *Run) NoteResult(result Result, private bool) {
	if private {
		r.Guard.SawPrivate()
	}
	for _, link := range result.Links {
		r.Guard.Vouch(link)
	}
}

// Broken reports whether an error of Call means that the tool could not work, and is not its answer.
func Broken(err error) bool {
	e, ok := errors.AsType[*fault.Error](err)
	return ok && e.Status != fault.Invalid
}
