package flow

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"praison/internal/agent"
	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/recipe"
	"praison/internal/template"
	"praison/internal/tools"
)

// task has an agent do a step's work.
func (w *walker) task(ctx context.Context, s *scope, at string, task *recipe.Task) (template.Value, error) {
	lookup := s.lookup(w.vars)
	var errs []error
	fill := func(text template.Text) string {
		filled, err := text.Render(lookup)
		errs = append(errs, err)
		return filled
	}
	worker := w.team(task, fill)
	shape, structured := w.program.Shapes[task]
	parts, criteria := ownParts(task, shape.Schema, fill), fill(task.Criteria)
	if err := errors.Join(errs...); err != nil {
		return template.Value{}, failed(err)
	}
	parts = append(parts, w.context(s, task)...)
	prompt := agent.Text(parts...)
	images, err := w.images(ctx, task, lookup, worker.System+prompt)
	if err != nil {
		return template.Value{}, err
	}
	w.vouch(task)
	check := func(ctx context.Context, answer string) (string, error) { return w.check(ctx, task, criteria, answer) }
	outcome, err := w.agents.Run(ctx, worker, agent.Task{Step: at, Prompt: prompt, Parts: parts, Images: images, ToolChoice: task.ToolChoice,
		Schema: shape.Schema, Check: check, Verify: w.verify(task, lookup),
		MaxRetries: task.MaxRetries, AllowToolErrors: task.AllowToolErrors, Shared: w.shared(s, task, worker.System, parts)})
	switch {
	case err != nil:
		return template.Value{}, err
	case outcome.Question != nil:
		return template.Value{}, fault.New(fault.Failed, "a recipe cannot wait for an answer to: %s", outcome.Question.Text)
	case structured:
		return template.FromJSON([]byte(outcome.Answer)), nil
	}
	return template.Value{Text: outcome.Answer}, nil
}

// team makes a task's agent, with the coworkers that it can reach.
func (w *walker) team(task *recipe.Task, fill func(template.Text) string) *agent.Agent {
	made := map[*recipe.Agent]*agent.Agent{}
	team := task.Agent.Team()
	for _, member := range team {
		model, role := w.program.Models[member], fill(member.Role)
		if w.Wrap != nil {
			model = w.Wrap(model)
		}
		if w.Cache != nil {
			model = w.Cache(task, member, model)
		}
		goal, instructions := fill(member.Goal), fill(member.Instructions)
		made[member] = &agent.Agent{Name: member.Name, Role: strings.TrimSpace(role), Model: model,
			System: agent.SystemPrompt(role, goal, instructions), Persona: agent.Persona(role, goal, instructions), Tools: w.program.Offered(member.Tools),
			MaxIter: member.MaxIter, MaxTime: member.MaxExecutionTime, Compaction: w.program.Recipe.Compaction, ToolSearch: member.ToolSearch,
			Knowledge: w.knowledge(member.Knowledge, fill), Approval: w.approval(member)}
	}
	for _, member := range team {
		for _, coworker := range member.Coworkers {
			made[member].Coworkers = append(made[member].Coworkers, made[coworker])
		}
	}
	made[task.Agent].Tools = w.program.Offered(task.Tools)
	return made[task.Agent]
}

// Prompt is what a task asks of its agent, without the outputs of earlier steps.
func Prompt(task *recipe.Task, schema []byte, fill func(template.Text) string) string {
	return agent.Text(ownParts(task, schema, fill)...)
}

func ownParts(task *recipe.Task, schema []byte, fill func(template.Text) string) []agent.Part {
	parts := []agent.Part{{Kind: agent.Action, Text: strings.TrimSpace(fill(task.Action))}}
	if expected := strings.TrimSpace(fill(task.ExpectedOutput)); expected != "" {
		parts = append(parts, agent.Part{Kind: agent.Expected, Text: expected})
	}
	if schema != nil {
		parts = append(parts, agent.Part{Kind: agent.AnswerSchema, Text: gjson.GetBytes(schema, "@ugly").Raw})
	}
	return parts
}

// vouch tells the guard which URLs the recipe and its caller gave a task. Outputs are left out: a model wrote them.
func (w *walker) vouch(task *recipe.Task) {
	texts, online := []template.Text{task.Action, task.ExpectedOutput}, false
	for _, member := range task.Agent.Team() {
		texts = append(texts, member.Goal, member.Instructions)
		online = online || slices.ContainsFunc(w.program.Offered(slices.Concat(task.Tools, member.Tools)),
			func(tool *tools.Tool) bool { return tool.Has(tools.Network) })
	}
	for i := 0; online && i < len(texts); i++ {
		w.guard.Vouch(texts[i].Preview(w.trusted))
	}
}

// tool calls one tool with no model. Its error, or a command's exit status, ends the run.
func (w *walker) tool(ctx context.Context, s *scope, at string, step *recipe.Step) (template.Value, error) {
	args, err := step.Tool.Args.Render(s.lookup(w.vars))
	if err != nil {
		return template.Value{}, failed(err)
	}
	if given, err := step.Tool.Args.Render(w.trusted); err == nil {
		w.guard.Vouch(string(given))
	}
	tool := w.program.Tools[step.Tool.Tool.Name][0]
	called, err := w.call(journal.At(ctx, journal.Addr{Step: at, Call: 1}), agent.ToolCall{Tool: tool, Args: string(args), Whole: true})
	switch {
	case err != nil:
		return template.Value{}, err
	case called.Failed:
		return template.Value{}, fault.New(fault.Failed, "%s failed: %s", tool.Name, tools.Clip(called.Text, maxQuoted))
	case called.Value != nil:
		return template.Value{Text: strings.TrimRight(*called.Value, "\r\n")}, nil
	case called.JSON:
		return template.FromJSON([]byte(called.Text)), nil
	}
	return template.Value{Text: called.Text}, nil
}

// maxQuoted is how many bytes of a result an error shows.
const maxQuoted = 4000
