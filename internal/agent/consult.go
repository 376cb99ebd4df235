package agent

import (
	"context"
	"fmt"

	"praison/internal/journal"
	"praison/internal/tools"
)

// Consult has the model of the agent that is at work under the context answer one task, without its tools or its
// conversation. The run's journal, budget and recording hold the request like any other.
func Consult(ctx context.Context, system string, task Task) (string, error) {
	c, ok := ctx.Value(conversationKey{}).(*conversation)
	if !ok || c.agent.Model == nil {
		return "", tools.ErrNoModel
	}
	at := journal.Where(ctx)
	for n, taken := 1, true; taken; n++ { // one call may ask several times
		task.Step = fmt.Sprintf("%s/ask_%d", at.Delegated(), n)
		_, taken = c.consulted.LoadOrStore(task.Step, true)
	}
	outcome, err := c.Run(ctx, &Agent{Name: c.agent.Name, System: system, Model: c.agent.Model, Compaction: c.agent.Compaction}, task)
	return outcome.Answer, err
}

// consult is the tools.Model of a call that an agent makes.
func consult(ctx context.Context, system, prompt string, images []tools.Image) (string, error) {
	return Consult(ctx, system, Task{Prompt: prompt, Images: images, Live: true}) // a tool cannot stop and go on later
}
