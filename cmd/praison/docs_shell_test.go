package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"praison/internal/llm/llmtest"
	"praison/internal/testenv"
)

// desk is a reader's folder, with the files that the examples speak of, a stand-in model and no network.
type desk struct {
	dir  string
	env  []string
	help *helpTree
}

func newDesk(t *testing.T, help *helpTree) *desk {
	testenv.Need(t, "git")
	d := &desk{dir: t.TempDir(), help: help}
	files, err := txtar.ParseFile("testdata/manual/desk.txt")
	if err != nil {
		t.Fatal(err)
	}
	if err := txtar.Write(files, d.dir); err != nil {
		t.Fatal(err)
	}
	replies, err := llmtest.Script([]byte(d.read(t, "replies.yaml")))
	if err != nil {
		t.Fatal(err)
	}
	model := llmtest.Start(t, replies).URL
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/search" { // it came here as to a proxy
			t.Errorf("an example asked for %s", r.RequestURI)
			http.Error(w, "no network", http.StatusForbidden)
			return
		}
		fmt.Fprintf(w, `{"results": [{"title": "Tides", "url": "http://%s/tides", "content": "Tides are the rise and fall of the sea."}]}`, r.Host)
	}))
	t.Cleanup(web.Close)
	d.env = []string{
		"PATH=" + filepath.Dir(binary(t)) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + t.TempDir(), "PRAISON_HOME=" + t.TempDir(), "PYENV_ROOT=" + os.Getenv("PYENV_ROOT"),
		"OPENAI_BASE_URL=" + model, "OLLAMA_BASE_URL=" + model, "ANTHROPIC_BASE_URL=" + model,
		"SEARXNG_URL=" + web.URL, "HTTP_PROXY=" + web.URL, "HTTPS_PROXY=" + web.URL,
		"ANTHROPIC_API_KEY=k", "LAB_TOKEN=k", "SHOP_TOKEN=k", "TELEGRAM_BOT_TOKEN=1:k", "JOB_COMPLETION_INDEX=0",
	}
	return d
}

func (d *desk) read(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join(d.dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func (d *desk) write(t *testing.T, name, text string) {
	file := filepath.Join(d.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, []byte(text), 0o666)); err != nil {
		t.Fatal(err)
	}
}

func parseShell(t *testing.T, script string) *syntax.File {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		t.Fatalf("%v in:\n%s", err, script)
	}
	return file
}

// checkScript checks each call of praison in a script, and runs nothing.
func (tree *helpTree) checkScript(t *testing.T, script string) {
	t.Helper()
	for node := range syntax.Preorder(parseShell(t, script)) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && strings.HasPrefix(call.Args[0].Lit(), "praison") {
			var args []string
			for _, word := range call.Args[1:] {
				args = append(args, word.Lit())
			}
			tree.check(t, args)
		}
	}
}

// needsNetwork finds an example that names another machine.
func needsNetwork(example string) bool {
	return regexp.MustCompile(`://|git@|--temporal|(bot|recipe) serve|network: true`).MatchString(example)
}

// run runs a script, every command of which must succeed, and returns its stdout.
// A statement that needs the network is only checked.
func (d *desk) run(t *testing.T, script string) string {
	t.Helper()
	d.help.checkScript(t, script)
	file := parseShell(t, script)
	file.Stmts = slices.DeleteFunc(file.Stmts, func(statement *syntax.Stmt) bool {
		return needsNetwork(script[statement.Pos().Offset():statement.End().Offset()])
	})
	var stdout, stderr lockedBuffer
	runner, err := interp.New(interp.Dir(d.dir), interp.Env(expand.ListEnviron(d.env...)), interp.Params("-e", "-o", "pipefail"),
		interp.StdIO(nil, &stdout, &stderr), interp.ExecHandlers(func(next interp.ExecHandlerFunc) interp.ExecHandlerFunc {
			return func(ctx context.Context, args []string) error { return d.command(ctx, args, next) }
		}))
	if err == nil {
		err = runner.Run(t.Context(), file)
	}
	if err != nil {
		t.Fatalf("%v\n%s\nstdout:\n%s\nstderr:\n%s", err, script, stdout.text.String(), stderr.text.String())
	}
	return stdout.text.String()
}

// command runs one of a script's programs, or does what stands for it.
func (d *desk) command(ctx context.Context, args []string, execute interp.ExecHandlerFunc) error {
	switch args[0] {
	case "praison":
		if len(args) > 3 && args[2] == "init" { // the desk may have a folder of that name, for other examples
			if err := os.RemoveAll(filepath.Join(d.dir, args[3])); err != nil {
				return err
			}
		}
		return execute(ctx, args)
	case "git", "actionlint":
		return execute(ctx, args)
	case "make":
		makefile, err := os.ReadFile(checkoutRoot + "/Makefile")
		if err == nil && len(args) > 1 && !strings.Contains(string(makefile), "\n"+args[1]+":") {
			return fmt.Errorf("the Makefile has no target %s", args[1])
		}
		return err
	case "jq": // so that what writes to it can finish
		if stdin := interp.HandlerCtx(ctx).Stdin; stdin != nil {
			_, err := io.Copy(io.Discard, stdin)
			return err
		}
		return nil
	case "cp", "install", "sha256sum", "sqlite3", "tar": // on files that only a reader has
		return nil
	}
	return fmt.Errorf("the test does not know whether %s is safe to run", args[0])
}

// lockedBuffer takes the output of all the commands of a pipeline.
type lockedBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(data)
}
