package serve

import (
	"context"
	"errors"
	"net/http"
	"os"
	"time"

	"praison/internal/journal"
)

// keyedRun is the file of an idempotency key.
type keyedRun struct {
	Run  string `json:"run"`
	Body string `json:"body"` // a hash of what the request asked for
}

// acceptOnce is accept for a request with an idempotency key. If the key has a run, it returns that in place of j.
func (s *Service) acceptOnce(j *job, key, body string) (*job, error) {
	s.stored.Lock()
	defer s.stored.Unlock()
	key = journal.Hash(key)
	for _, each := range s.served {
		first, known, err := s.keyedJob(each, key)
		switch {
		case err != nil:
			return nil, err
		case first != nil && known.Body != body:
			return nil, refuse(http.StatusUnprocessableEntity, "idempotency_key_reused", "this Idempotency-Key came with another body before")
		case first != nil:
			return first, nil
		}
	}
	// The key goes first: a kill between the two then leaves a key without a run, which counts as none.
	path := j.recipe.keyPath(key)
	err := save(path, keyedRun{j.id, body})
	if err == nil {
		err = s.accept(j)
	}
	if err != nil {
		_ = os.Remove(path) // else sweepKeys does
	}
	return j, err
}

// keyedJob returns nil for a key that is new, or whose run was pruned. The caller holds s.stored.
func (s *Service) keyedJob(r *served, hash string) (*job, *keyedRun, error) {
	known, err := load[keyedRun](r.keyPath(hash))
	if known == nil || err != nil {
		return nil, nil, err
	}
	j, err := s.find(known.Run)
	return j, known, err
}

// sweepKeys removes the keys of pruned runs, now and once a day.
func (s *Service) sweepKeys(ctx context.Context) {
	for ctx.Err() == nil {
		for _, r := range s.served {
			entries, failures := os.ReadDir(r.keyPath(""))
			for i := 0; i < len(entries) && ctx.Err() == nil; i++ {
				s.stored.RLock()
				j, _, err := s.keyedJob(r, entries[i].Name())
				if j == nil && err == nil {
					err = os.Remove(r.keyPath(entries[i].Name()))
				}
				s.stored.RUnlock()
				failures = errors.Join(failures, err)
			}
			if failures != nil {
				s.Notify("old idempotency keys cannot be removed: " + failures.Error())
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(24 * time.Hour):
		}
	}
}
