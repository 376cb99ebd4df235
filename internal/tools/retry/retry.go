// Package retry repeats HTTP requests that a busy server has turned away.
// The requests to one server share their wait, so a hundred rows do not each find its limit for themselves.
package retry

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// MaxWait outlasts a limit per minute, and fits in a tool call's default timeout.
	MaxWait = 90 * time.Second
	// MaxTries is how many times in a row a request is turned away before it is given up.
	MaxTries = 8
	// recovery is how many requests must get through, one at a time, before they may overlap again.
	recovery = 3
)

// Queue orders the requests to one server. They overlap until one is turned away.
// Then all of them wait as long as the server asked, and go one at a time in the order they came.
type Queue struct {
	maxWait time.Duration
	turn    chan struct{} // holds a token for the request at the head

	mu     sync.Mutex
	until  time.Time // nothing is sent before this
	single int       // how many more requests must get through alone
}

// NewQueue returns a queue that gives up a request once it would have waited longer than maxWait at the head.
func NewQueue(maxWait time.Duration) *Queue {
	return &Queue{maxWait: maxWait, turn: make(chan struct{}, 1)}
}

// Do calls send until the server takes the request, or it is given up. In both cases the last call's reply stands.
// Send returns whether the server was busy and, if so, the headers of its reply. The only error is the context's.
func (q *Queue) Do(ctx context.Context, send func() (busy bool, header http.Header)) error {
	atHead := false
	leave := func() {
		if atHead {
			atHead = false
			<-q.turn
		}
	}
	defer leave()
	pauses := backoff.NewExponentialBackOff()
	pauses.Multiplier, pauses.RandomizationFactor = 2, 0
	var waited time.Duration
	for tries := 0; ; {
		if !atHead {
			select {
			case q.turn <- struct{}{}:
				atHead = true
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		alone, err := q.wait(ctx)
		if err != nil {
			return err
		}
		if !alone {
			leave()
		}
		busy, header := send()
		if !busy {
			if alone {
				q.passed()
			}
			return nil
		}
		pause, asked := after(header)
		if !asked {
			pause = pauses.NextBackOff()
		}
		// A request that overlapped others may just have lost the race, which says nothing of its chances alone.
		if alone {
			tries, waited = tries+1, waited+pause
		}
		if tries == MaxTries || max(waited, pause) > q.maxWait {
			return nil
		}
		q.hold(pause)
	}
}

// wait returns when the server may be asked again, and reports whether the request must go alone.
func (q *Queue) wait(ctx context.Context) (alone bool, err error) {
	for {
		q.mu.Lock()
		left, alone := time.Until(q.until), q.single > 0
		q.mu.Unlock()
		if left <= 0 {
			return alone, nil
		}
		select {
		case <-time.After(left):
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}

func (q *Queue) hold(pause time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if until := time.Now().Add(pause); until.After(q.until) {
		q.until = until
	}
	q.single = recovery
}

func (q *Queue) passed() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.single--
}

// after reads Retry-After, which holds seconds or a date.
func after(header http.Header) (pause time.Duration, asked bool) {
	text := header.Get("Retry-After")
	if when, err := http.ParseTime(text); err == nil {
		return max(time.Until(when), 0), true
	}
	seconds, err := strconv.ParseUint(text, 10, 32)
	return time.Duration(seconds) * time.Second, err == nil
}
