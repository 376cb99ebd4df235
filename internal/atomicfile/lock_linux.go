package atomicfile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const slots = 1 << 31

// tryLock locks the byte of the folder that stands for a slot. That needs no file, ends with the process, and is
// not the lock that `flock FOLDER praison` holds. It returns nil if another has the lock.
//
// A folder takes only shared locks. So each caller takes one and then looks for another's: of two, the later sees the earlier.
func tryLock(dir *os.Root, slot int64) (unlock func(), err error) {
	file, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	fcntl := func(command int, kind int16) (found int16, err error) {
		lock := unix.Flock_t{Type: kind, Start: slot, Len: 1}
		err = unix.FcntlFlock(file.Fd(), command, &lock)
		return lock.Type, os.NewSyscallError("lock", err)
	}
	unlock = func() {
		_, _ = fcntl(unix.F_OFD_SETLK, unix.F_UNLCK) // closing is not enough while a child that is starting shares the descriptor
		file.Close()
	}
	var others int16
	if _, err = fcntl(unix.F_OFD_SETLK, unix.F_RDLCK); err == nil {
		others, err = fcntl(unix.F_OFD_GETLK, unix.F_WRLCK)
	}
	if errors.Is(err, unix.EINVAL) { // an imitation of Linux without such locks, where Replace's own check has to do
		return unlock, nil
	}
	if err != nil || others != unix.F_UNLCK {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// sameLocks reports whether a slot is one lock in both folders.
func sameLocks(a, b *os.Root) bool {
	first, errA := a.Stat(".")
	second, errB := b.Stat(".")
	return errA == nil && errB == nil && os.SameFile(first, second)
}
