//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// maxLinks is how many dangling symlinks the name of a new file may pass through.
const maxLinks = 40

func (c *call) open(n name, flags, mode int) error {
	path, err := c.spell(n, 0)
	if err != nil {
		return errPass
	}
	if flags&writeFlags == 0 {
		return c.openToRead(path, flags)
	}
	c.lock()
	exclusive := flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL
	for range maxLinks {
		if !exclusive {
			f, err := c.find(path, flags&(unix.O_NOFOLLOW|unix.O_DIRECTORY))
			if err == nil {
				if err := c.mayChange(f.path); err != nil {
					return err
				}
				if err := c.keepOpened(f, flags); err != nil {
					return err
				}
				return c.reopen(f, flags, mode)
			}
			if !errors.Is(err, unix.ENOENT) || flags&unix.O_CREAT == 0 {
				return errPass
			}
		}
		e, err := c.entryAt(path)
		if err != nil {
			return err
		}
		if target, err := os.Readlink(e.path); err == nil && !exclusive {
			path = target
			if !filepath.IsAbs(target) {
				path = filepath.Dir(e.path) + "/" + target
			}
			continue
		}
		if err := c.create(e, flags, mode); exclusive || !errors.Is(err, unix.EEXIST) {
			return err
		}
	}
	return unix.ELOOP
}

// openToRead opens what Landlock may not know of: a file in the workspace that is newer than the command.
// For a file that has a stand-in, it gives that.
func (c *call) openToRead(path string, flags int) error {
	if len(c.standIns) == 0 && !Within(c.proc(), path) && !Within(c.view.Workspace, path) {
		return errPass
	}
	f, err := c.find(path, flags&unix.O_NOFOLLOW)
	if s, ok := c.standIns[f.path]; ok {
		return c.giveStandIn(s, flags)
	}
	if err != nil || !c.mayRead(f.path) {
		return errPass
	}
	return c.reopen(f, flags, 0)
}

func (c *call) create(e entry, flags, mode int) error {
	if err := c.mayChange(e.path); err != nil {
		return err
	}
	permissions, err := c.permissions(mode)
	if err != nil {
		return err
	}
	if e.kind() != 0 {
		return unix.EEXIST
	}
	if err := c.keep(Replace, e.path); err != nil {
		return err
	}
	// O_EXCL follows no link, so this is the entry that was judged.
	fd, err := unix.Openat(e.dir, e.name, flags|unix.O_EXCL|unix.O_CLOEXEC, permissions)
	if err != nil {
		return err
	}
	return c.give(fd, flags)
}

func (c *call) reopen(f file, flags, mode int) (err error) {
	var permissions uint32
	open := func() error {
		fd, err := unix.Open(f.handle(), flags&^unix.O_NOFOLLOW|unix.O_CLOEXEC, permissions)
		if err != nil {
			return err
		}
		return c.give(fd, flags)
	}
	switch {
	case flags&unix.O_TMPFILE == unix.O_TMPFILE:
		if permissions, err = c.permissions(mode); err != nil {
			return err
		}
	case f.is(unix.S_IFIFO):
		return c.later(open) // it waits for the other end
	case !f.is(unix.S_IFREG):
		return errPass
	}
	return open()
}
