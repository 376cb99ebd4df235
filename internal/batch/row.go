package batch

import (
	"cmp"
	"context"
	"slices"
	"time"

	"praison/internal/batch/touch"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/journal"
	"praison/internal/rows"
	"praison/internal/runner"
)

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
	if held := b.held(s.earlier); held != nil {
		result = b.hold(held)
	} else if e.Error == "" {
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
	end := b.endOf(e, result)
	end.Seconds = journal.SecondsSince(began)
	if s.earlier != nil && journal.Finished(end.Status) && used.ModelCalls+used.ToolCalls == 0 {
		end.Text = flow.Reused
		b.update(func() { b.summary.countUnseen(s.earlier) })
	}
	b.journal.Emit(end)
}

func (b *Batch) endOf(e entry, result Result) journal.Event {
	return journal.Event{Type: journal.RunEnd, Row: e.Row, Name: b.recipe.Name, Hash: e.Key.String(), Status: result.Status,
		Error: result.Error, Data: result.Product}
}

// hold returns the result of a stale row that does not run. Its earlier result stays in the journal.
func (b *Batch) hold(why error) Result {
	b.update(func() { b.summary.Rows.Stale++ })
	return Result{Status: fault.Failed, Error: why.Error()}
}

// begin journals that a row begins, and returns it without its variables. It goes on from its history as a resumed run does.
func (b *Batch) begin(e entry, earlier *history) (Row, error) {
	row := Row{Batch: b.run.id, Row: e.Row, Key: e.Key.String(), Began: b.run.Began, Since: b.run.Began, Fresh: b.Fresh}
	var given rowInput
	for _, field := range rows.Fields(e.Vars) {
		given.Set(field.Name, field.Value)
	}
	input := journal.Event{Type: journal.RunInput, Row: e.Row, Hash: row.Key}
	if earlier != nil && earlier.changes != nil {
		given.Changed, given.Redo = earlier.changed(), time.Now().UnixMicro()
		row.Redo, given.Reread = given.Redo, earlier.reread()
	}
	if earlier != nil && earlier.latest != nil {
		for _, at := range earlier.events {
			event, err := b.run.file.Event(at)
			if err != nil {
				return row, err
			}
			row.Past = append(row.Past, event)
		}
		marks := b.engine.Setup().Marks
		_, edited, err := flow.Stale(earlier.latest.Marks, marks, "", false)
		if err != nil {
			return row, err
		}
		void, whole := earlier.voided(marks, row.Past)
		input.Text = goesOn
		given.Anew = whole
		row.Redo = cmp.Or(row.Redo, earlier.redo)
		if !whole {
			row.Since = earlier.began
		}
		known := slices.Clone(row.Past)
		for _, n := range earlier.touches { // so that a step which has nothing else is discarded too
			known = append(known, journal.Event{Type: journal.Touch, Addr: journal.Addr{Step: n.step}})
		}
		// Steps are discarded before run.input gives the row this attempt's marks, so that a crash between the two loses neither.
		journal.New(nil, e.Row, known, func(discard journal.Event) {
			discard.Hash = row.Key
			row.Past = append(row.Past, discard)
			b.journal.Emit(discard)
		}).DiscardWhere(func(step string) bool { return edited(step) || void(step) })
	}
	input.Data = given
	b.journal.Emit(input)
	b.answer(&row)
	return row, nil
}

// attempt has the engine run a row.
func (b *Batch) attempt(ctx context.Context, e entry, earlier *history, used *runner.Metrics) (Result, error) {
	row, err := b.begin(e, earlier)
	if err != nil {
		return Result{}, err
	}
	var now history // of this attempt alone
	var kept *touch.Touch
	emit := func(event journal.Event) {
		event.Row = e.Row
		used.Count(event)
		if event.Type != journal.Touch {
			b.journal.Emit(event)
			return
		}
		t, _ := journal.Payload[touch.Touch](event) // it was just made, here or on a worker
		now.touches = append(now.touches, noted{&t, event.Step})
		if t.Kind == touch.Wrote {
			b.past.take(&t, e.Key, nil)
		}
		if kept != nil && t.Kind == touch.Wrote && t.Name == row.File {
			b.journal.Emit(journal.Event{Type: journal.Touch, Row: e.Row, Data: kept})
			kept = nil
		}
		b.past.store(event, t, b.journal.Emit)
	}
	var file *touch.Touch
	if row.Input, file, err = b.source.load(ctx, e.Line, rows.Fields(e.Vars)); file != nil {
		emit(journal.Event{Type: journal.Touch, Data: *file})
		if file.Root == "" {
			row.File = file.Name
		}
		if file.Used && err == nil {
			kept, err = b.original(earlier, &row.Input)
		}
	}
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	} else if err != nil {
		return Result{Status: fault.Invalid, Error: err.Error()}, nil
	}
	result, err := b.runRow(ctx, row, emit)
	if result.Collected && err == nil {
		if err := b.findChanges(ctx, []*history{&now}); err != nil {
			return Result{}, err
		} else if held := b.held(&now); held != nil {
			return b.hold(held), nil
		} else if now.changes != nil {
			return b.attempt(ctx, e, &now, used)
		}
	}
	// Rows on two machines learn of each other's files only here.
	if clash := b.common.claim(e.Row, result.Files...); clash != nil && result.Status != "" {
		result.Status, result.Error, result.Output = fault.Failed, clash.Error(), nil
	}
	return result, err
}
