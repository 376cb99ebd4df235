package python

import (
	"bufio"
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"praison/internal/fault"
	"praison/internal/guard/proc"
	"praison/internal/tools"
)

//go:embed praison_host/*.py
var host embed.FS

const (
	maxMessage = 64 << 20               // bytes of one result
	maxLine    = 1 << 20                // bytes of a printed line, past which it is shown in parts
	exitGrace  = 3 * time.Second        // for a child to run its exit handlers
	stopGrace  = 500 * time.Millisecond // for a coroutine to notice that it was cancelled, or a pipe to drain
)

// child is one Python process. It is safe for concurrent use.
type child struct {
	tree      *proc.Tree
	program   string // the interpreter
	project   project
	workspace string // where it imported the files
	stdin     io.WriteCloser
	redact    func(string) string
	done      chan struct{} // closed when the process and all that served it have ended
	writing   sync.Mutex

	mu       sync.Mutex
	last     int
	pending  map[int]request
	log      func(string) // may be nil
	lastLine string
	cause    error // why it ended
}

// starter starts a process on the given pipes. Its wait returns when the process has ended.
type starter func(stdin, stdout, stderr *os.File) (tree *proc.Tree, wait func() exit, err error)

// exit is how a process ended.
type exit struct {
	code int
	text string
}

// start runs the host in a new interpreter.
func start(cmd *exec.Cmd, p project, cache string, log func(string), redact func(string) string) (*child, error) {
	boot, modules, err := hostSources()
	if err != nil {
		return nil, err
	}
	cmd.Args = append(cmd.Args, "-c", boot, cache)
	c := &child{program: cmd.Path, project: p, log: log, redact: redact}
	return c, c.connect(modules, func(stdin, stdout, stderr *os.File) (*proc.Tree, func() exit, error) {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
		tree, err := proc.Start(cmd)
		if err != nil {
			return nil, nil, fault.New(fault.MissingDeps, "cannot start Python: %w", err)
		}
		return tree, func() exit {
			_ = cmd.Wait() // ProcessState says the same
			return exit{cmd.ProcessState.ExitCode(), cmd.ProcessState.String()}
		}, nil
	})
}

// connect starts the process and sends it the host's modules, if it needs them.
// The pipes are our own, so that waiting ends when Python does and not when its last descendant does.
func (c *child) connect(modules []byte, start starter) error {
	stdin, requests, err1 := os.Pipe()
	replies, stdout, err2 := os.Pipe()
	prints, stderr, err3 := os.Pipe()
	defer closeAll(stdin, stdout, stderr)
	c.stdin, c.pending, c.done = requests, map[int]request{}, make(chan struct{})
	var wait func() exit
	err := cmp.Or(err1, err2, err3)
	if err == nil {
		c.tree, wait, err = start(stdin, stdout, stderr)
	}
	if err != nil {
		closeAll(requests, replies, prints)
		return err
	}
	c.writing.Lock()
	go c.watch(wait, modules, replies, prints)
	return nil
}

func closeAll(pipes ...io.Closer) {
	for _, pipe := range pipes {
		_ = pipe.Close() // a pipe has nothing to save
	}
}

// hostSources returns boot.py, and the other modules in the form that it reads.
func hostSources() (boot string, sources []byte, err error) {
	var parts [][]byte
	err = fs.WalkDir(host, "praison_host", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := host.ReadFile(path)
		if entry.Name() == "boot.py" {
			boot = string(text)
		} else {
			parts = append(parts, []byte(strings.NewReplacer("/__init__.py", "", ".py", "", "/", ".").Replace(path)), text)
		}
		return err
	})
	joined := bytes.Join(parts, []byte{0})
	return boot, fmt.Appendf(nil, "%d\n%s", len(joined), joined), err
}

// watch owns the child's goroutines. It is started with the writing lock held.
func (c *child) watch(wait func() exit, modules []byte, replies, prints *os.File) {
	var wg sync.WaitGroup
	wg.Go(func() {
		defer c.writing.Unlock()
		_, _ = c.stdin.Write(modules) // it fails only if the child has ended, which wait reports
	})
	wg.Go(func() { c.readReplies(replies, &wg) })
	wg.Go(func() { c.readPrints(prints) })
	end := wait()
	c.tree.Kill()
	// A descendant that left the tree may hold the pipes open.
	closePipes := func() { closeAll(c.stdin, replies, prints) }
	timer := time.AfterFunc(stopGrace, closePipes)
	wg.Wait()
	timer.Stop()
	closePipes()

	c.mu.Lock()
	if c.cause == nil {
		c.cause = c.death(end)
	}
	c.mu.Unlock()
	close(c.done)
}

func (c *child) death(end exit) error {
	said := ""
	if c.lastLine != "" {
		said = " after it printed: " + c.lastLine
	}
	status := fault.Failed
	if c.lastLine != "" && (end.code == 127 || strings.HasPrefix(c.lastLine, "Python 3.9 or later")) {
		status = fault.MissingDeps // 127 is from a version manager's shim
	}
	return fault.New(status, "Python ended (%s)%s", end.text, said)
}

func (c *child) readPrints(pipe io.Reader) {
	lines := bufio.NewScanner(pipe)
	lines.Buffer(nil, maxLine)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		return bufio.ScanLines(data, atEOF || len(data) == maxLine)
	})
	for lines.Scan() {
		c.print(lines.Text())
	}
}

func (c *child) print(line string) {
	if strings.TrimSpace(line) == "" {
		return
	}
	line = c.redact(line)
	c.mu.Lock()
	log := c.log
	c.lastLine = tools.Clip(line, 300)
	c.mu.Unlock()
	if log != nil {
		log(line)
	}
}

func (c *child) setLog(log func(string)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.log, c.lastLine = log, ""
}

func (c *child) kill(cause error) {
	c.mu.Lock()
	if c.cause == nil {
		c.cause = cause
	}
	c.mu.Unlock()
	c.tree.Kill()
}

func (c *child) alive() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cause == nil
}

func (c *child) ended() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// stop lets an idle child end as a script does, so that its files are flushed, and waits for it.
func (c *child) stop() {
	if c.busy() {
		c.kill(fault.New(fault.Failed, "Python was stopped, because the run ended"))
	}
	_ = c.stdin.Close() // watch has closed it if the child has ended
	select {
	case <-c.done:
	case <-time.After(exitGrace):
		c.print(fmt.Sprintf("Python was stopped %s after the run ended: a thread or an exit handler was still at work", exitGrace))
		c.tree.Kill()
		<-c.done
	}
}
