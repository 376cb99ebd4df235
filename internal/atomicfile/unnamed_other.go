//go:build !linux

package atomicfile

import (
	"io/fs"
	"os"
)

func createUnnamed(Entry, string, fs.FileMode) (*os.File, func() error) { return nil, nil }
