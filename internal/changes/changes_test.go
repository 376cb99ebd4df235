//go:build unix

package changes

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"praison/internal/dirtree"
	"praison/internal/guard/sandbox"
	"praison/internal/testenv"
)

type desk struct {
	*testing.T
	work, run string
	log       *Log
}

func newDesk(t *testing.T, limit int64) *desk {
	root, _ := dirtree.Real(t.TempDir())
	d := &desk{T: t, work: filepath.Join(root, "work"), run: filepath.Join(root, "run")}
	d.must(os.Mkdir(d.work, 0o755))
	d.log = new(Logs).Get(d.run, d.work, limit)
	return d
}

func (d *desk) must(err error) {
	if d.Helper(); err != nil {
		d.Fatal(err)
	}
}

func (d *desk) at(name string) string { return filepath.Join(d.work, name) }

func (d *desk) put(name, text string) { d.must(os.WriteFile(d.at(name), []byte(text), 0o644)) }

func (d *desk) write(name, text string) error {
	edit := d.log.Begin()
	err := edit.Replace(d.at(name))
	if err == nil {
		d.put(name, text)
	}
	return errors.Join(err, edit.End())
}

func (d *desk) git(input string, args ...string) string {
	d.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Missing(d.T, "git")
	}
	git := exec.Command("git", args...)
	git.Dir, git.Stdin, git.Env = d.work, strings.NewReader(input), []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(d.work)}
	output, err := git.CombinedOutput()
	if err != nil {
		d.Fatalf("git %s: %v\n%s\n%s", args, err, output, input)
	}
	return string(output)
}

// tree describes the workspace, with asGit as far as a patch can.
func (d *desk) tree(asGit bool) map[string]string {
	tree := map[string]string{}
	d.must(filepath.Walk(d.work, func(path string, info fs.FileInfo, err error) error {
		if err != nil || asGit && info.IsDir() {
			return err
		}
		mode := info.Mode()
		if asGit {
			mode &= fs.ModeSymlink | 0o100
		}
		text, err := os.Readlink(path)
		if err != nil {
			content, _ := os.ReadFile(path)
			text = string(content)
		}
		tree[path] = fmt.Sprintf("%v %q", mode, text)
		return nil
	}))
	return tree
}

func (d *desk) is(want map[string]string, asGit bool) {
	if d.Helper(); !maps.Equal(d.tree(asGit), want) {
		d.Fatalf("the workspace is\n%v, want\n%v", d.tree(asGit), want)
	}
}

// change makes one change as the guard does. Many fail, as a command's would.
func (d *desk) change(log *Log, r *rand.Rand) {
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	name := func() string {
		return d.at(pick("", "", "a/", "b/", "a/b/") + pick("a", "b", "c d", "é\"\t"))
	}
	var text string
	for range r.IntN(12) {
		text += pick("one\n", "two\n", "three\r\n", "\n", "-- x\n", "end", "one\n", pick("4\n", "5\n", "6\n", "\x00\xff"))
	}
	path, other, edit := name(), name(), log.Begin()
	now, _ := look(path)
	if !direct(filepath.Dir(path)) {
		return
	}
	switch n := r.IntN(9); {
	case n < 3 && now.Kind != link:
		d.must(edit.Replace(path))
		_ = os.WriteFile(path, []byte(text), 0o644)
	case n == 3 && now.Kind == file:
		d.must(edit.Extend(path))
		opened, _ := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		_, _ = opened.WriteString(text)
		opened.Close()
	case n == 4 && now.Kind != link:
		d.must(edit.Extend(path))
		_ = os.Chmod(path, 0o750)
	case n == 5:
		d.must(edit.Replace(path))
		_ = os.Mkdir(path, 0o755)
	case n == 6:
		d.must(edit.Replace(path))
		_, _ = os.Remove(path), r.IntN(2) == 0 && os.Symlink(pick("a", "gone"), path) == nil
	case n == 7 && now.Kind != nothing && direct(filepath.Dir(other)):
		d.must(edit.Move(path, other))
		_ = os.Rename(path, other)
	case n == 8 && now.Kind != nothing && log != nil:
		trash := filepath.Join(d.run, fmt.Sprint(r.Int()))
		d.must(edit.Discard(path, trash))
		d.must(os.Rename(path, trash))
	}
	d.must(edit.End())
}

func TestAnyChangesAreUndoneAndPatched(t *testing.T) {
	for seed := range uint64(80) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			d, r := newDesk(t, 1<<20), rand.New(rand.NewPCG(seed, 0))
			for range 30 {
				d.change(nil, r)
			}
			before := d.tree(false)
			for range 2 { // a resume
				log := new(Logs).Get(d.run, d.work, 1<<20)
				for range 20 {
					d.change(log, r)
				}
				_, err := log.Finish()
				d.must(err)
			}
			after, log := d.tree(true), Of(d.run)
			defer log.Close()
			patch, _, err := log.Patch(PatchOptions{Hidden: func(string, []byte) bool { return false }})
			d.must(err)
			if seed%2 == 0 { // an undo that was killed after some of its paths
				d.must(log.with(func() error {
					todo := slices.DeleteFunc(log.settled(), func(e entry) bool { return !e.changed() })
					d.must(log.mark(undoBegun))
					for _, e := range slices.Backward(todo[r.IntN(len(todo)+1):]) {
						now, _ := look(string(e.Path))
						d.must(clearAway(e, string(e.Path), now))
					}
					if seed%4 == 0 {
						return log.restore(todo)
					}
					return nil
				}))
			}
			_, err = log.Revert(false)
			d.must(err)
			d.is(before, false)
			if len(patch) > 0 && !folderBecomesFile(before, after) {
				d.git(string(patch), "apply")
				d.is(after, true)
			}
		})
	}
}

// folderBecomesFile reports whether git apply may trip over a folder, since it knows nothing of empty ones.
func folderBecomesFile(before, after map[string]string) bool {
	for path := range after {
		if strings.HasPrefix(before[path], "d") || strings.HasPrefix(before[filepath.Dir(path)], "L") || strings.HasPrefix(before[filepath.Dir(filepath.Dir(path))], "L") {
			return true
		}
	}
	return false
}

func TestAChangeBetweenAttemptsStopsAnUndo(t *testing.T) {
	d := newDesk(t, 100)
	d.put("f", "original")
	d.must(d.write("f", "first"))
	d.put("f", "the user's")
	d.must(d.write("f", "second"))
	if _, err := d.log.Revert(false); err == nil || !strings.Contains(err.Error(), "f was also changed") {
		t.Fatal(err)
	}
}

func TestLimit(t *testing.T) {
	d := newDesk(t, 10)
	d.git("", "init")
	d.put(".gitignore", "*.o\n")
	for _, name := range []string{"a.o", "b.o", "tracked.o", "a.c", "b.c"} {
		d.put(name, "123456")
	}
	d.git("", "add", "-f", "tracked.o")
	d.must(errors.Join(d.write(".gitignore", "*\n"), d.write("a.o", ""), d.write("b.o", ""), d.write("a.c", "")))
	for _, name := range []string{"b.c", "tracked.o"} {
		if err := d.write(name, ""); err == nil || !strings.Contains(err.Error(), "undo_mb") {
			t.Errorf("%s: %v", name, err)
		}
	}
	files, err := d.log.Finish()
	if got := fmt.Sprint(files); err != nil || got != "[modified .gitignore modified a.c modified a.o modified b.o (original not kept)]" {
		t.Error(got, err)
	}
}

func TestIndexOfEachVersion(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		d := newDesk(t, 1)
		d.git("", "init", "--object-format", format)
		names := []string{"a", "a.long.name", strings.Repeat("b", 200), "c"}
		for _, name := range names {
			d.put(name, name)
		}
		d.git("", "add", "-N", ".")
		for _, version := range []string{"3", "4"} {
			d.git("", "update-index", "--index-version", version)
			index, _ := os.ReadFile(d.at(".git/index"))
			if got := sandbox.ParseIndex(index, sandbox.IDSize(d.at(".git"))); !slices.EqualFunc(got, names, func(s sandbox.Staged, name string) bool { return s.Path == name }) {
				t.Errorf("%s, version %s: %v", format, version, got)
			}
		}
	}
}
