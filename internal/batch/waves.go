package batch

import (
	"cmp"
	"context"
	"errors"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm"
)

// feedInWaves is feed for rows whose requests may go to a batch service. A row that has to wait gives up its job and keeps
// nothing in memory. Once every row waits or has ended, the wave goes out, and afterwards those rows go on as resumed ones do.
// Its error is the fault.Waiting of a wave that is not waited for.
func (b *Batch) feedInWaves(ctx, feeding context.Context) error {
	for {
		b.feed(ctx, feeding)
		if feeding.Err() != nil {
			return nil
		}
		if tally := b.Summary().Rows; b.waves == nil || tally.Done == tally.Total {
			return b.waves.CountUnused()
		}
		err := b.waves.Advance(feeding)
		if errors.Is(err, llm.ErrDeferred) {
			return cmp.Or(b.eachWaiting(func(_ int, e entry) {
				b.journal.Emit(b.endOf(e, Result{Status: fault.Waiting, Error: llm.ErrDeferred.Error()}))
			}), err)
		}
		if err == nil {
			err = b.resumeWaiting()
		}
		if err != nil {
			b.halt(err)
			return nil
		}
	}
}

// resumeWaiting gives each row that waits its history, this attempt's included.
func (b *Batch) resumeWaiting() error {
	past, err := b.readPast()
	if err != nil {
		return err
	}
	b.past = past
	err = b.eachWaiting(func(i int, e entry) { b.update(func() { b.slots[i].earlier = past.rows[e.Key] }) })
	past.rows = nil
	return err
}

// eachWaiting goes through the rows that have no result.
func (b *Batch) eachWaiting(use func(slot int, e entry)) error {
	for i := range b.Summary().Rows.Total {
		b.mu.Lock()
		s := b.slots[i]
		b.mu.Unlock()
		if s.result != (journal.Span{}) {
			continue
		}
		var e entry
		if err := b.spool.Decode(s.entry, &e); err != nil {
			return err
		}
		use(i, e)
	}
	return nil
}

// runRow has the engine run a row. One that waits for a wave has no result yet.
func (b *Batch) runRow(ctx context.Context, row Row, emit func(journal.Event)) (Result, error) {
	ctx, done := b.waves.For(ctx, row.Batch+" "+row.Key, b.Scoring != nil)
	result, err := b.engine.Run(ctx, b.common, row, emit)
	waits, lost := done()
	if waits && result.Status == fault.Waiting {
		result = Result{}
	}
	return result, cmp.Or(err, lost)
}
