package guard

import (
	"io"
	"io/fs"
	"os"
)

// systemFolder is an open folder of a walk, whose entries are opened by name.
type systemFolder struct{ root *os.Root }

// reopen opens a folder again.
func reopen(opened *os.File) (systemFolder, error) {
	root, err := os.OpenRoot(opened.Name())
	return systemFolder{root}, err
}

func (f systemFolder) folder(name string) (systemFolder, error) {
	root, err := f.root.OpenRoot(name)
	return systemFolder{root}, err
}

func (f systemFolder) entries() ([]fs.DirEntry, error) { return fs.ReadDir(f.root.FS(), ".") }

func (f systemFolder) reader(name string) (io.ReadCloser, error) { return f.root.Open(name) }

func (f systemFolder) close() { f.root.Close() }
