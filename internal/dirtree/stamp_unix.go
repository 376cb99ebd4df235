//go:build unix

package dirtree

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// Stamp returns what the system knows of a regular file without reading it, or "" for anything else.
// The stamp has the time of the inode's last change, which no program can set back.
// It is settled if that time is so far back that a later change cannot get the same one.
func Stamp(path string) (stamp string, settled bool) {
	var stat unix.Stat_t
	now := time.Now()
	if unix.Stat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return "", false
	}
	tick := 50 * time.Millisecond
	if stat.Ctim.Nsec == 0 { // the file system keeps whole seconds
		tick = 3 * time.Second
	}
	return fmt.Sprintf("%x-%x-%x-%x", stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()), now.Sub(time.Unix(stat.Ctim.Unix())) > tick
}
