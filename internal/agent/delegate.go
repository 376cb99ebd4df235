package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/tools"
)

// DelegateName is the built-in that hands a task to another agent.
const DelegateName = "delegate_task"

// maxDepth is how many times a task can be handed down.
const maxDepth = 3

type delegateArgs struct {
	Task     string `json:"task" jsonschema:"What to do, with all that is needed: the other agent sees nothing else"`
	Coworker string `json:"coworker,omitempty" jsonschema:"Who does it, if coworkers are listed"`
}

// DelegateTool returns delegate_task. It changes nothing itself, so a resumed run enters it again
// and goes on from what the other agent had done.
func DelegateTool() *tools.Tool {
	tool := tools.Define(DelegateName, "Hand a task to another agent and get its answer.", tools.Delegates, delegate)
	tool.Timeout = -1 // the other agent's own limits hold
	return tool
}

func isDelegate(tool *tools.Tool) bool {
	return tool.Has(tools.Delegates) && tool.Source == tools.FromBuiltin
}

// offered returns an agent's tools, with its coworkers named in the description of delegate_task.
func offered(agent *Agent) []*tools.Tool {
	i := slices.IndexFunc(agent.Tools, isDelegate)
	if i < 0 || len(agent.Coworkers) == 0 {
		return agent.Tools
	}
	list := slices.Clone(agent.Tools)
	list[i] = new(*list[i])
	list[i].Description += " Coworkers: " + roster(agent.Coworkers) + "."
	return list
}

func roster(agents []*Agent) string {
	var names []string
	for _, agent := range agents {
		name := agent.Name
		if agent.Role != "" {
			name += " (" + agent.Role + ")"
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}

// As returns a context in which tools are called as if by the agent, outside any task.
func (l *Loop) As(ctx context.Context, agent *Agent) context.Context {
	return (&conversation{Loop: l, agent: agent, offered: agent.Tools}).within(ctx)
}

func delegate(ctx context.Context, run *tools.Run, args delegateArgs) (tools.Result, error) {
	parent, ok := ctx.Value(conversationKey{}).(*conversation)
	if !ok {
		return tools.Result{}, fault.New(fault.Failed, "only an agent can call %s", DelegateName)
	}
	if parent.depth >= maxDepth {
		return tools.Result{}, fmt.Errorf("tasks can be handed down only %d times: do this one yourself", maxDepth)
	}
	agent, err := parent.agent.coworker(args.Coworker)
	if err != nil {
		return tools.Result{}, err
	}
	if !tools.ForModel(ctx) { // a script wrote the task, and its own call has not yet ended and made the run private
		run.Guard.SawPrivate()
	}
	outcome, err := parent.Run(ctx, agent, Task{Step: journal.Where(ctx).Delegated(),
		Prompt: args.Task, Images: parent.task.Images, AllowToolErrors: parent.task.AllowToolErrors})
	if err != nil && !tools.Broken(err) {
		err = fault.New(fault.Failed, "%w", err)
	}
	if outcome.Question != nil {
		outcome.Answer = "The other agent needs the user to answer: " + outcome.Question.Text
	}
	return tools.Result{Text: outcome.Answer, Question: outcome.Question}, err
}

func (a *Agent) coworker(name string) (*Agent, error) {
	if len(a.Coworkers) == 0 {
		return a, nil
	}
	name = strings.TrimSpace(name)
	for _, coworker := range a.Coworkers {
		if name == "" && len(a.Coworkers) == 1 || name != "" && (strings.EqualFold(name, coworker.Name) || strings.EqualFold(name, coworker.Role)) {
			return coworker, nil
		}
	}
	return nil, fmt.Errorf("%w: coworker must be one of: %s", tools.ErrArguments, roster(a.Coworkers))
}
