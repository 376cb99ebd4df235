package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"praison/internal/atomicfile"
	"praison/internal/fault"
	"praison/internal/recipetest"
	"praison/internal/report"
)

func (c *cli) recipeTest() *cobra.Command {
	var suite recipetest.Suite
	var junit string
	cmd := &cobra.Command{
		Use:   "test RECIPE [CASE...]",
		Short: "Run the cases in a recipe's tests folder, with no model and no key",
		Long: `Run the cases in a recipe's tests folder, each in a scratch workspace. CASE is a case's name, a file of cases or a glob.

Exit status: 0 all passed, 1 a case failed, 2 a bad case or none at all. A case that could not be tried,
as for lack of a key with --live, gives the status that recipe run would.`,
		Example: `  praison recipe test ./my-recipe
  praison recipe test ./my-recipe shipped --update
  praison recipe test review-diff --live --junit report.xml`,
		Args:              between(1, -1),
		ValidArgsFunction: completeRecipe(0),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if suite.Judge != "" && !suite.Live {
				return fault.New(fault.Invalid, "--judge needs --live")
			}
			if suite.Recipe, err = c.home.LoadTools(cmd.Context(), args[0], true); err != nil {
				return err
			}
			folder := suite.Recipe.Folder
			if folder.FS == nil {
				return fault.New(fault.NotFound, "RECIPE is empty")
			}
			if _, err := os.Stat(args[0]); suite.Update && (err != nil || folder.Dir == "") {
				return fault.New(fault.Invalid, "--update writes into the recipe's folder, and %s is no folder of yours", args[0]).
					WithHint("clone it, or copy a ready recipe with praison recipe init DIR --from NAME")
			}
			cases, err := recipetest.Load(cmd.Context(), c.home.Documents, suite.Recipe)
			if err == nil {
				cases, err = recipetest.Pick(cases, args[1:])
			}
			if err != nil {
				return err
			}
			a, s, err := c.start(cmd, folder)
			if err != nil {
				return err
			}
			suite.App, suite.Jobs = a, s.jobs
			return errors.Join(c.test(cmd.Context(), &suite, cases, junit), suite.App.Close())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&suite.Update, "update", false, "run the cases that have no replies for real and record them, and record the tools of MCP servers")
	flags.BoolVar(&suite.Live, "live", false, "use the real model, network and commands, and grade each judge rubric")
	flags.StringVar(&suite.Judge, "judge", "", "with --live, the `MODEL` that grades (default: the one for agents)")
	flags.StringVar(&junit, "junit", "", "write a JUnit XML report to `FILE`")
	flags.String("jobs", "", "run `N` cases at once (default 8)")
	modelFlags(cmd)
	guardFlags(cmd)
	for _, name := range []string{"workspace", "non-interactive"} { // a case has its own workspace, and nobody to ask
		flags.Lookup(name).Hidden = true
	}
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("workspace") {
			return fault.New(fault.Invalid, "each case has a scratch workspace, so --workspace has no use here").WithHint("give the case files")
		}
		return nil
	}
	flags.BoolVarP(&c.quiet, "quiet", "q", false, "leave out the cases that passed")
	flags.BoolVarP(&c.verbose, "verbose", "v", false, "show the logs of cases that passed too")
	return c.jsonFlag(cmd)
}

func (c *cli) test(ctx context.Context, suite *recipetest.Suite, cases []*recipetest.Case, junit string) (err error) {
	var junitFile *atomicfile.Target
	if junit != "" { // before any live case is paid for
		if junitFile, err = atomicfile.Reserve(junit); err != nil {
			return fault.New(fault.Invalid, "--junit: %w", err)
		}
		defer junitFile.Close()
	}
	var shown error
	outcome := suite.Run(ctx, cases, func(result recipetest.Result) {
		if !c.json && shown == nil && (!c.quiet || result.Verdict != recipetest.Passed) {
			shown = c.print(harmless(c.caseLines(result)))
		}
	})
	errs := []error{shown}
	if c.json {
		errs = append(errs, c.printJSON(outcome))
	} else {
		errs = append(errs, c.print(tally(outcome, suite.Live || suite.Update)))
	}
	if junit != "" {
		if err := junitFile.Stream(0o666, outcome.WriteJUnit); err != nil {
			errs = append(errs, fault.New(fault.Failed, "--junit: %w", err))
		}
	}
	return errors.Join(append(errs, outcome.Err)...)
}

// caseLines tells how a case went. Each line of a failure has a bar before it, so that no text of a model starts a line in a CI log.
func (c *cli) caseLines(result recipetest.Result) string {
	label := map[recipetest.Verdict]string{recipetest.Passed: "ok", recipetest.Failed: "FAIL", recipetest.Errored: "ERROR", recipetest.Skipped: "skip"}
	notes := []string{report.Seconds(result.Metrics.Seconds)}
	if result.Recorded != "" {
		notes = append(notes, "recorded in "+result.Recorded)
	}
	if result.Ungraded && len(result.Failures) == 0 {
		notes = append(notes, "its judge needs --live")
	}
	lines := []string{fmt.Sprintf("%-5s %s (%s)", label[result.Verdict], result.Name, strings.Join(notes, "; "))}
	for _, failure := range result.Failures {
		lines = append(lines, failure.String())
	}
	if c.verbose || len(result.Failures) > 0 {
		for _, line := range result.Log {
			lines = append(lines, "log: "+line)
		}
	}
	return indent(strings.Join(lines, "\n"), "    | ")
}

func tally(outcome recipetest.Report, live bool) string {
	text := fmt.Sprintf("%d passed, %d failed", outcome.Passed, outcome.Failed)
	if outcome.Errors > 0 {
		text += fmt.Sprintf(", %d not tried", outcome.Errors)
	}
	if outcome.Skipped > 0 {
		text += fmt.Sprintf(", %d skipped", outcome.Skipped)
	}
	if live {
		return text + " in " + consumed(outcome.Metrics)
	}
	return text + " in " + report.Seconds(outcome.Metrics.Seconds)
}
