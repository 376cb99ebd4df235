package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"praison/internal/plaintext"
	"praison/internal/report"
)

func (c *cli) runsWhy() *cobra.Command {
	var row int
	cmd := &cobra.Command{
		Use:               "why RUN",
		Short:             "Say what differed from last time, for each step that called the model",
		Long:              "Say what differed from last time, for each step that called the model in a run's latest attempt. RUN may be last.",
		Example:           "  praison runs why last\n  praison runs why last --row 17",
		Args:              between(1, 1),
		ValidArgsFunction: c.runsShow().ValidArgsFunction,
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := report.Find(c.home.Runs(), args[0])
			if err := errors.Join(err, aboveZero(cmd, "row", row)); err != nil {
				return err
			}
			why, err := report.Explain(c.home.Runs(), id, row)
			if err != nil {
				return err
			}
			return c.report(why, func(w io.Writer) { writeWhy(w, why) })
		},
	}
	cmd.Flags().IntVar(&row, "row", 0, "explain only row `N` of a batch")
	return c.jsonFlag(cmd)
}

func writeWhy(w io.Writer, why *report.Why) {
	switch {
	case len(why.Calls) == 0:
		fmt.Fprintf(w, "run %s called no model\n", why.ID)
	case why.Against == why.ID:
		fmt.Fprintf(w, "run %s, compared with its earlier attempts\n", why.ID)
	case why.Against != "":
		fmt.Fprintf(w, "run %s, compared with %s\n", why.ID, why.Against)
	}
	for _, cause := range why.Calls {
		if cause.Row > 0 {
			fmt.Fprintf(w, "row %d\t", cause.Row)
		}
		fmt.Fprintf(w, "%s\t%s\t%s\n", oneLine(cause.Step, 200), plaintext.Count(cause.ModelCalls, "call"), oneLine(strings.Join(cause.Reasons, "; "), 2000))
	}
}
