package recipe

import (
	"fmt"
	"slices"
	"strings"

	"praison/internal/llm"
	"praison/internal/template"
	"praison/internal/yamldoc"
)

// planVariable holds the plan of a workflow with planning.
const planVariable = "execution_plan"

// inertWorkflowKeys lists how progress is shown, and the settings of features that are refused when turned on.
func inertWorkflowKeys() []string { return []string{"verbose", "output", "stream", "routing_strategy"} }

// workflow reads PraisonAI's block of settings. The caller calls addPlan once the steps are read.
func (d *decoder) workflow(n yamldoc.Node) (addPlan func()) {
	f := n.Fields()
	f.Accept(inertWorkflowKeys()...)
	f.Refuse("name a model in each agent's llm instead", "router")
	d.model = d.llm(f.Get("llm", "default_llm"), d.model)
	d.forAll(f.Get("memory", "memory_config"), yamldoc.Node{})
	planning, planner, reasoning := f.Get("planning"), f.Get("planning_llm"), f.Get("reasoning")
	if planning.Bool() && planner.Exists() && reasoning.Bool() {
		d.abilities = append(d.abilities, ability{instructions: "Reason through each task step by step."})
	} else {
		d.unused(reasoning, "set reasoning_effort in llm", "as in PraisonAI, reasoning has no effect without both planning and planning_llm")
	}
	d.done(f, "workflow")
	return func() {
		if planning.Bool() {
			d.plan(planning, d.llm(planner, d.model))
		}
	}
}

// plan puts a step first that writes the plan. PraisonAI shows that to no step which does not name it, so none is paid for then.
func (d *decoder) plan(planning yamldoc.Node, model llm.Spec) {
	r := d.recipe
	if walk(r.Steps, func(step *Step) bool {
		return !slices.ContainsFunc(step.Refs(), func(ref template.Ref) bool { return ref.Name == planVariable })
	}) {
		d.unused(planning, "name it in an action, or give an agent planning: true", "no step reads {{"+planVariable+"}}, so no plan is made")
		return
	}
	var outline strings.Builder
	for i, step := range r.Steps {
		fmt.Fprintf(&outline, "\n%d. %s", i+1, step.Name)
		if step.Task != nil {
			outline.WriteString(": " + step.Task.Action.Source)
		}
	}
	planner := &Agent{Name: "planner", LLM: model, Pos: planning.KeyPos(), Instructions: template.Literal(
		"In two or three sentences, plan how these steps can best deal with the input. " + r.Description + outline.String())}
	step := d.agentStep(planner, planner.Pos)
	step.Sets, step.Aside = []string{planVariable}, true
	r.Agents, r.Steps = append(r.Agents, planner), append([]*Step{step}, r.Steps...)
}

// unused warns of a key that asks for something and changes nothing.
func (d *decoder) unused(n yamldoc.Node, hint, message string) {
	if n.Exists() && !n.IsOff() {
		d.warn(n.KeyPos(), hint, "%s", message)
	}
}
