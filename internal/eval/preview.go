package eval

import (
	"cmp"
	"context"
	"maps"

	"praison/internal/app"
	"praison/internal/batch"
	"praison/internal/runner"
	"praison/internal/template"
)

// Estimate is what a variant would use, over all rows and repeats.
type Estimate struct {
	Name     string       `json:"name"`
	Rows     int          `json:"rows"`
	Estimate app.Estimate `json:"estimate"`
}

// Preview checks the rows and estimates each variant. It starts nothing, and needs no key.
func (e *Eval) Preview(ctx context.Context) ([]Estimate, error) {
	if err := e.prepare(ctx); err != nil {
		return nil, err
	}
	estimates := make([]Estimate, len(e.report.Variants))
	for i, v := range e.report.Variants {
		if err := e.estimate(ctx, v, &estimates[i]); err != nil {
			return nil, err
		}
	}
	e.nameVariants()
	for i, v := range e.report.Variants {
		estimates[i].Name = v.Name
	}
	return estimates, nil
}

func (e *Eval) estimate(ctx context.Context, v *Variant, into *Estimate) error {
	r, chosen := e.Recipes[v.recipe], e.App.Settings.Model
	e.App.Settings.Model = cmp.Or(chosen, v.forced) // plans and estimates take the model from there
	defer func() { e.App.Settings.Model = chosen }()
	estimator, err := e.App.Estimator(ctx, r)
	if err != nil {
		return err
	}
	defer estimator.Close()
	v.Model = modelsOf(estimator.Opened())
	options := e.options()
	options.Fresh = true // so that every row is counted
	preview, err := batch.New(e.App, r, options).Preview(ctx, func(in runner.Input) {
		in.Vars = maps.Clone(in.Vars)
		maps.DeleteFunc(in.Vars, func(name string, _ template.Value) bool { return !batch.Uses(r, name) })
		estimator.Add(in)
	})
	if err != nil {
		return err
	}
	plan, err := e.App.Plan(ctx, r, preview.First, false)
	if err != nil {
		return err
	}

	once, total := estimator.Estimate, &into.Estimate
	for range e.Repeat {
		total.Requests += once.Requests
		total.ReplyCost += once.ReplyCost
		total.Add(once.Usage)
	}
	into.Rows, total.Unknown = preview.Total, append(once.Unknown, "which replies are kept from earlier evals, and so cost nothing")
	if e.rubric.Source != "" {
		total.Unknown = append(total.Unknown, "what the judge costs, with one more request for each answer")
	}
	return plan.Obstacles
}
