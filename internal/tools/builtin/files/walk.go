package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"praison/internal/guard"
	"praison/internal/plaintext"
	"praison/internal/tools"
	"praison/internal/wildcard"
)

// maxIgnoreFile is how much of a .gitignore is read.
const maxIgnoreFile = 1 << 20

// maxUnreadable is how many of the paths that could not be read a result names.
const maxUnreadable = 20

// batch is how many entries of one folder a goroutine takes at a time.
const batch = 256

// walk visits the files below a folder, on every core and so in no order. It passes over what is hidden, .git,
// what .gitignore names, and symlinks, except those to a file that may be read.
type walk struct {
	guard    *guard.Guard
	noIgnore bool
	wants    func(rel, name string) bool // of a file, by its path in the workspace
	enters   func(rel string) bool       // of a folder
	keeps    func(found) bool            // if set, of a file whose name fits
	visit    func(found) error           // an error counts the file as unreadable

	ctx        context.Context
	group      errgroup.Group
	ignored    atomic.Bool
	mu         sync.Mutex
	unreadable []string // each path with its cause
}

// found is a file that a walk came to.
type found struct {
	rel   string
	entry fs.DirEntry
	in    *guard.Folder
}

// visiting is a folder that stays open while any goroutine works in it.
type visiting struct {
	*guard.Folder
	prefix  string // its path in the workspace, with a last slash; empty at the top
	ignores *wildcard.Ignores
	users   atomic.Int32
}

func (v *visiting) leave() {
	if v.users.Add(-1) == 0 {
		v.Close()
	}
}

// run walks the open folder whose path in the workspace is rel.
func (w *walk) run(ctx context.Context, opened *os.File, rel string) error {
	top, err := w.guard.Folder(opened, filepath.Join(w.guard.Policy.Workspace, rel))
	if err != nil {
		return guard.PathError(rel, err)
	}
	w.ctx = ctx
	w.group.SetLimit(runtime.GOMAXPROCS(0))
	prefix := prefixOf(rel)
	w.fork(func() { w.enter(top, prefix, w.ignoresAbove(prefix)) })
	_ = w.group.Wait() // no task returns an error
	return ctx.Err()
}

func prefixOf(rel string) string {
	if rel == "." {
		return ""
	}
	return rel + "/"
}

// fork does a task on an idle core, or else now.
func (w *walk) fork(task func()) {
	if !w.group.TryGo(func() error { task(); return nil }) {
		task()
	}
}

// ignoresAbove returns the rules that reach a folder from those above it in the workspace.
func (w *walk) ignoresAbove(prefix string) *wildcard.Ignores {
	rules := w.addIgnores(nil, "", ".git/info/exclude")
	for at := 0; at < len(prefix); at += strings.IndexByte(prefix[at:], '/') + 1 {
		rules = w.addIgnores(rules, prefix[:at], ".gitignore")
	}
	return rules
}

func (w *walk) addIgnores(rules *wildcard.Ignores, prefix, name string) *wildcard.Ignores {
	if w.noIgnore {
		return nil
	}
	file, err := w.guard.Open("./" + prefix + name)
	if err != nil {
		return rules // as for Git, one that cannot be read has no rules
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxIgnoreFile))
	text, _ = decode(text)
	return rules.With(prefix, string(text))
}

func (w *walk) enter(dir *guard.Folder, prefix string, rules *wildcard.Ignores) {
	entries, err := dir.Entries()
	w.miss(path.Clean(prefix), err)
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".gitignore" }) {
		rules = w.addIgnores(rules, prefix, ".gitignore")
	}
	in := &visiting{Folder: dir, prefix: prefix, ignores: rules}
	in.users.Store(1)
	defer in.leave()
	for ; len(entries) > batch; entries = entries[batch:] {
		part := entries[:batch]
		in.users.Add(1)
		w.fork(func() {
			defer in.leave()
			w.each(in, part)
		})
	}
	w.each(in, entries)
}

func (w *walk) each(in *visiting, entries []fs.DirEntry) {
	for _, entry := range entries {
		name := entry.Name()
		rel := in.prefix + name
		switch {
		case w.ctx.Err() != nil:
			return
		case entry.IsDir() && !w.enters(rel), !entry.IsDir() && !w.wants(rel, name), name == ".git", in.Hides(name):
		case in.ignores.Ignored(rel, name, entry.IsDir()):
			w.ignored.Store(true)
		case entry.IsDir():
			if dir, err := in.Enter(name); err != nil {
				w.miss(rel, err)
			} else {
				w.fork(func() { w.enter(dir, rel+"/", in.ignores) })
			}
		case entry.Type().IsRegular(), entry.Type()&fs.ModeSymlink != 0 && w.leadsToFile(rel):
			w.miss(rel, w.visit(found{rel, entry, in.Folder}))
		}
	}
}

func (w *walk) leadsToFile(rel string) bool {
	file, _, err := openFile(w.guard, "./"+rel)
	if err == nil {
		file.Close()
	} else if errors.Is(err, fs.ErrPermission) {
		w.miss(rel, fs.ErrPermission)
	}
	return err == nil
}

// miss notes a path that could not be read, unless err is nil.
func (w *walk) miss(rel string, err error) {
	if err != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.unreadable = append(w.unreadable, guard.PathError(rel, err).Error())
	}
}

// missed says what a finished walk could not read, or returns "" if it read everything.
func (w *walk) missed() string {
	if len(w.unreadable) == 0 {
		return ""
	}
	slices.Sort(w.unreadable)
	names := strings.Join(w.unreadable[:min(len(w.unreadable), maxUnreadable)], " | ")
	if len(w.unreadable) > maxUnreadable {
		names += " | …"
	}
	return fmt.Sprintf("%s could not be read (%s)", plaintext.Count(len(w.unreadable), "path"), names)
}

// result gives a search's lines, with its notes and with what the walk left out.
func (w *walk) result(lines, notes []string) tools.Result {
	if len(lines) == 0 && w.ignored.Load() {
		notes = slices.Insert(notes, 0, "No matches. What .gitignore names was not searched; set no_ignore to search it.")
	} else if len(lines) == 0 {
		notes = slices.Insert(notes, 0, "No matches.")
	}
	if missed := w.missed(); missed != "" {
		notes = append(notes, "["+missed+".]")
	}
	return tools.Result{Text: strings.Join(lines, "\n"), Note: strings.Join(notes, "\n"), Incomplete: w.missed()}
}
