package changes

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"praison/internal/fault"
)

// undoTemp is where a file is made before it takes its place. An undo that runs again finds it there.
const undoTemp = ".praison-undo.tmp"

// Revert puts back all that the run changed, and returns the files. Those marked Unkept are left as they are.
// If any was changed since, it changes nothing, unless force is set. After a kill it can be called again.
func (l *Log) Revert(force bool) (files []File, err error) {
	if !l.Exists() {
		return nil, nil
	}
	err = l.with(func() error {
		if l.Undo == undoDone {
			return nil
		}
		all := l.settled()
		todo := slices.DeleteFunc(slices.Clone(all), func(e entry) bool {
			// A read-only folder must be opened up for what lies in it.
			return e.Before.unkept() || !e.changed() && (e.Before.Kind != folder || e.Before.Mode&0o700 == 0o700)
		})
		if err := l.check(todo, force); err != nil {
			return err
		}
		if err := l.mark(undoBegun); err != nil {
			return err
		}
		if err := l.restore(todo); err != nil {
			return fault.New(fault.Failed, "the undo stopped halfway: %w", err).WithHint("mend that, and run it again")
		}
		files = l.files(all)
		return l.mark(undoDone)
	})
	return files, err
}

func (l *Log) mark(undo string) error {
	marked := l.header
	marked.Undo = undo
	return l.write(record{Header: &marked})
}

// check returns an error that names each path which an undo would harm.
func (l *Log) check(todo []entry, force bool) error {
	var problems []string
	hint := "undo later runs first, or save the file elsewhere; --force puts the original back all the same"
	for _, e := range todo {
		path := string(e.Path)
		now, err := look(path)
		problem := l.obstacle(e, now)
		switch {
		case errors.Is(err, fs.ErrPermission) && l.closedAbove(path):
			continue
		case err != nil:
			return err
		case problem != "":
			hint = "move that out of the way"
		case force || l.restored(e, now):
		case e.Mixed:
			problem = "was also changed by something else during the run"
		case l.Undo == undoBegun && (e.After == nil || now.Kind == nothing || now.Kind == e.Before.Kind && (now.Kind == folder || l.restored(e, withMode(now, e.Before)))):
			// The undo before this one came so far.
		case e.After == nil:
			problem = "was being written when the run was killed, and may have been changed since"
		case !still(path, *e.After, now) && (now.Kind != folder || l.Undo != undoBegun):
			problem = "was changed since the run"
		}
		if problem != "" {
			problems = append(problems, l.shown(path)+" "+problem)
		}
	}
	if problems == nil {
		return nil
	}
	return fault.New(fault.Failed, "nothing was undone: %s", strings.Join(problems, "; ")).WithHint("%s", hint)
}

// closedAbove reports whether the run has taken the right to enter from a folder above a path.
func (l *Log) closedAbove(path string) bool {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if e := l.entries[dir]; e != nil && e.After != nil && e.After.Kind == folder && e.After.Mode&0o100 == 0 {
			return true
		}
	}
	return false
}

func withMode(s, from state) state {
	s.Mode = from.Mode
	return s
}

// obstacle says why a path's original cannot be put back even by force, or returns "".
func (l *Log) obstacle(e entry, now state) string {
	path := string(e.Path)
	switch {
	case e.Before.Kind == nothing:
		return ""
	case e.Before.InPlace && (now.Kind != file || now.Size < e.Before.Size):
		return "has lost the bytes that the run added to"
	case e.Before.Trash != "" && !l.holds(e.Before) && !l.restored(e, now):
		return "is no longer in the run's trash"
	case e.Before.Kind != folder && now.Kind == folder:
		inside, _ := os.ReadDir(path) // removing it fails if it cannot be listed
		for _, child := range inside {
			if l.entries[filepath.Join(path, child.Name())] == nil {
				return "has become a folder that holds " + child.Name()
			}
		}
	}
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if above, _ := look(dir); above.Kind == folder {
			break
		} else if above.Kind != nothing && (l.entries[dir] == nil || !l.entries[dir].changed()) {
			return "lay in " + l.shown(dir) + ", which is no longer a folder"
		}
	}
	return ""
}

// restored reports whether a path, which is in the state now, is as it was before the run.
func (l *Log) restored(e entry, now state) bool {
	before := e.Before
	if before.Trash != "" && now.Kind == file {
		if dir, err := filepath.EvalSymlinks(l.dir); err == nil {
			before = summed(filepath.Join(dir, string(before.Trash)), before)
		}
	}
	return still(string(e.Path), before, now)
}

// restore makes four passes, each of which skips what is done: open folders, remove, put back, close folders.
func (l *Log) restore(todo []entry) error {
	backward := slices.Clone(todo)
	slices.Reverse(backward)
	for _, pass := range []struct {
		order []entry
		do    func(e entry, path string, now state) error
	}{{todo, openUp}, {backward, clearAway}, {todo, l.putBack}, {backward, closeUp}} {
		for _, e := range pass.order {
			now, err := look(string(e.Path))
			if err == nil {
				err = pass.do(e, string(e.Path), now)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", l.shown(string(e.Path)), err)
			}
		}
	}
	return nil
}

func openUp(_ entry, path string, now state) error {
	if now.Kind != folder || now.Mode&0o700 == 0o700 {
		return nil
	}
	return os.Chmod(path, now.Mode|0o700)
}

func closeUp(e entry, path string, now state) error {
	if e.Before.Kind != folder || now.Mode == e.Before.Mode {
		return nil
	}
	return os.Chmod(path, e.Before.Mode)
}

func clearAway(e entry, path string, now state) error {
	if now.Kind == nothing || now.Kind == e.Before.Kind {
		return nil
	}
	if now.Kind == folder && e.Before.Kind == nothing {
		if inside, _ := os.ReadDir(path); len(inside) > 0 {
			return nil // somebody else has put something in it
		}
	}
	return os.Remove(path)
}

// putBack gives a file the present time, so that a build does not take what it made of the run's version for fresh.
func (l *Log) putBack(e entry, path string, now state) error {
	before := e.Before
	switch {
	case before.Kind == nothing || before.Kind == special || l.restored(e, now):
		return nil
	case before.Kind == folder:
		return os.MkdirAll(path, 0o777)
	case before.InPlace && now.Size == before.Size:
		return os.Chmod(path, before.Mode)
	case before.InPlace:
		return errors.Join(os.Chmod(path, now.Mode|0o200), os.Truncate(path, before.Size), os.Chmod(path, before.Mode))
	}
	temp := filepath.Join(filepath.Dir(path), undoTemp)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.RemoveAll(temp)); err != nil {
		return err
	}
	var err error
	if before.Kind == link {
		err = os.Symlink(string(before.Target), temp)
	} else {
		err = l.recreate(temp, e)
	}
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp) // the first error is the one to report
	}
	return err
}

func (l *Log) recreate(temp string, e entry) error {
	made, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_ = made.Chown(e.Before.Owner[0], e.Before.Owner[1]) // only root may give a file away
	return errors.Join(l.copyOut(made, string(e.Path), e.Before), made.Chmod(e.Before.Mode), made.Close())
}
