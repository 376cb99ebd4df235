package batch

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/rows"
	"praison/internal/template"
)

// entry is a row as the spool keeps it.
type entry struct {
	Row   int
	Line  int
	Key   key
	Vars  template.Value // a JSON object
	Error string         `json:",omitempty"` // why the row is broken
}

// read spools the rows, and gives each the result that an earlier attempt has for it.
func (b *Batch) read() error {
	defer b.update(func() { b.summary.Rows.Counted = true })
	keys := keys{}
	for number, row := range b.source.all {
		e := b.entryOf(number, row, keys)
		at, err := b.spool.Add(journal.Marshal(e))
		if err != nil {
			return fault.New(fault.Failed, "the rows cannot be kept: %w", err)
		}
		s := slot{entry: at}
		status := b.fillFromPast(e, &s)
		b.update(func() {
			b.slots = append(b.slots, s)
			b.summary.Rows.Total++
			if s.result != (journal.Span{}) {
				b.summary.Rows.count(status, true)
				b.summary.countUnseen(b.past.rows[e.Key])
			}
		})
	}
	b.past.rows = nil
	return b.source.err()
}

func (b *Batch) entryOf(number int, row rows.Row, keys keys) entry {
	e := entry{Row: number, Line: row.Line, Vars: rows.Object(row.Fields)}
	if row.Err != nil {
		e.Error = row.Err.Error()
	} else {
		e.Key = keys.of(row.Fields)
		e.Key = cmp.Or(b.past.stored[e.Key], e.Key)
	}
	return e
}

// countUnseen counts a reused row if it read what cannot be checked.
func (s *Summary) countUnseen(row *history) {
	const shown = 3
	names := row.unseen()
	if names != nil {
		s.Rows.Unseen++
	}
	for _, name := range names {
		if len(s.Unseen) < shown && !slices.Contains(s.Unseen, name) {
			s.Unseen = append(s.Unseen, name)
		}
	}
}

func (t *Tally) count(status fault.Status, reused bool) {
	if reused {
		t.Reused++
	}
	t.Done++
	switch status {
	case fault.Success:
	case fault.Rejected:
		t.Rejected++
	case fault.Waiting:
		t.Waiting++
	default:
		t.Failed++
	}
}

// fillFromPast gives a row's slot what earlier attempts left: a result that still holds, with its status, or else a history to go on from.
func (b *Batch) fillFromPast(e entry, s *slot) fault.Status {
	earlier := b.past.rows[e.Key]
	if earlier == nil || earlier.result == (journal.Span{}) {
		s.earlier = earlier
		return ""
	}
	clock := Row{Batch: b.run.id, Key: e.Key.String(), Began: b.run.Began}.clock()
	for name, then := range earlier.clock {
		if now, _, _ := clock.Lookup(name); now.Text != then {
			return ""
		}
	}
	switch {
	case slices.ContainsFunc(earlier.files, func(file string) bool { return b.past.writers[fileKey(file)] != earlier.result }):
	case earlier.latest.fingerprint != b.run.Fingerprint || earlier.changes != nil:
		s.earlier = earlier
	case b.common.claim(e.Row, earlier.files...) == nil:
		s.result = earlier.result
	}
	return earlier.status
}

// feed runs each row that has no result, Jobs at a time, until there are no more or feeding ends.
func (b *Batch) feed(ctx, feeding context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	next := 0
	take := func() (slot, bool) {
		b.mu.Lock()
		defer b.mu.Unlock()
		for feeding.Err() == nil {
			// Which output files the reused rows hold is known only when all of them have been read.
			switch counted := b.summary.Rows.Counted; {
			case next < len(b.slots) && (counted || len(b.past.writers) == 0):
				if next++; b.slots[next-1].result == (journal.Span{}) {
					return b.slots[next-1], true
				}
			case counted:
				return slot{}, false
			default:
				b.changed.Wait()
			}
		}
		return slot{}, false
	}
	// A job is started for each of the first rows, and then takes the later ones itself.
	for range b.Jobs {
		s, ok := take()
		if !ok {
			return
		}
		running.Go(func() {
			for ; ok; s, ok = take() {
				b.do(ctx, s)
			}
		})
	}
}
