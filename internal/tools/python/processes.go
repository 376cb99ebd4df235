package python

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"praison/internal/fault"
)

// importLife is how long an import is forked from. It keeps what the import took from the clock recent in a bot or a server.
const importLife = time.Minute

// processes gives each run a Python process of its own, which no other run has before or after it.
// The first run gets the one that described the tools, so a single run pays for no fork.
// Later runs in the same workspace get a fork of one more import, or else a new interpreter.
type processes struct {
	options Options
	project project
	imports lock // limits how many interpreters start at once, so that none runs out of time

	choosing   lock   // guards the next four
	unused     *child // has imported the files, and served no run
	parent     *parent
	previous   string // the last run's workspace
	unforkable bool

	mu     sync.Mutex
	all    []*child
	closed bool
}

func newProcesses(options Options, p project) *processes {
	return &processes{options: options, project: p, imports: make(lock, max(4, runtime.NumCPU())), choosing: make(lock, 1), unforkable: !canFork}
}

// take returns a process that has imported the files in the workspace. The caller stops it.
func (p *processes) take(ctx context.Context, workspace string, log func(string)) (*child, error) {
	var failed *parent
	for {
		c, from, err := p.choose(ctx, workspace, log, failed)
		switch {
		case c != nil || err != nil:
			return c, err
		case from == nil:
			c, _, err = p.load(ctx, workspace, log, nil)
			return c, err
		}
		if c, err = p.add(from.fork(ctx, log)); !errors.Is(err, errNoFork) {
			return c, err
		}
		failed = from
	}
}

// choose returns a process, or a parent to fork one from, or neither if the run needs an import of its own.
func (p *processes) choose(ctx context.Context, workspace string, log func(string), failed *parent) (*child, *parent, error) {
	if err := p.choosing.acquire(ctx); err != nil {
		return nil, nil, err
	}
	defer p.choosing.release()
	again := p.previous == workspace
	p.previous = workspace
	switch c, from := p.unused, p.parent; {
	case c != nil && c.workspace == workspace && c.alive():
		p.unused = nil
		c.setLog(log)
		return c, nil, nil
	case from != nil && from != failed && from.workspace == workspace && time.Since(from.imported) < importLife:
		return nil, from, nil
	case !again || p.unforkable:
		return nil, nil, nil
	}
	p.retireParent()
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	c, forks, err := p.load(ctx, workspace, log, theirs)
	closeAll(theirs)
	if !forks {
		closeAll(ours)
		p.unforkable = err == nil
		return c, nil, err
	}
	p.parent = &parent{child: c, control: ours, imported: time.Now()}
	c, err = p.add(p.parent.fork(ctx, log)) // a parent never finds its import too old for the first fork
	return c, nil, err
}

func (p *processes) retireParent() {
	if p.parent != nil {
		closeAll(p.parent.control)
		p.parent = nil
	}
}

// load starts an interpreter and imports the files. Given a socket, it becomes a parent if forking is safe.
func (p *processes) load(ctx context.Context, workspace string, log func(string), control *os.File) (c *child, forks bool, err error) {
	if err := p.imports.acquire(ctx); err != nil {
		return nil, false, err
	}
	defer p.imports.release()
	if c, err = p.add(startHost(p.options, p.project, log, control)); err != nil {
		return nil, false, err
	}
	c.workspace = workspace
	if err := c.prompt(ctx, "load", map[string]any{"project": p.project, "workspace": workspace, "fork": control != nil}, &forks); err != nil {
		c.stop()
		return nil, false, err
	}
	return c, forks, nil
}

// add notes a process that has just started, for close to stop.
func (p *processes) add(c *child, err error) (*child, error) {
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		c.stop()
		return nil, fault.New(fault.Failed, "%s is closed", p.options.Label)
	}
	p.all = append(slices.DeleteFunc(p.all, (*child).ended), c)
	return c, nil
}

// prompt asks something outside any run, of the process that the next run gets.
func (p *processes) prompt(ctx context.Context, op string, with, value any) (err error) {
	if err := p.choosing.acquire(ctx); err != nil {
		return err
	}
	defer p.choosing.release()
	if p.unused == nil || !p.unused.alive() {
		workspace := absolute(p.options.Workspace)
		if resolved, err := filepath.EvalSymlinks(workspace); err == nil {
			workspace = resolved // as a guard's policy has it
		}
		if p.unused, _, err = p.load(ctx, workspace, p.options.Log, nil); err != nil {
			return err
		}
	}
	return p.unused.prompt(ctx, op, with, value)
}

func (p *processes) close() {
	p.mu.Lock()
	p.closed = true
	all := p.all
	p.mu.Unlock()
	var wg sync.WaitGroup
	for _, c := range all {
		wg.Go(c.stop)
	}
	p.choosing <- struct{}{}
	p.retireParent()
	p.choosing.release()
	wg.Wait()
}

// lock is a semaphore that can be waited for under a context.
type lock chan struct{}

func (l lock) acquire(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l lock) release() { <-l }
