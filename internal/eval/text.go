package eval

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"praison/internal/plaintext"
	"praison/internal/report"
)

// Table is a part of a report as people read it, in a terminal, on a page or in a step's summary.
type Table struct {
	Title string
	Head  []string
	Rows  [][]string
}

// Summary has a row for each variant.
func (r *Report) Summary() Table {
	t := Table{Title: plaintext.Count(len(r.Rows), "row"), Head: []string{"variant", "score", "95% interval"}}
	if r.Repeat > 1 {
		t.Title = fmt.Sprintf("%s, each %d times", t.Title, r.Repeat)
		t.Head = append(t.Head, "always right")
	}
	several := len(r.Variants[0].Scores) > 1
	for _, s := range r.Variants[0].Scores {
		if several {
			t.Head = append(t.Head, s.Name)
		}
	}
	t.Head = append(t.Head, "failed", "cost", "per right answer", "median", "p95")
	for _, v := range r.Variants {
		cells := []string{v.Name, share(v.Score), share(v.Interval[0]) + " to " + share(v.Interval[1])}
		if r.Repeat > 1 {
			cells = append(cells, share(v.AlwaysRight))
		}
		for _, s := range v.Scores {
			if several {
				cells = append(cells, share(s.Score))
			}
		}
		t.Rows = append(t.Rows, append(cells, strconv.Itoa(v.Failed), dollars(v.Cost), dollars(v.CostPerRight), seconds(v.Median), seconds(v.P95)))
	}
	return t
}

// LabelTables has a table for each variant and each column of labels, with the confusion matrix if that has at most widest labels.
func (r *Report) LabelTables(widest int) (tables []Table) {
	for _, v := range r.Variants {
		for _, s := range v.Scores {
			if s.Labels == nil {
				continue
			}
			t := Table{Title: s.Name + " by " + v.Name, Head: []string{"label", "count", "precision", "recall"}}
			var answers []string
			if len(s.Labels) <= widest {
				answers = s.answers()
			}
			for _, answer := range answers {
				t.Head = append(t.Head, "as "+answer)
			}
			for _, l := range s.Labels {
				cells := []string{l.Label, strconv.Itoa(l.Count), "-", share(l.Recall)}
				if l.Precision != nil {
					cells[2] = share(*l.Precision)
				}
				for _, answer := range answers {
					cells = append(cells, strconv.Itoa(l.Confusion[answer]))
				}
				t.Rows = append(t.Rows, cells)
			}
			tables = append(tables, t)
		}
	}
	return tables
}

// Findings are the sentences that follow the tables: why scores may be low, and the verdicts.
func (r *Report) Findings() (findings []string) {
	for _, v := range r.Variants {
		findings = append(findings, v.troubles()...)
	}
	return append(findings, r.Verdicts()...)
}

// Verdicts are the choice of a variant, and the gates.
func (r *Report) Verdicts() (findings []string) {
	if r.Choice != nil {
		findings = append(findings, r.Choice.Text)
	}
	for _, g := range r.Gates {
		verdict := "FAIL"
		if g.Passed {
			verdict = "ok"
		}
		findings = append(findings, fmt.Sprintf("%s %s: %s", verdict, g.Variant, g.Text))
	}
	return findings
}

// troubles tells of tries that gave nothing to compare, since a broken recipe or a misspelt field also scores low.
func (v *Variant) troubles() (troubles []string) {
	var first [3]string
	var count [3]int
	for _, result := range v.Results {
		for _, try := range result.Tries {
			kind, why := 0, try.Error
			if try.Error == "" {
				i := slices.IndexFunc(try.Marks, func(m Mark) bool { return m.Want != nil && (m.Got == nil || m.Reason != "") })
				if i < 0 {
					continue
				}
				kind, why = 1, try.Marks[i].Reason
				if try.Marks[i].Got != nil {
					kind = 2
				}
			}
			if count[kind]++; count[kind] == 1 {
				first[kind] = fmt.Sprintf("row %d: %s", result.Row, why)
			}
		}
	}
	for kind, what := range []string{"the recipe failed", "a field was missing", "an object was compared with a plain value"} {
		if count[kind] > 0 {
			troubles = append(troubles, fmt.Sprintf("With %s, %s %s, which counts as wrong. First in %s", v.Name, what, plaintext.Count(count[kind], "time"), first[kind]))
		}
	}
	return troubles
}

// sentence words a choice. open are the variants that more rows could make the choice.
func (c *Choice) sentence(open []*Variant) string {
	within := fmt.Sprintf("within %g of the best", c.Margin)
	var text string
	switch {
	case len(c.Within) == 0:
		return "There are too few rows to tell which variant is " + within + "."
	case len(c.Within) == 1:
		text = fmt.Sprintf("%s is the only variant that is shown to be %s.", c.Within[0], within)
	case c.Cheapest != nil:
		text = fmt.Sprintf("%s is the cheapest variant that is shown to be %s.", *c.Cheapest, within)
	default:
		text = fmt.Sprintf("These are shown to be %s: %s. To name the cheapest, give each model a price in config.yaml.", within, strings.Join(c.Within, ", "))
	}
	if len(open) == 0 {
		return text
	}
	var names []string
	for _, v := range open {
		names = append(names, v.Name)
	}
	return text + " There are too few rows to tell for " + strings.Join(names, ", ") + "."
}

func share(value float64) string { return fmt.Sprintf("%.3f", value) }

func seconds(took *float64) string {
	if took == nil {
		return "-"
	}
	return report.Seconds(*took)
}

func dollars(amount *float64) string {
	switch {
	case amount == nil:
		return "-"
	case *amount <= 0:
		return "$0"
	}
	return plaintext.Dollars(*amount)
}
