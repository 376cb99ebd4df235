package journal

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"praison/internal/dirtree"
	"praison/internal/fault"
)

// Retention says which finished runs are kept.
type Retention struct {
	Age        time.Duration // since the run last wrote to its journal
	Bytes      int64         // of all finished runs together; the newest are kept
	Unfinished bool          // runs that can be resumed go by the same rules
}

// last returns the last event of a run, or false if its last line is torn or far too long to be a run's end.
func (r Runs) last(id string) (Event, bool) {
	file, err := os.Open(r.Path(id))
	if err != nil {
		return Event{}, false
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	for _, length := range []int64{1 << 10, 256 << 10} {
		tail := make([]byte, min(size, length))
		if _, err := file.ReadAt(tail, size-int64(len(tail))); err != nil {
			break
		}
		tail = bytes.TrimSpace(tail)
		var last Event
		if last.UnmarshalJSON(tail[bytes.LastIndexByte(tail, '\n')+1:]) == nil {
			return last, true
		}
	}
	return Event{}, false
}

// Finished reports whether a run that ended with this status has nothing left to resume.
func Finished(status fault.Status) bool { return status == fault.Success || status == fault.Rejected }

// Pruned is what Prune did.
type Pruned struct {
	Removed    []string `json:"removed"`
	Freed      int64    `json:"freed_bytes"`
	Unfinished int      `json:"unfinished"` // the runs that were left alone because they can be resumed
}

// Prune removes the runs that keep does not keep. A run that is in use always stays. With dry set nothing is removed.
func (r Runs) Prune(keep Retention, dry bool) (Pruned, error) {
	ids, err := r.IDs()
	pruned, errs := Pruned{Removed: []string{}}, []error{err}
	var kept int64
	for _, id := range ids {
		if r.spared(id, keep) {
			pruned.Unfinished++
			continue
		}
		size, touched, err := measure(r.Dir(id))
		if err != nil {
			continue // it is no run, or another process has just pruned it
		}
		// A run of the last day stays whatever its size: its user may be about to look at it, undo it or run it again.
		if age := time.Since(touched); age < keep.Age && (kept+size <= keep.Bytes || kept == 0 || age < 24*time.Hour) || r.InUse(id) {
			kept += size
			continue
		}
		if !dry {
			if removed, err := r.remove(id, keep); !removed {
				errs = append(errs, err)
				continue
			}
		}
		pruned.Removed, pruned.Freed = append(pruned.Removed, id), pruned.Freed+size
	}
	return pruned, errors.Join(errs...)
}

// spared reports whether a run stays because it has something to go on with, which a replay never has.
func (r Runs) spared(id string, keep Retention) bool {
	last, _ := r.last(id)
	if ended := last.Type == RunEnd && last.Row == 0; keep.Unfinished || ended && Finished(last.Status) {
		return ended && last.Status == fault.Waiting
	}
	first, _ := r.First(id)
	start, _ := Payload[struct{ Replay bool }](first) // a damaged journal is kept
	_, err := os.Stat(r.Path(id))                     // a folder without one holds only what tools removed
	return !start.Replay && !errors.Is(err, fs.ErrNotExist)
}

// measure returns the size of a run's folder, and when the run last wrote there.
// What is deep in the trash has its own old times, so only the folder's entries count.
func measure(dir string) (size int64, touched time.Time, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return 0, touched, err
	}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && entry.Name() != lockFile && entry.Name() != cacheFile && info.ModTime().After(touched) {
			touched = info.ModTime()
		}
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // what cannot be read is not counted
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			size += info.Size()
		} else if err == nil && path == dir && touched.IsZero() {
			touched = info.ModTime() // a run that is just beginning
		}
		return nil
	})
	return size, touched, nil
}

// pruneLock keeps runs from being opened while one is removed.
func (r Runs) pruneLock() *flock.Flock { return flock.New(filepath.Join(string(r), ".lock")) }

// remove deletes a run's folder, unless the run has begun or gone on since it was looked at.
func (r Runs) remove(id string, keep Retention) (removed bool, err error) {
	lock := r.pruneLock()
	defer lock.Close()
	if err := lock.Lock(); err != nil || r.InUse(id) || r.spared(id, keep) {
		return false, err
	}
	// The journal goes first, so that no resume can begin on what a kill leaves.
	err = errors.Join(os.RemoveAll(r.Path(id)), dirtree.Remove(r.Dir(id)))
	return err == nil, err
}

// PruneDaily prunes unless that was done within a day, which costs one stat.
func (r Runs) PruneDaily(keep Retention) error {
	stamp := filepath.Join(string(r), ".pruned")
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()) < 24*time.Hour {
		return nil
	}
	if err := os.WriteFile(stamp, []byte("\n"), 0o600); err != nil {
		return err
	}
	_, err := r.Prune(keep, false)
	return err
}
