package batch

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/rows"
	"praison/internal/template"
)

// line is a row as the output has it.
type line struct {
	Row    int             `json:"row"`
	Vars   template.Value  `json:"vars"`
	OK     bool            `json:"ok"`
	Output *template.Value `json:"output"`
	Error  *string         `json:"error"`
}

// writer turns results into output.
type writer struct {
	*Batch
	to      io.Writer
	sheet   *sheet // nil for JSON Lines
	pending bytes.Buffer
}

// write puts out each row once all before it have ended. If the batch stops early, the rows that have ended follow.
func (b *Batch) write() error {
	w, out := &writer{Batch: b, to: b.Stdout}, b.run.out
	if out != nil {
		w.to = out
	}
	if ext := strings.ToLower(filepath.Ext(b.Out)); b.run.Out != "" && (ext == ".csv" || ext == ".tsv") {
		w.sheet = newSheet(b.source.table, ext)
	}
	defer b.noteOut()
	next, rewritten := 0, 0
	for ; ; next++ {
		s, ready, more := b.slotAt(next, false)
		if !ready && more {
			if err := w.flush(); err != nil {
				return err
			}
			s, _, more = b.slotAt(next, true)
		}
		if !more {
			break
		}
		if err := w.put(s); err != nil {
			return err
		}
		// Rows that bring new columns are rare, and waiting for the count to double keeps it cheap if they are not.
		if w.sheet != nil && w.sheet.grown && next >= 2*rewritten {
			if err := w.rewrite(next + 1); err != nil {
				return err
			}
			rewritten = next
		}
	}
	tally := b.Summary().Rows
	if tally.Done == 0 && (tally.Total > 0 || b.source.err() != nil) {
		return nil // an attempt that came to nothing leaves the last one's file as it is
	}
	if w.sheet != nil && w.sheet.grown {
		if err := w.rewrite(next); err != nil {
			return err
		}
	}
	if err := w.flush(); err != nil || out == nil {
		return err
	}
	return out.end()
}

// slotAt returns a row once it has ended or never will. more is false past the last row.
func (b *Batch) slotAt(i int, wait bool) (s slot, ready, more bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for {
		switch {
		case i < len(b.slots) && (b.slots[i].result != journal.Span{} || b.finished):
			return b.slots[i], true, true
		case i >= len(b.slots) && b.summary.Rows.Counted:
			return slot{}, false, false
		case !wait:
			return slot{}, false, true
		}
		b.changed.Wait()
	}
}

func (w *writer) put(s slot) error {
	if s.result == (journal.Span{}) {
		return nil
	}
	var e entry
	if err := w.spool.Decode(s.entry, &e); err != nil {
		return err
	}
	result, err := w.result(s.result)
	if err != nil {
		return err
	}
	fields := w.redact(rows.Fields(e.Vars))
	if w.sheet != nil {
		w.sheet.put(&w.pending, fields, result)
	} else {
		l := line{Row: e.Row, Vars: rows.Object(fields), OK: result.Status == fault.Success, Output: result.Output}
		if !l.OK {
			l.Error = &result.Error
		}
		err = journal.Encode(&w.pending, l)
	}
	if err != nil || w.pending.Len() < 64<<10 {
		return err
	}
	return w.flush()
}

// rewrite starts a sheet again, with the header that its first count rows need.
func (w *writer) rewrite(count int) error {
	w.pending.Reset()
	w.run.out.at = 0
	w.sheet.header(&w.pending)
	for i := range count {
		s, _, _ := w.slotAt(i, false)
		if err := w.put(s); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) flush() error {
	if w.sheet != nil && w.sheet.grown && w.run.out.at == 0 {
		return nil // there is no header yet
	}
	_, err := w.pending.WriteTo(w.to)
	return err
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
