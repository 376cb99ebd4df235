//go:build linux && (amd64 || arm64)

package sandbox

import (
	"maps"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// handlers says how the broker answers each call that it takes.
func handlers(o order) map[uint32]handler {
	const itself = unix.AT_EMPTY_PATH
	calls := map[uint32]handler{
		unix.SYS_OPENAT:    func(c *call) error { return c.open(c.at(0), c.int(2), c.int(3)) },
		unix.SYS_MKDIRAT:   func(c *call) error { return c.mkdir(c.at(0), c.int(2)) },
		unix.SYS_MKNODAT:   func(c *call) error { return c.mknod(c.at(0), c.int(2)) },
		unix.SYS_UNLINKAT:  func(c *call) error { return c.unlink(c.at(0), c.int(2)) },
		unix.SYS_SYMLINKAT: func(c *call) error { return c.symlink(c.args[0], c.at(1)) },
		unix.SYS_LINKAT:    func(c *call) error { return c.link(c.at(0), c.at(2), c.int(4)) },
		unix.SYS_RENAMEAT:  func(c *call) error { return c.rename(c.at(0), c.at(2), 0) },
		unix.SYS_RENAMEAT2: func(c *call) error { return c.rename(c.at(0), c.at(2), c.int(4)) },
		unix.SYS_TRUNCATE:  func(c *call) error { return c.truncate(c.cwd(0), int64(c.args[1])) },
		unix.SYS_FCHMOD:    func(c *call) error { return c.chmod(c.fd(0), c.int(1), itself) },
		unix.SYS_FCHMODAT:  func(c *call) error { return c.chmod(c.at(0), c.int(2), 0) },
		unix.SYS_FCHMODAT2: func(c *call) error { return c.chmod(c.at(0), c.int(2), c.int(3)) },
		unix.SYS_FCHOWN:    func(c *call) error { return c.chown(c.fd(0), c.int(1), c.int(2), itself) },
		unix.SYS_FCHOWNAT:  func(c *call) error { return c.chown(c.at(0), c.int(2), c.int(3), c.int(4)) },
		unix.SYS_UTIMENSAT: func(c *call) error { return c.touch(c.at(0), c.args[2], time.Nanosecond, c.int(3)) },
	}
	maps.Copy(calls, olderHandlers())
	if o.Stopped != "" {
		calls[unix.SYS_FTRUNCATE] = (*call).resize
		calls[unix.SYS_FALLOCATE] = (*call).resize
	}
	if len(o.foldersWithHidden()) > 0 {
		calls[unix.SYS_GETDENTS64] = (*call).list
	}
	if o.brokersConnect() {
		calls[unix.SYS_CONNECT] = (*call).connect
	}
	if o.Mode == Landlock && o.ABI < abiScopes {
		for _, number := range []uint32{unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO} {
			calls[number] = (*call).signal
		}
		calls[unix.SYS_PIDFD_SEND_SIGNAL] = (*call).signalByFD
	}
	return calls
}

// signal lets a command signal only its own tree, where neither a namespace nor Landlock sees to that.
// A group is known by its leader, or is the caller's own.
func (c *call) signal() error {
	target := c.int(0)
	if _, group := family(int(c.pid)); target == 0 || target == -group {
		return errPass
	}
	return maySignal(max(target, -target))
}

func (c *call) signalByFD() error {
	target, err := procNumber(c.proc()+"/fdinfo/"+strconv.Itoa(c.int(0)), "Pid", 10)
	if err != nil {
		return unix.EPERM
	}
	return maySignal(target)
}

func maySignal(pid int) error {
	switch _, err := os.Stat("/proc/" + strconv.Itoa(pid)); {
	case err != nil:
		return unix.ESRCH
	case descends(pid):
		return errPass
	}
	return unix.EPERM
}
