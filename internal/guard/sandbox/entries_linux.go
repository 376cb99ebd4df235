//go:build linux && (amd64 || arm64)

package sandbox

import (
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// newEntry finds a name that the broker may make.
func (c *call) newEntry(n name) (entry, error) {
	e, err := c.entry(n)
	switch {
	case err != nil:
		return e, err
	case e.kind() != 0:
		return e, unix.EEXIST // `mkdir -p` passes through protected folders
	}
	if err := c.mayChange(e.path); err != nil {
		return e, err
	}
	return e, c.keep(Replace, e.path)
}

func (c *call) mkdir(n name, mode int) error { return c.mknod(n, mode&^unix.S_IFMT|unix.S_IFDIR) }

// mknod makes a folder too, which the system call of that name does not.
func (c *call) mknod(n name, mode int) error {
	kind := uint32(mode) & unix.S_IFMT
	if kind == unix.S_IFCHR || kind == unix.S_IFBLK {
		return unix.EPERM
	}
	e, err := c.newEntry(n)
	if err != nil {
		return err
	}
	permissions, err := c.permissions(mode)
	if err != nil {
		return err
	}
	if kind == unix.S_IFDIR {
		return unix.Mkdirat(e.dir, e.name, permissions)
	}
	return unix.Mknodat(e.dir, e.name, kind|permissions, 0)
}

func (c *call) symlink(address uint64, n name) error {
	e, err := c.newEntry(n)
	if err != nil {
		return err
	}
	if !c.mayLink(e.path) {
		return c.refuse(e.path)
	}
	target, err := c.text(address)
	if err != nil {
		return err
	}
	return unix.Symlinkat(target, e.dir, e.name)
}

// mayLink reports whether a symlink may stand at a path: it must not put files of its choice at protected paths.
func (b *broker) mayLink(path string) bool {
	return !b.pinned(path) && (!b.inProject(path) || b.rules().Linkable(path))
}

func (c *call) unlink(n name, flags int) error {
	e, err := c.entry(n)
	switch {
	case err != nil:
		return err
	case e.kind() == 0:
		return errPass
	}
	if err := c.mayChange(e.path); err != nil {
		return err
	}
	if c.pinned(e.path) {
		return c.refuse(e.path)
	}
	if err := c.keep(Replace, e.path); err != nil {
		return err
	}
	return unix.Unlinkat(e.dir, e.name, flags)
}

// link gives a file a second name only if it could be changed under its first.
func (c *call) link(from, to name, flags int) error {
	e, err := c.newEntry(to)
	if err != nil {
		return err
	}
	lookup := flags & unix.AT_EMPTY_PATH
	if flags&unix.AT_SYMLINK_FOLLOW == 0 {
		lookup |= unix.AT_SYMLINK_NOFOLLOW
	}
	f, err := c.file(from, lookup)
	switch {
	case err != nil:
		return err
	case !f.nameless && c.zone(f.path) != brokered:
		return unix.EXDEV
	case f.is(unix.S_IFLNK) && !c.mayLink(e.path):
		return c.refuse(e.path)
	}
	if err := c.keep(Replace, f.path); err != nil { // a write under the new name would change it
		return err
	}
	return unix.Linkat(unix.AT_FDCWD, f.handle(), e.dir, e.name, unix.AT_SYMLINK_FOLLOW)
}

func (c *call) rename(from, to name, flags int) error {
	source, err := c.entry(from)
	if err != nil {
		return err
	}
	target, err := c.entry(to)
	if err != nil {
		return err
	}
	switch a, b := c.zone(source.path), c.zone(target.path); {
	case source.kind() == 0 || a == free && b == free:
		return errPass
	case a == protected || a == outside || c.pinned(source.path):
		return c.refuse(source.path)
	case b == protected || b == outside || c.pinned(target.path):
		return c.refuse(target.path)
	case a != b:
		return unix.EXDEV // mv then copies, and each file is judged
	case flags&unix.RENAME_WHITEOUT != 0:
		return unix.EPERM
	}
	if err := c.mayMove(source.path, target.path); err != nil {
		return err
	}
	if flags&unix.RENAME_EXCHANGE != 0 {
		if err := c.mayMove(target.path, source.path); err != nil {
			return err
		}
		if err := c.keepMoved(target.path, source.path); err != nil {
			return err
		}
	}
	if err := c.keepMoved(source.path, target.path); err != nil {
		return err
	}
	move := func() error { return unix.Renameat2(source.dir, source.name, target.dir, target.name, uint(flags)) }
	if c.standIns[target.path].marked != nil {
		return c.replaceIndex(source, target.path, move)
	}
	return move()
}

// mayMove refuses to move a tree if anything in it is protected, where it is or where it would be.
func (b *broker) mayMove(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		moved := to + path[len(from):]
		switch {
		case err != nil:
			return err
		case b.zone(path) != brokered:
			return b.refuse(path)
		case b.zone(moved) != brokered, entry.Type() == fs.ModeSymlink && !b.mayLink(moved):
			return b.refuse(moved)
		}
		return nil
	})
}
