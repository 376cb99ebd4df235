package recording

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"praison/internal/agent"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/tools"
)

func machine(workspace string) Machine {
	return Machine{Workspace: workspace, Home: "/home/al", Env: guard.NewEnv(nil)}
}

func TestOnlyTheFolderIsHidden(t *testing.T) {
	here, there := newPortable(machine("/app")), newPortable(machine("/ci/job"))
	for text, want := range map[string]string{
		"/app":                          "/ci/job",
		"in /app.":                      "in /ci/job.",
		"a\n/app/app/x.js file:///app/": "a\n/ci/job/app/x.js file:///ci/job/",
		"src/app.js ./app ~/app **/app": "src/app.js ./app ~/app **/app",
		"/application /app.js /app-2":   "/application /app.js /app-2",
		"http://app:80 /home/al/app":    "http://app:80 /home/al/app",
	} {
		var got string
		if err := json.Unmarshal(there.restore(here.export(text)), &got); err != nil || got != want {
			t.Errorf("%q came back as %q (%v), want %q", text, got, err, want)
		}
	}
	if got, want := string(here.export("-I/home/al/x /home/alice")), `"-I<praison:home>/x /home/alice"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTextThatNamesTheReplayingMachinesFolder(t *testing.T) {
	r, err := Read(strings.NewReader(`{"type":"run.start","version":1,"data":{"produced_by":"a script"}}
{"type":"prompt","data":{"messages":[{"role":"user","text":"GET /app/users"}]}}
{"type":"model.reply","data":{"message":{"role":"assistant","text":"200"}}}`), "r")
	if err != nil {
		t.Fatal(err)
	}
	player := r.Play(machine("/app"), nil, func(string, tools.Effects) bool { return true })
	player.Watch(journal.Event{Type: journal.Authored, Data: agent.Authored{Messages: []agent.AuthoredMessage{{Role: llm.User, Text: "GET /app/users"}}}})
	if _, err := player.Complete(context.Background(), &llm.Request{}); err != nil {
		t.Error(err)
	}
}

func TestDelegatedTaskStandsAtItsCall(t *testing.T) {
	at := func(kind journal.Type, step string, round, call int) journal.Event {
		return journal.Event{Type: kind, Addr: journal.Addr{Step: step, Round: round, Call: call}}
	}
	want := []journal.Event{
		at(journal.Prompt, "z", 1, 0), at(journal.ModelReply, "z", 1, 0), at(journal.Exchange, "z", 1, 1),
		at(journal.Prompt, "z/#1.2", 1, 0), at(journal.Exchange, "z", 1, 3), at(journal.Prompt, "z", 2, 0), at(journal.Prompt, "a", 1, 0),
	}
	got := slices.Clone(want)
	slices.Reverse(got)
	if (Steps{"z": 0, "a": 1}).sort(got); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}
