//go:build !linux

package dirtree

import "os"

// OpenDirect opens a file for reading. Only on Linux, where commands are confined, does it refuse links.
func OpenDirect(path string) (*os.File, error) { return os.Open(path) }
