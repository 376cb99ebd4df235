//go:build temporal

package temporal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"praison/internal/app"
	"praison/internal/batch"
	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/runner"
)

// forgetAfter is how long a worker keeps what the rows of a batch share, once it has none of them.
const forgetAfter = time.Hour

// Worker does the rows of one recipe.
type Worker struct {
	App    *app.App
	Recipe *recipe.Recipe
	Jobs   int
	Ready  func(queue string)
	Ended  func(row batch.Row, result batch.Result)

	name string
	jobs chan struct{} // has a token for each row at work

	opening sync.Mutex
	engines map[choice]*batch.Local

	mu     sync.Mutex
	visits map[string]*visit // by request.Attempt
}

// choice is the models that a client asks for.
type choice struct{ forced, preset string }

func choiceOf(m runner.Models) choice { return choice{m.Forced, m.Default} }

// visit is what a worker knows of one attempt at a batch.
type visit struct {
	common *batch.Common
	stop   *stop // the rows that were already queued get it too, without a request of their own
	rows   int   // at work
	since  time.Time
}

// Serve takes rows until ctx ends. Those at work then go to other workers.
func (w *Worker) Serve(ctx context.Context, address string) (err error) {
	host, _ := os.Hostname()
	w.name = fmt.Sprintf("%d@%s", os.Getpid(), host)
	w.engines = map[choice]*batch.Local{}
	w.visits = map[string]*visit{}
	defer func() { err = errors.Join(err, w.close()) }()
	if _, err := w.engine(ctx, runner.Models{}); err != nil {
		return err
	}
	c, err := dial(ctx, w.App, w.Recipe, address)
	if err != nil {
		return err
	}
	defer c.Close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	// A row's workflow is so short that replaying it costs less than waiting for the dead worker that had it cached.
	worker.SetStickyWorkflowCacheSize(0)
	// A few rows more than there are jobs wait here, so that no job waits for the server between two rows.
	w.jobs = make(chan struct{}, w.Jobs)
	poller := worker.New(c.Client, c.queue, worker.Options{Identity: w.name, MaxConcurrentActivityExecutionSize: w.Jobs + w.Jobs/3,
		MaxConcurrentActivityTaskPollers: min(w.Jobs, 8), MaxConcurrentWorkflowTaskPollers: 4, DisableEagerActivities: true,
		MaxHeartbeatThrottleInterval: heartbeatEvery, DeadlockDetectionTimeout: time.Minute,
		BackgroundActivityContext: ctx, WorkerStopTimeout: 5 * time.Second, OnFatalError: fail})
	poller.RegisterWorkflowWithOptions(rowWorkflow, workflow.RegisterOptions{Name: rowName})
	poller.RegisterWorkflowWithOptions(setupWorkflow, workflow.RegisterOptions{Name: setupName})
	poller.RegisterWorkflowWithOptions(lookWorkflow, workflow.RegisterOptions{Name: lookName})
	poller.RegisterActivityWithOptions(w.look, activity.RegisterOptions{Name: lookName})
	poller.RegisterActivityWithOptions(w.row, activity.RegisterOptions{Name: rowName})
	poller.RegisterActivityWithOptions(w.setup, activity.RegisterOptions{Name: setupName})
	if err := poller.Start(); err != nil {
		return fault.New(fault.Failed, "Temporal at %s: %w", address, err)
	}
	defer poller.Stop()
	w.Ready(c.queue)
	<-ctx.Done()
	return context.Cause(ctx)
}

func (w *Worker) close() error {
	w.opening.Lock()
	defer w.opening.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	var errs []error
	for models, engine := range w.engines {
		if models == choiceOf(engine.Setup().Models) {
			errs = append(errs, engine.Close())
		}
	}
	for _, v := range w.visits {
		errs = append(errs, v.common.Close())
	}
	return errors.Join(errs...)
}

// engine opens the recipe once for each choice of models, and keeps it under the choice and under what that came to.
func (w *Worker) engine(ctx context.Context, models runner.Models) (*batch.Local, error) {
	w.opening.Lock()
	defer w.opening.Unlock()
	if engine := w.engines[choiceOf(models)]; engine != nil {
		return engine, nil
	}
	engine, err := batch.Open(ctx, w.App, w.Recipe, models)
	if err != nil {
		return nil, err
	}
	resolved := choiceOf(engine.Setup().Models)
	if same := w.engines[resolved]; same != nil {
		engine, err = same, engine.Close()
	}
	w.engines[choiceOf(models)], w.engines[resolved] = engine, engine
	return engine, err
}

func (w *Worker) stop(err error) *stop {
	return &stop{fault.StatusOf(err), fmt.Sprintf("worker %s: %v", w.name, err)}
}

func (w *Worker) setup(ctx context.Context, models runner.Models) (answer, error) {
	engine, err := w.engine(ctx, models)
	if err != nil {
		return answer{Stop: w.stop(err)}, ctx.Err()
	}
	return answer{Setup: engine.Setup()}, nil
}

func (w *Worker) look(ctx context.Context, r lookRequest) (answer, error) {
	engine, err := w.engine(ctx, r.Models)
	if err != nil {
		return answer{Stop: w.stop(err)}, ctx.Err()
	}
	found, err := engine.Look(ctx, r.Probes)
	return answer{Found: fitting(found, maxPayload)}, err
}

// enter counts a row in, and returns the error that has stopped its batch, if one has.
func (w *Worker) enter(r request) (*visit, *stop) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for attempt, v := range w.visits {
		if v.rows == 0 && time.Since(v.since) > forgetAfter && attempt != r.Attempt {
			v.common.Close()
			delete(w.visits, attempt)
		}
	}
	v := w.visits[r.Attempt]
	if v == nil {
		v = &visit{common: batch.NewCommon(w.App, r.Row.Batch, "")}
		w.visits[r.Attempt] = v
	}
	v.rows++
	return v, v.stop
}

func (w *Worker) leave(v *visit, stopped *stop) {
	w.mu.Lock()
	defer w.mu.Unlock()
	v.rows, v.since = v.rows-1, time.Now()
	if stopped != nil {
		v.stop = stopped
	}
}

// row is the activity. It returns an error only when the row was cut short, so that only then is it tried again.
func (w *Worker) row(ctx context.Context, r request) (a answer, err error) {
	if !filepath.IsLocal(r.Row.Batch) {
		return answer{Stop: w.stop(fmt.Errorf("%q is not the id of a batch", r.Row.Batch))}, nil
	}
	v, stopped := w.enter(r)
	defer func() { w.leave(v, a.Stop) }()
	if stopped != nil {
		return answer{Stop: stopped}, nil
	}
	p := beat(ctx)
	r.Row.Past = slices.Concat(r.Row.Past, p.snapshot())
	engine, err := w.engine(ctx, r.Setup.Models)
	if err == nil && engine.Setup().Fingerprint != r.Setup.Fingerprint {
		err = fault.New(fault.Invalid, "it has other tools or another model than the worker that began the batch").
			WithHint("give all workers the same packages, servers and --model")
	}
	if err == nil {
		a.Result, err = w.inTurn(ctx, func() (batch.Result, error) { return engine.Run(ctx, v.common, r.Row, p.add) })
	}
	events := p.end()
	if err != nil && ctx.Err() != nil {
		return answer{}, fmt.Errorf("worker %s: %w", w.name, err)
	} else if err != nil {
		a.Stop = w.stop(err)
	} else {
		w.Ended(r.Row, a.Result)
	}
	a.Attempt = r.Attempt
	return a.with(events), nil
}

// inTurn runs a row once a job is free.
func (w *Worker) inTurn(ctx context.Context, run func() (batch.Result, error)) (batch.Result, error) {
	select {
	case w.jobs <- struct{}{}:
		defer func() { <-w.jobs }()
		return run()
	case <-ctx.Done():
		return batch.Result{}, context.Cause(ctx)
	}
}

// with returns the answer with its events, cut down to what the server carries.
// The tokens of the events that are left out still reach the client, whose budgets count them.
func (a answer) with(events []journal.Event) answer {
	if bytes := size(a); bytes > maxPayload {
		a.Result = tooLarge("output", bytes)
	}
	// The touches all go, or the client would take the row for one that has read nothing.
	touches := func(events []journal.Event) []journal.Event {
		return slices.DeleteFunc(slices.Clone(events), func(e journal.Event) bool { return e.Type != journal.Touch })
	}
	room := maxPayload - size(a)
	if a.Events = fitting(events, room); len(a.Events) < len(events) {
		a.Events = fitting(events, room-size(touches(events)))
	}
	rest := events[len(a.Events):]
	if bytes := size(touches(rest)); bytes > room && len(rest) > 0 {
		a.Result = tooLarge("notes on the files that it read", bytes)
	} else {
		a.Events = append(a.Events, touches(rest)...)
	}
	if len(rest) > 0 {
		a.Events = append(a.Events, journal.Event{Type: journal.Notice, Text: "the rest of the row's journal is too large for Temporal"})
	}
	if usage := consumed(rest); usage != (llm.Usage{}) {
		a.Events = append(a.Events, journal.Event{Type: journal.ModelWaste, Data: llm.Reply{Usage: usage}})
	}
	return a
}
