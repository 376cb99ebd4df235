package llm

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// gate is the way in to one rate limit. A stray 429 delays only its own request. Once they come thick, the gate holds
// every request back for the wait, and then lets in only as many at once as the server had accepted.
// When that has gone well for a while, it lets in more again.
type gate struct {
	reached atomic.Bool // the server has been there

	mu       sync.Mutex
	inside   int
	waiting  []chan struct{} // in order of arrival
	limit    int             // 0 until the gate first closes
	paused   time.Time       // nothing is sent before then
	steady   time.Time       // the limit does not grow before then
	good     int             // replies since the limit changed
	increase int
	pauses   int       // rounds of 429s since the last reply
	round    time.Time // when the latest of them ends
	excess   float64   // recent 429s beyond the share that is stray
}

// Finding the limit again costs everyone a pause, so it is left alone for some pauses' time.
const (
	steadyPauses = 5
	maxSteady    = 30 * time.Second
)

// 429s come thick when there are thickExcess more of them than strayShare of the requests.
const (
	strayShare  = 0.2
	thickExcess = 4
)

// enter waits for a place, for the end of any pause and for its turn in pace. Unless it fails, leave must follow.
func (g *gate) enter(ctx context.Context, pace *rate.Limiter) error {
	for {
		if err := sleep(ctx, g.pause()); err != nil {
			return err
		}
		if err := g.takePlace(ctx); err != nil {
			return err
		}
		if g.pause() <= 0 {
			if err := sleep(ctx, pace.Reserve().Delay()); err != nil {
				g.leave()
				return err
			}
			if g.pause() <= 0 {
				return nil
			}
		}
		g.leave()
	}
}

func (g *gate) pause() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	return time.Until(g.paused)
}

func (g *gate) takePlace(ctx context.Context) error {
	turn := make(chan struct{})
	g.mu.Lock()
	g.waiting = append(g.waiting, turn)
	g.admit()
	g.mu.Unlock()
	select {
	case <-turn:
		return nil
	case <-ctx.Done():
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if i := slices.Index(g.waiting, turn); i >= 0 {
		g.waiting = slices.Delete(g.waiting, i, i+1)
	} else {
		g.inside--
		g.admit()
	}
	return context.Cause(ctx)
}

func (g *gate) admit() {
	for len(g.waiting) > 0 && (g.limit == 0 || g.inside < g.limit) {
		close(g.waiting[0])
		g.waiting = g.waiting[1:]
		g.inside++
		g.excess = max(g.excess-strayShare, -strayShare*float64(g.inside)) // only requests under way can make up for refusals to come
	}
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inside--
	g.admit()
}

// accept notes a reply. After each full round of them the limit grows, by twice as much as the last time.
func (g *gate) accept() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.pauses = 0
	if len(g.waiting) == 0 || time.Now().Before(g.steady) {
		return
	}
	if g.good++; g.good >= g.limit {
		g.limit, g.increase, g.good = g.limit+g.increase, 2*g.increase, 0
	}
}

// throttle notes a 429 to a request that has not left yet. It returns how many pauses in a row have brought no reply,
// this one included, and the wait that waitFor gives for so many. While others get through, that count stays low:
// a 429 is then a queue, and not an outage.
func (g *gate) throttle(waitFor func(pauses int) time.Duration) (int, time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	if now.Sub(g.round) > maxSteady {
		g.pauses = 0
	}
	if !now.Before(g.round) || g.pauses == 0 { // otherwise it was sent along with the one that began this pause
		g.pauses++
	}
	wait := waitFor(g.pauses)
	if until := now.Add(wait); until.After(g.round) && wait <= maxWait {
		g.round = until
	}
	if g.excess = min(g.excess+1, thickExcess); g.excess == thickExcess {
		// Refusals come back at once, so those still inside after the last of them are the ones that the server took.
		g.limit, g.increase, g.good = max(g.inside-1, 1), 1, 0
		g.paused, g.steady = g.round, g.round.Add(min(steadyPauses*wait, maxSteady))
	}
	return g.pauses, wait
}

// perMinute spaces requests evenly, because providers also count by the second.
func perMinute(rpm int) *rate.Limiter {
	if rpm <= 0 {
		return rate.NewLimiter(rate.Inf, 1)
	}
	return rate.NewLimiter(rate.Limit(rpm)/60, 1)
}

// Paced returns a model that makes at most rpm requests a minute.
func Paced(model Model, rpm int) Model {
	if rpm <= 0 {
		return model
	}
	return &paced{model, rpm, perMinute(rpm)}
}

type paced struct {
	Model
	rpm  int
	pace *rate.Limiter
}

func (p *paced) Complete(ctx context.Context, request *Request) (*Reply, error) {
	wait := p.pace.Reserve().Delay()
	if wait >= time.Second {
		request.notify("waiting %s to keep to max_rpm %d", rounded(wait), p.rpm)
	}
	if err := sleep(ctx, wait); err != nil {
		return nil, err
	}
	return p.Model.Complete(ctx, request)
}

func sleep(ctx context.Context, wait time.Duration) error {
	if wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func rounded(wait time.Duration) time.Duration { return wait.Round(100 * time.Millisecond) }
