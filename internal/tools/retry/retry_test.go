package retry

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// These tests run on synctest's clock, so they wait for no real time.

func TestRowsShareALimit(t *testing.T) {
	for _, c := range []struct {
		rows, limit int
		window      time.Duration
		retryAfter  string
	}{{100, 1, time.Second, "1"}, {150, 100, time.Minute, "60"}, {30, 20, time.Minute, ""}} {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			taken, sent, start := map[time.Duration]int{}, 0, time.Now()
			server := func() (busy bool) {
				defer time.Sleep(100 * time.Millisecond)
				mu.Lock()
				defer mu.Unlock()
				window := time.Since(start) / c.window
				sent, taken[window] = sent+1, taken[window]+1
				return taken[window] > c.limit
			}
			queue := NewQueue(MaxWait)
			var rows sync.WaitGroup
			for range c.rows {
				rows.Go(func() {
					busy := true
					err := queue.Do(t.Context(), func() (bool, http.Header) {
						busy = server()
						return busy, http.Header{"Retry-After": {c.retryAfter}}
					})
					if err != nil || busy {
						t.Errorf("%+v: a row was given up (%v)", c, err)
					}
				})
			}
			rows.Wait()
			if took := time.Since(start); sent > 3*c.rows || took > 2*time.Minute {
				t.Errorf("%+v: %d requests in %s", c, sent, took)
			}
		})
	}
}

func TestGivingUp(t *testing.T) {
	for retryAfter, want := range map[string]int{"3600": 1, "Sat, 01 Jan 2000 01:00:00 GMT": 1, "60": 3, "0": 1 + MaxTries, "": 8} {
		synctest.Test(t, func(t *testing.T) {
			sent := 0
			err := NewQueue(MaxWait).Do(t.Context(), func() (bool, http.Header) {
				sent++
				return true, http.Header{"Retry-After": {retryAfter}}
			})
			if err != nil || sent != want {
				t.Errorf("Retry-After %q: sent %d times, %v; want %d", retryAfter, sent, err, want)
			}
		})
	}
}

func TestAWaitEndsWithItsContextAndFreesTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue, start := NewQueue(MaxWait), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := queue.Do(ctx, func() (bool, http.Header) { return true, http.Header{"Retry-After": {"60"}} })
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		if err := queue.Do(t.Context(), func() (bool, http.Header) { return false, nil }); err != nil || time.Since(start) != time.Minute {
			t.Errorf("the next request went after %s, %v", time.Since(start), err)
		}
	})
}
