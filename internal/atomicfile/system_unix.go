//go:build unix

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func keepOwner(file *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok && file.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = file.Chown(-1, int(stat.Gid)) // only root may give a file away, but a member may keep its group
	}
}

// hasOtherNames reports whether a file is a hard link.
func hasOtherNames(_ *os.File, info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink > 1
}

// inFolder calls use with a descriptor of the entry's folder.
func (e Entry) inFolder(use func(dir int) error) error {
	dir, err := e.Dir.Open(".")
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(int(dir.Fd()))
}

func rename(from, to Entry) error {
	return from.inFolder(func(source int) error {
		return to.inFolder(func(target int) error { return unix.Renameat(source, from.Name, target, to.Name) })
	})
}

func crossesDevices(err error) bool { return errors.Is(err, unix.EXDEV) }
