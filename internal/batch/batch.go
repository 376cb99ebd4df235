// Package batch runs one recipe over many rows, and can be killed and run again without losing or repeating one.
// Rows and results wait on disk, so memory holds only the rows at work and a few numbers for each of the rest.
package batch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"praison/internal/app"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/template"
	"praison/internal/toolbox"
)

// Options describe a batch.
type Options struct {
	Each    string // the file of rows, or a folder or glob of files; - is Stdin
	Sheet   string // of the workbook that Each names
	Out     string // the file of results; empty is Stdout
	Input   runner.Input
	Columns map[string]string // headings, by the variable that they are to give
	Jobs    int
	Limit   int // 0 is all rows
	Shard   Shard
	Fresh   bool           // reuse nothing
	Answers map[int]string // to the questions that rows wait on, by row
	Scoring *Scoring       // set by an eval

	RedoStale  bool   // run a stale row again even if that repeats what it did
	EventsFile string // where Events goes, if to a file: it is no row, and makes none stale

	Stdin  io.Reader
	Stdout io.Writer
	runner.Observers

	// Engine returns what runs the rows. It is called once the columns are known to fit.
	Engine func(context.Context) (Engine, error)
}

// Tally counts the rows of a batch.
type Tally struct {
	Total    int  `json:"total"`  // read so far
	Done     int  `json:"done"`   // whatever their outcome, the reused ones included
	Reused   int  `json:"reused"` // from an earlier attempt
	Failed   int  `json:"failed"`
	Rejected int  `json:"rejected"` // by fail_if
	Waiting  int  `json:"waiting,omitempty"`
	Stale    int  `json:"stale,omitempty"`  // those of Failed that wait for RedoStale
	Unseen   int  `json:"unseen,omitempty"` // those of Reused that read what cannot be checked
	Counted  bool `json:"-"`                // Total is final
}

// Summary is how far a batch has come. It is also the data of its journal.RunEnd event.
type Summary struct {
	ID             string   `json:"-"`
	runner.Metrics          // of this attempt
	Rows           Tally    `json:"rows"`
	Unseen         []string `json:"-"` // the first few tools by which reused rows read what cannot be checked
}

// Batch is one attempt at a batch.
type Batch struct {
	Options
	app    *app.App
	recipe *recipe.Recipe
	env    *guard.Env

	workspace  string
	own        map[string]bool // the files there that the batch itself prints to
	previewing bool

	source  *source
	engine  Engine
	run     *claimedRun
	common  *Common
	past    *past
	spool   *journal.Lines // the rows of this attempt, so that the input is read once and at its own pace
	journal *journal.Journal
	waves   *llm.Waves

	// halt starts no more rows, and abort also ends those at work.
	halt, abort context.CancelCauseFunc

	mu       sync.Mutex
	changed  *sync.Cond // slots, summary.Rows or finished
	slots    []slot
	summary  Summary
	finished bool // no more rows will end

	answered sync.Map // by row, the error of giving it its answer
}

// slot is where a row of this attempt and its result are kept.
type slot struct {
	entry   journal.Span // in the spool
	result  journal.Span // in the journal; zero until the row has ended
	earlier *history     // if it has one to go on from
}

// New returns a batch that has not begun.
func New(a *app.App, r *recipe.Recipe, options Options) *Batch {
	b := &Batch{Options: options, app: a, recipe: r}
	b.changed = sync.NewCond(&b.mu)
	return b
}

// Summary may be called at any time.
func (b *Batch) Summary() Summary {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.summary
}

func (b *Batch) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	b.changed.Broadcast()
}

// Run does the rows that earlier attempts have not. Its error is fault.Failed if any row failed,
// and else fault.Rejected if fail_if held for any.
func (b *Batch) Run(ctx context.Context) (err error) {
	began := time.Now()
	defer b.update(func() { b.summary.Seconds = time.Since(began).Seconds() })
	ctx, b.abort = context.WithCancelCause(ctx)
	defer b.abort(nil)
	feeding, halt := context.WithCancelCause(ctx)
	b.halt = halt
	defer halt(nil)

	if err := b.open(feeding); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer b.source.Close()
	if b.engine, err = b.Engine(ctx); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer b.engine.Close()
	if b.run, err = b.claim(began); err != nil {
		return err
	}
	defer b.app.Settings.Prune(b.app.Runs(), b.app.User)
	defer b.run.Close()
	b.common = NewCommon(b.app, b.run.id, b.run.Out)
	defer b.common.Close()
	if b.past, err = b.readPast(); err != nil {
		return err
	}
	b.source.leftOut = b.past.creates
	if b.spool, err = journal.NewSpool(filepath.Join(b.run.dir, "rows.tmp")); err != nil {
		return err
	}
	defer b.spool.Discard()
	for _, value := range append(slices.Collect(maps.Values(b.Input.Vars)), template.Value{Text: b.Input.Text}) {
		if err := b.run.file.Share(b.env.Redact(value.Text)); err != nil {
			return noJournal(err)
		}
	}
	b.update(func() { b.summary.ID = b.run.id })

	setup := b.engine.Setup()
	err = runner.Attempt{Name: b.recipe.Name, Env: b.env, Settings: b.app.Settings.Settings, Observers: b.Observers, History: runner.History{Keep: b.keep},
		Start: &journal.Event{Text: b.run.id, Hash: b.run.Fingerprint, Data: start{Basis: b.basis(), Marks: setup.Marks, Watched: true,
			Start: runner.Start{Recipe: toolbox.Identity(b.recipe), Workspace: b.run.workspace, Began: b.run.Began, Models: setup.Models, Batch: true}}},
		End: func(metrics runner.Metrics) any { return Summary{Metrics: metrics, Rows: b.Summary().Rows} },
	}.Do(ctx, func(ctx context.Context, active *runner.Active) (flow.Outcome, error) {
		b.journal = active.Journal
		llm.Spend(ctx, b.common.Spent)
		defer context.AfterFunc(ctx, func() { halt(context.Cause(ctx)) })()
		var err error
		if b.waves, err = b.app.Pool.Waves(ctx, b.run.dir, b.journal); err != nil {
			return flow.Outcome{}, err
		}
		defer b.waves.Close()
		if err := b.findStale(ctx); err != nil {
			return flow.Outcome{}, err
		}
		b.markStale(time.Now().UnixNano())
		return flow.Outcome{}, b.work(b.numbered(ctx), feeding)
	}).Err
	b.run.Trial = b.source.cut && b.Scoring == nil // an eval's next run has the reply cache
	if errors.Is(err, llm.ErrDeferred) {           // it is not over, so the next attempt keeps its date and time
		b.run.Trial = false
	}
	if journal.Finished(fault.StatusOf(err)) {
		b.run.Complete = !b.run.Trial
	}
	return errors.Join(err, b.run.save())
}

// work reads, runs and writes rows, all at once. Each of the three goes at its own pace.
func (b *Batch) work(ctx, feeding context.Context) error {
	// The garbage collector runs whenever the heap has doubled, and a new batch keeps only a few MB. This halves its runs.
	if len(b.past.rows) == 0 {
		defer runtime.KeepAlive(make([]byte, 4<<20))
	}
	var readErr, writeErr error
	var stages sync.WaitGroup
	stages.Go(func() { readErr = b.read() })
	stages.Go(func() {
		if writeErr = b.write(); writeErr != nil {
			b.abort(writeErr)
		}
	})
	defer context.AfterFunc(feeding, func() { b.update(func() {}) })()
	waveErr := b.feedInWaves(ctx, feeding)
	b.update(func() { b.finished = true })
	stages.Wait()

	tally := b.Summary().Rows
	switch cause := cmp.Or(context.Cause(feeding), context.Cause(ctx)); {
	case cause != nil && (tally.Done < tally.Total || readErr != nil):
		return cause
	case readErr != nil || writeErr != nil:
		return errors.Join(readErr, writeErr)
	case tally.Stale > 0:
		return staleRows(tally)
	case b.unusedAnswers() != nil:
		return b.unusedAnswers()
	case waveErr != nil && tally.Failed > 0:
		return fault.New(fault.Failed, "%d of %d rows failed, and others are %s", tally.Failed, tally.Total, waveErr.Error())
	case waveErr != nil:
		return waveErr
	case tally.Failed > 0:
		return fault.New(fault.Failed, "%d of %d rows failed", tally.Failed, tally.Total)
	case tally.Waiting > 0:
		return fault.New(fault.Waiting, "%d of %d rows are waiting", tally.Waiting, tally.Total).
			WithHint("to answer their questions, give the same command at a terminal, or with --answer ROW=TEXT")
	case tally.Rejected > 0:
		return fault.New(fault.Rejected, "%d of %d rows were rejected by fail_if", tally.Rejected, tally.Total)
	}
	return nil
}

// keep appends an event to the journal. A row counts as ended only once its end is there.
func (b *Batch) keep(e journal.Event) error {
	at, err := b.run.file.Append(e)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.summary.Count(e)
	if err == nil && e.Type == journal.RunEnd && e.Row > 0 {
		b.slots[b.Shard.index(e.Row)].result = at
		b.summary.Rows.count(e.Status, e.Text == flow.Reused)
		b.changed.Broadcast()
	}
	return err
}
