package batch

import (
	"slices"

	"praison/internal/fault"
	"praison/internal/rows"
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
