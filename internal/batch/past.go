package batch

import (
	"io"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/runner"
)

// past is where in the journal the earlier attempts left each row.
type past struct {
	results map[key]span   // of the rows that need not run again
	partial map[key][]span // the events of the rows that failed or were cut short
	writers map[key]key    // the row that last had each output file
}

// readPast indexes the journal, and counts what an unfinished batch has used against its budgets.
func (b *Batch) readPast() (*past, error) {
	p, log := &past{map[key]span{}, map[key][]span{}, map[key]key{}}, b.place.journal
	var spent runner.Metrics
	var samePrint, sameBatch bool
	budgeted := b.app.Settings.Limits.MaxCost > 0 || b.app.Settings.Limits.MaxTokens > 0
	atWork := map[int]key{}
	for line, err := range journal.Scan(io.NewSectionReader(log.file, 0, log.size), log.file.Name()) {
		if err != nil {
			return nil, fault.New(fault.Invalid, "%w", err).WithHint("--fresh starts the batch anew")
		}
		if budgeted && sameBatch {
			spent.Count(line.Event)
		}
		at, row := span{line.Offset, line.End}, atWork[line.Row]
		switch {
		case line.Type == journal.RunStart:
			start, _ := journal.Payload[runner.Start](line.Event)
			samePrint, sameBatch = line.Hash == b.place.Print, start.Began.Equal(b.place.Began)
			clear(atWork)
		case line.Type == journal.RunInput:
			if row.UnmarshalText([]byte(line.Hash)) == nil {
				atWork[line.Row] = row
				delete(p.results, row)
			}
		case row == key{}:
		case line.Type == journal.RunEnd:
			delete(atWork, line.Row)
			product, _ := journal.Payload[struct{ Files []string }](line.Event)
			for _, file := range product.Files {
				p.writers[fileKey(file)] = row
			}
			if samePrint && journal.Finished(line.Status) {
				p.results[row] = at
				delete(p.partial, row)
			}
		case samePrint && line.Type != journal.StepStart:
			p.partial[row] = append(p.partial[row], at)
		}
	}
	b.site.Spent = spent.Usage
	return p, nil
}
