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
		usage.Input = request.Tokens()
		usage.Output = a.Written/bytesPerToken + 1
		usage.Estimated = true
	}
	if written := a.Written / bytesPerToken; a.Finish == "" && written > usage.Output { // Claude counts its output only at the end
		usage.Output, usage.Estimated = written, true
	}
	return c.bill(usage, &a.Draft)
}

// bill fills in what a reply cost, and what the prompt cache saved.
func (e *endpoint) bill(usage Usage, d *wire.Draft) Usage {
	listed := e.rates.price(usage, d.LongWrites)
	if listed.Unpriced {
		usage.Unpriced = !d.Billed
		return usage
	}
	uncached := e.rates.price(Usage{Input: usage.Input, Output: usage.Output}, 0)
	usage.Saved = (uncached.Cost - listed.Cost) * e.rates.tier(d.Tier)
	if !d.Billed {
		usage.Cost = listed.Cost * e.rates.tier(d.Tier)
	}
	return usage
}
