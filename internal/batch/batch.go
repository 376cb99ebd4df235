// Package batch runs one recipe over many rows, and can be killed and run again without losing or repeating one.
// Rows and results wait on disk, so memory holds only the rows at work and a few numbers for each of the rest.
package batch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"praison/internal/app"
	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/toolbox"
)

// Options describe a batch.
type Options struct {
	Each    string // the file of rows; - is Stdin
	Out     string // the file of results; empty is Stdout
	Input   runner.Input
	Columns map[string]string // headings, by the variable that they are to give
	Jobs    int
	Limit   int // 0 is all rows
	Shard   Shard
	Fresh   bool // reuse nothing

	Stdin  io.Reader
	Stdout io.Writer
	Events io.Writer           // if set, gets the journal's new lines as well
	Watch  func(journal.Event) // if set, sees each event; rows call it side by side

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
	Counted  bool `json:"-"`        // Total is final
}

// Summary is how far a batch has come. It is also the data of its journal.RunEnd event.
type Summary struct {
	ID             string `json:"-"`
	runner.Metrics        // of this attempt
	Rows           Tally  `json:"rows"`
}

// Batch is one attempt at a batch.
type Batch struct {
	Options
	app    *app.App
	recipe *recipe.Recipe
	env    *guard.Env

	source *source
	engine Engine
	place  *place
	site   *Site
	past   *past
	spool  *spool
	events *journal.Log

	// halt starts no more rows, and abort also ends those at work.
	halt, abort context.CancelCauseFunc

	mu       sync.Mutex
	changed  *sync.Cond // slots, summary.Rows or finished
	slots    []slot
	summary  Summary
	finished bool // no more rows will end
}

// slot is where a row of this attempt and its result are kept.
type slot struct {
	entry  span // in the spool
	result span // in the journal; zero until the row has ended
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
	ctx, cancel := b.app.Settings.Limit(ctx, time.Now())
	defer cancel()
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
	if b.place, err = b.settle(began); err != nil {
		return err
	}
	defer b.app.Settings.Prune(b.app.Runs(), b.app.User)
	defer b.place.Close()
	b.site = NewSite(b.app, b.place.id, b.place.Out)
	defer b.site.Close()
	if b.past, err = b.readPast(); err != nil {
		return err
	}
	llm.Spend(ctx, b.site.Spent)
	if b.spool, err = newSpool(b.place.dir); err != nil {
		return err
	}
	defer b.spool.Close()
	b.update(func() { b.summary.ID = b.place.id })
	if b.events = journal.NewLog(b.app.User.Notify); b.Events != nil {
		b.events.To(b.Events, "--events is cut short")
	}

	b.record(journal.Event{Type: journal.RunStart, Version: journal.Version, Name: b.recipe.Name, Text: b.place.id, Hash: b.place.Print,
		Data: runner.Start{Recipe: toolbox.Identity(b.recipe), Workspace: b.place.workspace, Began: b.place.Began, Models: b.engine.Setup().Models, Batch: true}})
	err = b.env.RedactError(b.work(ctx, feeding))
	end, summary := journal.Event{Type: journal.RunEnd, Name: b.recipe.Name}.Ended(began, err), b.Summary()
	summary.Seconds = end.Seconds
	end.Data = summary
	b.record(end)
	if journal.Finished(fault.StatusOf(err)) {
		b.place.Complete = !b.source.cut
	}
	b.place.Trial = b.source.cut
	return errors.Join(err, b.place.save())
}

// work reads, runs and writes rows, all at once. Each of the three goes at its own pace.
func (b *Batch) work(ctx, feeding context.Context) error {
	var readErr, writeErr error
	var stages sync.WaitGroup
	stages.Go(func() { readErr = b.read() })
	stages.Go(func() {
		if writeErr = b.write(); writeErr != nil {
			b.abort(writeErr)
		}
	})
	defer context.AfterFunc(feeding, func() { b.update(func() {}) })()
	b.feed(ctx, feeding)
	b.update(func() { b.finished = true })
	stages.Wait()

	tally := b.Summary().Rows
	switch cause := context.Cause(feeding); {
	case cause != nil && (tally.Done < tally.Total || readErr != nil):
		return cause
	case readErr != nil || writeErr != nil:
		return errors.Join(readErr, writeErr)
	case tally.Failed > 0:
		return fault.New(fault.Failed, "%d of %d rows failed", tally.Failed, tally.Total)
	case tally.Rejected > 0:
		return fault.New(fault.Rejected, "%d of %d rows were rejected by fail_if", tally.Rejected, tally.Total)
	}
	return nil
}

// record appends an event to the journal, and returns where. A batch that can keep no more results stops.
func (b *Batch) record(e journal.Event) span {
	if e.Time.IsZero() {
		e.Time = time.Now().UTC().Truncate(time.Microsecond)
	}
	at, err := b.place.journal.append(e)
	if err != nil {
		b.abort(fault.New(fault.Failed, "the batch's journal cannot be written: %w", err))
	}
	b.events.Append(e)
	b.mu.Lock()
	b.summary.Count(e)
	b.mu.Unlock()
	if b.Watch != nil {
		b.Watch(e)
	}
	return at
}
