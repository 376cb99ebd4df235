package batch

import (
	"context"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"praison/internal/app"
	"praison/internal/batch/touch"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/runner"
	"praison/internal/store"
	"praison/internal/template"
	"praison/internal/toolbox"
)

// Engine runs rows, in this process or elsewhere.
type Engine interface {
	Setup() Setup
	// Run does one row, and passes its events to emit one at a time. A row that fails is a Result.
	// An error means that no row can go on; the Result is then zero, unless this row ended all the same.
	Run(ctx context.Context, common *Common, row Row, emit func(journal.Event)) (Result, error)
	// Look returns what each probe finds now, where the rows run.
	Look(ctx context.Context, probes []touch.Probe) ([]touch.Touch, error)
	Close() error
}

// Setup is what an engine runs rows with.
type Setup struct {
	Fingerprint string // the fingerprint of the recipe, its tools and its models
	Marks       []flow.Mark
	Models      runner.Models
}

// Row is a row to do.
type Row struct {
	Batch string // the id of its run
	Row   int
	Key   string
	Began time.Time // of the batch, for the built-in variables
	Since time.Time // Began as it was when the row's Past began, for its memories
	Fresh bool      `json:",omitempty"` // no cached reply is reused, on whichever machine it runs
	Input runner.Input
	Past  []journal.Event // of the row's earlier attempts
	Redo  int64           // differs each time that the row is found stale
	File  string          // the file of the workspace that the row is, if any
}

func (r Row) clock() *runner.Clock { return runner.NewClock(r.Batch+r.Key, r.Began) }

// Result is how a row ended.
type Result struct {
	Status fault.Status
	Error  string
	Product
	Collected bool `json:"-"` // it ran before this attempt began, while no client was there
}

// Product is the data of a row's journal.RunEnd event.
type Product struct {
	Output *template.Value   `json:"output,omitempty"`
	Files  []string          `json:"files,omitempty"` // its output files, relative to the workspace
	Clock  map[string]string `json:"clock,omitempty"` // the built-in variables that it used
}

// Common is what the rows of one batch share on one machine.
type Common struct {
	Spent llm.Usage // by the earlier attempts that count against the budgets

	store     *store.Store
	id        string
	host      atomic.Pointer[toolbox.Host] // that has run a row, and so has the log of what the rows changed
	protected []string

	mu      sync.Mutex
	writers map[key]int32 // the row that has each output file
}

// NewCommon returns what the rows of the batch with an id share. Tools may not change out, unless that is empty.
func NewCommon(a *app.App, id, out string) *Common {
	s := &Common{id: id, store: store.At(filepath.Join(a.Runs().Dir(id), "store.db")), writers: map[key]int32{}}
	if out != "" {
		s.protected = []string{out}
	}
	return s
}

// Close releases the rows' store, and finishes the log of their changes.
func (s *Common) Close() error {
	if host := s.host.Load(); host != nil {
		runner.FinishChanges(host.Changes.Find(host.Runs.Dir(s.id)), host.User)
	}
	return s.store.Close()
}

func (s *Common) claim(row int, files ...string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, file := range files {
		if other, taken := s.writers[fileKey(file)]; taken && int(other) != row {
			return fault.New(fault.Failed, "output_file %s is also the output_file of row %d", file, other).
				WithHint("put a column in its name that differs for each row")
		}
		s.writers[fileKey(file)] = int32(row)
	}
	return nil
}
