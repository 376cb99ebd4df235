package report

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"praison/internal/atomicfile"
	"praison/internal/fault"
	"praison/internal/journal"
)

// worthCaching is how many bytes of a journal are read before the summary of them is kept.
const worthCaching = 256 << 10

// cacheVersion changes whenever tally does, or what it makes of an event.
const cacheVersion = 3

// cached is the summary of a journal's first lines. A journal only grows, so that never goes stale.
type cached struct {
	Version int
	Bytes   int64
	Lines   int
	Tally   tally
}

// Find returns the id of a run that has a journal. "last" is the one that began last.
func Find(runs journal.Runs, id string) (string, error) {
	if id != "last" {
		return id, runs.Check(id)
	}
	ids, err := runs.IDs()
	if err != nil {
		return "", err
	}
	for _, id := range ids {
		if runs.Check(id) == nil {
			return id, nil
		}
	}
	return "", fault.New(fault.Invalid, "there are no runs yet")
}

// List sums up the newest runs, at most limit of them and without their steps, and reports whether there are more.
func List(runs journal.Runs, limit int) (list []*Summary, more bool, err error) {
	ids, err := runs.IDs()
	list = []*Summary{}
	for _, id := range ids {
		if runs.Check(id) != nil {
			continue // the trash of a tool that was called outside a run
		}
		if len(list) == limit {
			return list, true, err
		}
		r, err := Read(runs, id, 0)
		if errors.Is(err, fs.ErrNotExist) {
			continue // pruned meanwhile
		}
		if err != nil {
			r = &Summary{ID: id, Status: Damaged, Error: err.Error(), Models: []string{}}
		}
		r.Steps = nil
		list = append(list, r)
	}
	return list, false, err
}

// Read sums up a run or, with a row above 0, that row of a batch.
func Read(runs journal.Runs, id string, row int) (*Summary, error) {
	// Asked first, so that a run which ends meanwhile is not taken for killed.
	inUse := runs.InUse(id)
	file, err := os.Open(runs.Path(id))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var c cached
	if data, err := os.ReadFile(runs.CachePath(id)); err != nil || row > 0 || json.Unmarshal(data, &c) != nil ||
		c.Version != cacheVersion || !endsLine(file, c.Bytes) {
		c = cached{Version: cacheVersion, Tally: tally{Summary: Summary{Models: []string{}}, Open: map[string]int{}}}
	}
	from, skipped, t := c.Bytes, c.Lines, &c.Tally
	if _, err := file.Seek(from, io.SeekStart); err != nil {
		return nil, err
	}
	for line, err := range events(file, file.Name(), row) {
		if e, ok := errors.AsType[*fault.Error](err); ok {
			e.Pos.Line += skipped
		}
		if err != nil {
			return nil, err
		}
		t.take(line.Event)
		c.Bytes, c.Lines = from+line.End, c.Lines+1
	}
	if row > 0 && t.Attempts == 0 {
		return nil, fault.New(fault.Invalid, "run %s has no row %d", id, row)
	}
	if row == 0 && c.Bytes-from >= worthCaching && endsLine(file, c.Bytes) {
		// Without the cache the next reading is only slower.
		_ = atomicfile.Stream(runs.CachePath(id), 0o600, func(w io.Writer) error { return journal.Encode(w, c) })
	}
	if inUse {
		t.settle(Running, time.Now())
	} else {
		t.settle(Killed, t.Latest)
	}
	t.ID, t.Row = id, row
	return &t.Summary, nil
}

// endsLine reports whether a whole line ends at an offset. A resume cuts off a line that is not whole.
func endsLine(file *os.File, offset int64) bool {
	last := make([]byte, 1)
	_, err := file.ReadAt(last, offset-1)
	return err == nil && last[0] == '\n'
}
