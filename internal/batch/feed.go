package batch

import (
	"context"
	"slices"
	"sync"
	"time"

	"praison/internal/fault"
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
	keys := newKeys(b.place.Print)
	for number, row := range b.source.all {
		e := entry{Row: number, Line: row.Line, Vars: rows.Object(row.Fields)}
		if row.Err != nil {
			e.Error = row.Err.Error()
		} else {
			e.Key = keys.of(row.Fields)
		}
		at, err := b.spool.append(e)
		if err != nil {
			return fault.New(fault.Failed, "the rows cannot be kept: %w", err)
		}
		result, ended, err := b.reusable(e)
		if err != nil {
			return err
		}
		b.update(func() {
			b.slots = append(b.slots, slot{at, ended})
			if b.summary.Rows.Total++; ended != (span{}) {
				b.summary.Rows.Reused++
				b.summary.Rows.count(result.Status)
			}
		})
	}
	b.past.results = nil
	return b.source.err()
}

func (t *Tally) count(status fault.Status) {
	switch t.Done++; status {
	case fault.Success:
	case fault.Rejected:
		t.Rejected++
	default:
		t.Failed++
	}
}

// reusable returns the result that an earlier attempt has for a row, and where. The span is zero if there is none that still holds.
func (b *Batch) reusable(e entry) (result Result, at span, err error) {
	at, ok := b.past.results[e.Key]
	if !ok {
		return result, span{}, nil
	}
	if result, err = b.place.journal.result(at); err != nil {
		return result, span{}, err
	}
	clock := Task{Batch: b.place.id, Key: e.Key.String(), Began: b.place.Began}.clock()
	for name, then := range result.Clock {
		if now, _, _ := clock.Lookup(name); now.Text != then {
			return result, span{}, nil
		}
	}
	if slices.ContainsFunc(result.Files, func(file string) bool { return b.past.writers[fileKey(file)] != e.Key }) ||
		b.site.claim(e.Row, result.Files...) != nil {
		return result, span{}, nil
	}
	return result, at, nil
}

// feed runs each row that has no result, Jobs at a time, until there are no more or feeding ends.
func (b *Batch) feed(ctx, feeding context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	next := 0
	take := func() (int, slot, bool) {
		b.mu.Lock()
		defer b.mu.Unlock()
		for feeding.Err() == nil {
			// Which output files the reused rows hold is known only when all of them have been read.
			switch counted := b.summary.Rows.Counted; {
			case next < len(b.slots) && (counted || len(b.past.writers) == 0):
				if next++; b.slots[next-1].result == (span{}) {
					return next - 1, b.slots[next-1], true
				}
			case counted:
				return 0, slot{}, false
			default:
				b.changed.Wait()
			}
		}
		return 0, slot{}, false
	}
	// A job is started for each of the first rows, and then takes the later ones itself.
	for range b.Jobs {
		i, s, ok := take()
		if !ok {
			return
		}
		running.Go(func() {
			for ; ok; i, s, ok = take() {
				b.run(ctx, i, s)
			}
		})
	}
}

// run does one row. One that the end of the batch cuts short gets no result, so it has not failed.
func (b *Batch) run(ctx context.Context, i int, s slot) {
	began := time.Now()
	var e entry
	if err := b.spool.read(s.entry, &e); err != nil {
		b.abort(err)
		return
	}
	result := Result{Status: fault.Invalid, Error: e.Error}
	if e.Error == "" {
		var err error
		if result, err = b.attempt(ctx, e); fault.StatusOf(err) == fault.Timeout {
			b.halt(err) // a budget is spent, and the replies that it has paid for are still to come
		} else if err != nil {
			b.abort(err)
		}
	}
	if result.Status == "" {
		return
	}
	at := b.record(journal.Event{Type: journal.RunEnd, Row: e.Row, Name: b.recipe.Name, Hash: e.Key.String(), Status: result.Status,
		Error: result.Error, Seconds: journal.SecondsSince(began), Data: result.Product})
	if at != (span{}) {
		b.update(func() {
			b.slots[i].result = at
			b.summary.Rows.count(result.Status)
		})
	}
}

func (b *Batch) attempt(ctx context.Context, e entry) (Result, error) {
	fields := fieldsOf(e.Vars)
	task := Task{Batch: b.place.id, Row: e.Row, Key: e.Key.String(), Began: b.place.Began, Input: b.source.input(fields)}
	for _, at := range b.past.partial[e.Key] {
		var event journal.Event
		if err := b.place.journal.read(at, &event); err != nil {
			return Result{}, err
		}
		task.Past = append(task.Past, event)
	}
	given := runner.Input{}
	for _, field := range b.redact(fields) {
		given.Set(field.Name, field.Value)
	}
	b.record(journal.Event{Type: journal.RunInput, Row: e.Row, Hash: task.Key, Data: given})
	if err := task.Input.Check(b.recipe); err != nil {
		return Result{Status: fault.Invalid, Error: b.env.Redact(b.source.blame(e.Line, err).Error())}, nil
	}
	result, err := b.engine.Run(ctx, b.site, task, func(event journal.Event) {
		event.Row = e.Row
		b.record(event)
	})
	// Rows on two machines learn of each other's files only here.
	if clash := b.site.claim(e.Row, result.Files...); clash != nil && result.Status != "" {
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
