package guard

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Folder is an open folder of the workspace, for a search that reads too many files to resolve the path of each.
// It is safe for concurrent use.
type Folder struct {
	Hides func(name string) bool // the caller shows nothing of such an entry, and opens none

	guard *Guard
	abs   string
	dir   systemFolder
}

// Folder returns a folder that Open gave for the resolved path abs. The caller closes both.
func (g *Guard) Folder(opened *os.File, abs string) (*Folder, error) {
	dir, err := reopen(opened)
	return &Folder{g.Hides(abs), g, abs, dir}, err
}

// Entries lists the folder, in no order.
func (f *Folder) Entries() ([]fs.DirEntry, error) { return f.dir.entries() }

// Enter opens a folder in this one.
func (f *Folder) Enter(name string) (*Folder, error) {
	dir, err := f.dir.folder(name)
	abs := filepath.Join(f.abs, name)
	return &Folder{f.guard.Hides(abs), f.guard, abs, dir}, err
}

// Open opens one of the folder's entries. The caller must refuse a file that starts like a private key.
func (f *Folder) Open(entry fs.DirEntry) (io.ReadCloser, error) {
	if !entry.Type().IsRegular() {
		return f.guard.Open("./" + f.guard.Rel(filepath.Join(f.abs, entry.Name())))
	}
	return f.dir.reader(entry.Name())
}

// Close lets go of the folder.
func (f *Folder) Close() { f.dir.close() }
