//go:build linux && (amd64 || arm64)

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// patience is how long the first stage has to end the tree once it is told to.
const patience = 500 * time.Millisecond

// Available returns the kernel's version of Landlock, or why it can give no sandbox. It starts no process.
func Available() (abi int, err error) {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0, errors.New("this kernel has no Landlock, or a container keeps it from us")
	}
	// With no filter given, a kernel that knows the flags gets as far as reading it.
	_, _, errno = unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, filterFlags, 0)
	if version < abiRefer || errno != unix.EFAULT {
		return 0, errors.New("it needs the Landlock and seccomp of Linux 5.19 or later")
	}
	return int(version), nil
}

// Run runs a process, and ends its whole tree when it ends, when ctx does, or when this process dies.
// After ErrNamespaces or ErrSetup the command has not run.
func Run(ctx context.Context, p Process, c Confinement) (Exit, error) {
	if !hasStage.Load() {
		return Exit{}, errors.New("this program runs commands, so its main or TestMain must first call guard.Reexec")
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	view := func() (View, error) { return View{}, nil }
	if c.Mode != None {
		view = sync.OnceValues(c.View)
		workers.Go(func() { _, _ = view() }) // while the stage starts
	}
	ours, theirs, err := connect()
	if err != nil {
		return Exit{}, err
	}
	// The stage is not confined, so it gets nothing of the command's environment. It collects no garbage early on,
	// because the confined thread would signal the others for that before any broker was there to allow it.
	env := []string{"GOMAXPROCS=2", "GOGC=off", "GOMEMLIMIT=32MiB"}
	attr := &syscall.ProcAttr{Dir: "/", Env: env, Sys: &syscall.SysProcAttr{Setsid: true}}
	for _, fd := range theirs {
		attr.Files = append(attr.Files, uintptr(fd))
	}
	if c.Mode == Namespaces {
		unshare(attr.Sys, c.Network)
	}
	stage, err := syscall.ForkExec("/proc/self/exe", []string{stageName}, attr)
	for _, fd := range theirs {
		_ = unix.Close(fd)
	}
	if err != nil {
		closeAll(ours)
		return Exit{}, fmt.Errorf("%w: %w", c.Mode.failure(), err)
	}
	input, line := ours[0], ours[lineFD]
	workers.Go(func() {
		_, _ = input.WriteString(p.Input) // a command need not read it
		_ = input.Close()
	})
	var streams sync.WaitGroup
	streams.Go(func() { _, _ = io.Copy(p.Output, ours[1]) })
	streams.Go(func() { _, _ = io.Copy(p.Errors, ours[2]) })

	hangUp := context.AfterFunc(ctx, func() { _ = line.Close() })
	exit, err := converse(line, order{Process: p, Confinement: c}, view)
	hangUp()
	_ = line.Close()
	if err == nil {
		// The report comes when the tree has ended. Nobody need wait for the kernel to take the namespaces down.
		go reap(stage)
	} else {
		reap(stage)
	}
	stuck := time.AfterFunc(patience, func() { closeAll(ours) })
	streams.Wait()
	stuck.Stop()
	closeAll(ours)
	if err != nil && ctx.Err() != nil {
		return Exit{}, context.Cause(ctx)
	}
	return exit, err
}

// connect makes the stage's three streams and its line, in the order of its descriptors.
// The streams are pipes, because /dev/stdout cannot open a socket.
func connect() (ours []*os.File, theirs []int, err error) {
	for n := range lineFD + 1 {
		var ends [2]int
		if n == lineFD {
			ends, err = unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
		} else {
			err = unix.Pipe2(ends[:], unix.O_CLOEXEC)
		}
		if err != nil {
			closeAll(ours)
			for _, fd := range theirs {
				_ = unix.Close(fd)
			}
			return nil, nil, err
		}
		if n == 0 {
			ends[0], ends[1] = ends[1], ends[0]
		}
		_ = unix.SetNonblock(ends[0], true) // it fails only for a bad descriptor
		ours = append(ours, os.NewFile(uintptr(ends[0]), stageName))
		theirs = append(theirs, ends[1])
	}
	return ours, theirs, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// reap waits for a stage that has been told to end, and kills it if it does not.
func reap(stage int) {
	process, err := os.FindProcess(stage)
	if err != nil {
		return
	}
	defer time.AfterFunc(patience, func() { _ = process.Kill() }).Stop()
	_, _ = process.Wait() // its report has said how the command ended
}

func converse(line *os.File, o order, view func() (View, error)) (exit Exit, err error) {
	if o.view, err = view(); err != nil {
		return Exit{}, err
	}
	if _, err := line.Write(o.encode()); err != nil {
		return Exit{}, errHungUp
	}
	return readReport(line, o.Keep)
}

// failure is the error of a first stage that could not be started or could not set up its mounts.
func (m Mode) failure() error {
	if m == Namespaces {
		return ErrNamespaces
	}
	return ErrSetup
}

// unshare asks for new namespaces, in which the user keeps their own identity.
func unshare(attr *syscall.SysProcAttr, network bool) {
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	if !network {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	uid, gid := os.Geteuid(), os.Getegid()
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	if uid == 0 { // root may work in a checkout that another user owns
		attr.UidMappings, attr.GidMappings = allIDs("uid_map"), allIDs("gid_map")
	} else {
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_PTRACE}
	}
}

// allIDs maps each ID of this user namespace to itself.
func allIDs(file string) []syscall.SysProcIDMap {
	text, _ := os.ReadFile("/proc/self/" + file) // a kernel without it refuses the namespace too
	var ids []syscall.SysProcIDMap
	for line := range strings.Lines(string(text)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil {
			ids = append(ids, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
		}
	}
	return ids
}
