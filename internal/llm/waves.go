package llm

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm/anthropic"
)

// digestBytes is the length of each of the two digests in an item's id: first of who asks, then of what.
const digestBytes = 24

// Waves holds what one run or one batch has handed to a batch service. Its owner goes through the work, in which a request
// without an answer is queued and ends as ErrDeferred, calls Advance, and goes through what waits again.
// Requests and answers stay on disk, so memory has a few numbers for each. A nil Waves defers nothing.
type Waves struct {
	pool    *Pool
	dir     string
	journal *journal.Journal // of the run, for what the user is to know
	budgets budgets

	mu     sync.Mutex
	log    *waveLog
	queues map[string]*queue // by account
	unused map[string]int    // by position, the paid answers that nobody has taken
	lost   int               // waves in a row that never arrived
}

// queue is the requests for an account's next wave.
type queue struct {
	file  *journal.Lines // each item after a comma
	items []queued
}

type queued struct {
	id string
	at journal.Span
}

func (q queued) size() int { return int(q.at.End - q.at.Offset) }

// Waves opens those of the run whose folder is dir, and collects any that have ended. They count against the context's budgets.
// It returns nil if the run has no use for them. The caller holds the run's lock, and has opened its models.
func (p *Pool) Waves(ctx context.Context, dir string, j *journal.Journal) (*Waves, error) {
	served := false
	for range p.batchClients.Range {
		served = true
	}
	if !served {
		return nil, nil
	}
	w := &Waves{pool: p, dir: dir, journal: j, budgets: budgetsOf(ctx), queues: map[string]*queue{}}
	var err error
	if w.log, err = openWaveLog(dir, p.deferral.On, w.budgets); w.log == nil {
		return nil, err
	}
	if err := w.collect(ctx); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *Waves) notify(text string) { w.journal.Emit(journal.Event{Type: journal.Notice, Text: text}) }

// Close forgets the requests that were only queued.
func (w *Waves) Close() error {
	if w == nil {
		return nil
	}
	w.dropQueues()
	return w.log.close()
}

func (w *Waves) dropQueues() {
	for _, q := range w.queues {
		for _, item := range q.items {
			if known := w.log.items[item.id]; known != nil && known.wave == nil {
				w.log.forget(item.id)
			}
		}
		q.file.Discard()
	}
	clear(w.queues)
}

// asker is a run or a row, on one pass through its steps.
type asker struct {
	*Waves
	name     string
	restarts bool

	// Under the lock of the waves.
	spent []string
	waits bool
}

type askerKey struct{}

// For returns the context of one pass of a run or a row, whose name no other has. One that restarts begins each pass at its
// first step, so its answers are kept. Done is called once the pass is in the journal, and reports whether a request had to wait.
func (w *Waves) For(ctx context.Context, name string, restarts bool) (_ context.Context, done func() (waits bool, err error)) {
	if w == nil {
		return ctx, func() (bool, error) { return false, nil }
	}
	a := &asker{Waves: w, name: name, restarts: restarts}
	return context.WithValue(ctx, askerKey{}, a), func() (bool, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if a.spent == nil {
			return a.waits, nil
		}
		return a.waits, w.log.add(waveRecord{Spent: a.spent})
	}
}

// took notes the answers that a request has gone through. Unless they are needed again, the same request is then asked anew.
func (a *asker) took(ids []string, needed, waits bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.waits = a.waits || waits
	if !needed {
		a.spent = append(a.spent, ids...)
	}
}

func (w *Waves) knows(id string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.items[id] != nil
}

// take returns an item's result, which does not exist until it is collected, and whether its usage is yet to be counted.
func (w *Waves) take(id string) (result gjson.Result, first bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	item := w.log.items[id]
	if item == nil || item.result == (journal.Span{}) {
		return result, false, nil
	}
	record, err := w.log.decode(item.result)
	if first = !item.counted; first && err == nil {
		err = w.log.add(waveRecord{Counted: []string{id}})
	}
	return gjson.ParseBytes(record.Result), first, err
}

// queue puts a request into the next wave, unless one has it, and sets its greatest cost aside.
func (a *asker) queue(c *client, id string, params []byte, greatest hold) error {
	const mostUnused = 2
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.log.items[id] != nil {
		return nil
	}
	if a.unused[id[:digestBytes]] >= mostUnused {
		var kind error
		if a.restarts { // an eval must not score it as a wrong answer
			kind = ErrFatal
		}
		return c.final(kind, "cannot be deferred here, because the request is another one each time that its answer comes").
			WithHint("keep the prompt and the tools' results the same from one wave to the next, or leave out --defer")
	}
	if err := a.budgets.reserve(greatest.usage()); err != nil {
		if full, ok := errors.AsType[*fault.Error](err); ok {
			full.Hint += ", or lower max_tokens in the agent's llm: a deferred request is reckoned at its longest reply"
		}
		return err
	}
	a.log.items[id] = &waveItem{held: greatest}
	if err := a.spool(c.account(), id, params); err != nil {
		a.log.forget(id)
		return fault.New(fault.Failed, "a deferred request cannot be kept: %w", &failure{text: err.Error(), kind: ErrFatal})
	}
	return nil
}

func (w *Waves) spool(account, id string, params []byte) error {
	q := w.queues[account]
	if q == nil {
		file, err := journal.NewSpool(filepath.Join(w.dir, fmt.Sprintf("wave-%d.tmp", len(w.queues))))
		if err != nil {
			return err
		}
		q = &queue{file: file}
		w.queues[account] = q
	}
	at, err := q.file.Add(slices.Concat([]byte(","), anthropic.BatchItem(id, params), []byte("\n")))
	if err == nil {
		q.items = append(q.items, queued{id, at})
	}
	return err
}

// awaited counts the requests that are queued, or in a wave that has not been collected.
func (w *Waves) awaited() (count int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, q := range w.queues {
		count += len(q.items)
	}
	for _, wave := range w.open() {
		count += wave.size
	}
	return count
}

// open lists the waves that have not been collected, except those of a model that the recipe no longer has.
func (w *Waves) open() []*wave {
	return slices.DeleteFunc(slices.Clone(w.log.open), func(wave *wave) bool { return w.client(wave.account) == nil })
}

func (w *Waves) client(account string) *client {
	found, _ := w.pool.batchClients.Load(account)
	c, _ := found.(*client)
	return c
}

func (w *Waves) findUnused() {
	w.unused = map[string]int{}
	for id, item := range w.log.items {
		if item.result != (journal.Span{}) && item.held.Tokens > 0 {
			position, _, _ := strings.Cut(id, "-")
			w.unused[position]++
		}
	}
}

// CountUnused journals what was paid for the answers that no request has taken, as after an edit of the recipe. It counts each once.
func (w *Waves) CountUnused() error {
	if w == nil {
		return nil
	}
	var total Usage
	var counted []string
	for id, item := range w.log.items {
		if item.result == (journal.Span{}) || item.counted {
			continue
		}
		record, err := w.log.decode(item.result)
		if err != nil {
			return err
		}
		total.Add(record.Usage)
		counted = append(counted, id)
	}
	if total == (Usage{}) {
		return nil
	}
	w.journal.Emit(journal.Event{Type: journal.ModelWaste, Data: Reply{Usage: total}})
	return w.log.add(waveRecord{Counted: counted})
}
