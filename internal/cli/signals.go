package cli

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"praison/internal/fault"
)

// exitGrace is how long a command may take to end after a signal.
const exitGrace = 900 * time.Millisecond

// signals ends a command on SIGINT or SIGTERM.
type signals struct {
	terminated atomic.Bool
	drain      atomic.Int64 // the time.Duration that a command gets for its work after SIGTERM, on top of exitGrace
	done       chan struct{}
}

// watchSignals returns a context that ends on the first signal. If the command then lingers, the process exits
// by itself; its children are tied to it, and end with it. A second signal does not hurry that, since timeout(1) sends two.
func watchSignals() (context.Context, *signals) {
	ctx, cancel := context.WithCancelCause(context.Background())
	s, received := &signals{done: make(chan struct{})}, make(chan os.Signal, 1)
	signal.Notify(received, os.Interrupt, syscall.SIGTERM)
	go func() {
		select {
		case <-s.done:
			return
		case sig := <-received:
			s.terminated.Store(sig == syscall.SIGTERM)
			cancel(fault.New(fault.Interrupted, "interrupted"))
		}
		select {
		case <-s.done:
			return
		case <-time.After(exitGrace + s.drainTime()):
		}
		os.Exit(s.exitCode())
	}()
	return ctx, s
}

func (s *signals) drainTime() time.Duration {
	if s.terminated.Load() {
		return time.Duration(s.drain.Load())
	}
	return 0
}

func (s *signals) stop() { close(s.done) }

func (s *signals) exitCode() int {
	if s.terminated.Load() {
		return 128 + int(syscall.SIGTERM)
	}
	return fault.Interrupted.ExitCode()
}
