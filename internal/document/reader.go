package document

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"time"

	"praison/internal/guard/proc"
)

// The limits of time for a PDF.
const (
	maxStart    = 5 * time.Minute // the first start compiles PDFium, perhaps on a busy machine
	maxPage     = 30 * time.Second
	maxDocument = 10 * time.Minute
	maxIdle     = time.Minute // after which a child gives its memory back
)

// Reader reads documents. PDFs are read in child processes, because nothing else stops one that loops or fills the memory.
// They start when they are needed, at most one for each core, and each reads many files.
type Reader struct {
	cache     string
	pageLimit time.Duration
	slots     chan struct{}
	starting  sync.Mutex // so that one child compiles PDFium, and the others find it in the cache

	mu   sync.Mutex
	idle []*child
}

// NewReader returns a Reader that keeps the compiled PDFium under cacheDir. It starts and creates nothing.
// A program that reads PDFs must first call pdfium.Reexec.
func NewReader(cacheDir string) *Reader {
	return &Reader{cache: cacheDir, pageLimit: maxPage, slots: make(chan struct{}, min(runtime.GOMAXPROCS(0), 8))}
}

// Close ends the children that are idle. The Reader can still be used.
func (r *Reader) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.idle {
		c.expiry.Stop()
		c.stop()
	}
	r.idle = nil
}

type child struct {
	cmd    *exec.Cmd
	tree   *proc.Tree
	in     io.Writer
	out    *json.Decoder
	expiry *time.Timer // runs while it is idle
}

// ask has a child read a PDF, or draw some of its pages.
func (r *Reader) ask(ctx context.Context, data []byte, draw []int) ([]Reply, error) {
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	c, err := r.take(ctx)
	if err != nil {
		return nil, err
	}
	// A child that has died takes no bytes, which next then reports.
	_ = json.NewEncoder(c.in).Encode(Request{Size: len(data), Draw: draw})
	_, _ = c.in.Write(data)
	ctx, cancel := context.WithTimeoutCause(ctx, maxDocument, fmt.Errorf("the PDF took more than %v to read; split it", maxDocument))
	defer cancel()
	var replies []Reply
	for {
		reply, err := c.next(ctx, r.pageLimit)
		switch {
		case err == nil && !reply.Done:
			replies = append(replies, reply)
			continue
		case err != nil:
			c.stop()
		default:
			r.keep(c)
		}
		if reply.Error != "" {
			err = errors.New(reply.Error)
		}
		if err != nil {
			return nil, err
		}
		return replies, nil
	}
}

// take returns an idle child, or else a new one.
func (r *Reader) take(ctx context.Context) (*child, error) {
	if c := r.takeIdle(); c != nil {
		return c, nil
	}
	r.starting.Lock()
	defer r.starting.Unlock()
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	c := &child{cmd: exec.Command(self, ChildFlag, r.cache)}
	c.cmd.Env = []string{}
	if c.in, err = c.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := c.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if c.tree, err = proc.Start(c.cmd); err != nil {
		return nil, err
	}
	c.out = json.NewDecoder(out)
	ready, err := c.next(ctx, maxStart)
	if err == nil && ready.Error != "" {
		err = errors.New(ready.Error)
	}
	if err != nil {
		c.stop()
		return nil, fmt.Errorf("the PDF reader did not start: %w", err)
	}
	return c, nil
}

func (r *Reader) takeIdle() (c *child) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := len(r.idle) - 1; last >= 0 {
		c, r.idle = r.idle[last], r.idle[:last]
		c.expiry.Stop()
	}
	return c
}

func (r *Reader) keep(c *child) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle = append(r.idle, c)
	c.expiry = time.AfterFunc(maxIdle, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if i := slices.Index(r.idle, c); i >= 0 {
			r.idle = slices.Delete(r.idle, i, i+1)
			c.stop()
		}
	})
}

// next waits for a reply. After an error the child is of no more use.
func (c *child) next(ctx context.Context, limit time.Duration) (reply Reply, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the PDF reader spent more than %v on one page", limit))
	defer cancel()
	spare := context.AfterFunc(ctx, c.tree.Kill)
	err = c.out.Decode(&reply)
	if !spare() {
		return Reply{}, context.Cause(ctx)
	}
	if err != nil {
		return Reply{}, errors.New("the PDF reader crashed; saving or printing the file as a PDF again may repair it")
	}
	return reply, nil
}

func (c *child) stop() {
	c.tree.Kill()
	_ = c.cmd.Wait() // it reports the kill
}
