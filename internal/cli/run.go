package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"praison/internal/app"
	"praison/internal/atomicfile"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/guard"
	"praison/internal/recipe"
	"praison/internal/recording"
	"praison/internal/runner"
	"praison/internal/tools/packages"
)

// runFlags are the flags of recipe run that are no settings.
type runFlags struct {
	inputFlags
	batchFlags
	dryRun                 bool
	answers                []string
	resume, from           string
	events, record, replay string
}

func (c *cli) recipeRun() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run RECIPE [INPUT]",
		Short: "Run a recipe and print its last step's output",
		Long: `Run a recipe and print its last step's output. RECIPE is a folder, a YAML file, a ready recipe or GIT-URL@REF.

Exit status: 0 success, 1 rejected by fail_if, 2 bad recipe or call, 3 failed, 4 permission lacking,
5 budget spent, 6 key or program missing, 7 no such recipe, 8 waiting, 130 or 143 interrupted.`,
		Example: `  praison recipe run ./my-recipe --var topic="AI agents"
  git diff main | praison recipe run review-diff --var-file diff=-
  praison recipe run ./my-recipe --resume last
  praison recipe run ./triage --each tickets.csv --out results.jsonl --jobs 100`,
		Args:              between(1, 2),
		ValidArgsFunction: completeRecipe(0),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !f.dryRun {
				c.ran = &runner.Result{Recipe: filepath.Base(args[0])}
			}
			if err := c.checkRunFlags(cmd, &f); err != nil {
				return err
			}
			began := time.Now() // fetching the recipe and waiting for stdin count
			return c.withRecipe(cmd, args[0], !f.dryRun, func(ctx context.Context, a *app.App, r *recipe.Recipe) error {
				ctx, cancel := a.Settings.Limit(ctx, began)
				defer cancel()
				cmd.SetContext(ctx)
				if a.Settings.Timeout > 0 {
					c.holdTo(ctx)
				}
				a.Settings.Reuse.Fresh = f.fresh
				in, err := f.read(ctx, c.home.Documents, r, optional(args, 1))
				switch {
				case err != nil:
					return err
				case f.each != "":
					return c.batch(cmd, a, r, in, &f)
				case f.dryRun:
					return c.previewRun(ctx, a, r, in)
				}
				return c.run(cmd, a, r, in, &f)
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	f.inputFlags.register(cmd)
	modelFlags(cmd)
	reuseFlags(cmd)
	guardFlags(cmd)
	flags.BoolVar(&f.dryRun, "dry-run", false, "show the plan, prompts and tools; no model, no key")
	flags.BoolVar(&f.dryRun, "explain", false, "the same as --dry-run")
	flags.StringVar(&f.resume, "resume", "", "go on with `RUN`, which may be last")
	flags.StringVar(&f.from, "from", "", "with --resume, run `STEP` and all later ones again")
	flags.StringArrayVar(&f.answers, "answer", nil, "with --resume, answer the question that the run waits on with `TEXT`; with --each, ROW=TEXT")
	flags.StringVar(&f.record, "record", "", "write a recording to `FILE`")
	flags.StringVar(&f.replay, "replay", "", "take the model's replies from the recording in `FILE`")
	flags.StringVar(&f.events, "events", "", "write the journal to `FILE` as it grows; - is stdout")
	f.batchFlags.register(cmd)
	c.noiseFlags(cmd)
	completeFlag(cmd, "resume", c.completeRuns)
	completeFlag(cmd, "var", c.completeVariable)
	completeFlag(cmd, "var-file", c.completeVariable)
	return c.jsonFlag(cmd)
}

func (c *cli) checkRunFlags(cmd *cobra.Command, f *runFlags) error {
	errs := []error{checkReuse(cmd), c.checkBatchFlags(cmd, f), excludes(cmd, "record", "replay", "resume"), excludes(cmd, "resume", "replay", "dry-run", "explain")}
	if f.from != "" && f.resume == "" {
		errs = append(errs, fault.New(fault.Invalid, "--from needs --resume").WithHint("add --resume last"))
	}
	if len(f.answers) > 1 && f.each == "" {
		errs = append(errs, fault.New(fault.Invalid, "a run takes one --answer at a time").WithHint("it shows its next question once it has this answer"))
	}
	if f.answers != nil && f.resume == "" && f.each == "" {
		errs = append(errs, fault.New(fault.Invalid, "--answer needs --resume").WithHint("run the recipe first; it stops at its question"))
	}
	if cmd.Flags().Changed("resume") && f.resume == "" {
		errs = append(errs, fault.New(fault.Invalid, "--resume needs a run's id, or last"))
	}
	if f.events == "-" && c.json {
		errs = append(errs, fault.New(fault.Invalid, "--json and --events - would share stdout").WithHint("give --events a file"))
	}
	return errors.Join(errs...)
}

func (c *cli) run(cmd *cobra.Command, a *app.App, r *recipe.Recipe, in runner.Input, f *runFlags) error {
	request := runner.Options{Input: in, From: f.from}
	if f.answers != nil {
		request.Answer = &f.answers[0]
	}
	if f.replay != "" {
		var err error
		if request.Replay, err = readRecording(f.replay); err != nil {
			return err
		}
		c.say(yellow, "note: ", "no model is called: the replies are recorded in "+f.replay+", and were produced by "+request.Replay.ProducedBy)
	}
	if f.record != "" {
		var err error
		if request.Record, err = atomicfile.Reserve(f.record); err != nil {
			return fault.New(fault.Invalid, "--record: %w", err)
		}
		defer request.Record.Close()
	}
	events, closeEvents, err := c.openEvents(f.events)
	if err != nil {
		return err
	}
	defer closeEvents()
	progress := c.newProgress()
	request.Events, request.Watch = events, progress.watch
	if c.animated {
		request.OnText = progress.stream
	}
	result := a.Run(cmd.Context(), r, f.resume, request)
	c.ran = &result
	c.endLive()
	if result.Waiting != nil {
		result.Waiting.Command = resumeCommand(cmd, result.RunID, result.Err)
	}
	var output string
	if result.Output != nil {
		output = c.annotate(r, result.Output.Text)
	}
	switch {
	case c.json:
		err = c.printJSON(result)
	case result.Output != nil && f.events != "-":
		err = c.print(output)
	}
	if result.RunID != "" {
		c.note(dim, "run "+result.RunID+": ", result.Status.Words()+" after "+consumed(result.Metrics))
	}
	if f.record != "" && result.Output == nil {
		c.Notify("nothing was recorded in " + f.record)
	}
	if result.Output == nil && result.Resumable && (f.resume != "" || worthResuming(result.Status, len(result.Steps), result.Metrics)) {
		c.farewell = "resume with: " + resumeCommand(cmd, result.RunID, result.Err)
		if flow.Recurs(result.Err) {
			c.farewell = "a resume alone would fail again; change the recipe, or name the step to do again: " + resumeCommand(cmd, result.RunID, result.Err) + " --from STEP"
		}
	}
	return errors.Join(result.Err, err)
}

// worthResuming reports whether a resume can help. It cannot if, before any work, the run was refused, lacked
// something, or had a tool turn down the variables, which a resume keeps.
func worthResuming(status fault.Status, steps int, m runner.Metrics) bool {
	refused := slices.Contains([]fault.Status{fault.Invalid, fault.Denied, fault.MissingDeps, fault.NotFound}, status) || status == fault.Failed && m.ToolErrors > 0
	return !refused || steps+m.ModelCalls+m.ReusedReplies+m.ToolCalls-m.ToolErrors > 0
}

func readRecording(path string) (*recording.Recording, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.New(fault.Invalid, "--replay: %w", err)
	}
	defer file.Close()
	return recording.Read(file, path)
}

// openEvents returns where --events goes, or nil.
func (c *cli) openEvents(path string) (w io.Writer, done func(), err error) {
	switch path {
	case "":
		return nil, func() {}, nil
	case "-":
		return guard.MaskLines(c), func() {}, nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, nil, fault.New(fault.Invalid, "--events: %w", err)
	}
	return guard.MaskLines(c.limited(file)), func() { file.Close() }, nil
}

// resumeCommand is the command that goes on with a run. The journal has the variables, the model and the workspace,
// but it grants no permission and sets no limit, so those flags are repeated, except a budget that is the cause.
func resumeCommand(cmd *cobra.Command, id string, cause error) string {
	words := []string{cmd.CommandPath(), shellWord(packages.Shown(cmd.Flags().Arg(0))), "--resume", id}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch flag.Name {
		case "reuse", "cache-dir", "fresh":
			words = append(words, "--"+flag.Name+"="+shellWord(flag.Value.String()))
		case "allow-host":
			for _, host := range flag.Value.(pflag.SliceValue).GetSlice() {
				words = append(words, "--allow-host", shellWord(host))
			}
		case "timeout", "max-total-tokens", "max-cost", "rpm":
			if fault.StatusOf(cause) != fault.Timeout || !strings.Contains(cause.Error(), "--"+flag.Name) {
				words = append(words, "--"+flag.Name, shellWord(flag.Value.String()))
			}
		case "allow-network", "no-sandbox", "defer", "no-wait", "json":
			if flag.Value.String() == "true" {
				words = append(words, "--"+flag.Name)
			}
		}
	})
	if _, asks := errors.AsType[*flow.Question](cause); asks {
		words = append(words, "--answer", "TEXT")
	}
	return strings.Join(words, " ")
}

func shellWord(word string) string {
	if strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@") == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
