package batch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"praison/internal/batch/touch"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/journal"
	"praison/internal/rows"
	"praison/internal/runner"
	"praison/internal/template"
)

// start is the data of a batch's journal.RunStart event. A journal without a Basis hashed its rows with its recipe.
type start struct {
	runner.Start
	Basis   string      `json:"basis,omitempty"`
	Marks   []flow.Mark `json:"steps,omitempty"`
	Watched bool        `json:"watched,omitempty"` // its rows have journal.Touch events

	fingerprint string
}

// rowInput is the data of a row's journal.RunInput event.
type rowInput struct {
	runner.Input
	Changed []string `json:"changed,omitempty"` // why the row runs again: the first few files and tools that have changed
	Redo    int64    `json:"redo,omitempty"`    // as Row has it
	Reread  bool     `json:"reread,omitempty"`  // its own file has changed, so what was kept of that is void
	Anew    bool     `json:"anew,omitempty"`    // none of its earlier touches counts
}

// history is where in the journal the earlier attempts left a row.
type history struct {
	events []journal.Span
	result journal.Span      // zero unless it succeeded or was rejected
	began  time.Time         // the attempt in which its events begin
	latest *start            // the attempt that last worked on it
	status fault.Status      // of its result
	clock  map[string]string // the built-in variables of its result
	kept   journal.Span      // its touch.Kept, if any
	files  []string          // the output files of its result
	redo   int64

	touches    []noted
	discarded  []string // steps whose touches are void once the row has begun again
	unwatched  bool     // it called tools in an attempt that noted no touches
	staleSince int64
	changes    []change // of what it read, as this attempt finds them
}

// past is what earlier attempts left that this one can use.
type past struct {
	*ledger
	rows    map[key]*history
	stored  map[key]key          // the key under which a journal without a Basis has a row
	writers map[key]journal.Span // the end of the row that last had each output file
}

// readPast indexes the journal, and counts what an unfinished batch has used against its budgets.
func (b *Batch) readPast() (*past, error) {
	p := &past{newLedger(), map[key]*history{}, map[key]key{}, map[key]journal.Span{}}
	if b.run.file == nil {
		return p, nil
	}
	var spent runner.Metrics
	attempt, usable, basis, models := &start{}, false, b.basis(), b.engine.Setup().Models
	budgeted := b.app.Settings.Limits.MaxCost > 0 || b.app.Settings.Limits.MaxTokens > 0
	atWork, seen := map[int]*history{}, keys{}
	working := map[int]*rowAttempt{}
	for line, err := range b.run.file.Skim() {
		if err != nil {
			return nil, fault.New(fault.Invalid, "%w", err).WithHint("--fresh starts the batch anew")
		}
		if budgeted && attempt.Began.Equal(b.run.Began) {
			spent.Count(line.Event)
		}
		if w := working[line.Row]; w != nil {
			w.take(line.Event)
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
			clear(working)
		case line.Type == journal.RunInput:
			working[line.Row] = (&rowAttempt{id: keyOf(line.Event)})
			if usable {
				atWork[line.Row] = p.begin(line.Event, attempt, seen)
			}
		case line.Type == journal.Touch && working[line.Row] != nil:
			t, err := journal.Payload[*touch.Touch](line.Event)
			if err != nil || t == nil {
				return nil, fault.New(fault.Invalid, "%s is damaged at byte %d", b.run.file.Name(), line.Offset).WithHint("--fresh starts the batch anew")
			}
			p.take(t, working[line.Row].id, attempt)
			if row != nil && t.Kind == touch.Kept {
				row.kept = line.Span
			} else if row != nil {
				row.touches = append(row.touches, noted{t, line.Step})
			}
		case line.Type == journal.Stale:
			if row = p.rows[keyOf(line.Event)]; row != nil {
				mark, _ := journal.Payload[staleMark](line.Event)
				row.staleSince = mark.Since
			}
		case line.Type == journal.RunEnd && line.Row > 0:
			delete(atWork, line.Row)
			product, _ := journal.Payload[struct {
				Files []string
				Clock map[string]string
			}](line.Event)
			for _, file := range product.Files {
				p.writers[fileKey(file)] = line.Span
			}
			if row != nil && journal.Finished(line.Status) {
				row.result = line.Span
				row.status = line.Status
				row.files = product.Files
				row.clock = product.Clock
			} else if row != nil {
				row.forget(working[line.Row].toRetry()...)
			}
			delete(working, line.Row)
		case line.Type == journal.Discard && line.Hash != "":
			if row = p.rows[keyOf(line.Event)]; row != nil {
				row.events, row.result = append(row.events, line.Span), journal.Span{}
				row.discarded = append(row.discarded, line.Step)
			}
		case row != nil && line.Type != journal.StepStart:
			row.events = append(row.events, line.Span)
			row.unwatched = row.unwatched || line.Type == journal.ToolStart && !attempt.Watched
			if line.Type == journal.Discard {
				row.forget(line.Step)
			}
		}
	}
	switch {
	case attempt.fingerprint != "" && !usable:
		b.app.User.Notify("the model or a variable has changed, so the last attempt's results are not used")
	case attempt.Basis != "" && attempt.fingerprint != b.run.Fingerprint && !b.previewing:
		b.app.User.Notify("the recipe or its tools have changed, so each row runs again from its first changed step")
	}
	b.common.Spent = spent.Usage
	return p, nil
}

// rowAttempt follows a row through one attempt in the journal.
type rowAttempt struct {
	id     key
	direct map[string]bool // the tool steps that have begun, and not succeeded
	stood  bool            // the row went on from a failure
}

func (w *rowAttempt) take(e journal.Event) {
	switch {
	case e.Type == journal.ToolStart && e.Round == 0:
		if w.direct == nil {
			w.direct = map[string]bool{}
		}
		w.direct[e.Step] = true
	case e.Type == journal.StepEnd && e.Status == fault.Success:
		delete(w.direct, e.Step)
	case e.Type == journal.StepFailed:
		w.stood = true
	}
}

// toRetry lists the tool steps that failed the row. The next attempt calls them again, whatever they had read.
func (w *rowAttempt) toRetry() []string {
	if w.stood {
		return nil
	}
	return slices.Collect(maps.Keys(w.direct))
}

// forget drops the touches of some steps, and of the steps within them.
func (h *history) forget(steps ...string) {
	if len(steps) == 0 {
		return
	}
	gone := map[string]bool{}
	for _, step := range steps {
		gone[step] = true
	}
	h.touches = slices.DeleteFunc(h.touches, func(n noted) bool { return within(n.step, gone) })
}

// within reports whether a step is one of some, or lies in one.
func within(step string, steps map[string]bool) bool {
	for outer := range journal.Enclosing(step) {
		if steps[outer] {
			return true
		}
	}
	return false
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
		p.stored[seen.of(rows.Fields(given.Variables))] = id
	}
	if row == nil || input.Text != goesOn && (attempt.Basis != "" || row.result != journal.Span{}) {
		row = &history{began: attempt.Began}
		p.rows[id] = row
	}
	if raw, _ := input.Data.(json.RawMessage); input.Text == goesOn || bytes.Contains(raw, []byte(`"redo":`)) {
		again, _ := journal.Payload[rowInput](input)
		row.forget(row.discarded...)
		if again.Anew {
			row.touches, row.unwatched, row.began = nil, false, attempt.Began
		}
		row.redo = cmp.Or(again.Redo, row.redo)
		if again.Reread {
			row.kept = journal.Span{}
		}
	}
	row.result = journal.Span{}
	row.latest = attempt
	row.files = nil
	row.discarded = nil
	row.staleSince = 0
	return row
}

// result reads a row's journal.RunEnd event.
func (b *Batch) result(at journal.Span) (Result, error) {
	end, err := b.run.file.Event(at)
	if err != nil {
		return Result{}, err
	}
	product, err := journal.Payload[Product](end)
	return Result{Status: end.Status, Error: end.Error, Product: product}, err
}
