package changes

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"praison/internal/fault"
)

// Edit is one write, or all the writes of one command. Its methods take absolute paths that pass through no link,
// and come before the change, which must not be made if they fail. It is for one goroutine at a time.
type Edit struct {
	log   *Log
	paths map[string]bool
}

// Begin starts an edit, which End must follow.
func (l *Log) Begin() *Edit { return &Edit{log: l} }

// Replace keeps what stands at a path that is about to be made, written or removed.
func (e *Edit) Replace(path string) error { return e.keep(path, false, "") }

// Extend is Replace for a change that leaves a file's bytes where they are, such as an append or a new mode.
// It keeps only the length.
func (e *Edit) Extend(path string) error { return e.keep(path, true, "") }

// Folders notes those folders above a path that are about to be made.
func (e *Edit) Folders(path string) error {
	if e.log == nil {
		return nil
	}
	dir := filepath.Dir(path)
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) || dir == path {
		return nil
	}
	if err := e.Folders(dir); err != nil {
		return err
	}
	return e.Replace(dir)
}

// Move keeps all that is in from, and what it will replace under to.
func (e *Edit) Move(from, to string) error {
	return e.walk(from, func(rest string) error {
		if err := e.Replace(from + rest); err != nil {
			return err
		}
		return e.Replace(to + rest)
	})
}

// Discard notes that from is about to be moved to trash in the run's folder, where no copy is needed.
func (e *Edit) Discard(from, trash string) error {
	return e.walk(from, func(rest string) error {
		rel, err := filepath.Rel(e.log.dir, trash+rest)
		if err != nil {
			return err
		}
		return e.keep(from+rest, false, rel)
	})
}

func (e *Edit) walk(top string, visit func(rest string) error) error {
	if e.log == nil {
		return nil
	}
	return filepath.WalkDir(top, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return visit(path[len(top):])
	})
}

func (e *Edit) keep(path string, inPlace bool, trash string) error {
	l := e.log
	if l == nil {
		return nil
	}
	if isObject(path) { // later commits may come to need an object, so none that the run adds is ever taken back
		if _, err := os.Lstat(path); inPlace || err != nil || strings.HasPrefix(filepath.Base(path), "tmp_") {
			return nil
		}
	}
	err := l.with(func() error {
		now, err := look(path)
		if err != nil {
			return err
		}
		next := l.next(path, now)
		if before := &next.Before; before.Kind == file && !l.holds(*before) && !before.unkept() {
			if *before, err = l.preserve(&next, inPlace, trash); err != nil {
				return err
			}
		}
		if old := l.entries[path]; old == nil || *old != next {
			if err := l.write(record{Entry: &next}); err != nil {
				return err
			}
		}
		if e.paths == nil {
			e.paths = map[string]bool{}
		}
		if !e.paths[path] {
			e.paths[path] = true
			l.editing[path]++
		}
		return nil
	})
	if _, explained := errors.AsType[*fault.Error](err); err == nil || explained {
		return err
	}
	return fault.New(fault.Failed, "%s was not changed, because its original cannot be kept: %w", l.shown(path), err).
		WithHint("PRAISON_HOME names another folder for originals, and the setting undo_mb: 0 keeps none")
}

// next returns the entry of a path that is in the state now and is about to change.
func (l *Log) next(path string, now state) entry {
	old := l.entries[path]
	foreign := old != nil && l.editing[path] == 0 && !l.asLeft(*old, now)
	// What the run has left as it was, and somebody else then changed, has a new original.
	if old == nil || foreign && old.After != nil && old.Before.same(*old.After) {
		now.InPlace = now.Kind == file
		return entry{Path: name(path), Before: now}
	}
	next := *old
	next.After, next.Mixed = nil, old.Mixed || foreign
	return next
}

// asLeft reports whether a path, which is in the state now, is as the run left it.
func (l *Log) asLeft(e entry, now state) bool {
	if e.After != nil {
		return still(string(e.Path), *e.After, now)
	}
	// The run was killed during the change.
	return now.Kind != file || e.Before.Time == now.Time || now.Time <= l.stopped().UnixNano() && !l.stopped().IsZero()
}

// holds reports whether a file's content is safe in the run's folder. A move to the trash may have failed.
func (l *Log) holds(s state) bool {
	if s.Trash != "" {
		_, err := os.Lstat(filepath.Join(l.dir, string(s.Trash)))
		return err == nil
	}
	return s.At != nil
}

// preserve returns the original state of a file whose bytes are still in place, having copied them if it must.
func (l *Log) preserve(e *entry, inPlace bool, trash string) (state, error) {
	path, s := string(e.Path), e.Before
	s.Trash, s.InPlace = name(trash), inPlace
	if inPlace || trash != "" {
		return s, nil
	}
	// Ignored files are counted apart, so that removing a build does not use up the room that sources need.
	switch e.Ignored = l.rulesBefore().ignored(path); {
	case e.Ignored && !l.fits(s.Size):
		return s, nil
	case !e.Ignored && l.needed+s.Size > l.limit:
		return s, fault.New(fault.Denied, "%s was not changed: with its %s, the originals that this run keeps for an undo would pass %s",
			l.shown(path), humanize.Bytes(uint64(s.Size)), humanize.Bytes(uint64(l.limit))).
			WithHint("raise the setting undo_mb, or name the file in .gitignore before the run")
	}
	return l.store(path, s)
}

// End notes how the edit has left its paths. Calling it again does nothing.
func (e *Edit) End() error {
	l, paths := e.log, e.paths
	e.paths = nil
	if len(paths) == 0 {
		return nil
	}
	return l.with(func() error {
		var records []record
		for path := range paths {
			if l.editing[path]--; l.editing[path] > 0 {
				continue
			}
			delete(l.editing, path)
			if now, err := look(path); err == nil { // otherwise it stays unknown, and an undo says so
				if isIndex(path) {
					now = summed(path, now)
				}
				ended := *l.entries[path]
				ended.After = &now
				records = append(records, record{Entry: &ended})
			}
		}
		return l.write(records...)
	})
}
