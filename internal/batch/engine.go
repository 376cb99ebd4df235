package batch

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"praison/internal/app"
	"praison/internal/batch/touch"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/store"
	"praison/internal/template"
	"praison/internal/toolbox"
	"praison/internal/tools"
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

func (t Row) clock() *runner.Clock { return runner.NewClock(t.Batch+t.Key, t.Began) }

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

// Local is the Engine that runs rows in this process. Every other engine ends in one.
type Local struct {
	opened    *runner.Opened
	setup     Setup
	workspace string
	disk      *touch.Disk
	codes     sync.Map // by the name of a tool
}

// Open opens a recipe for rows, and fails on all that would fail each of them.
func Open(ctx context.Context, a *app.App, r *recipe.Recipe, models runner.Models) (*Local, error) {
	workspace, err := a.Workspace("")
	if err != nil {
		return nil, err
	}
	opened, err := a.Open(ctx, r, models)
	if err != nil {
		return nil, err
	}
	if err := opened.Allowed(toolbox.Owner{Workspace: workspace}); err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return &Local{opened: opened, setup: Setup{fingerprint(opened), opened.Program.Marks(), opened.Models}, workspace: workspace,
		disk: newDisk(opened.Boxes[r], r)}, nil
}

// Setup implements Engine.
func (l *Local) Setup() Setup { return l.setup }

// Look implements Engine.
func (l *Local) Look(ctx context.Context, probes []touch.Probe) ([]touch.Touch, error) {
	found, err := l.disk.Look(ctx, probes)
	for i, probe := range probes {
		if probe.Kind == touch.Called {
			found[i].Hash = l.code(ctx, probe.Name)
		}
	}
	return found, cmp.Or(err, context.Cause(ctx))
}

// code digests what a tool's name means in the recipe, and in those that it includes.
func (l *Local) code(ctx context.Context, name string) string {
	if code, known := l.codes.Load(name); known {
		return code.(string)
	}
	var parts []any
	for _, member := range l.opened.Recipe.WithIncluded() {
		if tool, err := l.opened.Boxes[member].Tool(ctx, recipe.Name{Name: name}); err == nil {
			parts = append(parts, tool.Source, tool.Code, tool.Description)
			for _, server := range member.MCP {
				if tool.Source == tools.FromMCP && server.Name == tool.Group {
					parts = append(parts, server.URL, server.Command, server.Args)
				}
			}
		}
	}
	if ctx.Err() == nil {
		l.codes.Store(name, journal.Hash(parts...))
	}
	return journal.Hash(parts...)
}

// Close implements Engine.
func (l *Local) Close() error { return l.opened.Close() }

// Run implements Engine.
func (l *Local) Run(ctx context.Context, common *Common, row Row, emit func(journal.Event)) (Result, error) {
	var product Product
	var mu sync.Mutex
	clock := row.clock()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watcher := l.disk.Watch(ctx, func(tool string) string { return l.code(ctx, tool) }, emit)
	defer watcher.End()
	if row.File != "" {
		watcher.Also(row.File)
	}
	common.host.Store(l.opened.Host)
	opened := *l.opened
	opened.Settings.Reuse.Fresh = opened.Settings.Reuse.Fresh || row.Fresh
	ended := opened.Run(ctx, runner.Options{Input: row.Input, Clock: clock, History: &runner.History{Row: row.Row, Past: row.Past}, Observers: runner.Observers{Watch: watcher.Event},
		Owner: toolbox.Owner{ID: row.Batch, Workspace: l.workspace, Store: common.store, Protected: common.protected,
			Watcher: watcher, Intercept: watcher.Intercept,
			Scope: "row " + row.Key + " of " + row.Since.UTC().Format(time.RFC3339Nano)},
		Wrap: func(model llm.Model) llm.Model { return &outageWaiter{model, ctx, stop} },
		Claim: func(abs string) error {
			file, err := filepath.Rel(l.workspace, abs)
			if file = filepath.ToSlash(file); err == nil {
				err = common.claim(row.Row, file)
			}
			mu.Lock()
			defer mu.Unlock()
			if err == nil && !slices.Contains(product.Files, file) {
				product.Files = append(product.Files, file)
			}
			return err
		}})
	err := ended.Err
	if err != nil && (ctx.Err() != nil || errors.Is(err, fault.ErrFatal)) {
		return Result{}, err
	}
	product.Output, product.Clock = ended.Output, clock.Used()
	result := Result{Status: ended.Status, Product: product}
	if err != nil {
		result.Error = err.Error()
	}
	return result, nil
}
