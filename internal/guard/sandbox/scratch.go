package sandbox

import (
	"errors"
	"os"
	"path/filepath"

	"praison/internal/dirtree"
)

// Scratch is the folder that the commands of one run share. Home and Temp are among their View.Free.
type Scratch string

// NewScratch makes an empty scratch folder in the system's folder for temporary files.
func NewScratch() (Scratch, error) {
	parent, err := dirtree.Real(os.TempDir())
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, "praison-")
	return Scratch(dir), err
}

// Divide makes the folders in it. It is apart from NewScratch so that it can be done while a first stage starts.
func (s Scratch) Divide() error {
	return errors.Join(os.Mkdir(s.Home(), 0o700), os.Mkdir(s.Temp(), 0o700), os.Mkdir(s.slashTmp(), 0o700))
}

// Home is the commands' $HOME.
func (s Scratch) Home() string { return filepath.Join(string(s), "home") }

// Temp is their $TMPDIR.
func (s Scratch) Temp() string { return filepath.Join(string(s), "tmp") }

// slashTmp is mounted at /tmp. It is not Temp, because Landlock's grant on Temp would reach a workspace under /tmp.
func (s Scratch) slashTmp() string { return filepath.Join(string(s), "slash-tmp") }

// Remove deletes the folder.
func (s Scratch) Remove() error { return dirtree.Remove(string(s)) }
