package runner

import (
	"context"
	"errors"
	"maps"
	"slices"

	"praison/internal/flow"
	"praison/internal/llm"
	"praison/internal/template"
	"praison/internal/toolbox"
	"praison/internal/tools"
)

// walk runs the recipe's steps.
func (o *Opened) walk(ctx context.Context, active *Active, options Options) (flow.Outcome, error) {
	given := options.given()
	vars, err := o.Recipe.Bind(given, options.Clock.Lookup)
	if err != nil {
		return flow.Outcome{}, err
	}
	if options.under == "" {
		options.cache = o.cache(ctx, active.Journal, options)
	}
	engine := flow.Execution{Journal: active.Journal, Under: options.under, Input: options.FreeText(o.Recipe), Images: options.Images, OnText: options.OnText,
		Wrap: options.Wrap, Cache: options.cache, Claim: options.Claim, Untrusted: options.Vouch != nil, OtherRow: options.otherRow(o.Recipe, options.Clock),
		FileText: func(ctx context.Context, path string, data []byte) (template.Value, []flow.Attachment, error) {
			var in Input
			err := in.SetFromFile(ctx, o.Host.Documents, o.Recipe, path, path, data)
			return in.Vars[path], in.Images, err
		},
		Tools: func(p *flow.Program) *tools.Run {
			r := active.Tools(o.Boxes[p.Recipe], options.Owner)
			if options.Vouch != nil {
				options.Vouch(r.Guard)
			} else {
				for _, value := range given {
					r.Guard.Vouch(value.Text)
				}
			}
			if options.Private {
				r.Guard.SawPrivate()
			}
			return r
		}}
	outcome, err := engine.Execute(o.calling(ctx, active, options), o.Program, vars)
	if err == nil && options.under == "" {
		var asked []string
		for _, value := range given {
			asked = append(asked, value.Text)
		}
		slices.Sort(asked)
		KeepForSearch(ctx, active.tools[0], slices.Concat(slices.Collect(maps.Values(o.Program.Tools))...), slices.Compact(asked), outcome.Output.Text)
	}
	return outcome, err
}

// KeepForSearch keeps what a run was asked and what it answered, if one of the listed tools can search past runs.
func KeepForSearch(ctx context.Context, r *tools.Run, listed []*tools.Tool, asked []string, answer string) {
	if !slices.ContainsFunc(listed, func(tool *tools.Tool) bool { return tool.Has(tools.Recalls) }) {
		return
	}
	var errs []error
	add := func(role llm.Role, text string) {
		errs = append(errs, r.Store.AddSession(ctx, r.Scope, string(role), r.Guard.Env.Redact(text)))
	}
	for _, text := range asked {
		add(llm.User, text)
	}
	add(llm.Assistant, answer)
	if err := errors.Join(errs...); err != nil {
		r.Guard.User.Notify("a search of past runs will not find this one: " + err.Error())
	}
}

// Allowed refuses a recipe that lists a tool which this machine could not run, before anything is paid for.
func (o *Opened) Allowed(owner toolbox.Owner) error {
	for _, member := range o.Recipe.WithIncluded() {
		listed := slices.Concat(slices.Collect(maps.Values(o.Program.Included[member].Tools))...)
		if member.RunsCommands() {
			listed = append(listed, o.Host.Builtins.Find(flow.CommandTool))
		}
		if o.Models.None {
			listed = slices.DeleteFunc(listed, func(tool *tools.Tool) bool { return o.replayed(tool.Name, tool.Effects) })
		}
		if err := o.Boxes[member].Allowed(owner, listed); err != nil {
			return err
		}
	}
	return nil
}
