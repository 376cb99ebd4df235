// Package eval scores recipes on labelled rows, compares them, and holds them to gates.
// Each variant, and each repeat of it, is a batch whose rows come out scored.
package eval

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"praison/internal/app"
	"praison/internal/batch"
	"praison/internal/dirtree"
	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/plaintext"
	"praison/internal/recipe"
	"praison/internal/rows"
	"praison/internal/runner"
	"praison/internal/template"
	"praison/internal/toolbox"
	"praison/internal/tools"
)

// maxKept is how many bytes of a value a report keeps. Scores are of the whole value.
const maxKept = 4096

// Eval is one run of recipe eval.
type Eval struct {
	*Settings
	App     *app.App
	Recipes []*recipe.Recipe // the first has the settings, and the tool that scores
	Refs    []string         // the recipes as the user named them
	Batch   batch.Options    // what all batches share
	Stream  []byte           // the rows, if Batch.Each is -
	Hidden  []string         // files that hold answers

	// Follow is told of each batch that starts, and returns what to call when it has ended.
	Follow func(name string, b *batch.Batch) (ended func())

	report *Report
}

// Run returns a report only if every row has its score. With one, an error is of the gates.
func (e *Eval) Run(ctx context.Context) (*Report, error) {
	began := time.Now()
	if err := e.prepare(ctx); err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "praison-eval-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = dirtree.Remove(scratch) }() // the scores do not depend on it
	shared, err := e.open(ctx, scratch)
	defer shared.close()
	if err != nil {
		return nil, err
	}
	e.nameVariants()
	var earlier *baseline
	if e.Baseline != "" {
		if earlier, err = readBaseline(e.Settings, e.report.Variants); err != nil {
			return nil, err
		}
	}
	if err := e.runBatches(ctx, shared); err != nil {
		return nil, err
	}

	r := e.report
	for _, v := range r.Variants {
		v.sumUp(e.Settings)
	}
	if len(r.Variants) > 1 {
		r.Choice = choose(r.Variants, e.Margin)
	}
	err = r.gate(e.Settings, earlier)
	r.OK, r.Status, r.Metrics.Seconds = err == nil, fault.StatusOf(err), journal.SecondsSince(began)
	return r, err
}

// prepare checks the settings and the rows, and starts the report with its variants.
func (e *Eval) prepare(ctx context.Context) error {
	if err := e.check(e.Recipes); err != nil {
		return err
	}
	e.report = &Report{Version: reportVersion, Repeat: e.Repeat, Gates: []Gate{}}
	if err := e.listVariants(); err != nil {
		return err
	}
	for _, r := range e.Recipes {
		if err := e.checkRows(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// listVariants has each recipe with each model.
func (e *Eval) listVariants() error {
	models := e.Models
	if len(models) == 0 {
		models = []string{""}
	}
	for _, list := range [][]string{e.Refs, models} {
		for i, name := range list {
			if slices.Contains(list[:i], name) {
				return fault.New(fault.Invalid, "%s is given twice", name).WithHint("--repeat runs each row several times")
			}
		}
	}
	for i, r := range e.Recipes {
		for _, model := range models {
			e.report.Variants = append(e.report.Variants, &Variant{Recipe: r.Name, recipe: i, forced: model})
		}
	}
	return nil
}

// nameVariants names each by what tells it from the others.
func (e *Eval) nameVariants() {
	for _, v := range e.report.Variants {
		switch ref := e.Refs[v.recipe]; {
		case len(e.Recipes) == 1:
			v.Name = cmp.Or(v.Model, ref)
		case len(e.Models) > 1:
			v.Name = ref + " with " + v.Model
		default:
			v.Name = ref
		}
	}
}

// modelsOf names the models that a recipe's agents use.
func modelsOf(opened *runner.Opened) string {
	var names []string
	for _, spec := range toolbox.ModelsOf(opened.Recipe.WithIncluded()...) {
		if name := opened.Models.Spec(spec).Model; !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " + ")
}

func (e *Eval) options() batch.Options {
	options := e.Batch
	options.Stdin, options.Scoring = bytes.NewReader(e.Stream), &batch.Scoring{Columns: e.columns()}
	return options
}

// checkRows refuses rows that cannot be run, since they say nothing about a recipe.
func (e *Eval) checkRows(ctx context.Context, r *recipe.Recipe) error {
	preview, err := batch.New(e.App, r, e.options()).Preview(ctx, nil)
	if err == nil && preview.Total == 0 {
		return fault.New(fault.Invalid, "%s has no rows to score", e.Batch.Each)
	}
	return cmp.Or(err, preview.Broken)
}

// runBatches goes on past a batch that waits for a provider, so that all of them wait at the same time.
func (e *Eval) runBatches(ctx context.Context, shared *resources) (waiting error) {
	for i, v := range e.report.Variants {
		for repeat := range e.Repeat {
			name := v.Name
			if e.Repeat > 1 {
				name += fmt.Sprintf(", repeat %d", repeat+1)
			}
			results := &collector{report: e.report, variant: v, seen: map[string]int{}}
			options := e.options()
			options.Stdout = results
			options.Engine = func(context.Context) (batch.Engine, error) { return &engine{shared, shared.variants[i], repeat}, nil }
			b := batch.New(e.App, e.Recipes[v.recipe], options)
			ended := e.Follow(name, b)
			err := b.Run(ctx)
			ended()
			summary := b.Summary()
			v.RunIDs = append(v.RunIDs, summary.ID)
			e.report.Metrics.Merge(summary.Metrics)
			switch {
			case fault.StatusOf(err) == fault.Waiting:
				waiting = err
			case summary.Rows.Failed > 0 && summary.Rows.Done == summary.Rows.Total:
				return fault.New(fault.Failed, "%s: %s could not be scored; the first is %s", name, plaintext.Count(summary.Rows.Failed, "row"), results.unscored)
			case err != nil:
				return fault.Within(name, err)
			case waiting == nil && results.count != len(e.report.Rows):
				return errRowsChanged()
			}
		}
	}
	return waiting
}

func errRowsChanged() error {
	return fault.New(fault.Failed, "the rows were changed during the eval").WithHint("give the same command again once they are whole")
}

// collector takes the lines of a batch's output into the report.
type collector struct {
	report   *Report
	variant  *Variant
	seen     map[string]int // how many rows had these values
	count    int
	unscored string // the first row without a score, and why
}

// Write takes whole lines.
func (c *collector) Write(lines []byte) (int, error) {
	for decoder := json.NewDecoder(bytes.NewReader(lines)); ; {
		var line struct {
			Row    int
			Vars   template.Value
			Output *Try
			Error  string
		}
		switch err := decoder.Decode(&line); {
		case errors.Is(err, io.EOF):
			return len(lines), nil
		case err != nil:
			return 0, err
		case line.Output == nil:
			c.unscored = cmp.Or(c.unscored, fmt.Sprintf("row %d: %s", line.Row, line.Error))
		default:
			c.add(line.Row, rows.Fields(line.Vars), *line.Output)
		}
	}
}

// add counts no row that differs from the one which an earlier batch had in its place.
func (c *collector) add(number int, fields []rows.Field, try Try) {
	var values []string
	for i, field := range fields {
		values, fields[i].Value = append(values, field.Value.Text), *clipped(&field.Value)
	}
	slices.Sort(values) // the headings depend on the recipe
	content := journal.Hash(values)
	c.seen[content]++
	row := Row{number, journal.Hash(content, c.seen[content])[:16], rows.Object(fields)}
	r, v := c.report, c.variant
	if v == r.Variants[0] && len(v.RunIDs) == 0 {
		r.Rows = append(r.Rows, row)
	} else if c.count >= len(r.Rows) || r.Rows[c.count].Key != row.Key {
		c.count = len(r.Rows) + 1
		return
	}
	if c.count == len(v.Results) {
		v.Results = append(v.Results, Result{Row: number})
	}
	v.Results[c.count].Tries = append(v.Results[c.count].Tries, try)
	c.count++
}

func clipped(v *template.Value) *template.Value {
	if v == nil || len(v.Text) <= maxKept {
		return v
	}
	return &template.Value{Text: tools.Clip(v.Text, maxKept)}
}
