package atomicfile

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

func (e Entry) join(name string) Entry { return Entry{e.Dir, filepath.Join(e.Name, name)} }

// Move moves an entry. Across file systems, the original goes only when all of its copy is on the disk.
func Move(ctx context.Context, from, to Entry) error {
	if err := rename(from, to); !crossesDevices(err) {
		return err
	}
	if err := duplicate(ctx, from, to); err != nil {
		_ = to.Dir.RemoveAll(to.Name) // the first error is the one to report
		return err
	}
	return from.Dir.RemoveAll(from.Name)
}

// duplicate copies an entry with its modes and times. Pipes and sockets hold no data, and are left out.
func duplicate(ctx context.Context, from, to Entry) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	info, err := from.Dir.Lstat(from.Name)
	switch {
	case err != nil:
		return err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := from.Dir.Readlink(from.Name)
		if err != nil {
			return err
		}
		return to.Dir.Symlink(target, to.Name)
	case !info.IsDir() && !info.Mode().IsRegular():
		return nil
	}
	source, err := from.Dir.Open(from.Name)
	if err != nil {
		return err
	}
	defer source.Close()
	if opened, err := source.Stat(); err != nil || !os.SameFile(info, opened) {
		return &fs.PathError{Op: "copy", Path: from.Name, Err: fs.ErrNotExist}
	}
	if info.IsDir() {
		err = duplicateFolder(ctx, source, from, to)
	} else {
		err = duplicateFile(source, to)
	}
	if err == nil {
		err = to.Dir.Chtimes(to.Name, time.Time{}, info.ModTime())
	}
	if err == nil {
		err = to.Dir.Chmod(to.Name, info.Mode().Perm())
	}
	return err
}

func duplicateFolder(ctx context.Context, source *os.File, from, to Entry) error {
	names, err := source.Readdirnames(0)
	if err == nil {
		err = to.Dir.Mkdir(to.Name, 0o700)
	}
	for i := 0; err == nil && i < len(names); i++ {
		err = duplicate(ctx, from.join(names[i]), to.join(names[i]))
	}
	return err
}

func duplicateFile(source *os.File, to Entry) error {
	file, err := to.Dir.OpenFile(to.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close() // Sync reports what closing could
	if _, err := io.Copy(file, source); err != nil {
		return err
	}
	return file.Sync()
}
