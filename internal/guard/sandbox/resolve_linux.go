//go:build linux && (amd64 || arm64)

package sandbox

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// call is one stopped system call. Its arguments are only a request: nothing that is read here is trusted.
type call struct {
	*broker
	notification
	held   []int
	locked bool
	value  int64 // what a call that succeeds returns
}

// name is a path argument: its address in the caller, and the caller's folder that it is relative to.
type name struct {
	dir     int32
	address uint64
}

// at is the name that is given by arguments n and n+1.
func (c *call) at(n int) name { return name{int32(c.args[n]), c.args[n+1]} }

// cwd is the name that is given by argument n alone.
func (c *call) cwd(n int) name { return name{unix.AT_FDCWD, c.args[n]} }

// fd stands for the open file in argument n.
func (c *call) fd(n int) name { return name{dir: int32(c.args[n])} }

func (c *call) int(n int) int { return int(int32(c.args[n])) }

// lock waits until no other broker of the run is making a change.
func (c *call) lock() {
	for !c.locked {
		c.locked = !errors.Is(unix.Flock(c.turn, unix.LOCK_EX), unix.EINTR)
	}
}

func (c *call) unlock() {
	if c.locked {
		_ = unix.Flock(c.turn, unix.LOCK_UN)
		c.locked = false
	}
}

func (c *call) release() {
	for _, fd := range c.held {
		_ = unix.Close(fd)
	}
	c.unlock()
}

// read fills as much of buffer as the caller has memory for.
func (c *call) read(address uint64, buffer []byte) (int, error) {
	local := []unix.Iovec{{Base: &buffer[0], Len: uint64(len(buffer))}}
	first := min(len(buffer), os.Getpagesize()-int(address%uint64(os.Getpagesize())))
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: first}, {Base: uintptr(address) + uintptr(first), Len: len(buffer) - first}}
	return unix.ProcessVMReadv(int(c.pid), local, remote, 0)
}

func (c *call) text(address uint64) (string, error) {
	var buffer [unix.PathMax]byte
	n, err := c.read(address, buffer[:])
	if err != nil {
		return "", err
	}
	text, _, ended := bytes.Cut(buffer[:n], []byte{0})
	if !ended {
		return "", unix.ENAMETOOLONG
	}
	return string(text), nil
}

func (c *call) proc() string { return "/proc/" + strconv.Itoa(int(c.pid)) }

// spell returns a path that means to the broker what the name means to the caller.
func (c *call) spell(n name, flags int) (string, error) {
	base := c.proc() + "/cwd"
	if n.dir != unix.AT_FDCWD {
		base = c.proc() + "/fd/" + strconv.Itoa(int(n.dir))
	}
	if n.address == 0 && flags&unix.AT_EMPTY_PATH != 0 {
		return base, nil
	}
	path, err := c.text(n.address)
	switch {
	case err != nil:
		return "", err
	case path == "" && flags&unix.AT_EMPTY_PATH != 0:
		return base, nil
	case path == "":
		return "", unix.ENOENT
	case path[0] != '/':
		return base + "/" + path, nil
	}
	for _, own := range [...][2]string{
		{"/proc/self", ""}, {"/proc/thread-self", ""}, {"/dev/fd", "/fd"},
		{"/dev/stdin", "/fd/0"}, {"/dev/stdout", "/fd/1"}, {"/dev/stderr", "/fd/2"},
	} {
		if Within(own[0], path) {
			return c.proc() + own[1] + path[len(own[0]):], nil
		}
	}
	return path, nil
}

// file is something that exists, held open until the call is answered.
type file struct {
	fd   int
	path string // where it really is; empty if it is nowhere in this file system, as a pipe or a deleted file
	stat unix.Stat_t
	// nameless is set on a file that the caller has open and that is deleted, or was made without a name.
	nameless bool
}

// handle is a path that leads to the file and to nothing else.
func (f file) handle() string { return "/proc/self/fd/" + strconv.Itoa(f.fd) }

func (f file) is(kind uint32) bool { return f.stat.Mode&unix.S_IFMT == kind }

func (c *call) find(path string, flags int) (f file, err error) {
	if f.fd, err = unix.Open(path, unix.O_PATH|unix.O_CLOEXEC|flags, 0); err != nil {
		return f, err
	}
	c.held = append(c.held, f.fd)
	if err := unix.Fstat(f.fd, &f.stat); err != nil {
		return f, err
	}
	f.nameless = f.stat.Nlink == 0 && path == c.proc()+"/fd/"+filepath.Base(path)
	where, err := os.Readlink(f.handle())
	if err != nil {
		return f, err
	}
	// The kernel also gives a path for a file of another mount namespace, where it may mean another place.
	var there unix.Stat_t
	if filepath.IsAbs(where) && unix.Lstat(where, &there) == nil && there.Dev == f.stat.Dev && there.Ino == f.stat.Ino {
		f.path = where
	}
	return f, nil
}

// file finds what a name stands for, under AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH.
func (c *call) file(n name, flags int) (file, error) {
	c.lock()
	path, err := c.spell(n, flags)
	if err != nil {
		return file{}, err
	}
	if itself, _ := c.spell(name{dir: n.dir}, unix.AT_EMPTY_PATH); flags&unix.AT_SYMLINK_NOFOLLOW != 0 && path != itself {
		return c.find(path, unix.O_NOFOLLOW)
	}
	return c.find(path, 0)
}

// entry is a name in a folder. It need not exist.
type entry struct {
	dir  int
	name string // with the slashes that followed it, which mean something to the kernel
	path string
}

// entry finds the folder of a name. What is no entry of a folder is left to the kernel.
func (c *call) entry(n name) (entry, error) {
	c.lock()
	path, err := c.spell(n, 0)
	if err != nil {
		return entry{}, err
	}
	return c.entryAt(path)
}

func (c *call) entryAt(path string) (entry, error) {
	parent, last := filepath.Split(strings.TrimRight(path, "/"))
	if last == "" || last == "." || last == ".." {
		return entry{}, errPass
	}
	dir, err := c.find(parent, unix.O_DIRECTORY)
	if err != nil || dir.path == "" {
		return entry{}, errPass
	}
	return entry{dir.fd, path[len(parent):], filepath.Join(dir.path, last)}, nil
}

// kind returns the entry's S_IFMT bits, or 0 if it does not exist.
func (e entry) kind() uint32 {
	var stat unix.Stat_t
	_ = unix.Fstatat(e.dir, filepath.Base(e.path), &stat, unix.AT_SYMLINK_NOFOLLOW)
	return stat.Mode & unix.S_IFMT
}

// permissions applies the caller's umask to the mode of a new file, which never runs as its owner.
func (c *call) permissions(mode int) (uint32, error) {
	umask, err := procNumber(c.proc()+"/status", "Umask", 8)
	return uint32(mode & (0o777 | unix.S_ISVTX) &^ umask), err
}

// procNumber reads a "Field:" line of a file in /proc.
func procNumber(path, field string, base int) (int, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	_, rest, _ := bytes.Cut(text, []byte("\n"+field+":\t"))
	digits, _, _ := bytes.Cut(rest, []byte("\n"))
	number, err := strconv.ParseInt(string(digits), base, 0)
	return int(number), err
}
