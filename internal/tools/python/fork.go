package python

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"praison/internal/guard/proc"
)

// parent is a process that has imported the files and runs no tool. It forks a child for each run; see fork.py.
type parent struct {
	*child
	control  *os.File // closing it lets the parent end with its last child
	imported time.Time
}

// errNoFork means that the parent has died, or that a file which its import read has changed.
var errNoFork = errors.New("the Python process could not fork")

func (p *parent) fork(ctx context.Context, log func(string)) (*child, error) {
	c := &child{program: p.program, project: p.project, log: log, redact: p.redact}
	return c, c.connect(nil, func(stdin, stdout, stderr *os.File) (*proc.Tree, func() exit, error) {
		return p.ask(ctx, stdin, stdout, stderr)
	})
}

// ask sends the parent a child's pipes, and one on which it reports the child's id and later its exit code.
func (p *parent) ask(ctx context.Context, stdin, stdout, stderr *os.File) (*proc.Tree, func() exit, error) {
	report, reportEnd, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	err = sendFiles(p.control, stdin, stdout, stderr, reportEnd)
	closeAll(reportEnd)
	var pid int
	if err == nil {
		defer context.AfterFunc(ctx, func() { closeAll(report) })()
		_, err = fmt.Fscanln(report, &pid)
	}
	if err != nil {
		closeAll(report)
		return nil, nil, cmp.Or(context.Cause(ctx), errNoFork)
	}
	process, _ := os.FindProcess(pid) // it cannot fail on Unix
	defer func() { _ = process.Release() }()
	tree, err := proc.Adopt(process)
	if err != nil {
		return nil, nil, errors.Join(err, report.Close())
	}
	return tree, func() exit {
		defer report.Close()
		var code int
		switch _, err := fmt.Fscanln(report, &code); {
		case err != nil:
			return exit{-1, "the process that it was forked from died"}
		case code < 0:
			return exit{-1, "signal: " + syscall.Signal(-code).String()}
		}
		return exit{code, fmt.Sprint("exit status ", code)}
	}, nil
}
