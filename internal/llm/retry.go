package llm

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"praison/internal/fault"
)

const (
	defaultRetries = 4
	defaultTimeout = 10 * time.Minute // a reasoning model writes nothing while it thinks
	maxBackoff     = 30 * time.Second
	// A server that asks for a longer wait has, for this run's purposes, no quota left.
	maxWait = 5 * time.Minute
	// A model with a fallback hands over sooner.
	retriesBeforeFallback = 2
	waitBeforeFallback    = 10 * time.Second
)

// retrying is one model under the pool's limits. It asks again after a failure that may pass.
type retrying struct {
	pool        *Pool
	client      *client
	gate        *gate
	retries     int
	hasFallback bool
}

func (r *retrying) Complete(ctx context.Context, request *Request) (*Reply, error) {
	var total Usage
	reply, err := r.complete(ctx, request, &total)
	return reply, request.wasted(total, err)
}

// complete adds what each attempt used to total.
func (r *retrying) complete(ctx context.Context, request *Request, total *Usage) (*Reply, error) {
	if day := r.client.Retired; day != "" && !r.client.retiredSaid.Swap(true) { // some providers answer with another model
		request.notify("%s was retired on %s; name a current model", r.client.Name, day)
	}
	later, pace := r.defers(request), r.pool.pace
	if later {
		pace = perMinute(0) // queueing asks nothing of the server
	} else if len(request.Shared) > 0 {
		done, err := r.client.prefixes.await(ctx, request)
		defer done(false)
		if err != nil {
			return nil, err
		}
		watched := *request
		watched.onBegun, request = func() { done(true) }, &watched
	}
	timeLeft, advised := r.client.timeout, false
	for failures := 0; ; {
		if err := r.gate.enter(ctx, pace); err != nil {
			return nil, err
		}
		readBefore := total.Input
		message, err := r.attempt(ctx, request, later, total, &timeLeft)
		f, ok := errors.AsType[*failure](err)
		if !ok || !f.transient || ctx.Err() != nil {
			r.gate.leave()
			if err != nil {
				return nil, cause(ctx, r.client.withRoom(err))
			}
			return &Reply{Message: message, Model: r.client.Name, Provider: r.client.name, Usage: *total, Read: total.Input - readBefore, Room: r.client.room()}, nil
		}
		if f.adapted {
			r.gate.leave()
			if !f.reported {
				request.notify("%s", f.text)
			}
			continue
		}
		if f.prompt != "" {
			again := *request
			again.Messages = append(slices.Clip(request.Messages), Message{Role: User, Text: f.prompt})
			again.prompted = true
			request = &again
		}
		if f.advice != "" && !advised {
			again := *request
			again.Messages = withSentence(request.Messages, f.advice)
			request, advised = &again, true
		}
		var count int
		var wait time.Duration
		if f.limited {
			count, wait = r.gate.throttle(func(pauses int) time.Duration { return r.backoff(f, pauses) })
		} else {
			failures++
			count, wait = failures, r.backoff(f, failures)
		}
		r.gate.leave()
		if err := r.giveUp(f, count, wait); err != nil {
			return nil, err
		}
		if !later {
			request.notify("%s; trying again in %s", f.text, rounded(wait))
		} else if !f.reported {
			request.notify("%s; it goes in the next wave", f.text)
		}
		if err := sleep(ctx, wait); err != nil {
			return nil, err
		}
	}
}

// backoff returns the wait after a number of failures, with jitter.
func (r *retrying) backoff(f *failure, failures int) time.Duration {
	wait := min(r.pool.firstWait<<min(failures-1, 16), maxBackoff)
	if f.after != nil {
		wait = *f.after
	}
	return wait + rand.N(wait/5+1) //nolint:gosec // jitter
}

// cause returns why the context ended, if it has, since that is what made the request fail.
func cause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (r *retrying) giveUp(f *failure, failures int, wait time.Duration) error {
	retries, longest := r.retries, maxWait
	if f.limited {
		retries *= 2 // enough to outlast a limit that is counted by the minute
	}
	if f.limited && r.client.flex {
		retries = flexPauses
	}
	if r.hasFallback {
		retries, longest = min(retries, retriesBeforeFallback), waitBeforeFallback
	}
	switch {
	case wait > longest:
		last := &failure{text: fmt.Sprintf("%s (it asks for a wait of %s)", f.text, f.after.Round(time.Second)), kind: ErrGaveUp}
		if wait > maxWait {
			last.kind = ErrFatal
		}
		return &fault.Error{Status: fault.Failed, Err: last, Hint: "try again then, or use another model"}
	case failures > retries:
		f.kind = ErrGaveUp
		if f.limited && failures > 2*defaultRetries { // each row of a batch would wait in turn for the same end
			f.kind = ErrFatal
		}
		return fault.New(fault.Failed, "%w (attempt %d of %[2]d)", f, failures).WithHint("%s", f.hint)
	}
	return nil
}

// attempt sends the request once, within the budget.
func (r *retrying) attempt(ctx context.Context, request *Request, later bool, total *Usage, timeLeft *time.Duration) (Message, error) {
	if later {
		return r.client.sendLater(ctx, request, total)
	}
	prompt := r.client.rates.price(Usage{Input: request.Tokens()}, 0)
	if err := budgetsOf(ctx).reserve(prompt); err != nil {
		return Message{}, err
	}
	message, usage, err := r.client.send(ctx, request, timeLeft)
	budgetsOf(ctx).settle(prompt, usage)
	total.Add(usage)
	f, failed := errors.AsType[*failure](err)
	if failed && f.noServer && !r.gate.reached.Load() {
		// Nothing has ever answered there, so the address is wrong or the server is not started.
		return Message{}, &fault.Error{Status: fault.Failed, Err: &failure{text: f.text, kind: ErrFatal}, Hint: f.hint}
	}
	r.gate.reached.Store(true)
	if err != nil {
		return Message{}, err
	}
	if usage.Unpriced && r.pool.limits.costFlag() != "" {
		return Message{}, r.pool.limits.noPrice(r.client.endpoint)
	}
	r.gate.accept()
	return message, nil
}
