//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// standIn is what a command reads in place of a file: through a mount, or without namespaces from the broker.
type standIn struct {
	data    []byte
	changed time.Time // zero for now
	marked  []string  // of an index: the entries that Git is to skip in this copy alone
}

// standIns returns those of the view, and for each checkout an index in which Git is to skip the hidden files.
// Otherwise Git would try to compare them, and `git diff` would fail or print what was committed.
func standIns(v View) map[string]standIn {
	all := map[string]standIn{}
	for path, text := range v.StandIns {
		all[path] = standIn{data: []byte(text)}
	}
	byIndex := map[string][]string{}
	for _, path := range v.Hidden {
		if Within("/etc", path) {
			continue
		}
		if repo, ok := FindRepository(filepath.Dir(path)); ok && !Within(repo.Dir, path) {
			index := filepath.Join(repo.Dir, "index")
			byIndex[index] = append(byIndex[index], strings.TrimPrefix(path[len(repo.Top):], "/"))
		}
	}
	for path, names := range byIndex {
		path, err := filepath.EvalSymlinks(path)
		if err != nil || !WithinAny(v.trees(), path) || WithinAny(v.Hidden, path) {
			continue
		}
		// Git tells by the index's own time which of its entries are too fresh to trust.
		info, failure := os.Stat(path)
		if index, err := os.ReadFile(path); errors.Join(err, failure) == nil {
			if index, marked := skipWorktree(index, IDSize(filepath.Dir(path)), names, true); marked != nil {
				all[path] = standIn{index, info.ModTime(), marked}
			}
		}
	}
	return all
}

// replaceIndex lets Git put a new index in the place of one that has a stand-in. The marks stay out of the real file,
// where they would keep the user's own later changes from Git.
func (c *call) replaceIndex(source entry, path string, move func() error) error {
	f, err := c.find(file{fd: source.dir}.handle()+"/"+source.name, unix.O_NOFOLLOW)
	if err != nil || !f.is(unix.S_IFREG) {
		return unix.EINVAL
	}
	index, err := os.ReadFile(f.handle())
	if err != nil {
		return err
	}
	idSize, s := IDSize(filepath.Dir(path)), standIn{changed: time.Unix(f.stat.Mtim.Unix()), marked: c.standIns[path].marked}
	s.data, _ = skipWorktree(index, idSize, s.marked, true)
	plain, _ := skipWorktree(index, idSize, s.marked, false)
	if err := (standIn{data: plain, changed: s.changed}).writeTo(f.handle()); err != nil {
		return err
	}
	if c.Mode == Namespaces {
		if err := unix.Unmount(path, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW); err != nil {
			return err
		}
	}
	if err = move(); err == nil {
		c.standIns[path] = s
	}
	if c.Mode == Namespaces {
		return errors.Join(err, c.standIns[path].mount(path, c.view.Scratch))
	}
	return err
}

func (s standIn) writeTo(path string) error {
	return errors.Join(os.WriteFile(path, s.data, 0), os.Chtimes(path, s.changed, s.changed))
}

// mount covers path with the stand-in.
func (s standIn) mount(path string, scratch Scratch) error {
	if len(s.data) == 0 { // Landlock grants this file wherever it is mounted
		return bind("/dev/null", path)
	}
	cover, err := os.CreateTemp(string(scratch), "cover")
	if err != nil {
		return err
	}
	return errors.Join(cover.Close(), s.writeTo(cover.Name()), bind(cover.Name(), path), os.Remove(cover.Name()))
}

// giveStandIn answers the call with a copy of its own.
func (c *call) giveStandIn(s standIn, flags int) error {
	fd, err := unix.MemfdCreate(stageName, unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	c.held = append(c.held, fd)
	if err := s.writeTo(file{fd: fd}.handle()); err != nil {
		return err
	}
	return c.reopen(file{fd: fd, stat: unix.Stat_t{Mode: unix.S_IFREG}}, flags, 0)
}
