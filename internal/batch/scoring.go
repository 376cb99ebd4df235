package batch

import (
	"context"
	"slices"

	"praison/internal/fault"
	"praison/internal/llm"
	"praison/internal/rows"
	"praison/internal/runner"
	"praison/internal/template"
)

// Scoring makes a batch a part of an eval, whose Engine gives each row a workspace of its own.
type Scoring struct {
	Columns []string // those that the scores read
}

func (s *Scoring) columns() []string {
	if s == nil {
		return nil
	}
	return s.Columns
}

// check reports each column that the scores read and the table lacks.
func (s *Scoring) check(columns []rows.Column, header fault.Pos) (errs []error) {
	var names []string
	for _, column := range columns {
		names = append(names, column.Name)
	}
	for _, name := range s.columns() {
		if !slices.Contains(names, name) {
			errs = append(errs, fault.New(fault.Invalid, "there is no column %s to score with, only %.40q", name, names[:min(len(names), 30)]).At(header).Suggest(name, names))
		}
	}
	return errs
}

// Opened returns the recipe that the engine runs.
func (l *Local) Opened() *runner.Opened { return l.opened }

// Code digests what a tool's name means in the recipe.
func (l *Local) Code(ctx context.Context, tool string) string { return l.code(ctx, tool) }

// Fields splits the vars of a result's line.
func Fields(vars template.Value) []rows.Field { return fieldsOf(vars) }

// WaitOutOutages returns the model of a row, which waits while the server answers nothing and calls stop if that lasts.
func WaitOutOutages(row context.Context, stop context.CancelCauseFunc, model llm.Model) llm.Model {
	return &outageWaiter{model, row, stop}
}
