//go:build temporal

// Package temporal runs a batch's rows on other machines, through a Temporal server.
// Each row is a workflow of one activity, so no history grows with the batch and a slow row holds up no other.
package temporal

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"praison/internal/app"
	"praison/internal/batch"
	"praison/internal/batch/touch"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/toolbox"
)

const (
	// protocol is part of each queue's name, so that releases whose messages differ never meet.
	protocol = 3

	rowName, setupName = "praison.row", "praison.setup" // of each workflow and of its activity
	lookName           = "praison.look"
	unfinished         = "praison.unfinished" // the type of the failure that carries an answer

	maxPayload  = 1900 << 10 // the server refuses 2 MiB
	maxProgress = 256 << 10  // of a heartbeat, which the server keeps with the workflow's state
	maxAttempts = 3          // at a row whose workers vanish; one that fails is not tried again
	// A worker that has been silent for heartbeatTimeout is taken for dead. The SDK gives a heartbeat only heartbeatEvery
	// to get through, so with shorter times a busy server takes rows from workers that are alive.
	heartbeatEvery, heartbeatTimeout = 5 * time.Second, 30 * time.Second
	// A call to a server that is busy or restarting is tried again for maxSilence.
	maxSilence = time.Minute
)

// request is a row on its way to a worker.
type request struct {
	Row     batch.Row
	Setup   batch.Setup
	Attempt string // tells one start of the client from the next
}

// lookRequest asks a worker what has become of the files that rows read.
type lookRequest struct {
	Models runner.Models
	Probes []touch.Probe
}

// answer is a worker's reply.
type answer struct {
	batch.Result
	Setup   batch.Setup     `json:",omitzero"`  // in reply to the setup workflow
	Found   []touch.Touch   `json:",omitempty"` // in reply to the look workflow: for as many of the first probes as have room
	Attempt string          `json:",omitempty"` // that of the request
	Events  []journal.Event // the row's new ones
	Stop    *stop           `json:",omitempty"`
}

// stop is an error after which no row can go on.
type stop struct {
	Status fault.Status
	Text   string
}

func (s *stop) err() error {
	if s == nil {
		return nil
	}
	return fault.New(s.Status, "%s", s.Text)
}

// rowWorkflow fails unless its row is done for good, because only a failed workflow's id can be used again.
func rowWorkflow(ctx workflow.Context, r request) (a answer, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: 7 * 24 * time.Hour,
		HeartbeatTimeout: heartbeatTimeout, RetryPolicy: &sdk.RetryPolicy{MaximumAttempts: maxAttempts}})
	if err := workflow.ExecuteActivity(ctx, rowName, r).Get(ctx, &a); err != nil {
		return a, err
	}
	if !journal.Finished(a.Status) {
		return answer{}, sdk.NewNonRetryableApplicationError(fmt.Sprintf("row %d is not done", r.Row.Row), unfinished, nil, a)
	}
	return a, nil
}

// setupWorkflow asks any worker what it runs rows with. A local activity does not queue behind rows.
func setupWorkflow(ctx workflow.Context, models runner.Models) (a answer, err error) {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{ScheduleToCloseTimeout: 10 * time.Minute})
	err = workflow.ExecuteLocalActivity(ctx, setupName, models).Get(ctx, &a)
	return a, err
}

// lookWorkflow has any worker look at its workspace.
func lookWorkflow(ctx workflow.Context, r lookRequest) (a answer, err error) {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{ScheduleToCloseTimeout: time.Hour})
	err = workflow.ExecuteLocalActivity(ctx, lookName, r).Get(ctx, &a)
	return a, err
}

// size is how much of a payload a value takes.
func size(value any) int {
	data, _ := json.Marshal(value) // the values are of our own types
	return len(data)
}

// fitting returns as many of the first items as have room. A row can go on from any such start of its journal.
func fitting[T any](items []T, room int) []T {
	for i, item := range items {
		if room -= size(item) + 1; room < 0 {
			return items[:i:i]
		}
	}
	return items
}

// consumed is what the requests in some events used.
func consumed(events []journal.Event) llm.Usage {
	var metrics runner.Metrics
	for _, event := range events {
		metrics.Count(event)
	}
	return metrics.Usage
}

// connection is a client of the server, and the task queue of a recipe.
type connection struct {
	client.Client
	address, queue string
}

// dial takes the namespace, the API key and TLS from Temporal's own environment variables.
func dial(ctx context.Context, a *app.App, r *recipe.Recipe, address string) (connection, error) {
	content, err := flow.Digest(r)
	if err != nil {
		return connection{}, err
	}
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{DisableFile: true})
	if err != nil {
		return connection{}, fault.New(fault.Invalid, "the TEMPORAL_ variables: %w", err)
	}
	options.HostPort, options.RPCTimeout = address, maxSilence
	options.Logger = log.NewStructuredLogger(slog.New(slog.NewTextHandler(details{a.User}, &slog.HandlerOptions{Level: slog.LevelWarn})))
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return connection{}, fault.New(fault.Failed, "Temporal at %s: %w", address, err).WithHint("give --temporal the HOST:PORT of a running server")
	}
	return connection{c, address, fmt.Sprintf("praison-%d-%s", protocol, content)}, nil
}

// details shows the SDK's log under -v.
type details struct{ toolbox.Console }

func (d details) Write(line []byte) (int, error) {
	d.Detail(string(line))
	return len(line), nil
}
