// Package atomicfile replaces a file so that a reader, or a crash, finds the old content or the new and never a part.
// It also locks, adds to and moves the files of a folder that several processes change.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces or creates the file at path, in a folder that exists. perm is the mode of a new file, less the umask.
// An old file passes on its mode and, where the system allows, its owner.
func Write(path string, data []byte, perm fs.FileMode) error {
	return Stream(path, perm, fillWith(data))
}

// fillWith returns a function that fills a file with data.
func fillWith(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// Stream is Write for content that fill produces. If fill fails, nothing changes. A symlink is written through.
func Stream(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	dir, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	err = StreamIn(dir, filepath.Base(path), perm, fill)
	if failure, ok := err.(*fs.PathError); ok && failure.Path == filepath.Base(path) { //nolint:errorlint // only our own, not one that fill wrapped
		failure.Path = path
	}
	return err
}

// StreamIn is Stream for an entry of an open folder. It refuses to replace anything but a regular file.
func StreamIn(dir *os.Root, name string, perm fs.FileMode, fill func(io.Writer) error) error {
	old, err := replaceable(dir.Lstat, name)
	if err != nil {
		return err
	}
	return replace(Entry{dir, name}, rand.Text()[:12], old, perm, fill, func() error { return nil })
}

// replace fills a temporary file and, unless ready objects, renames it to the entry. Where the system has files without
// a name, it gets its name only for the rename, so that a process which is killed while it writes leaves nothing behind.
func replace(to Entry, id string, old fs.FileInfo, perm fs.FileMode, fill func(io.Writer) error, ready func() error) (err error) {
	temp := tempName(id)
	defer func() {
		if failure, ok := errors.AsType[*fs.PathError](err); ok && filepath.Base(failure.Path) == temp {
			err = &fs.PathError{Op: "write", Path: to.Name, Err: failure.Err}
		}
	}()
	if old != nil {
		perm = 0o600 // until it has the old file's owner and mode
	}
	file, publish := createUnnamed(to, temp, perm)
	if file == nil {
		if file, err = to.Dir.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm); err != nil {
			return err
		}
		publish = func() error {
			if err := file.Close(); err != nil { // a network file system reports a full disk only now
				return err
			}
			return to.Dir.Rename(temp, to.Name)
		}
	}
	err = fill(file)
	if err == nil && old != nil {
		err = inherit(file, old)
	}
	if err == nil {
		err = ready()
	}
	if err == nil {
		err = publish()
	}
	file.Close()
	if err != nil {
		_ = to.Dir.Remove(temp) // the first error is the one to report
	}
	return err
}

func tempName(id string) string { return ".praison-" + id + ".tmp" }

// replaceable returns the regular file that has the name, or nil if nothing has it.
func replaceable(lstat func(string) (fs.FileInfo, error), name string) (fs.FileInfo, error) {
	old, err := lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case old.IsDir():
		return nil, &fs.PathError{Op: "write", Path: name, Err: errors.New("is a folder")}
	case !old.Mode().IsRegular():
		return nil, &fs.PathError{Op: "write", Path: name, Err: errors.New("is not a regular file")}
	}
	return old, nil
}

// inherit readies file to take the place of old. Only then is there content that a power cut could lose,
// so only then does a write wait for the disk.
func inherit(file *os.File, old fs.FileInfo) error {
	keepOwner(file, old)
	if err := file.Chmod(old.Mode().Perm()); err != nil {
		return err
	}
	return file.Sync()
}
