package eval

import (
	"io"
	"strings"

	"praison/internal/recipetest"
)

// WriteJUnit writes a case for each variant, with its figures, and one for each gate. A wrong row is no case,
// since it does not fail the eval. stopped is what kept the eval from a verdict, if anything did; r may then be nil.
func WriteJUnit(w io.Writer, name string, r *Report, stopped error) error {
	suite := recipetest.Report{Recipe: name}
	add := func(name string, verdict recipetest.Verdict, text string) {
		result := recipetest.Result{Name: name, Verdict: verdict, Log: []string{text}}
		if verdict != recipetest.Passed {
			result.Failures, result.Log = []recipetest.Failure{{Message: text}}, nil
		}
		suite.Add(result)
	}
	if stopped != nil {
		add("eval", recipetest.Errored, stopped.Error())
	}
	if r == nil {
		return suite.WriteJUnit(w)
	}
	summary := r.Summary()
	for _, cells := range summary.Rows {
		var figures []string
		for i, cell := range cells {
			figures = append(figures, summary.Head[i]+": "+cell)
		}
		add(cells[0], recipetest.Passed, strings.Join(figures[1:], "\n"))
	}
	for _, g := range r.Gates {
		verdict := recipetest.Failed
		if g.Passed {
			verdict = recipetest.Passed
		}
		add(g.Variant+": "+g.Gate, verdict, g.Text)
	}
	suite.Metrics = r.Metrics
	return suite.WriteJUnit(w)
}
