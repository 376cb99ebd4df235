package report

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/runner"
)

// appendTo adds events to the run "r", a second apart.
func appendTo(t *testing.T, runs journal.Runs, events ...journal.Event) {
	t.Helper()
	file, err := runs.Open("r")
	if err != nil {
		t.Fatal(err)
	}
	var lines bytes.Buffer
	for i, e := range events {
		e.Time = time.Date(2027, 1, 2, 3, 4, i, 0, time.UTC)
		err = errors.Join(err, journal.Encode(&lines, e))
	}
	_, writeErr := file.Write(lines.Bytes())
	if err := errors.Join(err, writeErr, file.Close()); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, runs journal.Runs) *Summary {
	t.Helper()
	r, err := Read(runs, "r", 0)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// batch is the events of 1,000 rows, of which every tenth fails.
func batch() []journal.Event {
	events := []journal.Event{{Type: journal.RunStart, Version: 1, Data: runner.Start{Batch: true}}}
	for row := 1; row <= 1000; row++ {
		at, status := journal.Addr{Step: "a"}, fault.Success
		if row%10 == 0 {
			status = fault.Failed
		}
		events = append(events, journal.Event{Type: journal.StepStart, Row: row, Addr: at},
			journal.Event{Type: journal.ModelReply, Row: row, Addr: at, Data: llm.Reply{
				Message: llm.Message{Text: fmt.Sprintf("reply %d.%s", row, strings.Repeat(" ", 400))}, Usage: llm.Usage{Input: 2}}},
			journal.Event{Type: journal.StepEnd, Row: row, Addr: at, Status: status},
			journal.Event{Type: journal.RunEnd, Row: row, Status: status})
	}
	return events
}

func TestAKeptSummaryGoesOnWhereItStopped(t *testing.T) {
	runs, events := journal.Runs(t.TempDir()), batch()
	appendTo(t, runs, events[:2002]...) // in the middle of a step
	if r := read(t, runs); r.Status != Killed || r.Steps[0].Status != Killed || r.Rows.Done != 500 {
		t.Fatalf("%+v", r)
	}
	appendTo(t, runs, events[2002:]...)
	continued := read(t, runs)
	if err := os.Remove(runs.CachePath("r")); err != nil {
		t.Fatal(err)
	}
	if fresh := read(t, runs); !reflect.DeepEqual(continued, fresh) || fresh.Metrics.Input != 2000 || fresh.Rows.Failed != 100 {
		t.Errorf("from the kept summary: %+v\nwithout it: %+v", continued, fresh)
	}
}

func TestAPageOfABatchHasItsFirstRowsAndFirstFailures(t *testing.T) {
	runs := journal.Runs(t.TempDir())
	appendTo(t, runs, batch()...)
	var page strings.Builder
	if err := Page(&page, runs, read(t, runs)); err != nil {
		t.Fatal(err)
	}
	for row, want := range map[int]bool{1: true, 20: true, 21: false, 200: true, 210: false} {
		if strings.Contains(page.String(), fmt.Sprintf("reply %d.", row)) != want {
			t.Errorf("row %d is shown: %v", row, !want)
		}
	}
}

func TestAFullPageSaysWhatItLeavesOut(t *testing.T) {
	runs, events := journal.Runs(t.TempDir()), []journal.Event{{Type: journal.RunStart, Version: 1}}
	for i := range maxLines + 3 {
		events = append(events, journal.Event{Type: journal.StepStart, Addr: journal.Addr{Step: fmt.Sprintf("each[%d]/a", i)}})
	}
	appendTo(t, runs, events...)
	if line, err := readTimeline(runs.Path("r"), &Summary{}); err != nil || line.Omitted != 3 {
		t.Errorf("%v", err)
	}
}

func TestStepsStandUnderTheirParents(t *testing.T) {
	summary := tally{Open: map[string]int{}}
	for _, at := range []string{"p", "p/a", "p/ab", "p/a[0]/x", "p/ab/y", "p/a[1]/z", "q"} {
		summary.take(journal.Event{Type: journal.StepStart, Addr: journal.Addr{Step: at}})
	}
	var names []string
	for _, step := range summary.Steps {
		names = append(names, step.Name)
	}
	if got := strings.Join(names, " "); got != "p p/a p/a/x p/a/z p/ab p/ab/y q" {
		t.Error(got)
	}
}
