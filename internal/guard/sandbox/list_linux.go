//go:build linux && (amd64 || arm64)

package sandbox

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// maxListing is the most bytes of entries that one call gets.
const maxListing = 64 << 10

// foldersWithHidden returns the folders of the project that have a hidden entry.
func (o order) foldersWithHidden() map[string]bool {
	folders, trees := map[string]bool{}, o.view.trees()
	for _, path := range o.view.Hidden {
		if _, stands := o.view.StandIns[path]; !stands && !Within("/etc", path) && WithinAny(trees, filepath.Dir(path)) {
			folders[filepath.Dir(path)] = true
		}
	}
	return folders
}

// list answers getdents64 without the hidden entries, so that whatever copies, packs or searches a tree does not stop at them.
// This is no protection, which mounts and Landlock give.
func (c *call) list() error {
	number := strconv.Itoa(c.int(0))
	if path, _ := os.Readlink(c.proc() + "/fd/" + number); !c.filtered[path] {
		return errPass
	}
	f, err := c.find(c.proc()+"/fd/"+number, unix.O_DIRECTORY)
	if err != nil || !c.filtered[f.path] {
		return errPass
	}
	// The caller's place in the folder can be read but not moved, so it gets the broker's descriptor in place of its own.
	info, err := os.ReadFile(c.proc() + "/fdinfo/" + number)
	var place int64
	var flags int
	if err == nil {
		_, err = fmt.Sscanf(string(info), "pos: %d\nflags: %o", &place, &flags)
	}
	if err != nil || flags&unix.O_PATH != 0 {
		return errPass
	}
	dir, err := unix.Open(f.handle(), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	c.held = append(c.held, dir)
	if _, err := unix.Seek(dir, place, io.SeekStart); err != nil {
		return err
	}
	shown, err := c.readShown(dir, f.path, min(uint32(c.args[2]), maxListing))
	if len(shown) > 0 {
		local, remote := unix.Iovec{Base: &shown[0], Len: uint64(len(shown))}, unix.RemoteIovec{Base: uintptr(c.args[1]), Len: len(shown)}
		_, err = unix.ProcessVMWritev(int(c.pid), []unix.Iovec{local}, []unix.RemoteIovec{remote}, 0)
	}
	if err = errors.Join(err, c.addFD(dir, c.int(0), unix.SECCOMP_ADDFD_FLAG_SETFD, flags)); err == nil {
		c.value = int64(len(shown))
	}
	return err
}

// readShown returns the next entries of a folder that are not hidden, each a struct linux_dirent64. At its end there are none.
func (b *broker) readShown(dir int, path string, size uint32) (shown []byte, err error) {
	const lengthAt, nameAt = 16, 19
	for buffer := make([]byte, size); shown == nil; {
		n, err := unix.Getdents(dir, buffer)
		if err != nil || n == 0 {
			return nil, err
		}
		for rest := buffer[:n]; len(rest) > 0; {
			length := binary.NativeEndian.Uint16(rest[lengthAt:])
			name, _, _ := bytes.Cut(rest[nameAt:length], []byte{0})
			entry := path + "/" + string(name)
			if _, stands := b.view.StandIns[entry]; stands || !b.hidden[entry] {
				shown = append(shown, rest[:length]...)
			}
			rest = rest[length:]
		}
	}
	return shown, nil
}
