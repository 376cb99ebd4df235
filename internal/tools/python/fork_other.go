//go:build !linux

package python

import (
	"errors"
	"os"
)

// Windows has no fork, and the system libraries of macOS crash in a forked child.
const canFork = false

func socketPair() (ours, theirs *os.File, err error) { return nil, nil, errors.ErrUnsupported }

func sendFiles(*os.File, ...*os.File) error { return errors.ErrUnsupported }
