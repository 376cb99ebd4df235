package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// descriptors is the only way to give an open file a name without privileges.
const descriptors = "/proc/self/fd/"

// createUnnamed opens a file with no name in the entry's folder, or returns nil if the file system has no such files.
// publish makes it the entry. A link cannot replace a file, so an entry that exists is reached by way of the name temp.
func createUnnamed(to Entry, temp string, perm fs.FileMode) (file *os.File, publish func() error) {
	if unix.Access(descriptors, unix.X_OK) != nil {
		return nil, nil
	}
	var fd int
	err := to.inFolder(func(dir int) (err error) {
		fd, err = unix.Openat(dir, ".", unix.O_WRONLY|unix.O_TMPFILE|unix.O_CLOEXEC, uint32(perm))
		return err
	})
	if err != nil {
		return nil, nil
	}
	link := func(dir int) error {
		self := descriptors + strconv.Itoa(fd)
		err := unix.Linkat(unix.AT_FDCWD, self, dir, to.Name, unix.AT_SYMLINK_FOLLOW)
		if errors.Is(err, fs.ErrExist) {
			if err = unix.Linkat(unix.AT_FDCWD, self, dir, temp, unix.AT_SYMLINK_FOLLOW); err == nil {
				err = unix.Renameat(dir, temp, dir, to.Name)
			}
		}
		if err != nil {
			return &fs.PathError{Op: "write", Path: to.Name, Err: err}
		}
		return nil
	}
	return os.NewFile(uintptr(fd), temp), func() error { return to.inFolder(link) }
}
