package batch

import (
	"time"

	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/journal"
	"praison/internal/runner"
	"praison/internal/template"
)

// start is the data of a batch's journal.RunStart event. A journal without a Basis hashed its rows with its recipe.
type start struct {
	runner.Start
	Basis string      `json:"basis,omitempty"`
	Marks []flow.Mark `json:"steps,omitempty"`

	fingerprint string
}

// history is where in the journal the earlier attempts left a row.
type history struct {
	events []journal.Span
	result journal.Span // zero unless it succeeded or was rejected
	began  time.Time    // the attempt in which its events begin
	latest *start       // the attempt that last worked on it
}

// past is what earlier attempts left that this one can use.
type past struct {
	rows    map[key]*history
	stored  map[key]key          // the key under which a journal without a Basis has a row
	writers map[key]journal.Span // the end of the row that last had each output file
}

// readPast indexes the journal, and counts what an unfinished batch has used against its budgets.
func (b *Batch) readPast() (*past, error) {
	p := &past{map[key]*history{}, map[key]key{}, map[key]journal.Span{}}
	var spent runner.Metrics
	attempt, usable, basis, models := &start{}, false, b.basis(), b.engine.Setup().Models
	budgeted := b.app.Settings.Limits.MaxCost > 0 || b.app.Settings.Limits.MaxTokens > 0
	atWork, seen := map[int]*history{}, keys{}
	for line, err := range b.run.file.Scan() {
		if err != nil {
			return nil, fault.New(fault.Invalid, "%w", err).WithHint("--fresh starts the batch anew")
		}
		if budgeted && attempt.Began.Equal(b.run.Began) {
			spent.Count(line.Event)
		}
		switch row := atWork[line.Row]; {
		case line.Type == journal.RunStart:
			next, _ := journal.Payload[start](line.Event)
			if next.fingerprint = line.Hash; next.Basis == "" && next.fingerprint != attempt.fingerprint {
				clear(p.stored)
				clear(seen)
			}
			attempt = &next
			usable = next.Basis == basis || next.Basis == "" && next.Forced == models.Forced && next.Default == models.Default
			clear(atWork)
		case line.Type == journal.RunInput && usable:
			atWork[line.Row] = p.begin(line.Event, attempt, seen)
		case line.Type == journal.RunEnd && line.Row > 0:
			delete(atWork, line.Row)
			product, _ := journal.Payload[struct{ Files []string }](line.Event)
			for _, file := range product.Files {
				p.writers[fileKey(file)] = line.Span
			}
			if row != nil && journal.Finished(line.Status) {
				row.result = line.Span
			}
		case line.Type == journal.Discard && line.Hash != "":
			if row = p.rows[keyOf(line.Event)]; row != nil {
				row.events, row.result = append(row.events, line.Span), journal.Span{}
			}
		case row != nil && line.Type != journal.StepStart:
			row.events = append(row.events, line.Span)
		}
	}
	switch {
	case attempt.fingerprint != "" && !usable:
		b.app.User.Notify("the model or a variable has changed, so the last attempt's results are not used")
	case attempt.Basis != "" && attempt.fingerprint != b.run.Fingerprint:
		b.app.User.Notify("the recipe or its tools have changed, so each row runs again from its first changed step")
	}
	b.common.Spent = spent.Usage
	return p, nil
}

// goesOn is the text of a row's journal.RunInput event if its earlier events still count.
const goesOn = "resumed"

func keyOf(e journal.Event) (id key) {
	_ = id.UnmarshalText([]byte(e.Hash)) // a damaged one is no row's
	return id
}

// begin takes in a row's journal.RunInput event.
func (p *past) begin(input journal.Event, attempt *start, seen keys) *history {
	id := keyOf(input)
	row := p.rows[id]
	if row == nil && attempt.Basis == "" {
		given, _ := journal.Payload[struct{ Variables template.Value }](input)
		p.stored[seen.of(fieldsOf(given.Variables))] = id
	}
	if row == nil || input.Text != goesOn && (attempt.Basis != "" || row.result != journal.Span{}) {
		row = &history{began: attempt.Began}
		p.rows[id] = row
	}
	row.result, row.latest = journal.Span{}, attempt
	return row
}

// result reads a row's journal.RunEnd event.
func (b *Batch) result(at journal.Span) (Result, error) {
	end, err := b.run.file.Event(at)
	if err != nil {
		return Result{}, err
	}
	product, err := journal.Payload[Product](end)
	return Result{end.Status, end.Error, product}, err
}
