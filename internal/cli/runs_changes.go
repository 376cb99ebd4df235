package cli

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"praison/internal/changes"
	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/plaintext"
	"praison/internal/report"
)

// maxListed is how many changed files runs show names without --json.
const maxListed = 100

func (c *cli) runsDiff() *cobra.Command {
	return &cobra.Command{
		Use:               "diff RUN",
		Short:             "Print a run's changes as a patch that git apply takes",
		Example:           "  praison runs diff last\n  praison runs diff last > fix.patch",
		Args:              between(1, 1),
		ValidArgsFunction: c.completeOneRun,
		RunE: func(_ *cobra.Command, args []string) error {
			_, log, err := c.changesOf(args[0])
			if err != nil {
				return err
			}
			defer log.Close()
			patch, hidden, err := log.Patch(changes.PatchOptions{Hidden: guard.HiddenContent})
			if err != nil {
				return err
			}
			if hidden != nil {
				c.say(dim, "note: ", "the patch leaves out private keys: "+strings.Join(hidden, ", "))
			}
			if len(patch) == 0 {
				c.say(dim, "note: ", "the patch is empty; it leaves out files that Git ignores")
				return nil
			}
			return c.print(string(patch))
		},
	}
}

func (c *cli) runsUndo() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "undo RUN",
		Short: "Put back the files that a run changed, and remove those that it made",
		Long: `Put back the files that a run changed, and remove those that it made. If one was changed since, nothing is undone.
What Python tools, MCP servers and commands under --no-sandbox changed is not seen.`,
		Example:           "  praison runs undo last",
		Args:              between(1, 1),
		ValidArgsFunction: c.completeOneRun,
		RunE: func(_ *cobra.Command, args []string) error {
			id, log, err := c.changesOf(args[0])
			if err != nil {
				return err
			}
			defer log.Close()
			lock, err := c.home.Runs().Lock(id)
			if err != nil {
				return err
			}
			defer lock.Close()
			files, err := log.Revert(force)
			if err != nil {
				return err
			}
			undone, unkept := []changes.File{}, []string(nil)
			for _, file := range files {
				if file.Unkept {
					unkept = append(unkept, file.Path)
				} else {
					undone = append(undone, file)
				}
			}
			err = c.report(map[string]any{"run_id": id, "undone": undone}, func(w io.Writer) {
				fmt.Fprintf(w, "undid the changes of run %s to %s\n", id, plaintext.Count(len(undone), "file"))
			})
			if err == nil && unkept != nil {
				return fault.New(fault.Failed, "all is undone but the ignored files whose originals were past undo_mb: %s", strings.Join(unkept, ", "))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "also undo files that were changed since, and lose those changes")
	return c.jsonFlag(cmd)
}

func (c *cli) completeOneRun(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return c.completeRuns(cmd, args, typed)
}

// changesOf finds a run. A call of one tool and a bot's turn count too, if they changed something, though they have no journal.
func (c *cli) changesOf(typed string) (id string, log *changes.Log, err error) {
	runs, ids := c.home.Runs(), []string{typed}
	if typed == "last" {
		if ids, err = runs.IDs(); err != nil {
			return "", nil, err
		}
	}
	for _, id := range ids {
		if log := changes.Of(runs.Dir(id)); runs.Check(id) == nil || filepath.Base(id) == id && log.Exists() {
			return id, log, nil
		}
	}
	_, err = report.Find(runs, typed)
	return "", nil, cmp.Or[error](err, fault.New(fault.Invalid, "there is no run %q", typed))
}

// changedFiles lists a run's changes, one on a line. Files that Git ignores are only counted.
func changedFiles(files []changes.File) string {
	var lines []string
	rest := 0
	for _, file := range files {
		if len(lines) == maxListed || file.Ignored && !file.Unkept {
			rest++
			continue
		}
		lines = append(lines, oneLine(file.String(), 500))
	}
	if rest > 0 {
		lines = append(lines, plaintext.Count(rest, "file")+" not shown here; --json lists all")
	}
	return strings.Join(lines, "\n")
}
