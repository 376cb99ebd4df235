package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"praison/internal/batch"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/plaintext"
	"praison/internal/report"
	"praison/internal/runner"
)

// shownOfAKind is how many failed rows, and how many waits for a model, stderr tells of without -v.
const shownOfAKind = 10

// batchProgress shows a batch's events on stderr.
type batchProgress struct {
	*terminal
	failures, waits atomic.Int64
}

func (p *batchProgress) watch(e journal.Event) {
	if e.Row == 0 {
		if e.Type == journal.Notice {
			p.note(yellow, "note: ", oneLine(e.Text, 500))
		}
		return
	}
	few := func(count *atomic.Int64, text, rest string) {
		switch n := count.Add(1); {
		case n <= shownOfAKind || p.verbose:
			p.say(yellow, fmt.Sprintf("row %d: ", e.Row), oneLine(text, 500))
		case n == shownOfAKind+1:
			p.say(yellow, "note: ", rest)
		}
	}
	switch {
	case e.Type == journal.RunEnd && e.Error == llm.ErrDeferred.Error(): // the batch says that once for all
	case e.Type == journal.RunEnd && !journal.Finished(e.Status):
		few(&p.failures, e.Error, "further failures are only in the results; -v shows them all")
	case e.Type == journal.Notice && e.Round > 0:
		few(&p.waits, e.Text, "further waits for the model are only in the journal; -v shows them all")
	case p.verbose:
		e.Step = fmt.Sprintf("row %d/%s", e.Row, e.Step)
		(&progress{terminal: p.terminal}).watch(e)
	}
}

// bar returns the live line of a batch. Its rate is of the last half minute, and leaves out the rows that were reused.
func (p *batchProgress) bar(b *batch.Batch) func(width int) string {
	type sample struct {
		at   time.Time
		done int
	}
	samples := []sample{{at: time.Now()}}
	return func(width int) string {
		summary := b.Summary()
		tally := summary.Rows
		now := sample{time.Now(), tally.Done - tally.Reused}
		if now.done > samples[len(samples)-1].done {
			samples = append(samples, now)
		}
		for len(samples) > 20 && now.at.Sub(samples[1].at) > 30*time.Second {
			samples = samples[1:]
		}
		return barText(summary, float64(now.done-samples[0].done)/now.at.Sub(samples[0].at).Seconds(), width)
	}
}

func barText(summary batch.Summary, rate float64, width int) string {
	tally := summary.Rows
	text := fmt.Sprintf("%d/%d", tally.Done, tally.Total)
	if !tally.Counted {
		text += "+"
	}
	if rate < 1 {
		text += fmt.Sprintf(", %.1f/min", 60*rate)
	} else {
		text += fmt.Sprintf(", %.1f/s", rate)
	}
	text += fmt.Sprintf(", %d failed", tally.Failed)
	if summary.Cost > 0 {
		text += fmt.Sprintf(", $%.2f", summary.Cost)
	} else {
		text += fmt.Sprintf(", %d tokens", summary.Input+summary.Output)
	}
	if tally.Counted && rate > 0 {
		text += fmt.Sprintf(", %s left", time.Duration(float64(tally.Total-tally.Done)/rate)*time.Second)
	}
	cells := min(20, width-len(text)-4)
	if cells < 5 || tally.Total == 0 {
		return text
	}
	full := cells * tally.Done / tally.Total
	return "[" + strings.Repeat("=", full) + strings.Repeat(" ", cells-full) + "] " + text
}

// tallied sums up the rows of a batch.
func tallied(tally batch.Tally) string {
	rows := report.Rows{Total: tally.Total, Done: tally.Done, Reused: tally.Reused, Failed: tally.Failed, Rejected: tally.Rejected, Waiting: tally.Waiting}
	return rows.String()
}

// unchecked ends the closing line of a batch that reused rows which may be stale.
func unchecked(summary batch.Summary) string {
	if summary.Rows.Unseen == 0 {
		return ""
	}
	return fmt.Sprintf("; %s had unseen reads (%s), of which only the recipe's sources were checked",
		plaintext.Count(summary.Rows.Unseen, "reused row"), oneLine(strings.Join(summary.Unseen, ", "), 200))
}

// rowList makes the one object of --json out of a batch's lines, which become its output as they come.
type rowList struct {
	to    io.Writer
	begun bool
}

// Write takes whole lines.
func (l *rowList) Write(lines []byte) (int, error) {
	lead := ",\n"
	if !l.begun {
		lead, l.begun = "{\"output\":[\n", true
	}
	_, err := io.WriteString(l.to, lead+strings.ReplaceAll(strings.TrimSuffix(string(lines), "\n"), "\n", ",\n"))
	return len(lines), err
}

// end writes the rest of the object. With the results in a file, its output is null.
func (l *rowList) end(result runner.Result, tally batch.Tally, out string) error {
	var rest bytes.Buffer
	err := journal.Encode(&rest, struct {
		runner.Result
		Output any         `json:"output,omitempty"` // hides the result's
		Out    string      `json:"out,omitempty"`
		Rows   batch.Tally `json:"rows"`
	}{Result: result, Out: out, Rows: tally})
	lead := "\n],"
	if !l.begun && out == "" {
		lead = `{"output":[],`
	} else if !l.begun {
		lead = `{"output":null,`
	}
	_, writeErr := io.WriteString(l.to, lead+strings.TrimPrefix(rest.String(), "{"))
	return cmp.Or(err, writeErr)
}
