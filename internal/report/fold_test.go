package report

import (
	"bytes"
	"strings"
	"testing"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm"
)

func TestPageOfALongRun(t *testing.T) {
	runs := journal.Runs(t.TempDir())
	events := []journal.Event{{Type: journal.RunStart, Version: 1}, {Type: journal.StepStart, Addr: journal.Addr{Step: "s"}}}
	for round := 1; round <= 71; round++ {
		events = append(events, journal.Event{Type: journal.ModelReply, Addr: journal.Addr{Step: "s", Round: round}, Status: fault.Success,
			Data: llm.Reply{Usage: llm.Usage{Input: 86_667}}})
		if round == 40 {
			events = append(events, journal.Event{Type: journal.ToolEnd, Addr: journal.Addr{Step: "s", Round: round, Call: 1}, Name: "grep", Status: fault.Failed})
		}
	}
	appendTo(t, runs, append(events, journal.Event{Type: journal.RunEnd, Status: fault.Success, Text: "It is <42>."})...)
	var page bytes.Buffer
	if err := Page(&page, runs, read(t, runs)); err != nil {
		t.Fatal(err)
	}
	rest := page.String()
	for _, next := range []string{"It is &lt;42&gt;.", "6,153,357", "<b>40 model calls", "86,667 in", "</ul></details>", "<b>grep", "<b>30 model calls", "</ul></details>", "model call 71", "<td>6,153,357"} {
		var found bool
		if _, rest, found = strings.Cut(rest, next); !found {
			t.Fatalf("the page does not go on with %q", next)
		}
	}
}
