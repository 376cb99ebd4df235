package llm

import (
	"errors"

	"praison/internal/llm/wire"
)

// used prices what an attempt consumed. Where the server did not say, it estimates, so that budgets hold on any server.
// A request that the server took is billed even if we give up on it.
func (c *client) used(a *attempt, request *Request, err error) Usage {
	usage := a.Usage
	if usage.Input+usage.Output == 0 {
		_, refused := errors.AsType[*wire.Error](err)
		if taken := a.header != nil && !refused || errors.Is(err, errTimeout); !taken && a.Written == 0 {
			return Usage{}
		}
		usage.Input, usage.Output, usage.Estimated = request.tokens(), a.Written/bytesPerToken+1, true
	}
	return c.bill(usage, &a.Draft)
}

// bill fills in what a reply cost, and what the prompt cache saved.
func (e *endpoint) bill(usage Usage, d *wire.Draft) Usage {
	const longSurcharges = 4 // a long-lived write costs twice the input, where a short one costs a quarter more
	listed := e.rates.price(usage, usage.CacheWrites+(longSurcharges-1)*d.LongWrites)
	if listed.Unpriced {
		usage.Unpriced = !d.Billed
		return usage
	}
	uncached := e.rates.price(Usage{Input: usage.Input, Output: usage.Output}, 0)
	usage.Saved = (uncached.Cost - listed.Cost) * tierFactor(d.Tier)
	if !d.Billed {
		usage.Cost = listed.Cost * tierFactor(d.Tier)
	}
	return usage
}

// tierFactor is the price of a service tier over the standard one.
func tierFactor(tier string) float64 {
	switch tier {
	case "flex", "batch":
		return 0.5
	case "priority", "fast":
		return 2
	}
	return 1
}
