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

// tryLock locks the folder itself, which needs no file and ends with the process. It returns nil if another has the lock.
func tryLock(dir *os.Root) (unlock func(), err error) {
	file, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	fd := int(file.Fd())
	switch err = unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB); {
	case err == nil, errors.Is(err, errors.ErrUnsupported): // without locks, Replace's own check is all that there is
		return func() {
			_ = unix.Flock(fd, unix.LOCK_UN) // closing is not enough while a child that is starting shares the descriptor
			file.Close()
		}, nil
	case errors.Is(err, unix.EWOULDBLOCK):
		err = nil
	}
	file.Close()
	return nil, err
}
