package app

import (
	"context"
	"errors"

	"praison/internal/agent"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/toolbox"
	"praison/internal/tools"
)

// Call calls one tool outside any run, as an agent that has only that tool would.
func (a *App) Call(ctx context.Context, t *toolbox.Toolbox, owner toolbox.Owner, name, args string) (called agent.CallEnd, err error) {
	tool, err := t.Tool(ctx, recipe.Name{Name: name})
	if err != nil {
		return called, err
	}
	who := &agent.Agent{Name: "caller", Tools: []*tools.Tool{tool}}
	if tool.Has(tools.Delegates) && tool.Source == tools.FromBuiltin {
		if who.Model, err = a.Pool.Open(llm.Spec{Model: a.Settings.Model}, t.Env); err != nil {
			return called, err
		}
	}
	agents := &agent.Loop{Tools: t.NewRun(owner), Journal: journal.New(nil, 0, nil)}
	agents.Tools.Guard.Vouch(args)
	called, err = agents.Call(agents.As(ctx, who), agent.ToolCall{Tool: tool, Args: args})
	_, unfinished := agents.Tools.Guard.Policy.Changes.Finish()
	return called, errors.Join(err, unfinished, agents.Tools.Guard.Close())
}
