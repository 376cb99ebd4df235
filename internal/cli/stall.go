package cli

import (
	"context"
	"io"
	"slices"
	"time"

	"praison/internal/fault"
)

// stallGrace is how long a reader may take over one write once the time limit has run out.
const stallGrace = time.Second

// stallWriter gives up on a reader that has stopped reading, once a context has ended.
type stallWriter struct {
	to    io.Writer
	limit context.Context
	err   error
}

// Write leaves a stuck write to a goroutine, which ends with the process.
func (s *stallWriter) Write(data []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	done := make(chan error, 1)
	go func(data []byte) {
		_, err := s.to.Write(data)
		done <- err
	}(slices.Clone(data))
	select {
	case err := <-done:
		return len(data), err
	case <-s.limit.Done():
	}
	select {
	case err := <-done:
		return len(data), err
	case <-time.After(stallGrace):
		s.err = fault.Within("its reader has stopped reading", context.Cause(s.limit))
		return 0, s.err
	}
}

// limited returns w as it is, or held to the command's time limit if there is one.
func (t *terminal) limited(w io.Writer) io.Writer {
	if t.limit == nil {
		return w
	}
	return &stallWriter{to: w, limit: t.limit}
}

// holdTo keeps a stalled reader of stdout or stderr from holding the command past a time limit.
func (t *terminal) holdTo(limit context.Context) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.limit = limit
	t.stdout, t.stderr = t.limited(t.stdout), t.limited(t.stderr)
}
