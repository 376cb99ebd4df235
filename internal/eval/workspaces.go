package eval

import (
	"os"
	"sync"

	"praison/internal/dirtree"
)

// workspaces gives each row an empty folder. One that a row left empty goes to a later row,
// since making and removing a folder takes longer than all else that we do for a row.
type workspaces struct {
	parent string
	empty  sync.Pool
}

func (w *workspaces) take() (string, error) {
	if dir, ok := w.empty.Get().(*string); ok {
		return *dir, nil
	}
	return os.MkdirTemp(w.parent, "")
}

func (w *workspaces) release(dir string) {
	if entries, err := os.ReadDir(dir); err == nil && len(entries) == 0 {
		w.empty.Put(&dir)
	} else {
		_ = dirtree.Remove(dir) // the eval removes what is left
	}
}
