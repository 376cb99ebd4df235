package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"praison/internal/app"
	"praison/internal/atomicfile"
	"praison/internal/batch"
	"praison/internal/eval"
	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/plaintext"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/tools/packages"
)

// widestMatrix is the most labels of a confusion matrix in a terminal.
const widestMatrix = 10

// evalFlags are the flags of recipe eval.
type evalFlags struct {
	runFlags
	models               modelList
	expect               []string
	judge, baseline      string
	html, junit          string
	repeat, margin       string
	minScore, maxRowCost string
}

// modelList is a --model that may be repeated. To the settings it is empty, since no one model is for every agent.
type modelList []string

func (l *modelList) Set(model string) error {
	if strings.TrimSpace(model) == "" {
		return errors.New("it is empty")
	}
	*l = append(*l, model)
	return nil
}
func (l *modelList) String() string { return "" }
func (l *modelList) Type() string   { return "stringArray" }

func (c *cli) recipeEval() *cobra.Command {
	var f evalFlags
	cmd := &cobra.Command{
		Use:   "eval RECIPE...",
		Short: "Score recipes and models on labelled rows, compare them, and gate on the result",
		Long: `Run each RECIPE with each --model on the same rows, and score the answers. The first recipe's eval block gives the defaults.
Replies are kept, so the same command again, or one that scores differently, pays for nothing twice.

Exit status: 0 every gate held, 1 a gate failed. An eval that could not score every row gives the status that recipe run would.`,
		Example: `  praison recipe eval ./triage --each labelled.csv --expect team=label --model gpt-6-luna --model anthropic/claude-haiku-5-5
  praison recipe eval ./triage --each labelled.csv --expect team=label --min-score 0.95 --baseline main.json --out pr.json`,
		Args:              between(1, -1),
		ValidArgsFunction: completeRecipe(0),
		RunE: func(cmd *cobra.Command, args []string) error {
			c.ran = &runner.Result{Recipe: "eval of " + packages.Shown(args[0])}
			began := time.Now()
			return c.withRecipe(cmd, args[0], true, func(ctx context.Context, a *app.App, r *recipe.Recipe) error {
				ctx, cancel := a.Settings.Limit(ctx, began)
				defer cancel()
				cmd.SetContext(ctx)
				if a.Settings.Timeout > 0 {
					c.holdTo(ctx)
				}
				e, err := c.newEval(cmd, a, r, args, &f)
				if err != nil {
					return err
				}
				if f.dryRun {
					return c.previewEval(ctx, e)
				}
				return c.eval(ctx, e, &f)
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.expect, "expect", nil, "compare a field of the output, or output itself, with a column, as `FIELD=COLUMN`")
	f.batchFlags.register(cmd)
	for _, name := range []string{"column", "jobs", "limit", "shard"} {
		flags.Lookup(name).Usage = strings.TrimPrefix(flags.Lookup(name).Usage, "with --each, ")
	}
	flags.StringVar(&f.repeat, "repeat", "", "run each row `N` times")
	flags.StringVar(&f.judge, "judge", "", "the `MODEL` that grades the rubric (default: your default model)")
	flags.StringVar(&f.margin, "margin", "", "a variant is enough if it is within `M` of the best score (default 0.03)")
	flags.StringVar(&f.minScore, "min-score", "", "fail if a score is below `S`, from 0 to 1")
	flags.StringVar(&f.maxRowCost, "max-cost-per-row", "", "fail if a row costs more than `USD` dollars on average")
	flags.StringVar(&f.baseline, "baseline", "", "fail on a drop from the report in `FILE` that chance does not explain")
	flags.StringVar(&f.html, "html", "", "write the report to `FILE` as a page")
	flags.StringVar(&f.junit, "junit", "", "write the gates to `FILE` as JUnit XML")
	flags.BoolVar(&f.dryRun, "dry-run", false, "check the rows and estimate each variant's cost; no model, no key")
	f.inputFlags.register(cmd)
	modelFlags(cmd)
	reuseFlags(cmd)
	guardFlags(cmd)
	flags.Lookup("model").Value = &f.models
	for name, usage := range map[string]string{"model": "try `MODEL` for every agent; may be repeated",
		"out": "write the report to `FILE` as JSON", "fresh": "ask the models again, and keep the new replies"} {
		flags.Lookup(name).Usage = usage
	}
	refused := map[string]string{"workspace": "each row has a scratch workspace; files in the eval block fills it", "temporal": "an eval runs on one machine",
		"reuse": "an eval keeps every reply; --fresh asks again", "redo-stale": "rows read only their own workspaces, so none is stale"}
	for name := range refused {
		flags.Lookup(name).Hidden = true
	}
	cmd.PreRunE = func(*cobra.Command, []string) error {
		for name, why := range refused {
			if flags.Changed(name) {
				return fault.New(fault.Invalid, "recipe eval has no --%s", name).WithHint("%s", why)
			}
		}
		return nil
	}
	c.noiseFlags(cmd)
	return c.jsonFlag(cmd)
}

// settings returns the recipe's eval block with the flags over it.
func (f *evalFlags) settings(cmd *cobra.Command, r *recipe.Recipe) (*eval.Settings, error) {
	s, err := eval.ReadSettings(r)
	errs := []error{err}
	// A variable that CI left unset must not switch a gate off.
	for _, name := range []string{"each", "out", "html", "junit", "baseline", "judge"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			errs = append(errs, fault.New(fault.Invalid, "--%s is empty", name))
		}
	}
	s.Each = cmp.Or(f.each, s.Each)
	s.Baseline = cmp.Or(f.baseline, s.Baseline)
	s.Judge = cmp.Or(f.judge, s.Judge)
	if f.models != nil {
		s.Models = f.models
	}
	for _, pair := range f.expect {
		field, column, _ := strings.Cut(pair, "=")
		field = strings.TrimSpace(field)
		column = strings.TrimSpace(column)
		if field == "" || column == "" {
			errs = append(errs, fault.New(fault.Invalid, "--expect is %q, but must be FIELD=COLUMN", pair).WithHint("the field output is the whole output"))
		}
		s.Expect(field, column)
	}
	number := func(name, text, want string, fits func(float64) bool, set func(float64)) {
		if n, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64); err == nil && fits(n) {
			set(n)
		} else if cmd.Flags().Changed(name) {
			errs = append(errs, fault.New(fault.Invalid, "--%s is %q, but must be %s", name, text, want))
		}
	}
	isShare := func(n float64) bool { return n >= 0 && n <= 1 }
	number("margin", f.margin, "a number from 0 to 1", isShare, func(n float64) { s.Margin = n })
	number("min-score", f.minScore, "a number from 0 to 1", isShare, func(n float64) { s.MinScore = &n })
	number("max-cost-per-row", f.maxRowCost, "an amount, such as 0.002", func(n float64) bool { return n >= 0 && !math.IsInf(n, 0) },
		func(n float64) { s.MaxCostPerRow = &n })
	number("repeat", f.repeat, fmt.Sprint("a whole number from 1 to ", eval.MaxRepeat),
		func(n float64) bool { return n >= 1 && n <= eval.MaxRepeat && n == math.Trunc(n) }, func(n float64) { s.Repeat = int(n) })
	if s.Each == "" && err == nil {
		errs = append(errs, fault.New(fault.Invalid, "an eval needs rows").WithHint("name them, as in --each labelled.csv"))
	}
	files := [][2]string{{"--each", s.Each}, {"--baseline", s.Baseline}, {"--out", f.out}, {"--html", f.html}, {"--junit", f.junit}}
	for i, file := range files {
		for _, other := range files[:i] {
			if file[1] != "" && other[1] != "" && sameFile(file[1], other[1]) {
				errs = append(errs, fault.New(fault.Invalid, "%s and %s are the same file", other[0], file[0]).WithHint("give each its own"))
			}
		}
		if file[1] == "-" && i > 0 {
			errs = append(errs, fault.New(fault.Invalid, "%s needs a file, and not -", file[0]).WithHint("--json prints the report"))
		}
	}
	return s, errors.Join(errs...)
}

func (c *cli) newEval(cmd *cobra.Command, a *app.App, r *recipe.Recipe, refs []string, f *evalFlags) (e *eval.Eval, err error) {
	e = &eval.Eval{App: a, Recipes: []*recipe.Recipe{r}, Refs: []string{packages.Shown(refs[0])}}
	if e.Settings, err = f.settings(cmd, r); err != nil {
		return nil, err
	}
	for _, ref := range refs[1:] {
		other, err := c.load(cmd, ref, true)
		if err != nil {
			return nil, err
		}
		e.Recipes, e.Refs = append(e.Recipes, other), append(e.Refs, packages.Shown(ref))
	}
	if e.Batch, err = c.batchOptions(cmd, a, r, &f.runFlags); err != nil {
		return nil, err
	}
	e.Batch.Each = e.Each
	e.Batch.Out = ""
	e.Hidden = []string{e.Baseline, f.out, f.html}
	// Every variant reads the rows, and a pipe gives them only once.
	if info, err := os.Stat(e.Each); e.Each == "-" || err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		if e.Stream, err = awaitFile(cmd.Context(), "--each", e.Each); err != nil {
			return nil, err
		}
		e.Batch.Each = "-"
	} else if err == nil && !info.IsDir() {
		e.Hidden = append(e.Hidden, e.Each)
	}
	if e.Batch.Input, err = f.read(cmd.Context(), a.Documents, r, ""); err != nil {
		return nil, err
	}
	progress := &batchProgress{terminal: c.terminal}
	e.Batch.Watch = progress.watch
	e.Follow = func(name string, b *batch.Batch) func() {
		c.startLive(progress.bar(b))
		return func() {
			c.endLive()
			if summary := b.Summary(); summary.ID != "" {
				c.note(dim, "run "+summary.ID+": ", fmt.Sprintf("%s: %d of %d rows scored, after %s",
					name, summary.Rows.Done-summary.Rows.Failed-summary.Rows.Waiting, summary.Rows.Total, consumed(summary.Metrics)))
				c.farewell = "the eval has no score yet; the same command again goes on from here"
				if f.fresh {
					c.farewell += ", without --fresh"
				}
			}
		}
	}
	return e, nil
}

func (c *cli) previewEval(ctx context.Context, e *eval.Eval) error {
	variants, err := e.Preview(ctx)
	if err != nil {
		return err
	}
	return c.report(struct {
		OK       bool            `json:"ok"`
		Status   fault.Status    `json:"status"`
		Repeat   int             `json:"repeat"`
		Variants []eval.Estimate `json:"variants"`
	}{true, fault.DryRun, e.Repeat, variants}, func(w io.Writer) {
		for i, v := range variants {
			if i > 0 {
				fmt.Fprintln(w)
			}
			fmt.Fprintf(w, "%s: %s", oneLine(v.Name, 200), plaintext.Count(v.Rows, "row"))
			if e.Repeat > 1 {
				fmt.Fprintf(w, ", each %d times", e.Repeat)
			}
			fmt.Fprintln(w)
			writeEstimate(w, v.Estimate)
		}
	})
}

func (c *cli) eval(ctx context.Context, e *eval.Eval, f *evalFlags) error {
	var report *eval.Report
	var stopped error
	name := e.Recipes[0].Name
	files := []struct {
		flag, path string
		write      func(io.Writer) error
		target     *atomicfile.Target
	}{
		{flag: "--out", path: f.out, write: func(w io.Writer) error { return journal.Encode(w, report) }},
		{flag: "--html", path: f.html, write: func(w io.Writer) error { return report.WritePage(w, name) }},
		{flag: "--junit", path: f.junit, write: func(w io.Writer) error { return eval.WriteJUnit(w, name, report, stopped) }},
	}
	for i, file := range files {
		if file.path == "" {
			continue
		}
		target, err := atomicfile.Reserve(file.path) // before any row is paid for
		if err != nil {
			return fault.New(fault.Invalid, "%s: %w", file.flag, err)
		}
		defer target.Close()
		files[i].target = target
	}
	report, verdict := e.Run(ctx)
	if verdict != nil && fault.StatusOf(verdict) != fault.Rejected {
		stopped = c.secrets.Load().RedactError(verdict)
	}
	var errs []error
	for _, file := range files {
		if file.target != nil && (report != nil || file.flag == "--junit") {
			if err := file.target.Stream(0o666, file.write); err != nil {
				errs = append(errs, fault.New(fault.Failed, "%s: %w", file.flag, err))
			}
		}
	}
	if report != nil {
		c.farewell, c.summary = "", evalSummary(report)
		if c.json {
			errs = append(errs, c.printJSON(report))
		} else {
			errs = append(errs, c.print(evalText(report)))
		}
	}
	return errors.Join(append(errs, verdict)...)
}

// evalText puts each text of a row or a model on one line, so that none starts a line in a CI log.
func evalText(report *eval.Report) string {
	var text strings.Builder
	for _, table := range append(report.LabelTables(widestMatrix), report.Summary()) {
		fmt.Fprintln(&text, oneLine(table.Title, 200))
		columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		for _, cells := range append([][]string{table.Head}, table.Rows...) {
			for _, cell := range cells {
				fmt.Fprint(columns, "\t", oneLine(harmless(cell), 80))
			}
			fmt.Fprintln(columns)
		}
		columns.Flush()
		fmt.Fprintln(&text)
	}
	for _, finding := range report.Findings() {
		fmt.Fprintln(&text, oneLine(finding, 600))
	}
	return harmless(strings.TrimSpace(text.String()))
}

// evalSummary is the part of a step's summary that has the scores. As for a run, it has no answer of a model.
func evalSummary(report *eval.Report) string {
	table := report.Summary()
	row := func(tag string, cells []string) (line string) {
		for _, cell := range cells {
			line += "<" + tag + ">" + html.EscapeString(oneLine(harmless(cell), 200)) + "</" + tag + ">"
		}
		return "<tr>" + line + "</tr>\n"
	}
	page := "<p>" + table.Title + "</p>\n<table>\n" + row("th", table.Head)
	for _, cells := range table.Rows {
		page += row("td", cells)
	}
	page += "</table>\n"
	for _, verdict := range report.Verdicts() {
		page += "<p>" + html.EscapeString(oneLine(harmless(verdict), 600)) + "</p>\n"
	}
	return page
}
