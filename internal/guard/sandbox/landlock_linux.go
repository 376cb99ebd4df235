//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock that brought what is used here.
const (
	abiRefer    = 2
	abiTruncate = 3
	abiScopes   = 6
	abiUnix     = 9
)

const (
	listing = unix.LANDLOCK_ACCESS_FS_READ_DIR
	reading = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	writing = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	devices = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
	// everyday is the rights of version 2, which are the bits up to REFER, and truncation.
	// Sockets are never granted: a command needs no grant to reach those that it made itself.
	everyday = (unix.LANDLOCK_ACCESS_FS_REFER<<1-1)&^devices | writing
)

// landlock binds the calling thread alone, which go-landlock cannot do.
func landlock(o order) error {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: everyday | devices}
	if o.ABI < abiTruncate {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if o.ABI >= abiScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL
	}
	if o.ABI >= abiUnix {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(ruleset))
	for access, paths := range grants(o) {
		for _, path := range paths {
			if err := grant(ruleset, path, access&attr.Handled_access_fs); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// grants lists the paths that get each set of rights.
func grants(o order) map[uint64][]string {
	const whole, device = reading | listing, reading | writing
	v := o.view
	paths := map[uint64][]string{
		whole:    {"/proc"},
		device:   {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"},
		everyday: o.free(),
	}
	for _, tree := range append([]string{v.Workspace}, v.Readable...) {
		if o.Mode == Namespaces || !HoldsAny(tree, v.Hidden) {
			paths[whole] = append(paths[whole], tree)
			continue
		}
		paths[listing] = append(paths[listing], tree)
		paths[reading] = append(paths[reading], Around(tree, v.Hidden)...)
	}
	if o.Mode == Namespaces {
		paths[device] = append(paths[device], "/dev/ptmx", "/dev/pts")
	}
	if o.ownTmp() {
		paths[whole] = append(paths[whole], "/tmp")
	}
	return paths
}

// free lists the folders in which the command needs no broker.
func (o order) free() []string {
	dirs := slices.Clone(o.view.Free)
	if o.ownShm() {
		dirs = append(dirs, "/dev/shm")
	}
	return dirs
}

// grant adds a rule. What has gone, or is out of the user's own reach, needs none.
func grant(ruleset uintptr, path string, access uint64) error {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EACCES) || errors.Is(err, unix.ELOOP) {
		return nil
	}
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	// A file takes only the rights that a file can have.
	for _, allowed := range []uint64{access, access & (reading | writing)} {
		rule := unix.LandlockPathBeneathAttr{Allowed_access: allowed, Parent_fd: int32(fd)}
		_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
		if errno == 0 {
			return nil
		}
		err = errno
	}
	return err
}
