//go:build unix

package shell

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"praison/internal/guard"
	"praison/internal/tools"
)

func TestMain(m *testing.M) {
	guard.Reexec()
	m.Run()
}

// call runs the tool unconfined, as every system can: the guard's own tests cover the sandbox.
func call(t *testing.T, args arguments) (tools.Result, error) {
	raw, _ := json.Marshal(args)
	return newRun(t).Whole(t.Context(), Tools()[0], raw)
}

func newRun(t *testing.T) *tools.Run {
	workspace, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	g := guard.New(guard.Policy{Workspace: workspace, NoSandbox: true}, guard.NewEnv(map[string]string{"PATH": "/usr/bin:/bin"}), nil)
	t.Cleanup(func() { g.Close() })
	return &tools.Run{Guard: g}
}

func TestAFailureShowsBothStreams(t *testing.T) {
	result, err := call(t, arguments{Command: `cat; echo $A >&2; exit 3`, Stdin: "out\n", Env: map[string]string{"A": "err"}})
	if err != nil || !result.Failed || result.Text != "exit status: 3\nstdout:\nout\nstderr:\nerr" {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestAStepGetsBothStreamsWhole(t *testing.T) {
	const lines = 90_000
	result, err := call(t, arguments{Command: fmt.Sprintf(`seq %d; seq 20000 >&2; echo last >&2`, lines)})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"stdout:\n1\n2\n", "bytes left out", "\n90000\nstderr:\n1\n", "\nlast"} {
		if !strings.Contains(result.Text, want) {
			t.Errorf("the text lacks %q", want)
		}
	}
	_, stderr, _ := strings.Cut(result.Text, "\nstderr:\n")
	if got := strings.Count(*result.Value, "\n"); strings.Count(stderr, "\n") != 20000 || got != lines || result.Failed {
		t.Errorf("the text has %d bytes and the value %d lines; failed: %t", len(result.Text), got, result.Failed)
	}
}

func TestTheModelIsToldHowMuchIsLeftOut(t *testing.T) {
	const size = 1_000_000
	result, err := newRun(t).Show(t.Context(), Tools()[0], fmt.Appendf(nil, `{"command": "head -c %d /dev/zero"}`, size), 0)
	want := fmt.Sprintf(" %d bytes left out", size-strings.Count(result.Text, "\x00"))
	if err != nil || result.Failed || result.Value != nil || !strings.Contains(result.Text, want) {
		t.Errorf("want %q, got %q, failed: %t, %v", want, strings.ReplaceAll(result.Text, "\x00", ""), result.Failed, err)
	}
}

func TestOutputOverTheLimitIsNoValue(t *testing.T) {
	result, err := call(t, arguments{Command: fmt.Sprintf(`head -c %d /dev/zero`, guard.DefaultMaxOutput+1024)})
	if err == nil || !strings.Contains(err.Error(), "over the limit of 64 MiB") {
		t.Errorf("got %.100q, failed: %t, %v", result.Text, result.Failed, err)
	}
}

func TestBadCalls(t *testing.T) {
	for want, args := range map[string]arguments{
		"command is empty":      {Command: " "},
		"negative":              {Command: "true", Timeout: -1},
		"timed out after 10ms":  {Command: "sleep 60", Timeout: 0.01},
		"outside the workspace": {Command: "true", Cwd: ".."},
		"no such file":          {Command: "true", Cwd: "missing"},
		"NUL":                   {Command: "echo \x00"},
		"not a name":            {Command: "true", Env: map[string]string{"A=B": ""}},
		"stands for a secret":   {Command: "echo " + guard.Mask + " > file"},
	} {
		if _, err := call(t, args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestTimeLimit(t *testing.T) {
	for _, c := range []struct {
		recipe  time.Duration
		seconds float64
		want    time.Duration
	}{
		{0, 0, tools.DefaultTimeout}, {0, 600, 10 * time.Minute}, {0, 1e300, maxTimeout},
		{time.Second, 0, time.Second}, {time.Second, 600, time.Second}, {2 * time.Hour, 0, 2 * time.Hour},
	} {
		if got, _ := timeLimit(c.recipe, c.seconds); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
