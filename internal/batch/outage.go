package batch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"praison/internal/fault"
	"praison/internal/llm"
)

// How long a row waits for a model that answers nothing. Each probe has the model's own retries,
// and with the default ones the two limits are about the same.
const (
	maxOutage = 2 * time.Minute
	maxProbes = 15
)

// maxReturns is how often a request is sent again after an outage, since the request itself may be what brings the server down.
const maxReturns = 2

// outageWaiter is a row's model. It tells a request that the server cannot answer, which fails its row, from a server that
// answers none, which is waited for and then stops the batch. A count of failures could not tell them apart:
// the next attempt at a batch begins with all the rows that failed, one after another.
type outageWaiter struct {
	llm.Model
	row  context.Context // outlasts a task's max_execution_time
	stop context.CancelCauseFunc
}

// WaitOutOutages returns the model of a row, which waits while the server answers nothing and calls stop if that lasts.
func WaitOutOutages(row context.Context, stop context.CancelCauseFunc, model llm.Model) llm.Model {
	return &outageWaiter{model, row, stop}
}

func (w *outageWaiter) Complete(ctx context.Context, request *llm.Request) (*llm.Reply, error) {
	for returns := 0; ; returns++ {
		reply, err := w.Model.Complete(ctx, request)
		late := err != nil && fault.StatusOf(context.Cause(ctx)) == fault.Timeout && w.row.Err() == nil
		if !late && !errors.Is(err, llm.ErrGaveUp) {
			return reply, err
		}
		away, gone := w.await(request)
		if gone != nil {
			w.stop(gone)
			return nil, gone
		}
		if !away || late || returns == maxReturns {
			return nil, err
		}
	}
}

// await returns once the model answers a trivial request, and reports whether it did not at once.
// An error means that no row can go on.
func (w *outageWaiter) await(failed *llm.Request) (away bool, err error) {
	probe := &llm.Request{Messages: []llm.Message{{Role: llm.User, Text: "Reply with OK."}}, OnWaste: failed.OnWaste, Live: true,
		OnNotice: func(string) { away = true }}
	for began, probes := time.Now(), 1; ; probes++ {
		reply, err := w.Model.Complete(w.row, probe)
		switch {
		case err == nil:
			failed.OnWaste(reply.Usage)
			return away, nil
		case w.row.Err() != nil || errors.Is(err, fault.ErrFatal):
			return away, err
		case !errors.Is(err, llm.ErrGaveUp):
			return away, nil // a refusal also shows that the server is there
		case probes == maxProbes || time.Since(began) >= maxOutage:
			return away, fault.Within(fmt.Sprintf("the batch stops, since the model has answered nothing for %s", time.Since(began).Round(time.Second)), err)
		case probes == 1:
			away = true
			failed.OnNotice("the model answers nothing, so the row waits for it")
		}
	}
}
