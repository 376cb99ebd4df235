//go:build unix

package guard

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// systemFolder is an open folder of a walk, whose entries are opened by name and never through a symlink.
// os.Root makes the same promise with several more system calls for each entry, which would be most of a search's time.
type systemFolder struct {
	file *os.File
	fd   int
}

// reopen opens a folder again.
func reopen(opened *os.File) (systemFolder, error) {
	return systemFolder{fd: int(opened.Fd())}.folder(".")
}

func (f systemFolder) open(name string, flags int) (int, error) {
	for {
		fd, err := unix.Openat(f.fd, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC|flags, 0)
		if !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

func (f systemFolder) folder(name string) (systemFolder, error) {
	fd, err := f.open(name, unix.O_DIRECTORY)
	if err != nil {
		return systemFolder{}, err
	}
	return systemFolder{os.NewFile(uintptr(fd), name), fd}, nil
}

func (f systemFolder) entries() ([]fs.DirEntry, error) { return f.file.ReadDir(0) }

func (f systemFolder) reader(name string) (io.ReadCloser, error) {
	fd, err := f.open(name, unix.O_NONBLOCK) // it may have become a pipe
	return descriptor(fd), err
}

func (f systemFolder) close() { f.file.Close() }

type descriptor int

func (d descriptor) Read(p []byte) (int, error) {
	for {
		switch n, err := unix.Read(int(d), p); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, err
		case n == 0 && len(p) > 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
}

func (d descriptor) Close() error { return unix.Close(int(d)) }
