package changes

import (
	"path/filepath"

	"praison/internal/dirtree"
)

// File is a file or a link that a run changed.
type File struct {
	Path    string `json:"path"`              // in the workspace, with slashes
	Change  string `json:"change"`            // added, modified or deleted
	Ignored bool   `json:"ignored,omitempty"` // Git ignores it, so no patch has it
	Unkept  bool   `json:"unkept,omitempty"`  // its original was past the limit, so no undo restores it
}

func (f File) String() string {
	if f.Unkept {
		return f.Change + " " + f.Path + " (original not kept)"
	}
	return f.Change + " " + f.Path
}

// Finish ends an attempt at the run, and returns all that the run has changed. It keeps what the run wrote as well,
// as far as the limit allows, so that the patch outlasts later changes.
func (l *Log) Finish() (files []File, err error) {
	if l != nil && l.among != nil {
		l.among.byDir.Delete(l.dir)
	}
	if !l.Exists() {
		return nil, nil
	}
	defer l.Close()
	err = l.with(func() error {
		var records []record
		for _, e := range l.settled() {
			path := string(e.Path)
			if e.After != nil && e.After.Kind == file && e.After.Sum == "" {
				*e.After = l.result(path, e)
			}
			if old := l.entries[path]; e.After != nil && (old.After == nil || *old.After != *e.After || old.Ignored != e.Ignored) {
				records = append(records, record{Entry: &e})
			}
		}
		if err := l.write(records...); err != nil {
			return err
		}
		files = l.files(l.sorted())
		return nil
	})
	return files, err
}

// result returns how the run left a file, with its sum and its content if it is still so.
func (l *Log) result(path string, e entry) state {
	after := *e.After
	if now, err := look(path); err != nil || !after.same(now) {
		return after
	}
	if _, own := inGit(path); !own && !e.Ignored && !e.Before.InPlace && l.fits(after.Size) {
		if stored, err := l.store(path, after); err == nil {
			return stored
		}
	}
	if after.Size <= maxSummed {
		return summed(path, after)
	}
	return after
}

// settled is sorted, with what the run has not yet noted: the end of a change that is under way or that a kill cut off,
// and whether Git ignores a file by the rules that hold now.
func (l *Log) settled() []entry {
	all, rules := l.sorted(), newIgnorer(string(l.Workspace), readStart)
	for i := range all {
		e, path := &all[i], string(all[i].Path)
		if e.After != nil {
			e.After = new(*e.After)
		} else if now, err := look(path); err == nil && (l.editing[path] > 0 || l.asLeft(*e, now)) {
			e.After = &now
		}
		if finished := e.After != nil && e.After.Sum != ""; !finished && !e.Ignored && e.changed() {
			// A file that was there before stays in the patch even if the run has made Git ignore it.
			e.Ignored = e.Before.Kind == nothing && rules.ignored(path) || e.Before.Kind != nothing && l.rulesBefore().ignored(path)
		}
	}
	return all
}

func (e entry) changed() bool { return e.After == nil || !e.Before.same(*e.After) }

// Files lists what the run has changed.
func (l *Log) Files() (files []File, err error) {
	if l.Exists() {
		err = l.with(func() error { files = l.files(l.settled()); return nil })
	}
	return files, err
}

// Undone reports whether an undo of the run has begun.
func (l *Log) Undone() (undone bool, err error) {
	if l.Exists() {
		err = l.with(func() error { undone = l.Undo != ""; return nil })
	}
	return undone, err
}

func (l *Log) files(entries []entry) (files []File) {
	for _, e := range entries {
		if f, ok := l.file(e); ok {
			files = append(files, f)
		}
	}
	return files
}

// file describes an entry, unless it is unchanged, a folder or Git's own.
func (l *Log) file(e entry) (File, bool) {
	was, is := e.Before.hasContent(), e.After == nil || e.After.hasContent()
	f := File{Path: l.shown(string(e.Path)), Change: "modified", Ignored: e.Ignored, Unkept: e.Before.unkept()}
	if !was {
		f.Change = "added"
	} else if !is {
		f.Change = "deleted"
	}
	_, own := inGit(string(e.Path))
	return f, e.changed() && (was || is) && !own
}

func (s state) hasContent() bool { return s.Kind == file || s.Kind == link }

// shown returns a path as it is in the workspace.
func (l *Log) shown(abs string) string {
	if rel, inside := dirtree.Below(string(l.Workspace), abs); inside && rel != "" {
		return filepath.ToSlash(rel)
	}
	return abs
}
