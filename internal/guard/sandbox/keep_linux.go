//go:build linux && (amd64 || arm64)

package sandbox

import (
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// maxCopiedForAppend is the size up to which a file is copied even for an append. The command could take O_APPEND off
// its descriptor again, and to watch for that would slow every program down.
const maxCopiedForAppend = 1 << 20

// keeper has praison keep the original of a path before the broker changes it.
type keeper struct {
	line    *os.File
	stopped string // Confinement.Stopped; empty if nothing is kept
	folder  int    // that holds it, opened before mounts hide it
	answers chan byte
	hungUp  atomic.Bool
	asked   atomic.Bool

	mu   sync.Mutex // held from a question to its answer
	kept map[string]ChangeKind
}

func newKeeper(line *os.File, stopped string) *keeper {
	k := &keeper{line: line, stopped: stopped, folder: -1, answers: make(chan byte, 1), kept: map[string]ChangeKind{}}
	if stopped != "" {
		k.folder, _ = unix.Open(filepath.Dir(stopped), unix.O_PATH|unix.O_CLOEXEC, 0) // without the note, an undo asks for --force
	}
	return k
}

// listen passes praison's answers on, and returns when it hangs up or dies.
func (k *keeper) listen() {
	defer close(k.answers)
	var answer [1]byte
	for {
		if _, err := k.line.Read(answer[:]); err != nil {
			k.hungUp.Store(true)
			return
		}
		k.answers <- answer[0]
	}
}

// noteStop records when the command was ended, for an undo that follows a kill of praison itself.
func (k *keeper) noteStop() {
	if !k.asked.Load() {
		return
	}
	if fd, err := unix.Openat(k.folder, filepath.Base(k.stopped), unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC|unix.O_CLOEXEC, 0o600); err == nil {
		_ = unix.Close(fd)
	}
}

// finish frees the line for the report: no question follows it.
func (k *keeper) finish() {
	k.mu.Lock()
	if k.hungUp.Load() {
		k.noteStop()
	}
}

func (k *keeper) ask(change Change) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if kind := k.kept[change.Path]; change.Kind != Move && (kind == Replace || kind == change.Kind) {
		return nil
	}
	k.asked.Store(true)
	if _, err := k.line.Write(change.encode()); err != nil || <-k.answers != changeKept {
		return unix.EACCES
	}
	k.kept[change.Path] = change.Kind
	return nil
}

// keep returns nil once a path that the broker is about to change can be restored.
func (b *broker) keep(kind ChangeKind, path string) error {
	return b.announce(Change{Kind: kind, Path: path})
}

func (b *broker) announce(change Change) error {
	if b.keeper.stopped == "" || !b.inProject(change.Path) {
		return nil
	}
	return b.keeper.ask(change)
}

// keepMoved is keep for a rename. To or from the run's own /tmp, only one of its ends is in the project.
func (b *broker) keepMoved(from, to string) error {
	if b.inProject(from) != b.inProject(to) {
		return unix.EXDEV // mv then copies
	}
	return b.announce(Change{Move, from, to})
}

// keepOpened is keep for a file that is about to be opened with flags that may change it.
func (b *broker) keepOpened(f file, flags int) error {
	switch {
	case !f.is(unix.S_IFREG) || flags&(unix.O_ACCMODE|unix.O_TRUNC) == unix.O_RDONLY:
		return nil
	case flags&(unix.O_ACCMODE|unix.O_APPEND|unix.O_TRUNC) == unix.O_WRONLY|unix.O_APPEND && f.stat.Size > maxCopiedForAppend:
		return b.keep(Extend, f.path)
	}
	return b.keep(Replace, f.path)
}

// resize answers ftruncate and fallocate, with which a descriptor that was opened to append can destroy bytes too.
func (c *call) resize() error {
	if f, err := c.file(c.fd(0), unix.AT_EMPTY_PATH); err == nil && c.zone(f.path) == brokered {
		if err := c.keep(Replace, f.path); err != nil {
			return err
		}
	}
	return errPass
}
