//go:build unix

package files

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"praison/internal/guard"
	"praison/internal/tools"
)

const secret = "sk-test-0123456789abcdef"

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still set another
	m.Run()
}

type (
	args = map[string]any
	tree = map[string]string // content by path; "->target" is a symlink
)

// tester is what *testing.T and *rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// desk is a workspace with a run in it.
type desk struct {
	t tester
	guard.User
	top     string
	run     *tools.Run
	tools   []*tools.Tool
	notices []string
	asStep  bool // calls are a step's, and not a model's
}

func (d *desk) Notify(message string) { d.notices = append(d.notices, message) }

func newDesk(t *testing.T, files tree) *desk {
	top, err := filepath.EvalSymlinks(t.TempDir())
	d := &desk{t: t, top: top, tools: Tools()}
	d.must(err)
	for _, tool := range d.tools {
		tool.Source = tools.FromBuiltin
	}
	env := guard.NewEnv(map[string]string{"API_KEY": secret, "SIGNING_KEY": "top-half\nlow-half"})
	d.run = &tools.Run{Dir: filepath.Join(t.TempDir(), "run"), Guard: guard.New(guard.Policy{Workspace: top}, env, d)}
	d.put(files)
	return d
}

func (d *desk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatalf("%v", err)
	}
}

func (d *desk) put(files tree) {
	d.t.Helper()
	for name, content := range files {
		path := filepath.Join(d.top, name)
		d.must(os.MkdirAll(filepath.Dir(path), 0o777))
		if target, ok := strings.CutPrefix(content, "->"); ok {
			d.must(os.Symlink(target, path))
		} else {
			d.must(os.WriteFile(path, []byte(content), 0o666))
		}
	}
}

func (d *desk) call(name string, with args) (tools.Result, error) {
	raw, _ := json.Marshal(with)
	tool := d.tools[slices.IndexFunc(d.tools, func(t *tools.Tool) bool { return t.Name == name })]
	if d.asStep {
		return d.run.Whole(context.Background(), tool, raw)
	}
	return d.run.Show(context.Background(), tool, raw, 2*maxRead)
}

func (d *desk) text(name string, with args) string {
	d.t.Helper()
	result, err := d.call(name, with)
	d.must(err)
	return result.Text
}

func (d *desk) gives(name string, with args, want string) {
	d.t.Helper()
	if got := d.text(name, with); got != want {
		d.t.Fatalf("%s %.200v:\n got %.900q\nwant %.900q", name, with, got, want)
	}
}

func (d *desk) fails(name string, with args, want string) {
	d.t.Helper()
	if result, err := d.call(name, with); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), d.top) {
		d.t.Fatalf("%s %v: got %.200q, %v; want an error with %q", name, with, result.Text, err, want)
	}
}

// holds checks files of the workspace, or at absolute paths. An empty want is a file that must not exist.
func (d *desk) holds(files tree) {
	d.t.Helper()
	for name, want := range files {
		if !filepath.IsAbs(name) {
			name = filepath.Join(d.top, name)
		}
		if got, err := os.ReadFile(name); string(got) != want || (want == "") != errors.Is(err, os.ErrNotExist) {
			d.t.Fatalf("%s holds %q (%v), want %q", name, got, err, want)
		}
	}
}

func TestEveryToolIsGuarded(t *testing.T) {
	d := newDesk(t, tree{".env": "A=1", "link": "->.env", "out": "->" + t.TempDir()})
	for _, tool := range d.tools {
		if tool.Group != "workspace" {
			t.Errorf("%s is in the group %q", tool.Name, tool.Group)
		}
		var schema struct{ Required []string }
		d.must(json.Unmarshal(tool.Schema(), &schema))
		for path, refusal := range map[string]string{".env": "hidden", "../f": "outside the workspace", "out/f": "outside the workspace"} {
			with := args{}
			for _, name := range schema.Required {
				with[name] = "A"
			}
			with["path"] = path
			d.fails(tool.Name, with, refusal)
		}
	}
	d.holds(tree{".env": "A=1", "out/f": ""})
}
