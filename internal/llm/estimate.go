package llm

import (
	"praison/internal/guard"
)

// Estimator reckons what a request and a reply of output tokens would use. Tokens are judged from lengths.
// The first shared of them were in an earlier request, so the provider's cache may hold them.
type Estimator func(request *Request, shared, output int) Usage

// Estimator returns a model's. It needs no key and contacts nobody.
func (p *Pool) Estimator(spec Spec, env *guard.Env) Estimator {
	e, _ := p.resolve(spec, env) // a model that cannot be placed has no price, and the usage says so
	return func(request *Request, shared, output int) Usage {
		usage := Usage{Input: request.Tokens(), Output: output, Estimated: true}
		uncached := e.rates.price(usage, 0)
		if shared >= e.cacheMinimum() {
			usage.Cached = min(shared, usage.Input)
		}
		usage = e.rates.price(usage, 0)
		usage.Saved = uncached.Cost - usage.Cost
		if p.deferral.On && e.rates != nil {
			return e.deferredEstimate(usage)
		}
		return usage
	}
}
