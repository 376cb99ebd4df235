//go:build temporal

package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/temporal"

	"praison/internal/app"
	"praison/internal/batch"
	"praison/internal/batch/touch"
	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/runner"
)

// maxStarts is how many workflows are started at once. A burst would keep the server from handing out the first rows.
const maxStarts = 4

// engine is the batch.Engine that hands rows to workers.
type engine struct {
	connection
	app     *app.App
	setup   batch.Setup
	attempt string
	starts  chan struct{} // has a token for each workflow that is being started

	mu      sync.Mutex
	used    llm.Usage
	solvent context.Context // ends when a budget is spent
	spent   context.CancelCauseFunc
}

// Dial returns an engine once a worker with the same recipe has answered. It needs no key, and opens no tool.
func Dial(ctx context.Context, a *app.App, r *recipe.Recipe, address string) (batch.Engine, error) {
	env, err := a.Env(r)
	if err != nil {
		return nil, err
	}
	models := runner.Models{Forced: a.Settings.Model}
	if name := a.Pool.Name(llm.Spec{}, env); name != llm.DefaultModel {
		models.Default = name
	}
	e := &engine{app: a, attempt: journal.NewID(), starts: make(chan struct{}, maxStarts)}
	if e.connection, err = dial(ctx, a, r, address); err != nil {
		return nil, err
	}
	waiting := time.AfterFunc(3*time.Second, func() {
		a.User.Notify(fmt.Sprintf("waiting for a worker on the task queue %s; start one with this very recipe: praison-temporal worker RECIPE --temporal %s", e.queue, address))
	})
	defer waiting.Stop()
	reply, err := e.execute(ctx, "praison/setup/"+e.attempt, setupName, models)
	if err = cmp.Or(err, reply.Stop.err()); err == nil && models.Forced != "" && reply.Setup.Models.Forced != models.Forced {
		err = fault.New(fault.Invalid, "--model is %s, but a worker was started with --model %s", models.Forced, reply.Setup.Models.Forced)
	}
	if err != nil {
		e.Client.Close()
		return nil, err
	}
	e.setup = reply.Setup
	e.solvent, e.spent = context.WithCancelCause(context.Background())
	return e, nil
}

func (e *engine) Setup() batch.Setup { return e.setup }

func (e *engine) Close() error {
	e.spent(nil)
	e.Client.Close()
	return nil
}

func (e *engine) Run(ctx context.Context, common *batch.Common, row batch.Row, emit func(journal.Event)) (batch.Result, error) {
	if err := e.spend(common, llm.Usage{}); err != nil {
		return batch.Result{}, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(e.solvent, func() { cancel(context.Cause(e.solvent)) })()

	r := request{Row: row, Setup: batch.Setup{Fingerprint: e.setup.Fingerprint, Models: e.setup.Models}, Attempt: e.attempt}
	r.Row.Past = nil
	room := maxPayload - size(r)
	if room < 0 {
		return tooLarge("variables", maxPayload-room), nil
	}
	if r.Row.Past = fitting(row.Past, room); len(r.Row.Past) < len(row.Past) {
		emit(journal.Event{Type: journal.Notice, Text: "the row's journal is too large for Temporal, so its later part is done again"})
	}
	// The id is the same when the client is started again, which then finds the row at work or done.
	reply, err := e.execute(ctx, fmt.Sprintf("praison/%s/%d/%s/%d", row.Batch, row.Began.UnixMilli(), row.Key, row.Redo), rowName, r)
	reply.Collected = reply.Attempt != e.attempt && journal.Finished(reply.Status)
	for _, event := range reply.Events {
		emit(event)
	}
	if lost, ok := errors.AsType[*sdk.WorkflowExecutionError](err); ok {
		cause := lost.Unwrap().Error()
		if failed, ok := errors.AsType[*sdk.ActivityError](lost); ok {
			cause = failed.Unwrap().Error()
			if late, ok := errors.AsType[*sdk.TimeoutError](failed); ok {
				cause = late.Message() // its Error repeats that of the attempt before
			}
			cause = fmt.Sprintf("no worker finished it in %d attempts: %s", maxAttempts, cause)
		}
		return batch.Result{Status: fault.Failed, Error: "the row was lost on Temporal: " + cause}, nil
	}
	return reply.Result, cmp.Or(err, reply.Stop.err(), e.spend(common, consumed(reply.Events)))
}

func (e *engine) Look(ctx context.Context, probes []touch.Probe) (found []touch.Touch, err error) {
	for len(found) < len(probes) {
		asked := fitting(probes[len(found):], maxPayload/4)
		reply, err := e.execute(ctx, "praison/look/"+journal.NewID(), lookName, lookRequest{e.setup.Models, asked})
		if err = cmp.Or(err, reply.Stop.err()); err != nil {
			return nil, err
		}
		if len(reply.Found) == 0 { // a search that now finds more than Temporal carries has changed
			reply.Found = make([]touch.Touch, 1)
		}
		found = append(found, reply.Found...)
	}
	return found, nil
}

func tooLarge(what string, bytes int) batch.Result {
	return batch.Result{Status: fault.Failed, Error: fmt.Sprintf(
		"with %d KB of %s, the row is over the %d KB that Temporal carries; keep the text in a file, or use --shard", bytes>>10, what, maxPayload>>10)}
}

// spend counts a row against the client's budgets, which no worker can see whole.
func (e *engine) spend(common *batch.Common, usage llm.Usage) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.used.Add(usage)
	used := common.Spent
	used.Add(e.used)
	switch limits := e.app.Settings.Limits; {
	case limits.MaxTokens > 0 && used.Input+used.Output >= limits.MaxTokens:
		e.spent(fault.New(fault.Timeout, "the budget of %d tokens ran out", limits.MaxTokens).WithHint("raise --max-total-tokens"))
	case limits.MaxCost > 0 && used.Unpriced:
		e.spent(fault.New(fault.Invalid, "--max-cost cannot be kept, because a model has no known price").
			WithHint("add it to prices in the workers' config.yaml, or use --max-total-tokens"))
	case limits.MaxCost > 0 && used.Cost >= limits.MaxCost:
		e.spent(fault.New(fault.Timeout, "the budget of $%g ran out", limits.MaxCost).WithHint("raise --max-cost"))
	}
	return context.Cause(e.solvent)
}

// execute returns the answer of the workflow with an id, which it starts unless that is running or has succeeded.
// If ctx ends, so does the workflow: nobody is to pay for rows of a batch that was stopped.
func (e *engine) execute(ctx context.Context, id, name string, input any) (reply answer, err error) {
	select {
	case e.starts <- struct{}{}:
	case <-ctx.Done():
		return reply, context.Cause(ctx)
	}
	// A start that is abandoned halfway could take effect after the call that is to end it.
	starting, cancel := context.WithTimeout(context.WithoutCancel(ctx), maxSilence)
	defer cancel()
	run, err := e.ExecuteWorkflow(starting, client.StartWorkflowOptions{ID: id, TaskQueue: e.queue,
		WorkflowIDReusePolicy:    enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING}, name, input)
	<-e.starts
	if err == nil {
		err = e.await(ctx, run, &reply)
	}
	failure, ok := errors.AsType[*sdk.ApplicationError](err)
	switch {
	case err == nil:
		return reply, nil
	case ok && failure.Type() == unfinished:
		err = failure.Details(&reply)
		return reply, err
	case ctx.Err() != nil:
		ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		_ = e.TerminateWorkflow(ending, id, "", context.Cause(ctx).Error()) // one that goes on is found by the next attempt
		return reply, context.Cause(ctx)
	}
	if unanswered(err) {
		return reply, fault.New(fault.Failed, "Temporal at %s is gone or overloaded: %w", e.address, err)
	}
	return reply, fault.New(fault.Failed, "Temporal at %s: %w", e.address, err)
}

// await waits for a workflow's end for as long as the server is there. A server lets only so many calls wait at once,
// by default 1,200 for all clients of a namespace, and the SDK gives up on one that is turned away for a minute.
func (e *engine) await(ctx context.Context, run client.WorkflowRun, reply *answer) error {
	for {
		if err := run.Get(ctx, reply); ctx.Err() != nil || !unanswered(err) {
			return err
		}
		checking, cancel := context.WithTimeout(ctx, 10*time.Second)
		// Temporal Cloud refuses its health check to an API key, so the server is asked about the workflow itself.
		_, err := e.DescribeWorkflow(checking, run.GetID(), run.GetRunID())
		if _, busy := errors.AsType[*serviceerror.ResourceExhausted](err); busy {
			err = nil
		}
		cancel()
		if err != nil {
			return err
		}
	}
}

func unanswered(err error) bool {
	_, late := errors.AsType[*serviceerror.DeadlineExceeded](err)
	_, busy := errors.AsType[*serviceerror.ResourceExhausted](err)
	return late || busy
}
