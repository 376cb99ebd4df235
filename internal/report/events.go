// Package report reads a run's journal for people: as a summary, and as a page with a timeline.
// It keeps only what it will show, so a batch of any size takes little memory.
package report

import (
	"encoding/json"
	"io"
	"iter"

	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/runner"
)

// events yields the lines of a journal. With a row above 0 it yields only that row of a batch, as if it were a run of its own.
func events(r io.Reader, name string, row int) iter.Seq2[journal.Line, error] {
	if row == 0 {
		return journal.Scan(r, name)
	}
	return func(yield func(journal.Line, error) bool) {
		var start journal.Line // of the attempt, until the row has a part in it
		for line, err := range journal.ScanRows(r, name, func(n int) bool { return n == row }) {
			switch {
			case err != nil:
				yield(line, err)
				return
			case line.Type == journal.RunStart:
				start = line
			case line.Row == row:
				if start.Type != "" {
					data := payload[runner.Start](start.Event)
					data.Batch = false
					start.Time, start.Data = line.Time, data
					if !yield(start, nil) {
						return
					}
					start = journal.Line{}
				}
				line.Row = 0
				if !yield(line, nil) {
					return
				}
			}
		}
	}
}

// payload returns as much of an event's data as fits T. A report shows what it can of a journal that a resume would refuse.
func payload[T any](e journal.Event) T {
	if raw, ok := e.Data.(json.RawMessage); ok { // the journal keeps tokens, since a resume needs them
		e.Data = json.RawMessage(guard.MaskTokens(string(raw)))
	}
	data, _ := journal.Payload[T](e)
	return data
}
