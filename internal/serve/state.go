package serve

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"praison/internal/fault"
	"praison/internal/journal"
)

// format is the version of the files that a Service keeps.
const format = 1

// state is what the servers of one recipe keep on disk, in a folder that one of them has at a time:
//
//	requests/ID  a request, from before it is accepted until its run has ended
//	keys/HASH    the run of an idempotency key
//	spent        the day's cost
//
// A run's outcome lies beside its journal, and is pruned with it.
type state struct {
	dir      string
	identity string // of the recipe
	lock     *flock.Flock

	mu        sync.Mutex
	spent     spending
	spentFile *os.File
}

// request is all that a caller chose for a run.
type request struct {
	Variables json.RawMessage   `json:"variables,omitempty"`
	Text      string            `json:"text,omitempty"`
	Session   string            `json:"session_id,omitempty"`
	Parent    map[string]string `json:"parent,omitempty"` // the fields of the caller's span
}

type spending struct {
	Day     string  `json:"day"`
	Dollars float64 `json:"usd"`
}

// versioned is the form of each file.
type versioned[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

func encode[T any](data T) []byte { return journal.Marshal(versioned[T]{format, data}) }

// save is as durable as a journal: it survives the death of the process, though not that of the machine.
func save[T any](path string, data T) error { return os.WriteFile(path, encode(data), 0o600) }

// load returns nil for a file that is missing, or that a kill cut short, since nobody was told of what that held.
func load[T any](path string) (*T, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !json.Valid(text) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var file versioned[*T]
	err = json.Unmarshal(text, &file)
	if file.Version > format {
		return nil, fault.New(fault.Invalid, "%s has format %d, and this praison reads up to %d", path, file.Version, format).WithHint("use a newer praison")
	} else if err != nil {
		return nil, fault.Within(path, err)
	}
	return file.Data, nil
}

func claimState(parent, identity string) (*state, error) {
	dir := filepath.Join(parent, journal.Hash(identity))
	s := &state{dir: dir, identity: identity, lock: flock.New(filepath.Join(dir, "lock"))}
	for _, folder := range []string{s.requestPath(""), s.keyPath("")} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, fault.New(fault.Failed, "accepted runs cannot be kept: %w", err).WithHint("set PRAISON_HOME to a folder that you can write to")
		}
	}
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fault.New(fault.Invalid, "another process serves %s", identity).WithHint("stop it, or give this one another PRAISON_HOME")
	}
	path := filepath.Join(dir, "spent")
	spent, err := load[spending](path)
	if spent != nil {
		s.spent = *spent
	}
	if err == nil {
		s.spentFile, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, s.lock.Close())
	}
	return s, nil
}

func (s *state) release() error { return errors.Join(s.spentFile.Close(), s.lock.Close()) }

func (s *state) requestPath(id string) string { return filepath.Join(s.dir, "requests", id) }

func (s *state) keyPath(hash string) string { return filepath.Join(s.dir, "keys", hash) }

func (s *state) dropRequest(id string) error { return os.Remove(s.requestPath(id)) }

// requestIDs lists the runs that have not ended, and removes the requests that were never accepted.
func (s *state) requestIDs() (ids []string, err error) {
	entries, err := os.ReadDir(s.requestPath(""))
	for _, entry := range entries {
		if !isRunID(entry.Name()) {
			continue
		}
		request, loadErr := load[request](s.requestPath(entry.Name()))
		if request != nil {
			ids = append(ids, entry.Name())
		} else if loadErr == nil {
			loadErr = s.dropRequest(entry.Name())
		}
		err = errors.Join(err, loadErr)
	}
	return ids, err
}

func isRunID(id string) bool {
	return id != "" && len(id) <= 64 && strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

func today() string { return time.Now().UTC().Format(time.DateOnly) }

func (s *state) spentToday() float64 {
	if s.spent.Day != today() {
		return 0
	}
	return s.spent.Dollars
}

// spend adds to the day's cost. The file keeps its length, so that one write replaces it all.
func (s *state) spend(dollars float64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spent = spending{today(), s.spentToday() + dollars}
	_, err := s.spentFile.WriteAt(fmt.Appendf(nil, "%-128s", encode(s.spent)), 0)
	return err
}
