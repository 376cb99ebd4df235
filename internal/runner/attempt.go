package runner

import (
	"context"
	"io"
	"sync"
	"time"

	"praison/internal/changes"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/toolbox"
	"praison/internal/tools"
	"praison/internal/trace"
)

// maxAnswer is how many bytes of the output the last event holds, for the run's page. Pruning reads that event of every run.
const maxAnswer = 32 << 10

// Attempt is one try at a run, a row, a batch or a chat turn. Do gives them all the same course.
type Attempt struct {
	Name     string // of the recipe
	Env      *guard.Env
	Settings Settings
	History
	Observers

	Start *journal.Event    // if set, it is emitted as run.start, and a run.end follows the work
	End   func(Metrics) any // if set, gives the data of run.end
}

// History is what earlier attempts left, and where the events of this one are stored.
type History struct {
	Row  int    // of a batch
	Key  string // names that row by its values
	Past []journal.Event
	// Keep, if set, stores an event. An error stops the attempt, since the next would repeat what is not stored.
	Keep func(journal.Event) error
}

// Observers follow an attempt's events, one at a time.
type Observers struct {
	Events io.Writer // if set, gets each as a line. An error stops the attempt.
	Watch  func(journal.Event)
}

// Active is an attempt at work.
type Active struct {
	*journal.Journal

	mu    sync.Mutex
	tools []*tools.Run
}

// Tools returns the state of an owner's calls, which lasts as long as the attempt.
func (a *Active) Tools(box *toolbox.Toolbox, owner toolbox.Owner) *tools.Run {
	run := box.NewRun(owner)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tools = append(a.tools, run)
	return run
}

// closeTools releases what the calls have opened so far, and returns the states that it has closed.
func (a *Active) closeTools() []*tools.Run {
	a.mu.Lock()
	runs := a.tools
	a.tools = nil
	a.mu.Unlock()
	for _, run := range runs {
		if err := run.Guard.Close(); err != nil {
			run.Guard.User.Notify("the run's tools did not end cleanly: " + err.Error())
		}
	}
	return runs
}

// Do runs work under a time limit and a budget of its own, and returns how it ended, with its secrets masked.
func (a Attempt) Do(ctx context.Context, work func(context.Context, *Active) (flow.Outcome, error)) Result {
	began := time.Now()
	ctx, cancel := a.Settings.Limit(ctx, began)
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var metrics Metrics
	var lost error // why an event did not arrive
	deliver := func(to func(journal.Event) error, what string) func(journal.Event) {
		return func(e journal.Event) {
			if err := to(e); err != nil && lost == nil {
				lost = fault.Within(what+" cannot be written", err)
				stop(lost)
			}
		}
	}
	watchers := []func(journal.Event){metrics.Count}
	if a.Keep != nil {
		watchers = append(watchers, deliver(a.Keep, "the journal"))
	}
	if a.Events != nil {
		watchers = append(watchers, deliver(func(e journal.Event) error { _, err := a.Events.Write(e.Line()); return err }, "--events"))
	}
	if a.Watch != nil {
		watchers = append(watchers, a.Watch)
	}
	var traced *spans
	if exporter := trace.From(ctx); exporter != nil {
		traced = newSpans(exporter, trace.Current(ctx), a)
		ctx = trace.WithCurrent(ctx, traced.current)
		watchers = append(watchers, traced.watch)
	}
	active := &Active{Journal: journal.New(a.Env.Redact, a.Row, a.Past, watchers...)}
	if a.Start != nil {
		start := *a.Start
		start.Type, start.Version, start.Name = journal.RunStart, journal.Version, a.Name
		active.Emit(start)
	}

	outcome, err := work(ctx, active)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	var changed []changes.File
	if runs := active.closeTools(); len(runs) > 0 && a.Row == 0 { // a batch finishes the log that its rows share
		changed = FinishChanges(runs[0].Guard.Policy.Changes, runs[0].Guard.User)
	}
	// A variable can reach an output without passing a model or a tool.
	outcome.Output.Text = a.Env.Redact(outcome.Output.Text)
	result := NewResult(a.Name, outcome, a.Env.RedactError(err))
	result.Changes = changed
	metrics.Seconds = journal.SecondsSince(began)
	if a.Start != nil {
		end := journal.Event{Type: journal.RunEnd, Name: a.Name, Data: metrics}.Ended(began, result.Err)
		end.Seconds = metrics.Seconds
		if a.End != nil {
			end.Data = a.End(metrics)
		}
		if result.Output != nil {
			end.Text = tools.Clip(guard.MaskTokens(result.Output.Text), maxAnswer)
		}
		active.Emit(end)
	}
	result.Metrics = metrics
	if result.Output != nil && lost != nil {
		result.fail(lost) // the answer is whole and paid for, so it is given all the same
	}
	if traced != nil {
		traced.finish(result)
	}
	return result
}
