package batch

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/journal"
	"praison/internal/rows"
	"praison/internal/runner"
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
		e := entry{Row: number, Line: row.Line, Vars: rows.Object(row.Fields)}
		if row.Err != nil {
			e.Error = row.Err.Error()
		} else {
			e.Key = keys.of(row.Fields)
			e.Key = cmp.Or(b.past.stored[e.Key], e.Key)
		}
		at, err := b.spool.Add(journal.Marshal(e))
		if err != nil {
			return fault.New(fault.Failed, "the rows cannot be kept: %w", err)
		}
		s := slot{entry: at}
		status, err := b.recall(e, &s)
		if err != nil {
			return err
		}
		b.update(func() {
			b.slots = append(b.slots, s)
			if b.summary.Rows.Total++; s.result != (journal.Span{}) {
				b.summary.Rows.count(status, true)
			}
		})
	}
	b.past.rows = nil
	return b.source.err()
}

func (t *Tally) count(status fault.Status, reused bool) {
	if reused {
		t.Reused++
	}
	switch t.Done++; status {
	case fault.Success:
	case fault.Rejected:
		t.Rejected++
	default:
		t.Failed++
	}
}

// recall gives a row's slot what earlier attempts left: a result that still holds, with its status, or else a history to go on from.
func (b *Batch) recall(e entry, s *slot) (fault.Status, error) {
	earlier := b.past.rows[e.Key]
	if earlier == nil || earlier.result == (journal.Span{}) {
		s.earlier = earlier
		return "", nil
	}
	result, err := b.result(earlier.result)
	if err != nil {
		return "", err
	}
	clock := Row{Batch: b.run.id, Key: e.Key.String(), Began: b.run.Began}.clock()
	for name, then := range result.Clock {
		if now, _, _ := clock.Lookup(name); now.Text != then {
			return "", nil
		}
	}
	switch {
	case slices.ContainsFunc(result.Files, func(file string) bool { return b.past.writers[fileKey(file)] != earlier.result }):
	case earlier.latest.fingerprint != b.run.Fingerprint:
		s.earlier = earlier
	case b.common.claim(e.Row, result.Files...) == nil:
		s.result = earlier.result
	}
	return result.Status, nil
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

// do does one row. One that the end of the batch cuts short gets no result, so it has not failed.
func (b *Batch) do(ctx context.Context, s slot) {
	began := time.Now()
	var e entry
	if err := b.spool.Decode(s.entry, &e); err != nil {
		b.abort(err)
		return
	}
	result := Result{Status: fault.Invalid, Error: e.Error}
	var used runner.Metrics
	if e.Error == "" {
		var err error
		if result, err = b.attempt(ctx, e, s.earlier, &used); fault.StatusOf(err) == fault.Timeout {
			b.halt(err) // a budget is spent, and the replies that it has paid for are still to come
		} else if err != nil {
			b.abort(err)
		}
	}
	if result.Status == "" {
		return
	}
	end := journal.Event{Type: journal.RunEnd, Row: e.Row, Name: b.recipe.Name, Hash: e.Key.String(), Status: result.Status,
		Error: result.Error, Seconds: journal.SecondsSince(began), Data: result.Product}
	if s.earlier != nil && journal.Finished(end.Status) && used.ModelCalls+used.ToolCalls == 0 {
		end.Text = flow.Reused
	}
	b.journal.Emit(end)
}

// attempt has the engine run a row, which goes on from its history as a resumed run does.
func (b *Batch) attempt(ctx context.Context, e entry, earlier *history, used *runner.Metrics) (Result, error) {
	fields := fieldsOf(e.Vars)
	row := Row{Batch: b.run.id, Row: e.Row, Key: e.Key.String(), Began: b.run.Began, Since: b.run.Began, Input: b.source.input(fields)}
	given := runner.Input{}
	for _, field := range fields {
		given.Set(field.Name, field.Value)
	}
	input := journal.Event{Type: journal.RunInput, Row: e.Row, Hash: row.Key, Data: given}
	if earlier != nil {
		input.Text, row.Since = goesOn, earlier.began
		for _, at := range earlier.events {
			event, err := b.run.file.Event(at)
			if err != nil {
				return Result{}, err
			}
			row.Past = append(row.Past, event)
		}
		_, stale, err := flow.Stale(earlier.latest.Marks, b.engine.Setup().Marks, "", false)
		if err != nil {
			return Result{}, err
		}
		// Edited steps are discarded before run.input gives the row this attempt's marks, so that a crash between the two loses neither.
		journal.New(nil, e.Row, row.Past, func(discard journal.Event) {
			discard.Hash = row.Key
			row.Past = append(row.Past, discard)
			b.journal.Emit(discard)
		}).DiscardWhere(stale)
	}
	b.journal.Emit(input)
	if err := row.Input.Check(b.recipe); err != nil {
		return Result{Status: fault.Invalid, Error: b.source.blame(e.Line, err).Error()}, nil
	}
	result, err := b.engine.Run(ctx, b.common, row, func(event journal.Event) {
		event.Row = e.Row
		used.Count(event)
		b.journal.Emit(event)
	})
	// Rows on two machines learn of each other's files only here.
	if clash := b.common.claim(e.Row, result.Files...); clash != nil && result.Status != "" {
		result.Status, result.Error, result.Output = fault.Failed, clash.Error(), nil
	}
	return result, err
}

// redact masks the secrets in a row's values.
func (b *Batch) redact(fields []rows.Field) []rows.Field {
	fields = slices.Clone(fields)
	for i, field := range fields {
		if masked := b.env.Redact(field.Value.Text); masked != field.Value.Text {
			fields[i].Value = template.Value{Text: masked}
		}
	}
	return fields
}

// fieldsOf undoes rows.Object.
func fieldsOf(object template.Value) (fields []rows.Field) {
	data, _ := object.Data()
	for name, value := range data.ForEach {
		fields = append(fields, rows.Field{Name: name.Str, Value: template.FromJSON([]byte(value.Raw))})
	}
	return fields
}
