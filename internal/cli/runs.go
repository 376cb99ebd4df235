package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"praison/internal/app"
	"praison/internal/atomicfile"
	"praison/internal/fault"
	"praison/internal/plaintext"
	"praison/internal/recipe"
	"praison/internal/report"
)

func (c *cli) runs() *cobra.Command {
	return group("runs", "List, inspect, undo and prune past runs", "  praison runs list\n  praison runs show last --html run.html",
		c.runsList(), c.runsShow(), c.runsWhy(), c.runsDiff(), c.runsUndo(), c.runsPrune())
}

func (c *cli) runsList() *cobra.Command {
	var limit int
	var all bool
	cmd := &cobra.Command{
		Use:               "list",
		Short:             "List the newest runs, with what they took",
		Example:           "  praison runs list\n  praison runs list --all --json",
		Args:              between(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := errors.Join(excludes(cmd, "all", "limit"), aboveZero(cmd, "limit", limit)); err != nil {
				return err
			}
			if all {
				limit = math.MaxInt
			}
			list, more, err := report.List(c.home.Runs(), limit)
			if err != nil {
				return err
			}
			err = c.report(list, func(w io.Writer) { writeRuns(w, list) })
			if more {
				c.say(dim, "note: ", "older runs are left out; --limit N or --all shows them")
			} else if len(list) == 0 && !c.json {
				c.say(dim, "note: ", "there are no runs yet")
			}
			return err
		},
	}
	cmd.Flags().IntVarP(&limit, "limit", "n", 20, "show the newest `N` runs")
	cmd.Flags().BoolVar(&all, "all", false, "show every run")
	return c.jsonFlag(cmd)
}

func aboveZero(cmd *cobra.Command, flag string, value int) error {
	if value < 1 && cmd.Flags().Changed(flag) {
		return fault.New(fault.Invalid, "--%s is %d, but must be above 0", flag, value)
	}
	return nil
}

func writeRuns(w io.Writer, list []*report.Summary) {
	if len(list) > 0 {
		fmt.Fprintln(w, "RUN\tRECIPE\tSTATUS\tBEGAN\tSTEPS\tMODEL CALLS\tTOOL CALLS\tTIME\tTOKENS\tCOST")
	}
	for _, r := range list {
		m, name, began := r.Metrics, oneLine(r.Recipe, 40), "-"
		if r.Rows != nil {
			name += " (" + plaintext.Count(max(r.Rows.Total, r.Rows.Done), "row") + ")"
		} else if r.Replay {
			name += " (replay)"
		}
		if !r.Began.IsZero() {
			began = r.Began.Local().Format("2006-01-02 15:04")
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%d\t%d\t%d\t%s\t%s\t%s\n", r.ID, cmp.Or(name, "-"), r.Status.Words(), began,
			r.StepsDone, m.ModelCalls, m.ToolCalls, report.Seconds(m.Seconds), plaintext.Number(m.Input+m.Output), report.Cost(m.Usage))
	}
}

func (c *cli) runsShow() *cobra.Command {
	var page string
	var row int
	cmd := &cobra.Command{
		Use:               "show RUN",
		Short:             "Show a run's steps, calls, time, tokens and cost",
		Long:              "Show a run's steps, calls, time, tokens and cost, over all its attempts. RUN may be last: the run that began last.",
		Example:           "  praison runs show last\n  praison runs show last --html run.html\n  praison runs show last --row 17",
		Args:              between(1, 1),
		ValidArgsFunction: c.completeOneRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := report.Find(c.home.Runs(), args[0])
			if err := errors.Join(err, aboveZero(cmd, "row", row)); err != nil {
				return err
			}
			r, err := report.Read(c.home.Runs(), id, row)
			if err != nil {
				return err
			}
			if err := r.AddChanges(c.home.Runs()); err != nil {
				return err
			}
			if cmd.Flags().Changed("html") {
				if err := c.writePage(page, r); err != nil || !c.json {
					return err
				}
			}
			return c.report(r, func(w io.Writer) { writeRun(w, r) })
		},
	}
	cmd.Flags().StringVar(&page, "html", "", "write a page with a timeline, prompts and results to `FILE`; - is stdout")
	cmd.Flags().IntVar(&row, "row", 0, "show only row `N` of a batch")
	return c.jsonFlag(cmd)
}

func (c *cli) writePage(path string, r *report.Summary) error {
	write := func(w io.Writer) error { return report.Page(w, c.home.Runs(), r) }
	switch {
	case path == "":
		return fault.New(fault.Invalid, "--html needs a file's name")
	case path == "-" && c.json:
		return fault.New(fault.Invalid, "--json and --html - would share stdout").WithHint("give --html a file")
	case path == "-":
		var page strings.Builder // whole, so that no workflow command can hide in the seam between two writes
		if err := write(&page); err != nil {
			return err
		}
		return c.print(page.String())
	}
	file, err := atomicfile.Reserve(path)
	if err == nil {
		err = errors.Join(file.Stream(0o600, write), file.Close())
	}
	if err != nil {
		return fault.Within("--html", err)
	}
	c.say(dim, "wrote ", path)
	return nil
}

func writeRun(w io.Writer, r *report.Summary) {
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(w, "%s\t%s\n", name, indent(strings.ReplaceAll(value, "\t", " "), "\t"))
		}
	}
	status := r.Status.Words()
	if r.Attempts > 1 {
		status += ", in attempt " + strconv.Itoa(r.Attempts)
	}
	if r.Replay {
		status += ", replayed from a recording"
	}
	if r.Undone {
		status += ", then undone"
	}
	field("run", r.ID)
	if r.Row > 0 {
		field("row", strconv.Itoa(r.Row))
	}
	field("recipe", r.Recipe)
	field("workspace", r.Workspace)
	if !r.Began.IsZero() {
		field("began", r.Began.Local().Format(time.DateTime+" MST"))
	}
	field("status", status)
	resume := "praison recipe run " + shellWord(r.Source) + " --resume " + r.ID
	switch {
	case r.Question != nil:
		field("question", r.Question.Text)
		field("choices", strings.Join(r.Question.Choices, ", "))
		resume += " --answer TEXT"
	case r.Status == fault.Waiting:
		field("reason", r.Error)
	default:
		field("error", r.Error)
	}
	if r.Rows != nil {
		field("rows", r.Rows.String())
	}
	field("models", strings.Join(r.Models, ", "))
	field("used", consumed(r.Metrics))
	field("changes", changedFiles(r.Changes))
	if r.Resumable() && worthResuming(r.Status, r.StepsDone, r.Metrics) && !r.Undone && r.Source != "" {
		field("resume", resume)
	}
	if len(r.Steps) > 0 {
		fmt.Fprintln(w, "\n"+strings.ToUpper(strings.Join(report.Columns(), "\t")))
	}
	for _, step := range r.Steps {
		cells := step.Cells()
		for i, cell := range cells {
			cells[i] = cmp.Or(oneLine(cell, 200), "-")
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	if r.Rows == nil || r.Rows.Failed == 0 {
		return
	}
	fmt.Fprintln(w)
	for _, failure := range r.Rows.Failures {
		field("row "+strconv.Itoa(failure.Row), oneLine(failure.Error, 200))
	}
	if rest := r.Rows.Failed - len(r.Rows.Failures); rest > 0 {
		fmt.Fprintf(w, "and %d more, which the batch's results name\n", rest)
	}
}

func (c *cli) runsPrune() *cobra.Command {
	var olderThan string
	var unfinished, dryRun bool
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Remove old runs, and the files that their tools deleted",
		Long: `Remove the finished runs that are older than the setting keep_days, and the oldest beyond keep_mb, with the files
that their tools deleted. A run does the same by itself once a day. A run that is at work always stays.`,
		Example:           "  praison runs prune --dry-run\n  praison runs prune --older-than 7d --unfinished",
		Args:              between(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := c.readSettings(cmd, recipe.Folder{})
			if err != nil {
				return err
			}
			s.Keep.Unfinished = unfinished
			if cmd.Flags().Changed("older-than") {
				if s.Keep.Age, err = parseAge(olderThan); err != nil {
					return err
				}
			}
			return c.prune(s.Settings, dryRun)
		},
	}
	cmd.Flags().StringVar(&olderThan, "older-than", "", "remove runs older than `AGE`, such as 7d or 12h; 0 is all (default: keep_days)")
	cmd.Flags().BoolVar(&unfinished, "unfinished", false, "also remove runs that could still be resumed")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list what would be removed, and remove nothing")
	return c.jsonFlag(cmd)
}

// parseAge takes no bare number but 0: --timeout would read it as seconds, and keep_days as days.
func parseAge(text string) (time.Duration, error) {
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseFloat(number, 64); err == nil && days >= 0 {
			return time.Duration(min(days, 36500) * float64(24*time.Hour)), nil
		}
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return age, nil
	}
	return 0, fault.New(fault.Invalid, "--older-than is %q, but must be an age with its unit, such as 7d, 12h or 30m", text)
}

func (c *cli) prune(s app.Settings, dryRun bool) error {
	pruned, err := c.home.Runs().Prune(s.Keep, dryRun)
	if err != nil {
		return fault.New(fault.Failed, "%s removed, but not all: %w", plaintext.Count(len(pruned.Removed), "run"), err)
	}
	return c.report(pruned, func(w io.Writer) {
		verb := "removed"
		if dryRun {
			verb = "would remove"
			for _, id := range pruned.Removed {
				fmt.Fprintln(w, id)
			}
		}
		fmt.Fprintf(w, "%s %s, %s\n", verb, plaintext.Count(len(pruned.Removed), "run"), humanize.Bytes(uint64(pruned.Freed)))
		if pruned.Unfinished > 0 {
			fmt.Fprintf(w, "kept %s; --unfinished prunes those too\n", plaintext.Count(pruned.Unfinished, "unfinished run"))
		}
	})
}
