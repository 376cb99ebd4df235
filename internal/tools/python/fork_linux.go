package python

import (
	"errors"
	"os"
	"syscall"
)

const canFork = true

func socketPair() (ours, theirs *os.File, err error) {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(ends[0]), "socket"), os.NewFile(uintptr(ends[1]), "socket"), nil
}

// sendFiles gives the process at the socket's other end its own handles on the files.
func sendFiles(socket *os.File, files ...*os.File) error {
	var descriptors []int
	for _, file := range files {
		descriptors = append(descriptors, int(file.Fd()))
	}
	raw, err := socket.SyscallConn() // another goroutine may close it
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) {
		err = syscall.Sendmsg(int(fd), []byte{0}, syscall.UnixRights(descriptors...), nil, syscall.MSG_NOSIGNAL)
	})
	return errors.Join(closed, err)
}
