package runner

import (
	"cmp"
	"context"
	"slices"

	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/journal"
)

// inWaves is taped for a run whose requests may go to a batch service. After each wave it walks the steps again, as a resume does.
// Kept lists where the events of this attempt are in the journal.
func (o *Opened) inWaves(ctx context.Context, active *Active, options Options, past *PastRun, kept *[]journal.Span) (flow.Outcome, error) {
	if past.file == nil && o.Settings.Defer.On {
		return flow.Outcome{}, fault.New(fault.Invalid, "--defer needs a journal")
	} else if past.file == nil {
		return o.taped(ctx, active, options)
	}
	waves, err := o.Pool.Waves(ctx, o.Host.Runs.Dir(past.id), active.Journal)
	if err != nil {
		return flow.Outcome{}, err
	}
	defer waves.Close()
	whole, events := active.Journal, slices.Clip(past.events)
	defer func() { active.Journal = whole }()
	for {
		pass, done := waves.For(ctx, past.id, false)
		outcome, err := o.taped(pass, active, options)
		if waits, lost := done(); lost != nil || !waits || fault.StatusOf(err) != fault.Waiting {
			return outcome, cmp.Or(err, lost, waves.CountUnused())
		}
		if err := waves.Advance(ctx); err != nil {
			return outcome, err
		}
		for _, at := range (*kept)[len(events)-len(past.events):] {
			event, err := past.file.Event(at)
			if err != nil {
				return outcome, err
			}
			events = append(events, event)
		}
		active.Journal = journal.New(o.Env.Redact, 0, events, whole.Emit)
	}
}
