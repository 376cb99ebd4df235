package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"praison/internal/fault"
)

func TestEveryCutOfAJournalOpens(t *testing.T) {
	var whole bytes.Buffer
	for round := range 3 {
		if err := Encode(&whole, Event{Type: Notice, Addr: Addr{Step: "é", Round: round}, Text: "a\nb"}); err != nil {
			t.Fatal(err)
		}
	}
	runs := Runs(t.TempDir())
	for cut := range whole.Len() + 1 {
		write(t, runs, "r", whole.String()[:cut])
		file, err := runs.Open("r")
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(Encode(file, Event{Type: RunEnd}), file.Close()); err != nil {
			t.Fatal(err)
		}
		events, err := ReadFile(runs.Path("r"))
		if want := strings.Count(whole.String()[:cut], "\n") + 1; err != nil || len(events) != want || events[want-1].Type != RunEnd {
			t.Fatalf("cut at %d: %d events, want %d (%v)", cut, len(events), want, err)
		}
	}
}

func TestReadRefusesDamageAndNewerFormats(t *testing.T) {
	for text, want := range map[string]string{
		"{}\nnot json\n{}\n":                       "j:2: this line is not an event",
		`{"type":"run.start","version":99}` + "\n": "use a newer praison",
	} {
		if _, err := Read(strings.NewReader(text), "j"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestDiscardCoversOnlyAStepAndThoseWithin(t *testing.T) {
	steps := []string{"a", "a/b", "a[0]/b", "a/#1.1", "ab", "b/a"}
	var past []Event
	for _, step := range steps {
		past = append(past, Event{Type: StepEnd, Addr: Addr{Step: step}})
	}
	live := New(nil, 0, past, func(e Event) { past = append(past, e) })
	live.Discard("a")
	for name, j := range map[string]*Journal{"live": live, "reread": New(nil, 0, past)} {
		kept := slices.DeleteFunc(slices.Clone(steps), func(step string) bool {
			_, ok := j.Past(StepEnd, Addr{Step: step})
			return !ok
		})
		if !slices.Equal(kept, []string{"ab", "b/a"}) {
			t.Errorf("%s: kept %v", name, kept)
		}
	}
}

func TestOnlyTheOwnerReadsAJournal(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	runs := Runs(filepath.Join(t.TempDir(), "runs"))
	file, err := runs.Open("r")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for _, path := range []string{runs.Dir("r"), runs.Path("r")} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
}

func TestPrune(t *testing.T) {
	const done, failed = `{"type":"run.end","status":"success"}` + "\n", `{"type":"run.end","status":"failed"}` + "\n"
	runs, old := Runs(t.TempDir()), time.Now().Add(-48*time.Hour)
	for id, text := range map[string]string{"1-old": done, "2-old-failed": failed, "3-old-torn": done + "{", "4-old-busy": done,
		"5-over-size": done, "6-new": done, "6-new-over-size": done,
		"0-old-waiting": `{"type":"run.end","status":"waiting"}` + "\n", "7-new": done} {
		write(t, runs, id, text)
		if !strings.Contains(id, "new") {
			old := map[bool]time.Time{true: old.Add(-48 * time.Hour), false: old}[strings.Contains(id, "old")]
			if err := os.Chtimes(runs.Path(id), old, old); err != nil {
				t.Fatal(err)
			}
		}
	}
	lock, err := runs.Lock("4-old-busy")
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	keep := Retention{Age: 72 * time.Hour, Bytes: int64(2 * len(done))}
	for _, want := range [][]string{{"5-over-size", "1-old"}, {"3-old-torn", "2-old-failed"}} {
		for _, dry := range []bool{true, false} {
			if pruned, err := runs.Prune(keep, dry); err != nil || !slices.Equal(pruned.Removed, want) {
				t.Errorf("%+v removed %v, want %v (%v)", keep, pruned.Removed, want, err)
			}
		}
		keep.Unfinished = true
	}
	if ids, _ := runs.IDs(); !slices.Equal(ids, []string{"7-new", "6-new-over-size", "6-new", "4-old-busy", "0-old-waiting"}) {
		t.Errorf("left %v", ids)
	}
}

func TestPruneJudgesATrashByWhenItWasFilled(t *testing.T) {
	runs, old := Runs(t.TempDir()), time.Now().Add(-48*time.Hour)
	trash := filepath.Join(runs.Dir("call"), "trash")
	file := filepath.Join(trash, "1", "sealed", "old.txt")
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, nil, 0o400), os.Chtimes(file, old, old),
		os.Chmod(filepath.Dir(file), 0o500), os.Mkdir(runs.Dir("beginning"), 0o700)); err != nil {
		t.Fatal(err)
	}
	keep := Retention{Age: 24 * time.Hour, Bytes: 1 << 20}
	if pruned, err := runs.Prune(keep, false); err != nil || len(pruned.Removed) > 0 {
		t.Fatalf("removed %v (%v)", pruned.Removed, err)
	}
	if err := os.Chtimes(trash, old, old); err != nil {
		t.Fatal(err)
	}
	_, err := runs.Prune(keep, false)
	if ids, _ := runs.IDs(); err != nil || !slices.Equal(ids, []string{"beginning"}) {
		t.Errorf("left %v (%v)", ids, err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"type":"tool.end","step":"a","round":1,"call":2,"data":{"text":"x"}}` + "\n{")
	f.Fuzz(func(t *testing.T, text string) {
		events, err := Read(strings.NewReader(text), "j")
		if err != nil && fault.StatusOf(err) != fault.Invalid || len(events) > strings.Count(text, "\n")+1 {
			t.Fatalf("%d events, %v", len(events), err)
		}
	})
}

func write(t *testing.T, runs Runs, id, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(runs.Dir(id), 0o700), os.WriteFile(runs.Path(id), []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestPruneLeavesRunsThatAreStarting(t *testing.T) {
	runs := Runs(t.TempDir())
	var stop atomic.Bool
	var pruning sync.WaitGroup
	defer pruning.Wait()
	defer stop.Store(true)
	pruning.Go(func() {
		for !stop.Load() {
			_, _ = runs.Prune(Retention{Unfinished: true}, false)
		}
	})
	for range 300 {
		id := NewID()
		file, err := runs.Open(id)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(runs.Check(id), file.Close()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestASharedValueIsStoredOnce(t *testing.T) {
	runs, value := Runs(t.TempDir()), strings.Repeat("a \"line\" <é>\n", 2000)
	file, err := runs.Open("run")
	if err == nil {
		defer file.Close()
		err = file.Share(value)
	}
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{"prompt": "Before " + value + " and " + value, "args": string(Marshal([]string{value}))}
	at, err := file.Append(Event{Type: Prompt, Data: want})
	if err != nil || at.End > 500 {
		t.Fatalf("the event takes %d bytes: %v", at.End, err)
	}
	scanned, scanErr := ReadFile(runs.Path("run"))
	single, err := file.Event(at)
	for _, event := range append(scanned, single) {
		if got, payloadErr := Payload[map[string]string](event); errors.Join(scanErr, err, payloadErr) != nil || !maps.Equal(got, want) {
			t.Errorf("it came back changed: %v", errors.Join(scanErr, err, payloadErr))
		}
	}
}

func TestEmitMasksEveryField(t *testing.T) {
	mask := strings.NewReplacer("123456789012", "X", `se\"cret`, "X", `se"cret`, "X").Replace
	var got []string
	j := New(mask, 0, nil, func(e Event) { got = append(got, e.Error+string(Marshal(e.Data))) })
	j.Emit(Event{Error: `a se"cret`, Data: json.RawMessage(`{"z":123456789012,"a":1}`)})
	j.Emit(Event{Data: `["se\"cret"]`})
	if want := []string{`a X{"z":"X","a":1}` + "\n", `"[\"X\"]"` + "\n"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
