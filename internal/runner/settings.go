package runner

import (
	"context"
	"time"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/reuse"
)

// Settings are the user's limits for a run, or for a whole batch.
type Settings struct {
	Timeout time.Duration
	Limits  llm.Limits
	Defer   llm.Deferral
	Keep    journal.Retention
	Reuse   reuse.Options
}

// Limit returns a context with a budget of its own, which ends once the timeout has passed since began.
func (s Settings) Limit(ctx context.Context, began time.Time) (context.Context, context.CancelFunc) {
	ctx = llm.WithBudget(ctx, llm.NewBudget(s.Limits))
	if s.Timeout <= 0 {
		return context.WithCancel(ctx)
	}
	// Not a deadline: a socket or a server that is told of one may fail just before it, with an error of its own.
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(s.Timeout-time.Since(began), func() { cancel(fault.New(fault.Timeout, "the --timeout of %s ran out", s.Timeout)) })
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// Prune removes old runs, at most once a day.
func (s Settings) Prune(runs journal.Runs, user guard.User) {
	if err := runs.PruneDaily(s.Keep); err != nil {
		user.Notify("old runs could not be pruned: " + err.Error())
	}
}
