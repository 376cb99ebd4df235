package atomicfile

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// Entry is a name in an open folder.
type Entry struct {
	Dir  *os.Root
	Name string
}

var errChanged = errors.New("another program keeps changing it, so it was left as it is")

// Replace gives a locked entry the bytes that content returns, which may depend on what the entry holds.
// If a program that takes no lock changes the file meanwhile, content is asked again, so that the change is not undone.
func (e Entry) Replace(perm fs.FileMode, content func() ([]byte, error)) error {
	const attempts = 10
	// Under the lock the temporary name can be the same each time, so one that a killed process left is removed here.
	id := fmt.Sprintf("%.6x", sha256.Sum256([]byte(e.Name)))
	_ = e.Dir.Remove(tempName(id))
	for attempt := 1; ; attempt++ {
		old, err := replaceable(e.Dir.Lstat, e.Name)
		if err != nil {
			return err
		}
		data, err := content()
		if err != nil {
			return err
		}
		err = replace(e, id, old, perm, fillWith(data), func() error { return e.stillIs(old) })
		if !errors.Is(err, errChanged) || attempt == attempts {
			return err
		}
	}
}

// stillIs returns errChanged unless the entry is as old describes it. A nil old stands for no file.
func (e Entry) stillIs(old fs.FileInfo) error {
	now, err := replaceable(e.Dir.Lstat, e.Name)
	if err != nil || now == nil && old == nil {
		return err
	}
	if now == nil || old == nil || !os.SameFile(old, now) || now.Size() != old.Size() || !now.ModTime().Equal(old.ModTime()) {
		return errChanged
	}
	return nil
}

// Append adds data to the end of a locked entry in one write, and creates the file if there is none.
// It follows no symlink, and a write that fails adds nothing.
func (e Entry) Append(perm fs.FileMode, data []byte) error {
	file, err := e.Dir.OpenFile(e.Name, os.O_RDWR|os.O_APPEND|os.O_CREATE|os.O_EXCL, perm)
	if errors.Is(err, fs.ErrExist) {
		if _, err = replaceable(e.Dir.Lstat, e.Name); err == nil {
			file, err = e.Dir.OpenFile(e.Name, os.O_RDWR|os.O_APPEND, 0)
		}
	}
	if err != nil {
		return err
	}
	defer file.Close()
	old, err := file.Stat()
	if err != nil {
		return err
	}
	if named, err := e.Dir.Lstat(e.Name); err != nil || !os.SameFile(old, named) || !old.Mode().IsRegular() {
		return errChanged
	}
	if hasOtherNames(file, old) { // they may be protected or outside the workspace, so this name gets a file of its own
		return StreamIn(e.Dir, e.Name, perm, func(w io.Writer) error {
			_, err := io.Copy(w, io.MultiReader(file, bytes.NewReader(data)))
			file.Close() // Windows replaces no open file
			return err
		})
	}
	n, err := file.Write(data)
	if err == nil {
		return file.Close()
	}
	if now, statErr := file.Stat(); statErr == nil && now.Size() == old.Size()+int64(n) { // or else another program has added to it
		_ = file.Truncate(old.Size()) // the first error is the one to report
	}
	return err
}
