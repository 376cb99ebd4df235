package guard

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"praison/internal/fault"
)

// errSwapped means that a path was no longer what had been judged when it came to be opened.
var errSwapped = errors.New("it changed while it was being opened")

// Open opens a regular file or a folder of the workspace for reading.
func (g *Guard) Open(path string) (*os.File, error) {
	g.NoteRead(path, Whole)
	const attempts = 10 // another call may be replacing the file
	for attempt := 1; ; attempt++ {
		abs, err := g.Resolve(path, false)
		if err != nil {
			return nil, err
		}
		file, err := g.openResolved(abs)
		if errors.Is(err, errSwapped) && attempt < attempts {
			continue
		}
		if err != nil {
			return nil, PathError(path, err)
		}
		if holdsKey(file) {
			file.Close()
			return nil, privateKey().refuse(path)
		}
		return file, nil
	}
}

func (g *Guard) openResolved(abs string) (*os.File, error) {
	dir, name, err := g.parent(abs, false)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	judged, err := dir.Lstat(name)
	switch {
	case err != nil:
		return nil, err
	case judged.Mode()&fs.ModeSymlink != 0:
		return nil, errSwapped
	case !judged.IsDir() && !judged.Mode().IsRegular():
		return nil, errors.New("it is a pipe, socket or device, not a file")
	}
	file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || !os.SameFile(judged, opened) || opened.Mode().Type() != judged.Mode().Type() {
		file.Close()
		return nil, errSwapped
	}
	return file, nil
}

// openAtOnce opens a file for reading, and does not wait if a command has put a pipe in its place.
func openAtOnce(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// parent opens the folder that holds a resolved path, creating it if asked, and returns the path's name in it.
// It follows no symlink, so one that a command plants meanwhile cannot lead to a protected file.
func (g *Guard) parent(abs string, create bool) (dir *os.Root, name string, err error) {
	dir, err = os.OpenRoot(g.Policy.Workspace)
	if err != nil {
		return nil, "", err
	}
	names := strings.Split(g.Rel(abs), "/")
	for _, name := range names[:len(names)-1] {
		next, err := descend(dir, name, create)
		dir.Close()
		if err != nil {
			return nil, "", err
		}
		dir = next
	}
	return dir, filepath.FromSlash(names[len(names)-1]), nil
}

func descend(dir *os.Root, name string, create bool) (*os.Root, error) {
	judged, err := dir.Lstat(name)
	if create && errors.Is(err, fs.ErrNotExist) {
		if err = dir.Mkdir(name, 0o777); err == nil || errors.Is(err, fs.ErrExist) {
			judged, err = dir.Lstat(name)
		}
	}
	if err != nil {
		return nil, err
	}
	if !judged.IsDir() {
		return nil, errors.New(name + " is not a folder")
	}
	next, err := dir.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if opened, err := next.Stat("."); err != nil || !os.SameFile(judged, opened) {
		next.Close()
		return nil, errSwapped
	}
	return next, nil
}

// checkContent refuses a file that is hidden for what it holds, whatever its name.
func (g *Guard) checkContent(shown, abs string) error {
	file, err := g.openResolved(abs)
	if err != nil {
		return nil // what cannot be read is judged by its name alone
	}
	defer file.Close()
	if holdsKey(file) {
		return privateKey().refuse(shown)
	}
	return nil
}

// holdsKey reports whether an open file is a private key. A folder, or what cannot be read, is none.
func holdsKey(file *os.File) bool {
	var head [keyHead]byte
	n, _ := file.ReadAt(head[:], 0)
	return PrivateKey(head[:n])
}

// CheckMask refuses text that holds Mask: written back, it would take the place of the secret that it stands for.
func CheckMask(path string, text []byte) error {
	if bytes.Contains(text, []byte(Mask)) {
		return fault.New(fault.Denied, "%s was not written: the text holds %s, which stands for a secret", path, Mask).
			WithHint("change only the text around it, with edit_file")
	}
	return nil
}
