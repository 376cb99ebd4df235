package serve

import (
	"errors"
	"net/http"
	"os"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/runner"
)

func runPath(id string) string { return "/v1/runs/" + id }

// ended returns a job that has nothing left to do.
func ended(id string, r *served, outcome outcome) *job {
	j := &job{id: id, recipe: r, done: make(chan struct{}), outcome: outcome}
	close(j.done)
	return j
}

// find returns a run of a served recipe, or nil. The caller holds s.stored.
func (s *Service) find(id string) (*job, error) {
	s.mu.Lock()
	j := s.jobs[id]
	s.mu.Unlock()
	if j != nil || !isRunID(id) {
		return j, nil
	}
	r, outcome, err := s.storedOutcome(id)
	if outcome == nil {
		return nil, err
	}
	return ended(id, r, outcome), err
}

// withRun calls use, which may be nil, on the run in a request's path while no other request can act on that, and returns its job from then on.
func (s *Service) withRun(r *http.Request, use func(*job) (*job, error)) (*job, error) {
	lock := s.stored.RLocker()
	if use != nil {
		lock = &s.stored
	}
	lock.Lock()
	defer lock.Unlock()
	j, err := s.find(r.PathValue("id"))
	switch {
	case err != nil:
		return nil, err
	case j == nil:
		return nil, refuse(http.StatusNotFound, "not_found", "the served recipes have no such run")
	case use == nil:
		return j, nil
	}
	return use(j)
}

func (s *Service) showRun(w http.ResponseWriter, r *http.Request) error {
	j, err := s.withRun(r, nil)
	if err != nil {
		return err
	}
	return respond(w, http.StatusOK, j.standing())
}

func (s *Service) followRun(w http.ResponseWriter, r *http.Request) error {
	seen, err := lastEventID(r)
	if err != nil {
		return err
	}
	j, err := s.withRun(r, nil)
	if err != nil {
		return err
	}
	s.stream(w, r, j, seen)
	return nil
}

func (s *Service) cancelRun(w http.ResponseWriter, r *http.Request) error {
	j, err := s.withRun(r, nil)
	if err == nil && j.cancel != nil {
		s.cancel(j)
	}
	if err == nil { // it may have been waiting, or have come to its question just now
		j, err = s.withRun(r, func(j *job) (*job, error) {
			if j.standing().status() != fault.Waiting {
				return j, nil
			}
			last := &job{id: j.id, recipe: j.recipe, again: true}
			err := s.register(last, false)
			if err == nil {
				last.cancel(errCancelled)
				s.do(last)
			}
			return last, err
		})
	}
	if err != nil {
		return err
	}
	if status := j.standing().status(); status != cancelled {
		return refuse(http.StatusConflict, "not_cancelled", "it is too late to cancel the run, whose status is %s", status)
	}
	return respond(w, http.StatusOK, j.outcome)
}

func (s *Service) answerRun(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Answer   *string `json:"answer"`
		Question *string `json:"question"` // its id, so that a request that is sent twice does not answer the next one too
	}
	if err := s.readBody(w, r, &body); err != nil {
		return err
	} else if body.Answer == nil {
		return invalid("the body needs an answer")
	}
	j, err := s.withRun(r, func(j *job) (*job, error) {
		standing := j.standing()
		if open := standing.get("waiting.question.id"); !open.Exists() {
			return nil, refuse(http.StatusConflict, "not_waiting", "the run is not waiting for an answer; its status is %s", standing.status())
		} else if body.Question != nil && *body.Question != open.Str {
			return nil, refuse(http.StatusConflict, "not_waiting", "the run is waiting for the answer to another question")
		}
		return s.answer(j, *body.Answer)
	})
	if err != nil {
		return err
	}
	return reply(w, r, j)
}

// answer puts an answer in a waiting run's journal, where no kill loses it, and queues the run again.
func (s *Service) answer(waiting *job, text string) (*job, error) {
	j := &job{id: waiting.id, recipe: waiting.recipe, again: true}
	file, err := s.runs.Open(j.id)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	events, err := journal.ReadFile(s.runs.Path(j.id))
	if err != nil {
		return nil, err
	}
	event, err := runner.AnswerEvent(events, text)
	if err != nil {
		return nil, invalid("%v", j.recipe.Env.RedactError(err))
	}
	if err := s.register(j, true); err != nil {
		return nil, err
	}
	// The outcome goes first: after a kill between the two, the run asks again.
	if err = os.Remove(s.outcomePath(j.id)); err == nil {
		journal.New(j.recipe.Env.Redact, 0, nil, func(masked journal.Event) { _, err = file.Append(masked) }).Emit(event)
	}
	err = errors.Join(err, file.Close())
	s.schedule(j)
	return j, err
}
