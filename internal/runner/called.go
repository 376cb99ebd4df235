package runner

import (
	"context"
	"encoding/json"
	"fmt"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/recipe"
	"praison/internal/toolbox"
	"praison/internal/tools"
)

// Called returns one of the recipes that this one lists as tools. It is closed with this one.
func (o *Opened) Called(r *recipe.Recipe) *Opened {
	child := *o
	child.Recipe, child.Program, child.Env = r, o.Program.Included[r], o.Boxes[r].Env
	return &child
}

// TakeCall gives options the arguments with which a run calls the recipe as a tool.
func (o *Opened) TakeCall(options *Options, caller *tools.Run, args json.RawMessage) (err error) {
	if options.Input, err = o.Arguments(args); err != nil {
		return fmt.Errorf("%w: %w", tools.ErrArguments, err)
	}
	// Once the caller has read private data, the arguments may hide some in a URL.
	if options.Private = caller.Guard.Private(); options.Private {
		options.Vouch = caller.Guard.VouchTo
	}
	return nil
}

// AsCall returns how a run ended as the result of the call that it answers.
func (r Result) AsCall() (tools.Result, error) {
	switch {
	case r.Output != nil && r.Err != nil:
		return tools.Result{Text: r.Output.Text, Failed: true, Note: r.Err.Error()}, nil
	case r.Output != nil:
		return tools.Result{Text: r.Output.Text, JSON: r.Output.JSON}, nil
	case !tools.Broken(r.Err):
		return tools.Result{}, fault.New(fault.Failed, "%w", r.Err)
	}
	return tools.Result{}, r.Err
}

// calling lets the calls under a context run the listed recipes, within the attempt's journal and budget.
// What a call opens, such as a browser or a sandbox's folders, ends with it, or with its caller if it is left behind.
func (o *Opened) calling(ctx context.Context, active *Active, options Options) context.Context {
	return toolbox.WithRecipeCaller(ctx, func(ctx context.Context, r *recipe.Recipe, caller *tools.Run, args json.RawMessage) (tools.Result, error) {
		child, options := o.Called(r), options
		if err := child.TakeCall(&options, caller, args); err != nil {
			return tools.Result{}, err
		}
		options.under = journal.Where(ctx).Delegated()
		call := &Active{Journal: active.Journal}
		caller.Guard.OnClose(func() error { call.closeTools(); return nil })
		defer call.closeTools()
		outcome, err := child.walk(ctx, call, options)
		return NewResult(r.Name, outcome, err).AsCall()
	})
}
