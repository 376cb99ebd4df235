//go:build unix

package files

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// folder is an open folder of a walk, whose entries are opened by name and never through a symlink.
// os.Root makes the same promise with several more system calls for each entry, which would be most of a search's time.
type folder struct {
	file *os.File
	fd   int
}

// folderOf opens again a folder that the guard opened.
func folderOf(opened *os.File) (folder, error) { return folder{fd: int(opened.Fd())}.folder(".") }

func (f folder) open(name string, flags int) (int, error) {
	for {
		fd, err := unix.Openat(f.fd, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC|flags, 0)
		if !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

func (f folder) folder(name string) (folder, error) {
	fd, err := f.open(name, unix.O_DIRECTORY)
	if err != nil {
		return folder{}, err
	}
	return folder{os.NewFile(uintptr(fd), name), fd}, nil
}

func (f folder) entries() ([]fs.DirEntry, error) { return f.file.ReadDir(0) }

func (f folder) reader(name string) (io.ReadCloser, error) {
	fd, err := f.open(name, unix.O_NONBLOCK) // it may have become a pipe
	return descriptor(fd), err
}

func (f folder) close() { f.file.Close() }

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
