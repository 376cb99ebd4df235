package runner

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"praison/internal/flow"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/template"
	"praison/internal/toolbox"
	"praison/internal/tools"
)

// Job is one execution of an opened recipe, on a journal that the caller keeps: a run, or a row of a batch.
type Job struct {
	toolbox.Owner
	Input
	Clock   *Clock
	Journal *journal.Journal

	OnText func(step, delta string)   // if set, gets the model's text as it streams
	Wrap   func(llm.Model) llm.Model  // if set, stands between each agent and its model
	Claim  func(absPath string) error // if set, may refuse an output_file that another job writes
}

// Execute runs the recipe's steps. It emits neither run.start nor run.end.
func (o *Opened) Execute(ctx context.Context, job Job) (outcome flow.Outcome, err error) {
	given := job.given()
	vars, err := o.Recipe.Bind(given, job.Clock.Lookup)
	if err != nil {
		return outcome, o.Env.RedactError(err)
	}
	var opened []*tools.Run
	var mu sync.Mutex
	engine := flow.Run{Journal: job.Journal, Input: job.FreeText(o.Recipe), Images: job.Images, OnText: job.OnText, Wrap: job.Wrap, Claim: job.Claim,
		Untrusted: job.Vouch != nil,
		Tools: func(p *flow.Program) *tools.Run {
			r := o.Boxes[p.Recipe].NewRun(job.Owner)
			if job.Vouch != nil {
				job.Vouch(r.Guard)
			} else {
				for _, value := range given {
					r.Guard.Vouch(value.Text)
				}
			}
			if job.Private {
				r.Guard.SawPrivate()
			}
			mu.Lock()
			defer mu.Unlock()
			opened = append(opened, r)
			return r
		}}
	outcome, err = engine.Execute(ctx, o.Program, vars)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err == nil {
		o.remember(ctx, opened[0], given, outcome)
	}
	for _, r := range opened {
		if err := r.Guard.Close(); err != nil {
			r.Guard.User.Notify(o.Env.Redact("the run's tools did not end cleanly: " + err.Error()))
		}
	}
	// A variable can reach an output without passing a model or a tool.
	outcome.Output.Text = o.Env.Redact(outcome.Output.Text)
	return outcome, o.Env.RedactError(err)
}

// Allowed refuses a recipe that lists a tool which this machine could not run, before anything is paid for.
func (o *Opened) Allowed(caller toolbox.Owner) error {
	for _, member := range o.Recipe.Family() {
		listed := slices.Concat(slices.Collect(maps.Values(o.Program.Included[member].Tools))...)
		if o.Models.None {
			listed = slices.DeleteFunc(listed, func(tool *tools.Tool) bool { return o.replayed(tool.Name, tool.Effects) })
		}
		if err := o.Boxes[member].Allowed(caller, listed); err != nil {
			return err
		}
	}
	return nil
}

func (o *Opened) lists(wanted func(*tools.Tool) bool) bool {
	for _, group := range o.Program.Tools {
		if slices.ContainsFunc(group, wanted) {
			return true
		}
	}
	return false
}

// remember keeps what a run was asked and what it answered, if its recipe can search past runs.
func (o *Opened) remember(ctx context.Context, r *tools.Run, given map[string]template.Value, outcome flow.Outcome) {
	if !o.lists(func(tool *tools.Tool) bool { return tool.IsBuiltin("session_search") }) {
		return
	}
	var asked []string
	for _, value := range given {
		asked = append(asked, value.Text)
	}
	slices.Sort(asked)
	var errs []error
	for _, text := range slices.Compact(asked) {
		errs = append(errs, r.Store.AddSession(ctx, r.Scope, string(llm.User), o.Env.Redact(text)))
	}
	if err := errors.Join(append(errs, r.Store.AddSession(ctx, r.Scope, string(llm.Assistant), o.Env.Redact(outcome.Output.Text)))...); err != nil {
		r.Guard.User.Notify("session_search will not find this run: " + err.Error())
	}
}
