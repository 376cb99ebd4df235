//go:build temporal

package cli

import (
	"context"
	"fmt"

	"praison/internal/app"
	"praison/internal/batch"
	"praison/internal/batch/temporal"
	"praison/internal/plaintext"
	"praison/internal/recipe"
)

func temporalLinked() error { return nil }

func (c *cli) temporalEngine(ctx context.Context, a *app.App, r *recipe.Recipe, address string) (batch.Engine, error) {
	return temporal.Dial(ctx, a, r, address)
}

func (c *cli) temporalWorker(ctx context.Context, a *app.App, r *recipe.Recipe, address string, jobs int) error {
	worker := temporal.Worker{App: a, Recipe: r, Jobs: jobs,
		Ready: func(queue string) {
			c.note(green, "ready ", fmt.Sprintf("for %s at once of %s, on the task queue %s", plaintext.Count(jobs, "row"), r.Name, queue))
		},
		Ended: func(row batch.Row, result batch.Result) {
			if label := fmt.Sprintf("row %d of %s: ", row.Row, row.Batch); result.Error != "" {
				c.note(yellow, label, oneLine(result.Error, 500))
			} else if c.verbose {
				c.say(green, label, "ok")
			}
		}}
	return worker.Serve(ctx, address)
}
