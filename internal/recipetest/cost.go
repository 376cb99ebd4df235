package recipetest

import (
	"context"
	"math"

	"praison/internal/fault"
	"praison/internal/llm"
	"praison/internal/plaintext"
	"praison/internal/runner"
	"praison/internal/yamldoc"
)

// limits are the most that a case's run may use.
type limits struct {
	tokens             int // 0 is any
	cost               *float64
	tokensPos, costPos fault.Pos
}

func readLimits(f *yamldoc.Fields) limits {
	tokens, cost := f.Get("max_tokens"), f.Get("max_cost")
	refuseEmpty(f, "max_tokens", "max_cost")
	return limits{tokens.Int(1), cost.Float(0, math.MaxInt32), tokens.Pos(), cost.Pos()}
}

func (l limits) set() bool { return l.tokens > 0 || l.cost != nil }

// check returns an error if a limit cannot be checked.
func (l limits) check(used llm.Usage) (failures []Failure, err error) {
	if tokens := used.Input + used.Output; l.tokens > 0 && tokens > l.tokens {
		failures = failed(l.tokensPos, "the run would use about %d tokens, over the limit of %d", tokens, l.tokens)
	}
	switch {
	case l.cost == nil:
	case used.Unpriced:
		err = fault.New(fault.Invalid, "max_cost cannot be checked, because a model has no known price").At(l.costPos).
			WithHint("add it to prices in config.yaml, or use max_tokens")
	case used.Cost > *l.cost:
		failures = append(failures, failed(l.costPos, "the run would cost about %s, over the limit of $%g", plaintext.Dollars(used.Cost), *l.cost)...)
	}
	return failures, err
}

// agentModel is an agent's own model, which is nil unless the case is live, and how to reckon its requests.
type agentModel struct {
	llm.Model
	estimate llm.Estimator
}

// tagModels makes each model that the run passes to trial.model an agentModel.
func (t *trial) tagModels(opened *runner.Opened) {
	for member, program := range opened.Program.Included {
		for step := range member.Walk {
			if step.Task == nil {
				continue
			}
			for _, agent := range step.Task.Agent.Team() {
				if _, tagged := program.Models[agent].(agentModel); !tagged {
					program.Models[agent] = agentModel{program.Models[agent], t.App.Pool.Estimator(opened.Models.Spec(agent.LLM), opened.Boxes[member].Env)}
				}
			}
		}
	}
}

// reckoned adds up what its requests would use, in the same way whether the replies are written, recorded or live.
type reckoned struct {
	llm.Model
	world    *world
	estimate llm.Estimator
}

func (r reckoned) Complete(ctx context.Context, request *llm.Request) (*llm.Reply, error) {
	reply, err := r.Model.Complete(ctx, request)
	if err != nil {
		return nil, err
	}
	usage := r.estimate(request, 0, (&llm.Request{Messages: []llm.Message{reply.Message}}).Tokens())
	r.world.mu.Lock()
	defer r.world.mu.Unlock()
	r.world.used.Add(usage)
	return reply, nil
}
