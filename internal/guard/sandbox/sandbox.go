// Package sandbox runs one command, confined by the Linux kernel, and ends all that it started.
// It re-executes this binary as a first stage, which confines the command and then stays as its parent and broker.
//
// Landlock can only grant whole trees, so it cannot keep .git or a file that does not exist yet from a command
// that may write the folder around it. The command is therefore granted no change to the workspace at all.
// Seccomp hands each such call to the broker, which judges the path and makes the change itself.
package sandbox

import (
	"errors"
	"io"
	"slices"
	"syscall"

	"praison/internal/dirtree"
)

// Mode is how commands are confined.
type Mode string

// The modes, strongest first.
const (
	Namespaces Mode = "namespaces" // user, mount, PID, IPC and network namespaces, on top of all that Landlock has
	Landlock   Mode = "landlock"   // Landlock and seccomp
	None       Mode = "none"
)

// The ways in which a command does not start.
var (
	ErrNamespaces = errors.New("namespaces are refused")
	ErrSetup      = errors.New("the sandbox could not be set up")
)

// Process is a command and its streams.
type Process struct {
	Argv           []string
	Dir            string
	Env            []string
	Input          string
	Output, Errors io.Writer
}

// Confinement says how a process is confined.
type Confinement struct {
	Mode    Mode
	Network bool
	ABI     int // the version of Landlock to use, at most what Available gives
	// View is called while the first stage starts. Mode None has no use for it.
	View func() (View, error)
	// Keep, if set, is called before the command first changes a path of the workspace. False refuses the change.
	Keep func(Change) bool
	// Stopped is a file that the first stage makes if it has to end a command that Keep has heard of.
	Stopped string
}

// Change is what a command is about to do to a path.
type Change struct {
	Kind     ChangeKind
	Path, To string
}

// ChangeKind says how much of a file a change puts at risk.
type ChangeKind string

// The kinds of change.
const (
	Replace ChangeKind = "replace" // it is made, written or removed
	Extend  ChangeKind = "extend"  // its bytes stay where they are
	Move    ChangeKind = "move"    // to To, with all that is in it
)

// View is what a command sees of the file system. Its paths are absolute and free of symlinks.
type View struct {
	Workspace string
	Scratch   Scratch
	Free      []string          // the folders in which it may do as it likes
	Git       []string          // Git's folders, wherever they lie, if the Rules let it write a part of them
	Readable  []string          // trees and files besides the workspace
	Hidden    []string          // what exists in those or in the workspace, and may not be read
	StandIns  map[string]string // the text that is read in place of some of the hidden files, which may lie anywhere
	Pinned    []string          // paths whose parents may not be moved, nor be made as links
	Rules     [][]string        // what Main's argument makes the Rules of
}

// Rules judges the paths in the workspace, which need not exist.
type Rules interface {
	Readable(path string) bool
	Writable(path string) bool
	// Linkable reports whether a symlink may stand at a writable path, given that it may lead to a folder.
	Linkable(path string) bool
}

// Exit is how a command ended.
type Exit struct {
	Code    int    // 128 plus the number of the signal, if one ended it
	Refused string // the last path that it was not allowed to change, if any
}

// Within reports whether a clean path is dir or lies in it.
func Within(dir, path string) bool {
	_, within := dirtree.Below(dir, path)
	return within
}

// WithinAny reports whether a clean path is, or lies in, one of dirs.
func WithinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(dir, path) })
}

// HoldsAny reports whether one of paths is, or lies in, dir.
func HoldsAny(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return Within(dir, path) })
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
