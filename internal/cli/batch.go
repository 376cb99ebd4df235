package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"praison/internal/app"
	"praison/internal/batch"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/llm"
	"praison/internal/plaintext"
	"praison/internal/recipe"
	"praison/internal/runner"
)

// maxJobs is the most rows that can be at work at once.
const maxJobs = 10000

// batchFlags are the flags of recipe run that go with --each.
type batchFlags struct {
	each, sheet, out, limit, shard, temporal string
	fresh, redoStale                         bool
	columns                                  []string
}

func (f *batchFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.each, "each", "", "run once for each row of `ROWS`: CSV, TSV, .xlsx, JSON Lines or a JSON array, or each file of a folder or glob; - is stdin")
	flags.StringVar(&f.sheet, "sheet", "", "with --each, take the rows from the sheet `NAME` of an .xlsx")
	flags.StringVar(&f.out, "out", "", "with --each, write the results to `FILE`: JSON Lines, .csv or .tsv")
	flags.StringArrayVar(&f.columns, "column", nil, "with --each, take a variable from a column of another name, as `NAME=HEADING`")
	flags.String("jobs", "", "with --each, work on `N` rows at once (default 8)")
	flags.StringVar(&f.limit, "limit", "", "with --each, try only the first `N` rows")
	flags.StringVar(&f.shard, "shard", "", "with --each, do part `I/N` of the rows, from 1")
	flags.BoolVar(&f.fresh, "fresh", false, "reuse no cached reply and no finished row; store the new replies")
	flags.BoolVar(&f.redoStale, "redo-stale", false, "with --each, run a stale row again even if that repeats what it did")
	deferFlags(cmd)
	flags.StringVar(&f.temporal, "temporal", "", "with --each, hand the rows to workers through the Temporal server at `ADDR`")
}

// checkBatchFlags refuses the flags that need --each without it, and those that cannot be kept with it.
func (c *cli) checkBatchFlags(cmd *cobra.Command, f *runFlags) error {
	var errs []error
	refuse := func(format, hint string, names ...string) {
		for _, name := range names {
			if cmd.Flags().Changed(name) {
				errs = append(errs, fault.New(fault.Invalid, format, name).WithHint("%s", hint))
			}
		}
	}
	if !cmd.Flags().Changed("each") {
		refuse("--%s needs --each", "name the rows, as in --each tickets.csv", "sheet", "out", "column", "jobs", "limit", "shard", "redo-stale", "temporal")
		return errors.Join(errs...)
	}
	refuse("--%s cannot be used with --each", "the same command again goes on with a batch", "resume", "from")
	refuse("--%s cannot be used with --each", "a recording is of one run, so give one row's values with --var", "record", "replay")
	for name, value := range map[string]string{"each": f.each, "out": f.out, "temporal": f.temporal} {
		if value == "" {
			refuse("--%s is empty", "", name)
		}
	}
	if f.temporal != "" {
		refuse("--%s cannot be used with --temporal", "rows run on the workers, so give it to praison worker",
			"rpm", "workspace", "allow-host", "allow-network", "no-sandbox", "reuse", "cache-dir")
		errs = append(errs, temporalLinked())
	}
	if f.out == "-" || f.out == "/dev/stdout" {
		f.out = ""
	}
	if slices.Contains([]string{".xlsx", ".xls", ".ods", ".parquet"}, strings.ToLower(filepath.Ext(f.out))) {
		refuse("--%s cannot write that kind of file", "name a .csv, .tsv or .jsonl", "out")
	}
	if f.events == "-" && f.out == "" {
		refuse("the rows and --%s - would share stdout", "give --out or --events a file", "events")
	}
	if f.events != "" && f.events != "-" && (sameFile(f.events, f.each) || sameFile(f.events, f.out)) {
		refuse("--%s would overwrite the rows or their results", "give it a file of its own", "events")
	}
	if f.each == "-" && slices.ContainsFunc(f.files, func(pair string) bool { return strings.HasSuffix(pair, "=-") }) {
		refuse("--each - and --%s would both read stdin", "give one of them a file", "var-file")
	}
	return errors.Join(errs...)
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB) || filepath.Clean(a) == filepath.Clean(b)
}

// jobsOr returns the jobs setting, or preset if nobody has chosen one.
func (s *settings) jobsOr(preset int) (int, error) {
	if s.jobs > maxJobs {
		return 0, fault.New(fault.Invalid, "--jobs is %d, over the limit of %d", s.jobs, maxJobs).WithHint("--shard splits a batch between processes")
	}
	if slices.ContainsFunc(s.shown, func(row shownSetting) bool { return row.Name == "jobs" && row.Origin == "default" }) {
		return preset, nil
	}
	return s.jobs, nil
}

func (c *cli) batchOptions(cmd *cobra.Command, a *app.App, r *recipe.Recipe, f *runFlags) (options batch.Options, err error) {
	options = batch.Options{Each: f.each, Sheet: f.sheet, Out: f.out, Fresh: f.fresh, RedoStale: f.redoStale, EventsFile: f.events, Stdin: os.Stdin, Stdout: c,
		Engine: func(ctx context.Context) (batch.Engine, error) { return batch.Open(ctx, a, r, runner.Models{}) }}
	s, err := c.readSettings(cmd, r.Folder)
	if err != nil {
		return options, err
	}
	preset := s.jobs
	if f.temporal != "" {
		preset = handedOut
		options.Engine = func(ctx context.Context) (batch.Engine, error) { return c.temporalEngine(ctx, a, r, f.temporal) }
	}
	options.Answers = map[int]string{}
	for _, pair := range f.answers {
		number, text, paired := strings.Cut(pair, "=")
		if err := parseCount(func(row int) { options.Answers[row] = text })(number); err != nil || !paired {
			return options, fault.New(fault.Invalid, "--answer is %q, but with --each it must be ROW=TEXT", pair)
		}
	}
	options.Columns = map[string]string{}
	for _, pair := range f.columns {
		name, title, err := splitPair("--column", pair, "HEADING")
		if err != nil {
			return options, err
		}
		options.Columns[name] = title
	}
	var errs [3]error
	options.Jobs, errs[0] = s.jobsOr(preset)
	if cmd.Flags().Changed("shard") {
		options.Shard, errs[1] = batch.ParseShard(f.shard)
	}
	if err := parseCount(func(n int) { options.Limit = n })(f.limit); err != nil && cmd.Flags().Changed("limit") {
		errs[2] = fault.New(fault.Invalid, "--limit is %q, but must be %w", f.limit, err)
	}
	return options, errors.Join(errs[:]...)
}

func (c *cli) batch(cmd *cobra.Command, a *app.App, r *recipe.Recipe, in runner.Input, f *runFlags) error {
	options, err := c.batchOptions(cmd, a, r, f)
	options.Input = in
	if err != nil {
		return err
	}
	if f.dryRun {
		return c.previewBatch(cmd.Context(), a, r, options)
	}
	events, closeEvents, err := c.openEvents(f.events)
	if err != nil {
		return err
	}
	defer closeEvents()
	progress, list := &batchProgress{terminal: c.terminal}, &rowList{to: c}
	options.Events, options.Watch = events, progress.watch
	if c.json {
		options.Stdout = list
	}
	b := batch.New(a, r, options)
	c.startLive(progress.bar(b))
	err = b.Run(cmd.Context())
	c.endLive()

	summary := b.Summary()
	if summary.ID == "" {
		return err
	}
	result := runner.NewResult(r.Name, flow.Outcome{}, err)
	result.RunID, result.Metrics, result.Output = summary.ID, summary.Metrics, nil
	c.ran = &result
	c.note(dim, "run "+summary.ID+": ", tallied(summary.Rows)+", after "+consumed(summary.Metrics)+unchecked(summary))
	if err != nil && result.Status != fault.Rejected && summary.Rows.Stale == 0 {
		c.farewell = "the same command again does only the missing and failed rows"
		if f.fresh {
			c.farewell += ", without --fresh"
		}
	}
	if result.Waiting != nil && errors.Is(err, llm.ErrDeferred) {
		result.Waiting.Command = sameCommand(cmd)
		c.farewell = "collect with: " + result.Waiting.Command
	}
	if c.json {
		c.reported = true
		return errors.Join(err, list.end(result, summary.Rows, f.out))
	}
	return err
}

// previewBatch checks every row, says which would run, and shows the plan of the first.
func (c *cli) previewBatch(ctx context.Context, a *app.App, r *recipe.Recipe, options batch.Options) error {
	const shown = 20
	estimator, err := a.Estimator(ctx, r)
	if err != nil {
		return err
	}
	defer estimator.Close()
	preview, err := batch.New(a, r, options).Preview(ctx, estimator.Add)
	switch {
	case err != nil:
		return err
	case preview.First.Vars == nil:
		return cmp.Or[error](preview.Broken, fault.New(fault.Invalid, "%s has no rows", options.Each))
	}
	for _, broken := range fault.Split(preview.Broken) {
		c.Notify(broken.Error())
	}
	for i, row := range preview.Run {
		if i == shown && !c.verbose {
			c.note(dim, "", fmt.Sprintf("and %d more; -v or --json lists them all", len(preview.Run)-shown))
			break
		}
		c.note(dim, fmt.Sprintf("row %d: ", row.Row), oneLine(row.Path+" would run, since "+row.Why, 500))
	}
	c.note(yellow, "note: ", fmt.Sprintf("%s, of which %d would fail, %d would be reused and %d would run; this is the plan of the first good one",
		plaintext.Count(preview.Total, "row"), preview.Failed, preview.Reused, len(preview.Run)))
	for name := range preview.First.Vars {
		if !batch.Uses(r, name) {
			delete(preview.First.Vars, name) // a column need not be used
		}
	}
	return c.dryRun(ctx, a, r, preview.First, &preview, estimator.Estimate)
}
