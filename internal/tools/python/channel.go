package python

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"praison/internal/fault"
	"praison/internal/tools"
)

// message is a line of the channel, in either direction.
type message struct {
	ID    int             `json:"id"`
	Op    string          `json:"op,omitempty"`
	With  any             `json:"with,omitempty"`
	Value json.RawMessage `json:"value,omitempty"`
	Error *problem        `json:"error,omitempty"`

	Ask  int             `json:"ask,omitempty"` // numbers a call of a built-in, and its answer
	Tool string          `json:"tool,omitempty"`
	Args json.RawMessage `json:"args,omitempty"`
}

// request is a message that waits for its reply.
type request struct {
	ctx       context.Context
	run       *tools.Run // nil outside a run
	coroutine bool
	reply     chan message
}

func (c *child) readReplies(pipe io.Reader, wg *sync.WaitGroup) {
	// A built-in that the child still waits for ends with it.
	alive, died := context.WithCancel(context.Background())
	defer died()
	lines := bufio.NewScanner(pipe)
	lines.Buffer(nil, maxMessage)
	for lines.Scan() {
		var m message
		// A sitecustomize can print before the host has taken stdout for itself.
		if !bytes.HasPrefix(lines.Bytes(), []byte(`{"id"`)) {
			c.print(lines.Text())
			continue
		}
		if err := json.Unmarshal(lines.Bytes(), &m); err != nil {
			c.kill(fault.New(fault.Failed, "Python's reply is not JSON: %w", err))
			return
		}
		asker, ok := c.find(m)
		switch {
		case m.Ask != 0:
			wg.Go(func() { c.send(answer(alive, asker, m)) })
		case ok:
			asker.reply <- m
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		c.kill(fault.New(fault.Failed, "a Python tool's result is larger than %d MB", maxMessage>>20))
	}
}

// find returns the request that a message belongs to. A thread that a tool started belongs to the latest.
func (c *child) find(m message) (request, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m.ID == 0 {
		for id := range c.pending {
			m.ID = max(m.ID, id)
		}
	}
	found, ok := c.pending[m.ID]
	if m.Ask == 0 {
		delete(c.pending, m.ID)
	}
	return found, ok
}

func (c *child) send(m message) {
	line, err := json.Marshal(m)
	if err != nil {
		c.kill(err)
		return
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	_, _ = c.stdin.Write(append(line, '\n')) // it fails only if the child has ended, which done reports
}

// do sends a request and decodes its reply into value. If ctx ends first, the child is killed,
// unless the request is a coroutine that can be cancelled.
func (c *child) do(ctx context.Context, run *tools.Run, coroutine bool, op string, with, value any) error {
	r := request{ctx: ctx, run: run, coroutine: coroutine, reply: make(chan message, 1)}
	c.mu.Lock()
	c.last++
	id := c.last
	c.pending[id] = r
	c.mu.Unlock()
	go c.send(message{ID: id, Op: op, With: with}) // a child that does not read blocks it, until it is killed

	var m message
	select {
	case m = <-r.reply:
	case <-ctx.Done():
		c.abandon(id, r)
		return context.Cause(ctx)
	case <-c.done:
		if len(r.reply) == 0 {
			return c.cause
		}
		m = <-r.reply
	}
	switch {
	case m.Error != nil:
		return fault.Reword(c.project.explain(m.Error, c.program), c.redact)
	case value == nil:
		return nil
	}
	return json.Unmarshal(m.Value, value)
}

func (c *child) abandon(id int, r request) {
	if r.coroutine {
		go c.send(message{ID: id, Op: "cancel"})
		select {
		case <-r.reply:
			return
		case <-time.After(stopGrace):
		}
		// A plain function holds coroutines up while it runs, and has a time limit of its own.
		if c.serves(func(other request) bool { return !other.coroutine }) {
			return
		}
	}
	c.kill(fault.New(fault.Failed, "Python was stopped, because another call did not end"))
}

// prompt is do for a request outside any run, such as an import, which has the default time of a call.
func (c *child) prompt(ctx context.Context, op string, with, value any) error {
	late := fault.New(fault.Failed, "the import did not end in %s", tools.DefaultTimeout).
		WithHint("move slow work from the top of the file into the tools")
	if len(c.project.Files) == 1 {
		late.Pos = c.project.pos(location{File: c.project.Files[0]})
	}
	ctx, cancel := context.WithTimeoutCause(ctx, tools.DefaultTimeout, late)
	defer cancel()
	return c.do(ctx, nil, false, op, with, value)
}

func (c *child) busy() bool { return c.serves(func(request) bool { return true }) }

func (c *child) serves(such func(request) bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(c.pending)), such)
}
