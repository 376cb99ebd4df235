//go:build linux && (amd64 || arm64)

package sandbox

import (
	"encoding/binary"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// changeable finds a file whose mode, owner, times or length may be changed.
// Landlock does not watch these calls, so none is ever passed back to the kernel.
func (c *call) changeable(n name, flags int, kind ChangeKind) (file, error) {
	f, err := c.file(n, flags)
	if err != nil {
		return f, err
	}
	if zone := c.zone(f.path); zone != brokered && zone != free && !f.nameless {
		return f, c.refuse(f.path)
	}
	return f, c.keep(kind, f.path)
}

func (c *call) truncate(n name, length int64) error {
	f, err := c.changeable(n, 0, Replace)
	if err != nil {
		return err
	}
	return unix.Truncate(f.handle(), length)
}

func (c *call) chmod(n name, mode, flags int) error {
	f, err := c.changeable(n, flags, Extend)
	switch {
	case err != nil:
		return err
	case f.is(unix.S_IFLNK):
		return unix.ENOTSUP
	case !f.is(unix.S_IFDIR) && mode&(unix.S_ISUID|unix.S_ISGID) != 0:
		return unix.EPERM // it would lend the user's rights to whoever runs the file later
	}
	return unix.Chmod(f.handle(), uint32(mode))
}

func (c *call) chown(n name, user, group, flags int) error {
	f, err := c.changeable(n, flags, Extend)
	if err != nil {
		return err
	}
	return unix.Fchownat(f.fd, "", user, group, unix.AT_EMPTY_PATH)
}

// touch sets a file's two times. The caller gives each as seconds and, if unit is finer, a count of units.
func (c *call) touch(n name, address uint64, unit time.Duration, flags int) error {
	if n.address == 0 && n.dir != unix.AT_FDCWD {
		flags |= unix.AT_EMPTY_PATH
	}
	f, err := c.changeable(n, flags, Extend)
	if err != nil {
		return err
	}
	var times []unix.Timespec // none means now
	if address != 0 {
		size := 16
		if unit == time.Second {
			size = 8
		}
		raw := make([]byte, 2*size)
		if n, _ := c.read(address, raw); n != len(raw) {
			return unix.EFAULT
		}
		for one := range slices.Chunk(raw, size) {
			t := unix.Timespec{Sec: int64(binary.NativeEndian.Uint64(one))}
			if unit != time.Second {
				t.Nsec = int64(binary.NativeEndian.Uint64(one[8:])) * int64(unit)
			}
			times = append(times, t)
		}
	}
	return unix.UtimesNanoAt(f.fd, "", times, unix.AT_EMPTY_PATH)
}
