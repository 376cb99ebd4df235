//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// broker answers the calls that seccomp stops. What it allows in the workspace it does itself, on the very file
// that it judged, so a command gains nothing by changing an argument or a link meanwhile.
// It passes a call back to the kernel only where Landlock would refuse all that the broker would.
type broker struct {
	order
	rules    func() Rules
	calls    map[uint32]handler
	freeDirs []string
	hidden   map[string]bool
	keeper   *keeper
	filtered map[string]bool // the folders whose listings leave something out
	listener int
	turn     int // locked for each change, so that another command of the run cannot move a folder meanwhile
	refused  atomic.Pointer[string]
}

// handler answers a call: with nil for success, an errno, or one of the errors below.
type handler func(*call) error

var (
	errPass     = errors.New("the kernel is to make the call")
	errAnswered = errors.New("the call has its answer")
	errLater    = errors.New("another goroutine has taken the call over")
)

// notification is struct seccomp_notif.
type notification struct {
	id         uint64
	pid, flags uint32
	number     uint32
	_          uint32
	_          uint64
	args       [6]uint64
}

func newBroker(o order, rules func([][]string) Rules) *broker {
	b := &broker{order: o, calls: handlers(o), freeDirs: o.free(), hidden: map[string]bool{}, filtered: o.foldersWithHidden()}
	b.rules = sync.OnceValue(func() Rules { return rules(o.view.Rules) })
	for _, path := range o.view.Hidden {
		b.hidden[path] = true
	}
	return b
}

// serve answers calls until no process is left to make one.
func (b *broker) serve() {
	defer unix.Close(b.listener) // a call that still comes then fails, and does not hang
	unix.Umask(0)                // each caller's own is applied
	// From Linux 6.6 the caller hands its processor straight to the broker and back.
	_ = unix.IoctlSetInt(b.listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		c := &call{broker: b}
		switch err := b.control(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c.notification)); {
		case err == nil:
			err := b.calls[c.number](c)
			if !errors.Is(err, errLater) {
				c.answer(err)
				c.release()
			}
		case !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.ENOENT) || b.deserted():
			return
		}
	}
}

func (b *broker) deserted() bool {
	state := []unix.PollFd{{Fd: int32(b.listener)}}
	_, _ = unix.Poll(state, 0) // a failure leaves no event set
	return state[0].Revents&unix.POLLHUP != 0
}

func (b *broker) control(request uintptr, data unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(b.listener), request, uintptr(data)); errno != 0 {
		return errno
	}
	return nil
}

// later finishes a call that may wait for another, which the broker must be free to answer. The wait ends with this process.
func (c *call) later(finish func() error) error {
	c.unlock()
	go func() {
		c.answer(finish())
		c.release()
	}()
	return errLater
}

func (c *call) answer(err error) {
	response := struct { // struct seccomp_notif_resp
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: c.id, value: c.value}
	switch errno, isErrno := errors.AsType[unix.Errno](err); {
	case errors.Is(err, errAnswered):
		return
	case errors.Is(err, errPass):
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case isErrno:
		response.errno = -int32(errno)
	case err != nil:
		response.errno = -int32(unix.EIO)
	}
	// Any other failure means that the caller was killed.
	for errors.Is(c.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)), unix.EINTR) {
	}
}

// give answers the call with a descriptor, which it closes here.
func (c *call) give(fd, flags int) error {
	defer unix.Close(fd)
	if err := c.addFD(fd, 0, unix.SECCOMP_ADDFD_FLAG_SEND, flags); err != nil {
		return err
	}
	return errAnswered
}

// addFD gives the caller a copy of a descriptor.
func (c *call) addFD(fd, target int, how uint32, flags int) error {
	request := struct { // struct seccomp_notif_addfd
		id                                 uint64
		flags, source, target, targetFlags uint32
	}{c.id, how, uint32(fd), uint32(target), uint32(flags & unix.O_CLOEXEC)}
	// A signal to this thread in the midst of the request would leave the call answered with descriptor 0.
	defer deafen()()
	return c.control(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request))
}

// deafen blocks every signal for the calling goroutine, until the function that it returns is called.
func deafen() (restore func()) {
	runtime.LockOSThread()
	var all, before unix.Sigset_t
	all.Val[0] = ^uint64(0)
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before) // it fails only for a bad argument
	return func() {
		_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
		runtime.UnlockOSThread()
	}
}

// zone is who decides about a change to a path.
type zone int

const (
	outside   zone = iota // Landlock refuses it
	free                  // Landlock allows it
	brokered              // the broker makes it
	protected             // the broker refuses it
)

func (b *broker) zone(path string) zone {
	switch v := b.view; {
	case WithinAny(b.freeDirs, path):
		return free
	case Within(string(v.Scratch), path):
		return outside
	case b.inProject(path):
		if b.isHidden(path) || !b.rules().Writable(path) {
			return protected
		}
		return brokered
	case Within("/tmp", path) && b.ownTmp() && !WithinAny(v.Readable, path):
		return brokered
	}
	return outside
}

// inProject reports whether a path is one that the Rules judge.
func (b *broker) inProject(path string) bool {
	v := b.view
	return (Within(v.Workspace, path) || WithinAny(v.Git, path)) && !Within(string(v.Scratch), path) && !WithinAny(v.Free, path)
}

func (b *broker) isHidden(path string) bool {
	for ; len(b.hidden) > 0 && len(path) > 1; path = filepath.Dir(path) {
		if b.hidden[path] {
			return true
		}
	}
	return false
}

// mayRead reports whether the broker may open a file for a command to read.
func (b *broker) mayRead(path string) bool {
	return b.inProject(path) && !b.isHidden(path) && b.rules().Readable(path)
}

// pinned reports whether a path leads to something that must stay where it is.
func (b *broker) pinned(path string) bool {
	return HoldsAny(path, slices.Concat(b.view.trees(), b.view.Pinned))
}

// mayChange returns nil if the broker is to change the path, and otherwise the call's answer.
func (b *broker) mayChange(path string) error {
	switch b.zone(path) {
	case brokered:
		return nil
	case protected:
		return b.refuse(path)
	case outside:
		if filepath.IsAbs(path) && !Within("/dev", path) && !Within("/proc", path) {
			b.refused.Store(&path)
		}
	}
	return errPass
}

func (b *broker) refuse(path string) error {
	b.refused.Store(&path)
	return unix.EACCES
}

func (b *broker) lastRefused() string {
	if path := b.refused.Load(); path != nil {
		return *path
	}
	return ""
}
