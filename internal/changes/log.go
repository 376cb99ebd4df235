// Package changes keeps the original of each file that a run changes, so that the run can be shown as a patch and undone.
// The guard calls it before each write. It opens nothing until then.
package changes

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"praison/internal/fault"
)

// version is that of the two files' format.
const version = 1

// The files in a run's folder.
const (
	logFile  = "changes.jsonl" // a line for each record
	dataFile = "changes.data"  // contents, one after another
	// StoppedFile is made by a command's supervisor that outlives the run, once it has ended the command.
	StoppedFile = "stopped"
)

// Log is the changes of one run, over all its attempts and rows. It is safe for concurrent use, also by several processes.
// A nil Log keeps nothing.
type Log struct {
	dir   string
	limit int64
	among *Logs

	mu        sync.Mutex
	log, data *os.File
	lock      *flock.Flock
	read      int64 // how much of the log has been taken in
	header
	entries  map[string]*entry
	editing  map[string]int // how many of this process's edits have each path
	needed   int64          // the bytes kept of originals that Git does not ignore
	original *ignorer       // by the rules as they were before the run
}

// header is what holds for the whole run.
type header struct {
	Version   int    `json:"version"`
	Workspace name   `json:"workspace"`
	Top       name   `json:"top"`            // of the Git checkout around it, or else the workspace
	Undo      string `json:"undo,omitempty"` // undoBegun or undoDone
}

const (
	undoBegun = "begun"
	undoDone  = "done"
)

// entry is what the run did to one path.
type entry struct {
	Path    name   `json:"path"`
	Before  state  `json:"before"`
	After   *state `json:"after,omitempty"`   // nil while the path is being changed
	Ignored bool   `json:"ignored,omitempty"` // by Git
	Mixed   bool   `json:"mixed,omitempty"`   // something else changed it between two of the run's changes
}

// record is a line of the log. It replaces the header, or the entry of its path.
type record struct {
	Header *header `json:"run,omitempty"`
	Entry  *entry  `json:"file,omitempty"`
}

// name is a path that keeps its bytes in JSON, also if they are not UTF-8.
type name string

func (n name) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(n))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

func (n *name) UnmarshalText(text []byte) error {
	plain, err := strconv.Unquote(`"` + string(text) + `"`)
	*n = name(plain)
	return err
}

// Logs is the logs of the runs that are at work in a process, so that the rows of a batch share one.
type Logs struct{ byDir sync.Map }

// Get returns the log in a run's folder, which keeps up to limit bytes of originals. With a limit of 0 it returns nil.
// Finish releases it.
func (all *Logs) Get(dir, workspace string, limit int64) *Log {
	if limit == 0 {
		return nil
	}
	l, _ := all.byDir.LoadOrStore(dir, &Log{dir: dir, limit: limit, among: all, header: header{Workspace: name(workspace)}})
	return l.(*Log)
}

// Find returns the log that Get has given for a folder, or nil.
func (all *Logs) Find(dir string) *Log {
	l, _ := all.byDir.Load(dir)
	found, _ := l.(*Log)
	return found
}

// Of returns the log of a past run, to show or to undo.
func Of(dir string) *Log { return &Log{dir: dir} }

// Dir is the run's folder.
func (l *Log) Dir() string {
	if l == nil {
		return ""
	}
	return l.dir
}

// Exists reports whether the run has begun to change anything.
func (l *Log) Exists() bool {
	if l == nil {
		return false
	}
	_, err := os.Stat(filepath.Join(l.dir, logFile))
	return err == nil
}

// Close releases the files. The next use opens them again.
func (l *Log) Close() error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.log == nil {
		return nil
	}
	err := errors.Join(l.log.Close(), l.data.Close(), l.lock.Close())
	l.log = nil
	return err
}

// with calls use while nobody else has the log, and with all that others have added to it.
func (l *Log) with(use func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.open(); err != nil {
		return err
	}
	if err := l.lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = l.lock.Unlock() }() // it ends with the process at the latest
	if err := l.catchUp(); err != nil {
		return err
	}
	return use()
}

func (l *Log) open() (err error) {
	if l.log != nil {
		return nil
	}
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	if l.data, err = os.OpenFile(filepath.Join(l.dir, dataFile), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return err
	}
	if l.log, err = os.OpenFile(filepath.Join(l.dir, logFile), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return errors.Join(err, l.data.Close())
	}
	l.lock = flock.New(filepath.Join(l.dir, "lock.changes"))
	if l.entries == nil {
		l.entries, l.editing = map[string]*entry{}, map[string]int{}
	}
	return nil
}

func (l *Log) catchUp() error {
	size, err := l.log.Seek(0, io.SeekEnd)
	if err != nil || size == l.read {
		return err
	}
	lines := bufio.NewReader(io.NewSectionReader(l.log, l.read, size-l.read))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			if len(line) == 0 {
				return nil
			}
			return l.log.Truncate(l.read) // a kill tore the line, so the change that it announced was never made
		}
		var r record
		if err == nil {
			err = json.Unmarshal(line, &r)
		}
		if r.Header != nil && r.Header.Version > version {
			return fault.New(fault.Invalid, "%s has format %d, and this praison reads up to %d", l.log.Name(), r.Header.Version, version).
				WithHint("use the praison that wrote it")
		}
		if err != nil {
			return fmt.Errorf("%s is damaged at byte %d: %w", l.log.Name(), l.read, err)
		}
		l.take(r)
		l.read += int64(len(line))
	}
}

func (l *Log) take(r record) {
	if r.Header != nil {
		l.header = *r.Header
	}
	if e := r.Entry; e != nil {
		if old := l.entries[string(e.Path)]; e.Before.At != nil && !e.Ignored && (old == nil || old.Before.At == nil) {
			l.needed += e.Before.Size
		}
		l.entries[string(e.Path)] = e
	}
}

// write adds records to the log in one write.
func (l *Log) write(records ...record) error {
	if len(records) == 0 {
		return nil
	}
	if l.read == 0 {
		records = append([]record{{Header: &header{Version: version, Workspace: l.Workspace, Top: name(l.rulesBefore().top)}}}, records...)
	}
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, r := range records {
		if err := encoder.Encode(r); err != nil {
			return err
		}
	}
	if _, err := l.log.WriteAt(lines.Bytes(), l.read); err != nil {
		return errors.Join(err, l.log.Truncate(l.read))
	}
	l.read += int64(lines.Len())
	for _, r := range records {
		l.take(r)
	}
	return nil
}

// sorted returns a copy of each entry, a folder before what is in it.
func (l *Log) sorted() []entry {
	all := make([]entry, 0, len(l.entries))
	for _, path := range slices.Sorted(maps.Keys(l.entries)) {
		all = append(all, *l.entries[path])
	}
	return all
}

// stopped returns when the last command that outlived the run was ended, or the zero time.
func (l *Log) stopped() time.Time {
	info, err := os.Stat(filepath.Join(l.dir, StoppedFile))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
