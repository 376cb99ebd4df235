package serve

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/journal"
	"praison/internal/runner"
)

// stopReason is why a run's context ended.
type stopReason string

const (
	errStopped   stopReason = "the server stopped, and goes on with the run at its next start"
	errCancelled stopReason = "a caller cancelled the run"
)

func (r stopReason) Error() string { return string(r) }

// Unwrap makes it fault.Interrupted.
func (stopReason) Unwrap() error { return context.Canceled }

// job is a run from when it is accepted, answered or restored until it ends or waits.
type job struct {
	id      string
	recipe  *served
	again   bool                // it may have a journal
	request *request            // nil in the queue, where only the disk holds it
	watch   func(journal.Event) // if set, follows its events

	ctx    context.Context
	cancel context.CancelCauseFunc

	done    chan struct{} // closed once these are set
	result  runner.Result
	outcome outcome

	mu      sync.Mutex
	running bool
	grown   chan struct{} // closed by the next event, if anybody waits for one
}

// nextEvent returns a channel that is closed once the journal has grown.
func (j *job) nextEvent() <-chan struct{} {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.grown == nil {
		j.grown = make(chan struct{})
	}
	return j.grown
}

func (j *job) observe(e journal.Event) {
	j.mu.Lock()
	j.running = true
	if j.grown != nil {
		close(j.grown)
		j.grown = nil
	}
	j.mu.Unlock()
	if j.watch != nil {
		j.watch(e)
	}
}

// accept stores a new job's request, and then gives the job its turn.
func (s *Service) accept(j *job) error {
	if err := s.register(j, true); err != nil {
		return err
	}
	if err := save(j.recipe.requestPath(j.id), j.request); err != nil {
		_ = j.recipe.dropRequest(j.id) // if there is one, it is cut short and counts as none
		s.unregister(j)
		return err
	}
	s.schedule(j)
	return nil
}

// register gives a job its place, which with limited set must be within the limits. The caller schedules it or unregisters it.
func (s *Service) register(j *job, limited bool) error {
	if limited && s.daily != nil {
		if err := s.daily.Exhausted(); err != nil {
			const day = 24 * time.Hour
			return refuse(http.StatusTooManyRequests, "daily_budget_spent", "%v", err).retryAfter(time.Until(time.Now().Truncate(day).Add(day)))
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.draining:
		return refuse(http.StatusServiceUnavailable, "draining", "the server is stopping").retryAfter(time.Second)
	case limited && len(s.jobs)-s.Jobs >= s.Queue:
		return refuse(http.StatusTooManyRequests, "rate_limited", "the server is full: it does %d runs at once, and queues %d", s.Jobs, s.Queue).retryAfter(time.Second)
	}
	j.ctx, j.cancel = context.WithCancelCause(s.work)
	j.done, s.jobs[j.id] = make(chan struct{}), j
	s.unended.Add(1)
	return nil
}

func (s *Service) unregister(j *job) {
	s.mu.Lock()
	if j.result.Status != queued { // one that the stop cut short can be looked up until the server has gone
		delete(s.jobs, j.id)
	}
	s.mu.Unlock()
	j.cancel(nil)
	close(j.done)
	s.unended.Done()
}

// schedule starts a job, or puts it last in the queue.
func (s *Service) schedule(j *job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.workers == s.Jobs {
		j.request, s.queue = nil, append(s.queue, j)
		return
	}
	s.workers++
	go func() {
		for ; j != nil; j = s.next() {
			s.do(j)
		}
	}()
}

// next returns the job that has waited longest, or nil to a worker that is no longer needed.
func (s *Service) next() (j *job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) == 0 {
		s.workers--
		return nil
	}
	j, s.queue[0], s.queue = s.queue[0], nil, s.queue[1:]
	return j
}

// cancel ends a job, and returns once it has ended.
func (s *Service) cancel(j *job) {
	j.cancel(errCancelled)
	s.mu.Lock()
	place := slices.Index(s.queue, j)
	if place >= 0 {
		s.queue = slices.Delete(s.queue, place, place+1)
	}
	s.mu.Unlock()
	if place >= 0 {
		s.do(j)
	}
	<-j.done
}

// callTool is a run for an MCP client, which ends it by cancelling its call.
func (s *Service) callTool(ctx context.Context, r *served, call toolCall) runner.Result {
	j := &job{id: journal.NewID(), recipe: r, request: &request{Variables: call.arguments, Parent: call.parent.Fields()}, watch: call.watch}
	if err := s.accept(j); err != nil {
		return runner.NewResult(r.name, flow.Outcome{}, fault.New(fault.Failed, "%w", err))
	}
	select {
	case <-j.done:
	case <-ctx.Done():
		s.cancel(j)
	}
	return j.result
}
