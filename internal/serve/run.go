package serve

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/runner"
	"praison/internal/store"
	"praison/internal/trace"
)

// The statuses that only a served run has.
const (
	queued    fault.Status = "queued"
	running   fault.Status = "running"
	cancelled fault.Status = "cancelled"
)

// outcome is the JSON that tells a caller how a run stands.
type outcome []byte

func (o outcome) get(path string) gjson.Result { return gjson.GetBytes(o, path) }

func (o outcome) status() fault.Status { return fault.Status(o.get("status").Str) }

// outcome is the result that --json prints, with the fields that PraisonAI's has besides.
func (r *served) outcome(id string, result runner.Result, asked *request) outcome {
	result.RunID, result.Recipe = id, r.name
	ids := map[string]string{"run_id": id, "session_id": asked.Session, "trace_id": ""}
	if span := asked.span(); span != (trace.Context{}) {
		ids["trace_id"] = hex.EncodeToString(span.Trace[:])
	}
	return journal.Marshal(struct {
		runner.Result
		Version string            `json:"version"`
		Trace   map[string]string `json:"trace"`
	}{result, recipeVersion, ids})
}

func (r *request) span() trace.Context {
	return trace.Parse(r.Parent["traceparent"], r.Parent["tracestate"])
}

// standing is the outcome of a job so far.
func (j *job) standing() outcome {
	select {
	case <-j.done:
		return j.outcome
	default:
	}
	result := runner.Result{Status: queued, Steps: []flow.StepResult{}}
	j.mu.Lock()
	if j.running {
		result.Status = running
	}
	j.mu.Unlock()
	return j.recipe.outcome(j.id, result, &request{})
}

// keptOutcome is the file of a run that has ended or waits.
type keptOutcome struct {
	Recipe  string          `json:"recipe"` // its identity
	Outcome json.RawMessage `json:"outcome"`
}

func (s *Service) outcomePath(id string) string { return filepath.Join(s.runs.Dir(id), "outcome.json") }

// storedOutcome returns nothing for a run that has not ended, or that is not of a served recipe.
func (s *Service) storedOutcome(id string) (*served, outcome, error) {
	kept, err := load[keptOutcome](s.outcomePath(id))
	for _, each := range s.served {
		if kept != nil && kept.Recipe == each.identity {
			return each, outcome(kept.Outcome), err
		}
	}
	return nil, nil, err
}

// do takes a job to its end, and keeps its outcome. One that the server's stop cuts short is left as a kill would leave it.
func (s *Service) do(j *job) {
	defer s.unregister(j)
	r, asked, err := j.recipe, j.request, error(nil)
	if asked == nil {
		if asked, err = load[request](r.requestPath(j.id)); asked == nil {
			asked, err = &request{}, cmp.Or(err, errors.New("the run's request was removed"))
		}
	}
	var result runner.Result
	// A cancelled run that waits gets one more attempt, which stops at once. Its journal then no longer says that it waits.
	if !errors.Is(context.Cause(j.ctx), errCancelled) || !s.waitsInJournal(j.id) {
		err = cmp.Or(context.Cause(j.ctx), err)
	}
	if err == nil {
		result, err = s.attempt(j, asked)
	}
	if err != nil {
		result = runner.NewResult(r.name, flow.Outcome{}, r.Env.RedactError(err))
	}
	switch cause := context.Cause(j.ctx); {
	case result.Status == fault.Interrupted && errors.Is(cause, errStopped):
		result.Status = queued
	case result.Status == fault.Interrupted && errors.Is(cause, errCancelled):
		result.Status = cancelled
	case result.Waiting != nil && result.Waiting.Question != nil:
		result.Waiting.Command = "POST " + runPath(j.id) + "/answer"
	}
	result.RunID = j.id
	j.request, j.result, j.outcome = nil, result, r.outcome(j.id, result, asked)
	if result.Status == queued {
		return
	}
	if err = os.MkdirAll(s.runs.Dir(j.id), 0o700); err == nil {
		err = save(s.outcomePath(j.id), keptOutcome{r.identity, json.RawMessage(j.outcome)})
	}
	if err == nil && result.Status != fault.Waiting { // the journal lacks a variable that holds a secret, so a resume needs the request
		err = r.dropRequest(j.id)
	}
	if err != nil {
		s.Notify(fmt.Sprintf("the end of run %s cannot be stored, so the next start goes over it again: %v", j.id, err))
	}
	s.Ended(result)
}

// waitsInJournal reports whether a run's last attempt ended by waiting.
func (s *Service) waitsInJournal(id string) bool {
	events, _ := journal.ReadFile(s.runs.Path(id)) // one that has not begun has no journal
	for _, e := range slices.Backward(events) {
		if e.Type == journal.RunEnd {
			return e.Status == fault.Waiting
		}
	}
	return false
}

// attempt runs a job's recipe, from where its journal ends.
func (s *Service) attempt(j *job, asked *request) (result runner.Result, err error) {
	r, dir := j.recipe, s.runs.Dir(j.id)
	options := runner.Options{NewID: j.id, Observers: runner.Observers{Watch: j.observe}}
	if options.Input, err = r.TextAndArguments(asked.Text, asked.Variables); err != nil { // the recipe was edited since
		return result, fault.New(fault.Invalid, "%w", err)
	}
	options.Store = store.At(filepath.Join(dir, "store.db"))
	defer options.Store.Close()
	if r.scratch {
		options.Workspace = filepath.Join(dir, "workspace")
		if err := os.MkdirAll(options.Workspace, 0o700); err != nil {
			return result, err
		}
	}
	var earlier []journal.Event
	if j.again {
		if earlier, err = journal.ReadFile(s.runs.Path(j.id)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return result, err
		}
	}
	if slices.ContainsFunc(earlier, func(e journal.Event) bool { return e.Type == journal.RunInput }) {
		past, err := runner.Claim(s.runs, r.Recipe, j.id)
		if err != nil {
			return result, err
		}
		defer past.Close()
		if err := past.Restore(r.Env, &options); err != nil {
			return result, err
		}
	}
	ctx := llm.WithBudget(trace.Within(j.ctx, asked.span()), llm.NewMeter(func(used llm.Usage) {
		if used.Cost > 0 {
			if err := r.spend(used.Cost); err != nil {
				s.Notify("the day's cost cannot be stored: " + err.Error())
			}
		}
	}))
	result = r.Run(ctx, options)
	for _, e := range earlier { // to its caller, the run is one however many attempts it took
		result.Metrics.Count(e)
	}
	return result, nil
}
