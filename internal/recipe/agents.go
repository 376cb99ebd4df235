package recipe

import (
	"maps"
	"slices"
	"strings"

	"praison/internal/llm"
	"praison/internal/template"
	"praison/internal/yamldoc"
)

const delegateTool = "delegate_task"

// inertAgentKeys lists the keys of an agent that cannot change the result.
func inertAgentKeys() []string {
	return []string{
		"description", "verbose", "stream", "streaming", "cache", "max_retry_limit", "respect_context_window",
		"use_system_prompt", "multimodal", "reflect_llm", "min_reflect", "max_reflect", "min_iterations", "max_iterations",
		"message_steering",
	}
}

// agent reads an agent and adds it to the recipe. The caller may read more keys, and then calls d.done.
func (d *decoder) agent(name string, f *yamldoc.Fields) *Agent {
	f.Accept(inertAgentKeys()...)
	f.Refuse("write it into instructions instead", "system_template", "prompt_template", "response_template")
	f.Refuse("use a repeat step, or reasoning_effort in llm", "reasoning", "self_reflect", "reflection")
	f.Refuse("one model answers and calls tools; name it in llm", "llm_routing", "llm_models")
	f.Refuse("list the tools for it instead; `praison tools list` shows them",
		"allow_code_execution", "web", "web_search", "skills", "toolsets")
	f.Refuse("use allow_delegation or a route step instead", "handoff", "handoffs")
	f.Refuse("follow a run with --events instead", "step_callback", "callbacks")
	f.Refuse("set it at the top level of the recipe", "tool_timeout", "mcp")

	a := &Agent{
		Name: name, Pos: f.KeyPos(),
		Role: d.text(f.Get("role")), Goal: d.text(f.Get("goal")), Instructions: d.text(f.Get("backstory")),
		LLM: d.llm(f.Get("llm", "model"), d.model), Tools: d.defaultTools,
		MaxIter: f.Get("max_iter").Int(1), MaxRPM: f.Get("max_rpm").Int(1), MaxExecutionTime: f.Get("max_execution_time").Duration(),
		toolChoice: f.Get("tool_choice"), allowToolErrors: f.Get("allow_tool_errors").Bool(),
		delegates: f.Get("allow_delegation").Bool(),
	}
	a.Reuse = reuse(f)
	tune(f, &a.LLM)
	if search := f.Get("tool_search"); search.Exists() {
		a.ToolSearch = new(search.Bool())
	}
	a.Approval = d.approval(f)
	if display := d.text(f.Get("name")); a.Role.Source == "" {
		a.Role = display
	}
	if instructions := d.text(f.Get("instructions")); a.Instructions.Source == "" {
		a.Instructions = instructions
	} else if instructions.Source != "" && instructions.Source != a.Instructions.Source {
		a.Instructions.Source = strings.TrimSpace(a.Instructions.Source) + "\n\n" + instructions.Source
	}
	if tools := f.Get("tools"); tools.Present() {
		a.Tools = d.names(tools)
	}
	a.Knowledge = d.knowledge(f, d.recipe.Knowledge)
	a.gain(slices.Concat(d.kind(a, f), a.Knowledge.abilities(), d.abilities, d.abilitiesOf(f.Get("memory"), f.Get("planning"))))
	if caller := f.Get("function_calling_llm"); !caller.IsOff() && caller.Exists() && d.llm(caller, a.LLM).Model != a.LLM.Model {
		_ = caller.Errorf("function_calling_llm is not supported, unless it is the agent's llm").At(caller.KeyPos()).
			WithHint("one model answers and calls tools; name it in llm")
	}
	if d.agents[name] != nil {
		_ = f.Errorf("there are two agents named %q", name).WithHint("the first is on line %d", d.agents[name].Pos.Line)
	}
	d.agents[name] = a
	d.recipe.Agents = append(d.recipe.Agents, a)
	return a
}

// findAgent returns the agent that n names, by its key or else by its role.
// For an unknown one it reports that and returns a blank agent, so that reading can go on.
func (d *decoder) findAgent(n yamldoc.Node) *Agent {
	name := d.fixed(n)
	if agent := d.agents[name]; agent != nil {
		return agent
	}
	for _, agent := range d.recipe.Agents {
		if name != "" && strings.EqualFold(strings.TrimSpace(agent.Role.Source), name) {
			return agent
		}
	}
	known := slices.Sorted(maps.Keys(d.agents))
	err := n.Errorf("there is no agent %q", name).WithHint("add it under agents")
	if len(known) > 0 && len(known) <= 10 {
		_ = err.WithHint("the agents are %s", strings.Join(known, ", "))
	}
	_ = err.Suggest(name, known)
	return &Agent{Name: name}
}

// delegate makes every other agent of a team a coworker of those that allow delegation. Call it before reading tasks.
func (d *decoder) delegate(team []*Agent) {
	for _, agent := range d.recipe.Agents {
		if agent.delegates {
			agent.Coworkers = slices.DeleteFunc(slices.Clone(team), func(each *Agent) bool { return each == agent })
			agent.Tools = agent.withImplied(agent.Tools)
		}
	}
}

// newManager returns the manager of a hierarchical recipe that has none of its own.
func newManager(model llm.Spec) *Agent {
	return &Agent{
		Name: "manager", Role: template.Literal("Manager"), LLM: model,
		Instructions: template.Literal("Do not do the task yourself. Hand it to a coworker with " + delegateTool +
			", with all that they need to know. Check the result, send it back if it falls short, then give it in full as your answer."),
	}
}

// manage gives every task to the manager. Its coworker is the task's own agent, with the task's tools,
// or every agent if the task has none. Its first call is forced: it has no tools to answer with.
func (d *decoder) manage(manager *Agent) {
	workers := slices.DeleteFunc(slices.Clone(d.recipe.Agents), func(each *Agent) bool { return each == manager })
	manager.Coworkers = workers
	manager.Tools = manager.withImplied(nil)
	d.recipe.Agents = append(slices.Clone(workers), manager)
	for step := range d.recipe.Walk {
		task := step.Task
		if task == nil {
			continue
		}
		boss := *manager
		if task.Agent != nil && task.Agent != manager {
			worker := *task.Agent
			worker.Tools = task.Tools
			boss.Coworkers = []*Agent{&worker}
		}
		task.Agent, task.Tools, task.ToolChoice = &boss, boss.Tools, "required"
	}
}
