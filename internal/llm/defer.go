package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/llm/anthropic"
	"praison/internal/llm/wire"
)

// Deferral says whether requests may wait, for half the price.
type Deferral struct {
	On       bool
	NoWait   bool // work that waits for a batch service ends as fault.Waiting, and nothing polls
	FlexOnly bool // this process does not hold the work that it does, so it cannot keep a batch service's answers
}

// ErrDeferred is in the fault.Waiting of a request that has no answer yet. The same request gets one after Waves.Advance.
var ErrDeferred = errors.New("waiting for the provider's batch service")

// The services that answer later, for less.
const (
	flexTier       = "flex"
	messageBatches = "batch"
)

const (
	flexTimeout = 30 * time.Minute
	flexPauses  = int(24 * time.Hour / maxBackoff) // after a 429, which costs nothing
)

// Defer sets the deferral of the models that are opened from now on, and returns the pool.
func (p *Pool) Defer(deferral Deferral) *Pool {
	p.deferral = deferral
	return p
}

// service returns the endpoint's cheaper service, or "".
func (e *endpoint) service() string {
	switch {
	case e.cheaperService == messageBatches && e.API == MessagesAPI:
		return messageBatches
	case e.cheaperService == flexTier && e.API != MessagesAPI && (!e.keyless || e.listed.Input > 0): // a gateway may have OpenAI's own models
		return flexTier
	}
	return ""
}

// checkService refuses a model that cannot be deferred.
func (p *Pool) checkService(e *endpoint) error {
	switch service := e.service(); {
	case !p.deferral.On:
	case service == "":
		return fault.New(fault.Invalid, "--defer cannot be kept, because %s has no flex tier or batch service for %s", e.name, e.Model).
			WithHint("use a model of openai, azure or anthropic, or leave out --defer")
	case service == messageBatches && p.deferral.FlexOnly:
		return fault.New(fault.Invalid, "a worker cannot defer %s, whose batch service needs all rows in one place", e.Name).
			WithHint("run the batch with --defer and without --temporal")
	}
	return nil
}

// withDeferral fits a chain of models to their services, and returns the model that stands for it.
func (p *Pool) withDeferral(model Model, chain []*retrying, env *guard.Env) Model {
	for _, member := range chain {
		switch c := member.client; {
		case c.service() == messageBatches: // also without --defer, since an earlier attempt may have answers there
			p.batchClients.LoadOrStore(c.account(), c)
		case p.deferral.On:
			c.flex = true
			c.spec.ExtraBody, _ = sjson.Set(cmp.Or(c.spec.ExtraBody, "{}"), "service_tier", flexTier) // the recipe has checked the JSON
			if lookup(env, "PRAISON_MODEL_TIMEOUT").value == "" {
				c.timeout = flexTimeout
			}
		}
	}
	return deferring{model}
}

// account tells apart the clients whose requests cannot share a wave. It stays the same when a key is renewed.
func (c *client) account() string {
	return c.Model + " " + journal.Hash(c.Address, c.spec.APIKey)[:8]
}

// noFlex returns the error of a model that refuses the flex tier, or nil.
func (c *client) noFlex(refusal *wire.Error, problem wire.Problem) error {
	if !c.flex || refusal.Status != http.StatusBadRequest || !refusal.Mentions("service_tier", flexTier) {
		return nil
	}
	return c.final(ErrFatal, "has no flex tier (%s)", c.detail(refusal, problem)).WithHint("use a model that has, or leave out --defer")
}

// checkTier says once that a server has passed over the flex tier.
func (c *client) checkTier(a *attempt, request *Request) {
	if c.flex && a.Tier != flexTier && !c.fullPriceSaid.Swap(true) {
		request.notify("%s did not answer on the flex tier, so --defer saves nothing", c.Name)
	}
}

// deferring lets the models under it take their answers from the context's Waves.
type deferring struct{ Model }

// ticket follows one Complete through the answers that the waves have for it. Each time that a request is asked,
// it goes through its failed attempts again, so that no state of a retry or a fallback has to be stored.
type ticket struct {
	*asker
	position string   // a digest of who asks, and in which round
	taken    []string // the ids of those answers
	again    *Usage   // of the last, if that has been counted before
}

func (d deferring) Complete(ctx context.Context, request *Request) (*Reply, error) {
	who, _ := ctx.Value(askerKey{}).(*asker)
	if who == nil || request.Live {
		return d.Model.Complete(ctx, request)
	}
	at, own := journal.Where(ctx), *request
	t := &ticket{asker: who, position: journal.Hash(who.name, at.Step, at.Round)[:digestBytes]}
	own.ticket = t
	reply, err := d.Model.Complete(ctx, &own)
	if errors.Is(err, ErrFatal) && fault.StatusOf(err) == fault.Timeout && who.awaited() > 0 {
		err = waiting() // the budget has room again once the real cost of the wave is known
	}
	if err == nil && t.again != nil && reply.Usage == (Usage{}) {
		reply.Reused = &Original{Usage: *t.again}
	}
	// A conversation that is too long comes again if its summary has to wait.
	needed := errors.Is(err, ErrDeferred) || errors.Is(err, ErrTooLong) || err != nil && ctx.Err() != nil || err == nil && who.restarts
	who.took(t.taken, needed, errors.Is(err, ErrDeferred))
	return reply, err
}

func waiting() error { return fault.New(fault.Waiting, "%w", ErrDeferred) }

// item prepares the request for a batch, and returns the id of the ticket's next attempt at it.
func (c *client) item(request *Request) (a *attempt, id string) {
	a = c.prepare(request)
	a.request.Cache.Continues = false // the next wave is likely to come after the entry has expired
	a.body = anthropic.Params(a.request)
	// A conversation that comes from the journal may spell the same JSON in another way.
	canonical, _ := json.Marshal(gjson.ParseBytes(a.body).Value()) // it was JSON a moment ago
	id = request.ticket.position + "-" + journal.Hash(c.account(), string(canonical))[:digestBytes] + "-"
	before := 0
	for _, taken := range request.ticket.taken {
		if strings.HasPrefix(taken, id) {
			before++
		}
	}
	return a, fmt.Sprint(id, before)
}

// defers reports whether a request goes to the batch service, or has gone there.
func (r *retrying) defers(request *Request) bool {
	const largestRequest = 32 << 20 // the live API says what is wrong with a larger one
	c := r.client
	if request.ticket == nil || c.service() != messageBatches {
		return false
	}
	a, id := c.item(request)
	if request.ticket.knows(id) {
		return true
	} else if !r.pool.deferral.On || len(a.body) > largestRequest {
		return false
	}
	live, batched := c.compareCosts(request)
	if live < batched && !c.fullPriceSaid.Swap(true) {
		request.notify("%s is asked live where its prompt cache makes that cheaper: about $%.4f here, against $%.4f in a batch, where only %d%% of prompts may hit the cache",
			c.Name, live, batched, batchHitPercent)
	}
	return batched <= live
}

// sendLater is an attempt through the batch service: it takes the answer if that is there, and else queues the request.
func (c *client) sendLater(ctx context.Context, request *Request, total *Usage) (Message, error) {
	t := request.ticket
	a, id := c.item(request)
	result, first, err := t.take(id)
	if err != nil {
		return Message{}, err
	} else if !result.Exists() {
		return Message{}, cmp.Or(t.queue(c, id, a.body, c.worstCase(request, a.request)), waiting())
	}
	err = anthropic.ReadResult(result, a.request, &a.Draft)
	usage := c.used(a, request, err)
	usage.Deferred = usage != Usage{} // an attempt that used nothing stays empty
	t.taken, t.again = append(t.taken, id), &usage
	if first {
		t.again = nil
		budgetsOf(ctx).settle(Usage{}, usage)
		total.Add(usage)
	}
	var message Message
	switch {
	case errors.Is(err, anthropic.ErrCanceled):
		return Message{}, c.final(nil, "%s", err).WithHint("going on asks it again")
	case err != nil:
		err = c.failed(a, err)
	default:
		message, err = c.message(a, request)
	}
	if f, ok := errors.AsType[*failure](err); ok && f.transient { // the next wave is wait enough
		f.limited, f.after, f.reported = false, new(time.Duration), f.reported || !first
	}
	return message, err
}
