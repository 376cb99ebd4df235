package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"praison/internal/fault"
)

// Runs is the folder that holds one folder for each run, named by the run's id.
type Runs string

const (
	lockFile  = "lock"
	cacheFile = "summary.json"
)

// lockWait is how long a claim waits, so that it outlasts a process that only asks InUse.
const lockWait = 200 * time.Millisecond

// NewID returns the id of a run that starts now. Ids sort by time, to the millisecond.
func NewID() string {
	stamp := strings.Replace(time.Now().UTC().Format("20060102-150405.000"), ".", "-", 1)
	return stamp + strings.ToLower(rand.Text()[:5])
}

// Dir is a run's own folder.
func (r Runs) Dir(id string) string { return filepath.Join(string(r), id) }

// Path is a run's journal.
func (r Runs) Path(id string) string { return filepath.Join(string(r), id, "journal.jsonl") }

// CachePath is where readers keep what they have worked out from a run's journal. Writing it does not make the run younger.
func (r Runs) CachePath(id string) string { return filepath.Join(string(r), id, cacheFile) }

// IDs lists the runs, newest first.
func (r Runs) IDs() ([]string, error) {
	dir, err := os.Open(string(r))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	ids, err := dir.Readdirnames(0)
	ids = slices.DeleteFunc(ids, func(id string) bool { return strings.HasPrefix(id, ".") })
	slices.Sort(ids)
	slices.Reverse(ids)
	return ids, err
}

// Check returns an error unless id names a run that has a journal.
func (r Runs) Check(id string) error {
	if _, err := os.Stat(r.Path(id)); err != nil || filepath.Base(id) != id {
		return fault.New(fault.Invalid, "there is no run %q", id).WithHint("praison runs list shows the runs")
	}
	return nil
}

// First returns the first event of a run, or false if it has none that can be read.
func (r Runs) First(id string) (Event, bool) {
	file, err := os.Open(r.Path(id))
	if err != nil {
		return Event{}, false
	}
	defer file.Close()
	for line, err := range Scan(file, id) {
		return line.Event, err == nil
	}
	return Event{}, false
}

// Lock claims a run for this process until the lock is closed or the process dies.
func (r Runs) Lock(id string) (io.Closer, error) {
	lock := flock.New(filepath.Join(r.Dir(id), lockFile))
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	_, err := lock.TryLockContext(ctx, lockWait/20)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fault.New(fault.Invalid, "run %s is in use by another process", id).WithHint("wait for it to end, or stop it")
	}
	return lock, err
}

// InUse reports whether a process has claimed a run. It writes nothing.
func (r Runs) InUse(id string) bool {
	lock := flock.New(filepath.Join(r.Dir(id), lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	locked, err := lock.TryRLock()
	return err == nil && !locked
}
