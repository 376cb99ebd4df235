//go:build linux && (amd64 || arm64)

package sandbox

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// stageName is the first stage's argv[0].
const stageName = "praison-sandbox"

// lineFD is the stage's end of its line to praison.
const lineFD = 3

// hasStage is set once Main has returned. Without it, a first stage would run the whole program again.
var hasStage atomic.Bool

// Main takes over the process if it was started as a first stage, and otherwise returns at once.
func Main(rules func([][]string) Rules) {
	if len(os.Args) != 1 || os.Args[0] != stageName {
		hasStage.Store(true)
		return
	}
	// The main thread never ends, so it must not be the one that start confines.
	runtime.LockOSThread()
	line := os.NewFile(lineFD, "praison")
	if o, err := readOrder(bufio.NewReader(line)); err == nil {
		report := supervise(o, rules, line)
		_, _ = unix.Close(1), unix.Close(2) // praison reads them to their end
		_, _ = line.Write(report)           // if it has hung up, it wants no report
	}
	syscall.Exit(0)
}

// supervise runs the command to its end and returns the report.
func supervise(o order, rules func([][]string) Rules, line *os.File) []byte {
	if err := seclude(); err != nil {
		return encodeReport(Exit{}, ErrSetup, err)
	}
	o.standIns = standIns(o.view)
	b := newBroker(o, rules)
	b.keeper = newKeeper(line, o.Stopped)
	if o.Mode == Namespaces {
		if err := isolate(o); err != nil {
			return encodeReport(Exit{}, ErrNamespaces, err)
		}
		if err := hide(o); err != nil {
			return encodeReport(Exit{}, ErrSetup, err)
		}
	}
	program, err := lookPath(o.Process)
	if err != nil {
		return encodeReport(Exit{}, nil, err)
	}
	root, kind, err := start(o, program, b)
	if err != nil {
		return encodeReport(Exit{}, kind, err)
	}
	if o.Mode != None {
		go b.serve()
	}
	go func() {
		b.keeper.listen()
		endTree(o.Mode)
		b.keeper.noteStop()
		syscall.Exit(0)
	}()
	status, err := await(root)
	endTree(o.Mode)
	b.keeper.finish()
	return encodeReport(Exit{exitCode(status), b.lastRefused()}, nil, err)
}

// seclude keeps this process's files and memory from the command, and makes it the parent of every orphan.
func seclude() error {
	if err := unix.CloseRange(lineFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		unix.CloseOnExec(lineFD) // a kernel this old runs commands only unconfined
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// start confines a thread and forks the command from it. The thread then ends, and the others stay free to broker.
func start(o order, program string, b *broker) (pid int, kind, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if o.Mode != None {
			if err = confine(o, b); err != nil {
				kind = ErrSetup
				return
			}
		}
		pid, err = syscall.ForkExec(program, o.Argv, &syscall.ProcAttr{
			Dir: o.Dir, Env: o.Env, Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setsid: true},
		})
		if err != nil {
			err = fmt.Errorf("start %s: %w", o.Argv[0], err)
		}
	}()
	<-done
	return pid, kind, err
}

// confine binds the calling thread, and all that it starts.
func confine(o order, b *broker) (err error) {
	if b.turn, err = unix.Open(string(o.view.Scratch), unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
		return fmt.Errorf("open the scratch folder: %w", err)
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("give up new privileges: %w", err)
	}
	if err := landlock(o); err != nil {
		return fmt.Errorf("landlock: %w", err)
	}
	if err := dropCapabilities(); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	if b.listener, err = seccomp(o, b.calls); err != nil {
		return fmt.Errorf("seccomp: %w", err)
	}
	return nil
}

// dropCapabilities leaves root only the right to pass file modes, within what Landlock grants.
// With no new privileges, running a program brings none of the others back.
func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	kept := sets[0].Permitted & (1 << unix.CAP_DAC_OVERRIDE)
	sets = [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	return unix.Capset(&header, &sets[0])
}

// lookPath finds the program by the command's PATH, where exec.LookPath would use this process's.
func lookPath(p Process) (string, error) {
	name := p.Argv[0]
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, variable := range p.Env {
		dirs, ok := strings.CutPrefix(variable, "PATH=")
		if !ok {
			continue
		}
		for _, dir := range filepath.SplitList(dirs) {
			if !filepath.IsAbs(dir) {
				dir = filepath.Join(p.Dir, dir)
			}
			if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
				return program, nil
			}
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}
