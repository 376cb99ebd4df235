package files

import (
	"io"
	"io/fs"
	"os"
)

// folder is an open folder of a walk, whose entries are opened by name.
type folder struct{ root *os.Root }

// folderOf opens again a folder that the guard opened.
func folderOf(opened *os.File) (folder, error) {
	root, err := os.OpenRoot(opened.Name())
	return folder{root}, err
}

func (f folder) folder(name string) (folder, error) {
	root, err := f.root.OpenRoot(name)
	return folder{root}, err
}

func (f folder) entries() ([]fs.DirEntry, error) { return fs.ReadDir(f.root.FS(), ".") }

func (f folder) reader(name string) (io.ReadCloser, error) { return f.root.Open(name) }

func (f folder) close() { f.root.Close() }
