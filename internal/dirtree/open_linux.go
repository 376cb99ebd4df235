package dirtree

import (
	"io/fs"
	"os"
	"strconv"
	"syscall"
)

// OpenDirect opens a file for reading, unless its path passes through a link, which another process may just have put there.
func OpenDirect(path string) (*os.File, error) {
	opened, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	// Without /proc there is no sandbox, and a command needs no such trick.
	if where, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(opened.Fd()))); err == nil && where != path {
		opened.Close()
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
	return opened, nil
}
