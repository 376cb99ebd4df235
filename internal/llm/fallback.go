package llm

import (
	"context"
	"errors"
	"sync"
	"time"

	"praison/internal/fault"
)

// failedModelPause is how long a model that failed is passed over, so that each round does not wait for it to fail again.
const failedModelPause = time.Minute

// fallback is a list of models, of which the first that works answers.
type fallback struct {
	models []*retrying

	mu      sync.Mutex
	current int
	until   time.Time
}

func (f *fallback) Complete(ctx context.Context, request *Request) (*Reply, error) {
	var (
		total Usage
		worst error // of the errors so far, the first that is not fatal: the list is hopeless only if each model is
	)
	start := f.start()
	if request.ticket != nil { // the first model may have this request already
		start = 0
	}
	for i := range f.models {
		at := (start + i) % len(f.models)
		reply, err := f.models[at].complete(ctx, request, &total)
		if err == nil || ctx.Err() != nil || errors.Is(err, ErrTooLong) || errors.Is(err, ErrDeferred) || fault.StatusOf(err) == fault.Timeout {
			if err == nil {
				reply.Fallback = at > 0
			}
			if err == nil && i > 0 {
				f.prefer(at)
			}
			return reply, request.wasted(total, err)
		}
		if worst == nil || errors.Is(worst, ErrFatal) && !errors.Is(err, ErrFatal) {
			worst = err
		}
		if i == len(f.models)-1 {
			request.notify("%v", err)
		} else {
			request.notify("%v; falling back to %s", err, f.models[(at+1)%len(f.models)].client.Name)
		}
	}
	return nil, request.wasted(total, fault.Within("neither the model nor its fallbacks answered", worst))
}

func (f *fallback) start() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Now().After(f.until) {
		return 0
	}
	return f.current
}

func (f *fallback) prefer(model int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.current, f.until = model, time.Now().Add(failedModelPause)
}
