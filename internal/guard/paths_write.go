package guard

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"praison/internal/atomicfile"
	"praison/internal/changes"
	"praison/internal/dirtree"
	"praison/internal/fault"
)

// WriteFile replaces or creates a file of the workspace atomically, with its folders, and keeps its mode.
func (g *Guard) WriteFile(path string, data []byte) error {
	if err := CheckMask(path, data); err != nil {
		return err
	}
	return g.Rewrite(path, func() ([]byte, error) { return data, nil })
}

// Rewrite is WriteFile for content that depends on the old file. No other run changes the file between the call of content
// and the write, and content is called again if another program does. The caller passes whatever is new to CheckMask.
func (g *Guard) Rewrite(path string, content func() ([]byte, error)) error {
	defer g.NoteChange(path, Whole)()
	return g.change(path, (*changes.Edit).Replace, func(file atomicfile.Entry) error { return file.Replace(0o666, content) })
}

// Append is Rewrite for bytes that go at the end of the file. The rest is neither read nor written.
func (g *Guard) Append(path string, content func() ([]byte, error)) error {
	defer g.NoteChange(path, Appended)()
	return g.change(path, (*changes.Edit).Extend, func(file atomicfile.Entry) error {
		data, err := content()
		if err != nil {
			return err
		}
		return file.Append(0o666, data)
	})
}

// change is the one way to change a file's bytes: it judges the path, creates its folders, and under its lock
// calls keep for the original and then write.
func (g *Guard) change(path string, keep func(*changes.Edit, string) error, write func(atomicfile.Entry) error) error {
	abs, err := g.Resolve(path, true)
	if err != nil {
		return err
	}
	if path == "" || os.IsPathSeparator(path[len(path)-1]) {
		return fault.New(fault.Invalid, "the path %q names no file", path)
	}
	if err := g.checkContent(path, abs); err != nil {
		return err
	}
	edit := g.Policy.Changes.Begin()
	defer g.endEdit(edit)
	if err := edit.Folders(abs); err != nil {
		return err
	}
	return PathError(path, g.locked(abs, true, func(file atomicfile.Entry) error {
		defer g.endEdit(edit) // before another run can have its turn
		// Replacing a file needs no right to the file itself, so the system would not refuse.
		if old, err := file.Dir.Lstat(file.Name); err == nil && old.Mode().IsRegular() && old.Mode()&0o222 == 0 {
			return fault.New(fault.Denied, "%s is read-only: its mode is %#o", path, old.Mode().Perm()).
				WithHint("the user can allow it with chmod u+w")
		}
		if err := keep(edit, abs); err != nil {
			return err
		}
		return write(file)
	}))
}

// endEdit only warns of a failure, since the change has been made and its original is kept.
func (g *Guard) endEdit(edit *changes.Edit) {
	if err := edit.End(); err != nil {
		g.User.Notify("an undo of this run will need --force: " + err.Error())
	}
}

// WriteDatabase readies a SQLite file for writing: it keeps the original and creates its folders.
// It returns the resolved path, and what is to be called once the database is closed.
func (g *Guard) WriteDatabase(path string) (abs string, done func(), err error) {
	if abs, err = g.Resolve(path, true); err != nil {
		return "", nil, err
	}
	edit := g.Policy.Changes.Begin()
	done, err = func() { g.endEdit(edit) }, edit.Folders(abs)
	for _, ending := range []string{"", "-wal", "-shm", "-journal"} {
		if err == nil {
			err = edit.Replace(abs + ending)
		}
	}
	if err == nil {
		err = g.locked(abs, true, func(atomicfile.Entry) error { return nil })
	}
	if err != nil {
		done()
	}
	return abs, done, PathError(path, err)
}

// locked calls use with the entry at a resolved path, while no other run changes it.
func (g *Guard) locked(abs string, create bool, use func(atomicfile.Entry) error) error {
	dir, name, err := g.parent(abs, create)
	if err != nil {
		return err
	}
	defer dir.Close()
	entry := atomicfile.Entry{Dir: dir, Name: name}
	return atomicfile.Locked(func() error { return use(entry) }, entry)
}

// Move moves a resolved entry that CheckMove has passed to another resolved path, and creates that path's folders.
// It calls free when no other run can take the new path any more, and moves nothing if that fails.
func (g *Guard) Move(ctx context.Context, from, to string, free func() error) (err error) {
	defer g.NoteChange(from, Whole)()
	defer g.NoteChange(to, Whole)()
	var source, target atomicfile.Entry
	if source.Dir, source.Name, err = g.parent(from, false); err != nil {
		return PathError(g.Rel(from), err)
	}
	defer source.Dir.Close()
	edit := g.Policy.Changes.Begin()
	defer g.endEdit(edit)
	if err := edit.Folders(to); err != nil {
		return err
	}
	if target.Dir, target.Name, err = g.parent(to, true); err != nil {
		return PathError(g.Rel(to), err)
	}
	defer target.Dir.Close()
	return PathError(g.Rel(from), atomicfile.Locked(func() error {
		if err := free(); err != nil {
			return err
		}
		defer g.endEdit(edit)
		if err := edit.Move(from, to); err != nil {
			return err
		}
		return atomicfile.Move(ctx, source, target)
	}, source, target))
}

// Remove moves a resolved entry that CheckMove has passed out of the workspace, to a free name in the trash.
func (g *Guard) Remove(ctx context.Context, abs string, trash atomicfile.Entry) error {
	defer g.NoteChange(abs, Whole)()
	return PathError(g.Rel(abs), g.locked(abs, false, func(entry atomicfile.Entry) error {
		edit := g.Policy.Changes.Begin()
		defer g.endEdit(edit)
		if err := edit.Discard(abs, filepath.Join(trash.Dir.Name(), trash.Name)); err != nil {
			return err
		}
		return atomicfile.Move(ctx, entry, trash)
	}))
}

// CheckMove refuses to move or remove the resolved entry from if that would take anything protected with it,
// or put anything at a protected path under to. An empty to is a removal.
func (g *Guard) CheckMove(from, to string) error {
	if from == g.Policy.Workspace {
		return fault.New(fault.Denied, "the workspace itself cannot be moved or removed").WithHint("name something inside it")
	}
	err := filepath.WalkDir(from, func(abs string, entry fs.DirEntry, err error) error {
		if err != nil {
			return PathError(g.Rel(abs), err)
		}
		if err := g.permit(g.Rel(abs), abs, true); err != nil {
			return err
		}
		if entry.Type().IsRegular() && keyLike(entry) {
			if err := g.checkContent(g.Rel(abs), abs); err != nil {
				return err
			}
		}
		if to == "" {
			return nil
		}
		moved := to + abs[len(from):]
		if entry.Type() == fs.ModeSymlink && g.leadsToProtected(moved, false) {
			return stepProtected().refuse(g.Rel(moved))
		}
		return g.permit(g.Rel(moved), moved, true)
	})
	if err != nil {
		return err
	}
	// What does not exist yet is protected too, and a link moved into its parent's place would redirect it.
	for _, zone := range g.layout().zones {
		for _, end := range [...]string{from, to} {
			if _, holds := dirtree.Below(fold(end), zone.folded); holds {
				return zone.rule.refuse(g.Rel(zone.path))
			}
		}
	}
	return nil
}

// keyLike reports whether a file has the size of a private key, which spares opening the rest.
func keyLike(entry fs.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && info.Size() > 64 && info.Size() < 16<<10
}
