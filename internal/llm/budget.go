package llm

import (
	"context"
	"fmt"
	"strconv"
	"sync"

	"praison/internal/fault"
	"praison/internal/llm/wire"
	"praison/internal/plaintext"
)

// Rough sizes, for what no server has counted.
const (
	bytesPerToken  = 4
	tokensPerImage = 1000
)

// Budget holds requests to a token and a cost limit. A reply that was paid for is never thrown away,
// so the limits stop a request before it is sent.
type Budget struct {
	limits Limits
	day    func() string // if set, what is used counts only on the day that this names
	meter  func(Usage)   // if set, is told of all that is used

	mu            sync.Mutex
	used, pending Usage
	usedOn        string // the day
}

// NewBudget returns a budget of which nothing is used.
func NewBudget(limits Limits) *Budget { return &Budget{limits: limits} }

// NewDailyBudget returns a budget of dollars that begins anew whenever day names another day. Today, used are gone.
func NewDailyBudget(dollars, used float64, day func() string) *Budget {
	return &Budget{limits: Limits{MaxCostPerDay: dollars}, day: day, used: Usage{Cost: used}, usedOn: day()}
}

// NewMeter returns a budget without limits, which tells meter what each request has used.
func NewMeter(meter func(Usage)) *Budget { return &Budget{meter: meter} }

// Exhausted returns the error that any request would get, if nothing is left.
func (b *Budget) Exhausted() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.admit(Usage{}, Usage{})
}

func (b *Budget) turnDay() {
	if b.day != nil && b.day() != b.usedOn {
		b.used, b.usedOn = Usage{}, b.day()
	}
}

// budgets are those that a request counts against: its run's first, then those that the run shares with others.
type budgets []*Budget

type budgetsKey struct{}

// WithBudget holds the requests under a context to a budget, besides those that the context already has.
func WithBudget(ctx context.Context, budget *Budget) context.Context {
	return context.WithValue(ctx, budgetsKey{}, append(budgets{budget}, budgetsOf(ctx)...))
}

func budgetsOf(ctx context.Context) budgets {
	all, _ := ctx.Value(budgetsKey{}).(budgets)
	return all
}

// Spend counts what an earlier attempt used against the context's own budget.
func Spend(ctx context.Context, usage Usage) {
	all := budgetsOf(ctx)
	all[:min(1, len(all))].settle(Usage{}, usage)
}

func (all budgets) reserve(prompt Usage) error {
	for i, b := range all {
		if err := b.reserve(prompt); err != nil {
			all[:i].settle(prompt, Usage{})
			return err
		}
	}
	return nil
}

func (all budgets) settle(reserved, used Usage) {
	for _, b := range all {
		b.mu.Lock()
		b.pending.Input -= reserved.Input
		b.pending.Cost -= reserved.Cost
		b.turnDay()
		b.used.Add(used)
		b.mu.Unlock()
		if b.meter != nil {
			b.meter(used)
		}
	}
}

// reserve sets aside a prompt's likely size until settle, so that requests in parallel cannot all spend the same rest.
func (b *Budget) reserve(prompt Usage) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	err := b.admit(b.pending, prompt)
	if err == nil {
		b.pending.Add(prompt)
	}
	return err
}

// admit refuses a prompt that does not fit beside what is used and what is pending.
func (b *Budget) admit(pending, prompt Usage) error {
	b.turnDay()
	tokens := b.used.Input + b.used.Output
	switch {
	case b.limits.MaxTokens > 0 && tokens+pending.Input+prompt.Input >= b.limits.MaxTokens:
		return spent("--max-total-tokens", fmt.Sprintf("the budget of %d tokens ran out: %d are used, and the next request needs about %d",
			b.limits.MaxTokens, tokens+pending.Input, prompt.Input))
	case b.limits.MaxCost > 0 && b.used.Cost+pending.Cost+prompt.Cost >= b.limits.MaxCost:
		return spent("--max-cost", fmt.Sprintf("the budget of $%s ran out: %s is used, and the next request needs about %s",
			exactly(b.limits.MaxCost), plaintext.Dollars(b.used.Cost+pending.Cost), plaintext.Dollars(prompt.Cost)))
	case b.day != nil && b.used.Cost+pending.Cost+prompt.Cost >= b.limits.MaxCostPerDay:
		return spent("--max-cost-per-day", fmt.Sprintf("the day's budget of $%s ran out: %s is used", exactly(b.limits.MaxCostPerDay), plaintext.Dollars(b.used.Cost+pending.Cost)))
	}
	return nil
}

// exactly writes a limit as the user would type it, never with an exponent.
func exactly(limit float64) string { return strconv.FormatFloat(limit, 'f', -1, 64) }

func spent(flag, text string) error {
	return &fault.Error{Status: fault.Timeout, Err: &failure{text: text, kind: ErrFatal}, Hint: "raise " + flag}
}

// costFlag names a limit that needs the models' prices, if there is one.
func (l Limits) costFlag() string {
	switch {
	case l.MaxCost > 0:
		return "--max-cost"
	case l.MaxCostPerDay > 0:
		return "--max-cost-per-day"
	}
	return ""
}

func (l Limits) noPrice(e *endpoint) error {
	return &fault.Error{Status: fault.Invalid, Err: &failure{text: l.costFlag() + " cannot be kept, because " + e.Name + " has no known price", kind: ErrFatal},
		Hint: "add it to prices in config.yaml, or use --max-total-tokens"}
}

// Tokens is about how long the prompt is.
func (r *Request) Tokens() int {
	text, images := wire.Size(r.Messages, r.Tools)
	return text/bytesPerToken + images*tokensPerImage + len(r.Messages)
}
