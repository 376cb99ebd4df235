package eval

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm"
)

// meter adds up what a row's calls took when they were first made.
type meter struct {
	mu        sync.Mutex
	used      llm.Usage
	seconds   float64
	delegated map[string]bool // the steps that asked a model, among them the tasks that tool calls handed down
	outage    error           // the first error that says nothing about the recipe, even if the recipe went on after it
}

func (m *meter) add(took llm.Original) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.used.Add(took.Usage)
	m.seconds += took.Seconds
}

// count takes in an event of the row. They come one at a time.
func (m *meter) count(e journal.Event) {
	switch e.Type {
	case journal.ModelReply, journal.ModelWaste, journal.Embedded:
		reply, _ := journal.Payload[llm.Reply](e)
		m.add(*cmp.Or(reply.Reused, &llm.Original{Usage: reply.Usage, Seconds: e.Seconds}))
		m.delegated[e.Step] = true
	case journal.ToolEnd:
		if !m.delegated[e.Delegated()] {
			m.add(llm.Original{Seconds: e.Seconds})
		}
	}
}

// rowModel stands behind the reply cache, and sorts a model's errors. An outage leaves the row without a score.
// A reply that was cut off, refused or too late is the recipe's failure, and is kept as the cache keeps a wrong answer.
type rowModel struct {
	llm.Model
	*trial
	rowCtx context.Context // outlasts an agent's max_execution_time
}

// failure is a request's error, as it is kept.
type failure struct {
	Status fault.Status
	Text   string
	Took   llm.Original
	Batch  string // whose other rows may make the same request, and get a draw of their own
}

func (m rowModel) Complete(ctx context.Context, request *llm.Request) (*llm.Reply, error) {
	asked := strings.ReplaceAll(string(journal.Marshal([]any{request.Messages, request.Tools, request.Schema})), m.owner.Workspace, "")
	key := []string{"failure", m.salt(), m.variant.terms, asked}
	var kept failure
	if !m.Batch.Fresh && m.App.Replies.Get(&kept, key...) && kept.Batch != m.row.Batch {
		m.meter.add(kept.Took)
		return nil, fault.New(kept.Status, "%s", kept.Text)
	}

	kept = failure{Batch: m.row.Batch}
	var held atomic.Bool // by a rate limit or a retry
	watched := *request
	watched.OnWaste = func(usage llm.Usage) {
		kept.Took.Usage.Add(usage)
		if request.OnWaste != nil {
			request.OnWaste(usage)
		}
	}
	watched.OnNotice = func(message string) {
		held.Store(true)
		if request.OnNotice != nil {
			request.OnNotice(message)
		}
	}
	began := time.Now()
	reply, err := m.Model.Complete(ctx, &watched)
	if err == nil || m.rowCtx.Err() != nil {
		return reply, err
	}
	late := fault.StatusOf(context.Cause(ctx)) == fault.Timeout
	switch {
	case errors.Is(err, llm.ErrGaveUp) || errors.Is(err, fault.ErrFatal) || late && held.Load():
		m.meter.mu.Lock()
		defer m.meter.mu.Unlock()
		m.meter.outage = cmp.Or(m.meter.outage, err)
	// A refusal that costs nothing follows from the request, and may be mended at the server.
	case late || ctx.Err() == nil && kept.Took.Usage != (llm.Usage{}) && !errors.Is(err, llm.ErrTooLong):
		cause := cmp.Or(context.Cause(ctx), err)
		kept.Status, kept.Text, kept.Took.Seconds = fault.StatusOf(cause), m.variant.Opened().Env.Redact(cause.Error()), journal.SecondsSince(began)
		m.meter.add(llm.Original{Seconds: kept.Took.Seconds}) // its usage comes as an event
		if err := m.App.Replies.Put(kept, key...); err != nil {
			m.App.User.Notify("a failure cannot be kept in the reply cache, so the next eval asks again")
		}
	}
	return nil, err
}
