package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"praison/internal/fault"
)

// handedOut is how many rows are with Temporal at once, unless --jobs says otherwise.
const handedOut = 256

func (c *cli) worker() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "worker RECIPE",
		Short: "Do the rows of batches that come through Temporal (praison-temporal only)",
		Long: `Do the rows of batches that come through Temporal, until interrupted.
A worker takes rows only from a client that has the very same recipe. It calls the models with its own keys.`,
		Example: `  praison-temporal worker ./triage --temporal temporal.internal:7233 --jobs 50
  praison-temporal recipe run ./triage --each tickets.csv --out results.jsonl --temporal temporal.internal:7233`,
		Args:              between(1, 1),
		ValidArgsFunction: completeRecipe(0),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := temporalLinked(); err != nil {
				return err
			}
			if address == "" {
				return fault.New(fault.Invalid, "a worker needs --temporal").WithHint("give the server's address, such as localhost:7233")
			}
			r, err := c.home.Load(cmd.Context(), args[0], true)
			if err != nil {
				return err
			}
			s, err := c.readSettings(cmd, r.Folder)
			if err != nil {
				return err
			}
			jobs, err := s.jobsOr(s.jobs)
			if err != nil {
				return err
			}
			a := c.newApp(s)
			ctx, cancel := a.Settings.Limit(cmd.Context(), time.Now())
			defer cancel()
			return errors.Join(c.temporalWorker(ctx, a, r, address, jobs), a.Close())
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&address, "temporal", "", "the Temporal server's `ADDR`, as HOST:PORT")
	cmd.Flags().String("jobs", "", "work on `N` rows at once (default 8)")
	modelFlags(cmd)
	cmd.Flags().Bool("defer", false, "pay half, and wait longer: use OpenAI's flex tier")
	reuseFlags(cmd)
	guardFlags(cmd)
	c.noiseFlags(cmd)
	return cmd
}
