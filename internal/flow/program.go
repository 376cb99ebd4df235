// Package flow walks a recipe's steps: it fills their texts, hands tasks to agents and passes outputs on.
// A resumed run walks them all again, and the journal answers whatever an earlier attempt had paid for.
package flow

import (
	"context"
	"encoding/json"
	"slices"

	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/tools"
)

// Program is a recipe with all that its names stand for. Runs share it.
type Program struct {
	Recipe    *recipe.Recipe
	Tools     map[string][]*tools.Tool // by the name that the recipe lists
	Models    map[*recipe.Agent]llm.Model
	Shapes    map[*recipe.Task]Shape // of the tasks that answer in JSON
	Embedders map[*llm.Spec]tools.Embedder
	Included  map[*recipe.Recipe]*Program
}

// Shape is the schema that a task's answer must fit.
type Shape struct {
	Schema  json.RawMessage
	Checker *tools.Checker // nil if Build checks the types too
	// Build, if set, has a class judge an answer and complete it.
	Build func(ctx context.Context, run *tools.Run, answer string) (kept, objection string, err error)
}

// Offered returns the tools that a list of names stands for, each once.
func (p *Program) Offered(names []recipe.Name) []*tools.Tool {
	var offered []*tools.Tool
	for _, name := range names {
		for _, tool := range p.Tools[name.Name] {
			if !slices.ContainsFunc(offered, func(t *tools.Tool) bool { return t.Name == tool.Name }) {
				offered = append(offered, tool)
			}
		}
	}
	return offered
}

// ToolsOf lists the tool names that a step can call, without those of the steps under it.
func ToolsOf(step *recipe.Step) []recipe.Name {
	if step.Tool != nil {
		return []recipe.Name{step.Tool.Tool}
	}
	if step.Task == nil {
		return nil
	}
	names := slices.Clone(step.Task.Tools)
	if step.Task.Guardrail.Name != "" {
		names = append(names, step.Task.Guardrail)
	}
	for _, coworker := range step.Task.Agent.Team()[1:] {
		names = append(names, coworker.Tools...)
	}
	for _, member := range step.Task.Agent.Team() { // a misspelt name here must not leave a tool unguarded
		names = append(names, member.Approval.Tools...)
	}
	return names
}
