package flow

import (
	"context"
	"errors"
	"slices"

	"praison/internal/recipe"
	"praison/internal/template"
	"praison/internal/tools"
	"praison/internal/tools/builtin/knowledge"
)

func (w *walker) knowledge(k recipe.Knowledge, fill func(template.Text) string) tools.Knowledge {
	return k.Filled(fill, w.program.Embedders[k.Embedding])
}

// withKnowledge gives a step's calls their documents. A path that leads to no file stops the step before a model is paid
// to search it, and no sooner, since an earlier step may write the files.
func (w *walker) withKnowledge(ctx context.Context, s *scope, step *recipe.Step) (context.Context, error) {
	var errs []error
	fill := func(text template.Text) string {
		filled, err := text.Render(s.lookup(w.vars))
		errs = append(errs, err)
		return filled
	}
	searches := slices.ContainsFunc(ToolsOf(step), func(name recipe.Name) bool { return name.Name == knowledge.Name })
	for _, each := range slices.Backward(step.Knowledge()) { // the first is the step's own
		k := w.knowledge(each, fill)
		if err := errors.Join(errs...); err != nil {
			return ctx, failed(err)
		}
		ctx = tools.WithKnowledge(ctx, k)
		if searches {
			if err := knowledge.Check(ctx, w.agents.Tools, k); err != nil {
				return ctx, err
			}
		}
	}
	return ctx, nil
}
