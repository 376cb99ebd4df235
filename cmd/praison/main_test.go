// The end-to-end tests are testscript files, testdata/AREA/*.txtar, run against the built binary:
//
//	go test ./cmd/praison -run TestScripts/AREA/NAME
//
// A script has praison on its PATH (`exec praison ...`), its own HOME and PRAISON_HOME outside $WORK, and none of
// the caller's keys or proxies. DUCKDUCKGO_URL is a loopback server that refuses every search.
// Besides testscript's own commands it has these:
//
//	model FILE [VAR]
//		Start a stand-in model with the replies in FILE (see llmtest.Script), where ${NAME} is a variable of the
//		script. Its address goes into VAR, by default OPENAI_BASE_URL. Each request's body becomes a line of
//		$WORK/requests.jsonl or, with VAR, of $WORK/VAR.jsonl; starting a model empties that file.
//		A request that is invalid, or that FILE has no reply for, fails the script.
//	status N PROGRAM [ARG...]
//		Like exec, but the exit code must be N.
//	need PROGRAM...
//		Skip the script if a program is missing, or fail it when PRAISON_TEST_ALL is set.
//	waitfor FILE [REGEXP [N]]
//		Wait until FILE exists, and has N matches (by default one).
//	[!] json [-f FILE] PATH [VALUE]
//		Stdout, or FILE, is JSON and has a value at the gjson PATH, which equals VALUE as text or as compact JSON.
//		A PATH that starts with ".." reads JSON Lines as a list: `json -f requests.jsonl '..#' 2`.
//		A PATH with # in it needs quotes, or the rest of the line is a comment.
//	lastrun
//		Set RUN to the id of the newest run.
//	signal INT|TERM|KILL
//		Send a signal to the last command that was started with &.
//	exited N
//		After signal and wait: that command's exit code was N.
//
// An area that needs more commands, or more setup, has a test file of its own with
//
//	func TestWeb(t *testing.T) { runScripts(t, "web", testscript.Params{Cmds: ..., Setup: ...}) }
//
// and TestScripts then leaves that folder to it. A Go test gets the binary's path from binary(t).
package main

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"praison/internal/journal"
	"praison/internal/llm/llmtest"
	"praison/internal/testenv"
)

// binDir holds the binary, once a test has asked for it.
var binDir string

var buildBinary = sync.OnceValue(func() error {
	dir, err := os.MkdirTemp("", "praison-bin")
	if err != nil {
		return err
	}
	binDir = dir
	return testenv.Build(dir)
})

func TestMain(m *testing.M) {
	m.Run()
	os.RemoveAll(binDir)
}

// binary returns the path of praison, built as it is released.
func binary(t testing.TB) string {
	t.Helper()
	if err := buildBinary(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(binDir, "praison")
}

func TestScripts(t *testing.T) {
	var sources []byte
	files, _ := filepath.Glob("*_test.go")
	for _, file := range slices.DeleteFunc(files, func(file string) bool { return file == "main_test.go" }) {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		sources = append(sources, source...)
	}
	areas, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, area := range areas {
		scripts, _ := filepath.Glob(filepath.Join("testdata", area.Name(), "*.txtar"))
		if len(scripts) > 0 && !bytes.Contains(sources, fmt.Appendf(nil, "runScripts(t, %q", area.Name())) {
			t.Run(area.Name(), func(t *testing.T) { runScripts(t, area.Name(), testscript.Params{}) })
		}
	}
}

// scriptState is what the commands of one script share.
type scriptState struct {
	t         testing.TB
	signalled *exec.Cmd
}

func stateOf(ts *testscript.TestScript) *scriptState { return ts.Value(scriptState{}).(*scriptState) }

// runScripts runs the scripts of testdata/area, with the commands and setup in params added to the common ones.
func runScripts(t *testing.T, area string, params testscript.Params) {
	bin, setup := filepath.Dir(binary(t)), params.Setup
	params.Dir = filepath.Join("testdata", area)
	params.RequireExplicitExec, params.RequireUniqueNames = true, true
	noSearch := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(noSearch.Close)
	params.Setup = func(env *testscript.Env) error {
		t := env.T().(testing.TB)
		env.Values[scriptState{}] = &scriptState{t: t}
		env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
		env.Setenv("HOME", t.TempDir())
		env.Setenv("PRAISON_HOME", t.TempDir())
		env.Setenv("DUCKDUCKGO_URL", noSearch.URL)
		if setup != nil {
			return setup(env)
		}
		return nil
	}
	commands := map[string]func(*testscript.TestScript, bool, []string){
		"model":   scriptCommand(1, "model FILE [VAR]", scriptModel),
		"status":  scriptCommand(2, "status N PROGRAM [ARG...]", scriptStatus),
		"need":    scriptCommand(1, "need PROGRAM...", scriptNeed),
		"waitfor": scriptCommand(1, "waitfor FILE [REGEXP [N]]", scriptWaitFor),
		"signal":  scriptCommand(1, "signal INT|TERM|KILL", scriptSignal),
		"exited":  scriptCommand(1, "exited N", scriptExited),
		"lastrun": scriptCommand(0, "lastrun", scriptLastRun),
		"json":    scriptJSON,
	}
	maps.Copy(commands, params.Cmds)
	params.Cmds = commands
	testscript.Run(t, params)
}

// scriptCommand makes a command that takes at least minArgs arguments and cannot be negated.
func scriptCommand(minArgs int, usage string, run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, neg bool, args []string) {
		if neg || len(args) < minArgs {
			ts.Fatalf("usage: %s", usage)
		}
		run(ts, args)
	}
}

func scriptModel(ts *testscript.TestScript, args []string) {
	variable, logName := "OPENAI_BASE_URL", "requests"
	if len(args) > 1 {
		variable, logName = args[1], args[1]
	}
	source := regexp.MustCompile(`\$\{\w+\}`).ReplaceAllStringFunc(ts.ReadFile(args[0]), func(reference string) string {
		if value := ts.Getenv(reference[2 : len(reference)-1]); value != "" {
			return value
		}
		return reference
	})
	script, err := llmtest.Script([]byte(source))
	ts.Check(err)
	log, err := os.OpenFile(filepath.Join(ts.Getenv("WORK"), logName+".jsonl"), os.O_CREATE|os.O_TRUNC|os.O_APPEND|os.O_WRONLY, 0o600)
	ts.Check(err)
	server := llmtest.Start(stateOf(ts).t, script)
	server.Log(log)
	ts.Defer(func() {
		server.Close()
		log.Close()
	})
	ts.Setenv(variable, server.URL)
}

func scriptStatus(ts *testscript.TestScript, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	wantExit(ts, code, args[0])
}

func wantExit(ts *testscript.TestScript, code int, want string) {
	if strconv.Itoa(code) != want {
		ts.Fatalf("the exit code is %d, not %s", code, want)
	}
}

func scriptNeed(ts *testscript.TestScript, args []string) {
	for _, program := range args {
		testenv.Need(stateOf(ts).t, program)
	}
}

func scriptWaitFor(ts *testscript.TestScript, args []string) {
	args = append(args, []string{"", "", "1"}[min(len(args), 3):]...)
	pattern, err := regexp.Compile("(?m)" + args[1])
	ts.Check(err)
	count, err := strconv.Atoi(args[2])
	ts.Check(err)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(5 * time.Millisecond) {
		data, err := os.ReadFile(ts.MkAbs(args[0]))
		if err == nil && len(pattern.FindAllIndex(data, count)) == count {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("%s never matched %#q (%v):\n%s", args[0], args[1], err, data)
		}
	}
}

func scriptSignal(ts *testscript.TestScript, args []string) {
	signal, known := map[string]os.Signal{"INT": os.Interrupt, "TERM": syscall.SIGTERM, "KILL": os.Kill}[args[0]]
	running := ts.BackgroundCmds()
	if !known || len(running) == 0 {
		ts.Fatalf("signal needs INT, TERM or KILL, and a command in the background")
	}
	last := running[len(running)-1]
	stateOf(ts).signalled = last
	ts.Check(last.Process.Signal(signal))
}

func scriptExited(ts *testscript.TestScript, args []string) {
	command := stateOf(ts).signalled
	if command == nil || slices.Contains(ts.BackgroundCmds(), command) {
		ts.Fatalf("exited comes after signal and wait")
	}
	wantExit(ts, command.ProcessState.ExitCode(), args[0])
}

func scriptJSON(ts *testscript.TestScript, neg bool, args []string) {
	file := "stdout"
	if len(args) > 2 && args[0] == "-f" {
		file, args = args[1], args[2:]
	}
	if len(args) != 1 && len(args) != 2 {
		ts.Fatalf("usage: json [-f FILE] PATH [VALUE]")
	}
	text := ts.ReadFile(file)
	documents := []string{text}
	if strings.HasPrefix(args[0], "..") {
		documents = slices.Collect(strings.Lines(text))
	}
	for _, document := range documents {
		if !gjson.Valid(document) {
			ts.Fatalf("%s is not JSON: %s", file, document)
		}
	}
	got := gjson.Get(text, args[0])
	found := got.Exists()
	if found && len(args) == 2 {
		found = got.String() == args[1] || got.Get("@ugly").Raw == args[1]
	}
	if found == neg {
		ts.Fatalf("%s in %s is %#q", args[0], file, got.Raw)
	}
}

func scriptLastRun(ts *testscript.TestScript, _ []string) {
	ids, err := journal.Runs(filepath.Join(ts.Getenv("PRAISON_HOME"), "runs")).IDs()
	ts.Check(err)
	ts.Setenv("RUN", ids[0])
}
