package app

import (
	"cmp"
	"context"
	"errors"
	"time"

	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/journal"
	"praison/internal/recipe"
	"praison/internal/runner"
)

// Run opens a recipe, runs it once and closes it. resume is the id of a run to go on with, or "last", or empty.
// Whatever goes wrong is in the result.
func (a *App) Run(ctx context.Context, r *recipe.Recipe, resume string, options runner.Options) runner.Result {
	began := time.Now()
	result, err := a.run(ctx, r, resume, options)
	if err != nil {
		result = runner.NewResult(r.Name, flow.Outcome{}, cmp.Or(context.Cause(ctx), err))
	}
	result.Metrics.Seconds = journal.SecondsSince(began)
	return result
}

func (a *App) run(ctx context.Context, r *recipe.Recipe, resume string, options runner.Options) (runner.Result, error) {
	var models runner.Models
	if resume != "" {
		past, err := a.claim(r, resume)
		if err != nil {
			return runner.Result{}, err
		}
		defer past.Close()
		if err := a.restore(r, past, &options); err != nil {
			return runner.Result{}, err
		}
		models = past.Models
	}
	if err := options.Check(r); err != nil {
		_, planErr := a.Plan(ctx, r, options.Input, false) // so that all errors come at once
		return runner.Result{}, errors.Join(err, planErr)
	}
	for _, warning := range options.Unused(r) {
		a.User.Notify(warning)
	}
	models.None = options.Replay != nil
	opened, err := a.open(ctx, r, models, options.Workspace)
	if err != nil {
		return runner.Result{}, err
	}
	defer opened.Close()
	result := opened.Run(ctx, options)
	// After "run || run --resume last", it would be the answer of an earlier job if the first command died before it had a journal.
	if resume == "last" && options.Resume.Succeeded() && result.OK && result.Metrics.ModelCalls+result.Metrics.ReusedReplies+result.Metrics.ToolCalls == 0 {
		return runner.Result{}, fault.New(fault.Invalid, "the last run of %s here, %s, succeeded and has nothing to redo", r.Name, result.RunID).
			WithHint("--resume %s prints its answer again; without --resume, a new run begins", result.RunID)
	}
	return result, nil
}

func (a *App) claim(r *recipe.Recipe, id string) (*runner.PastRun, error) {
	if id == "last" {
		workspace, err := a.Workspace("")
		if err == nil {
			id, err = runner.Last(a.Runs(), r, workspace)
		}
		if err != nil {
			return nil, err
		}
	}
	return runner.Claim(a.Runs(), r, id)
}

// restore gives options a claimed run's own workspace and variables.
func (a *App) restore(r *recipe.Recipe, past *runner.PastRun, options *runner.Options) error {
	if a.Settings.Workspace != "" {
		if workspace, err := a.Workspace(""); err != nil || workspace != past.Workspace {
			return past.Changed("workspace")
		}
	}
	host, err := a.host(past.Workspace)
	if err != nil {
		return err
	}
	env, err := host.Env(r, a.Environ, r.WithIncluded(), nil)
	if err != nil {
		return err
	}
	return past.Restore(env, options)
}
