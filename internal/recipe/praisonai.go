package recipe

import (
	"cmp"
	"slices"

	"praison/internal/template"
	"praison/internal/yamldoc"
)

// praisonAI reads the top level of an agents.yaml, in the roles form, the steps form or both.
func (d *decoder) praisonAI(root yamldoc.Node) {
	r, f := d.recipe, root.Fields()
	if root.Exists() && !root.IsMap() {
		return
	}
	if f.Get("type").Choice("job", "hybrid") != "" {
		d.job(f)
		return
	}
	f.Accept(inertRecipeKeys()...)
	f.Refuse("set reasoning_effort in llm instead", "reasoning")
	d.unused(f.Get("callbacks"), "follow a run with --events", "callbacks are never called, here or in PraisonAI")
	d.unused(f.Get("schedule"), "start it from cron or CI, and give it --timeout and --max-cost there",
		"a run is one pass, so schedule has no effect, nor have its limits")
	f.Refuse("name a model in each agent's llm instead", "models")
	for _, key := range []string{"run_on", "tools_run_on"} {
		if place := f.Get(key); !place.IsScalar() || place.Text() != "local" {
			f.Refuse("commands run on this machine, in a sandbox", key)
		}
	}

	d.variables(f.Get("variables"))
	d.topLevelDefault(topicName, f.Get("topic"))
	d.topLevelDefault(inputName, f.Get("input", "task"))
	d.metadata(f.Get("metadata"))
	r.Name = cmp.Or(f.Get("name").Text(), r.Name)
	r.Description = cmp.Or(f.Get("description").Text(), r.Description)
	d.sidecar()

	d.forAll(f.Get("memory", "memory_config"), f.Get("planning"))
	addPlan := d.workflow(f.Get("workflow"))
	d.settings(f)
	d.defaultTools = d.names(f.Get("default_tools"))

	d.approve(f.Get("approve"))
	d.work(f)
	manager := d.llm(f.Get("manager_llm"), d.model)
	if f.Get("process").Choice("sequential", "workflow", "hierarchical") == "hierarchical" {
		d.manage(newManager(manager))
	}
	addPlan()
	d.done(f, "a recipe")
}

// inertRecipeKeys lists the top-level keys that cannot change the result.
func inertRecipeKeys() []string {
	return []string{
		"framework", "version", "author", "license", "tags", "verbose", "stream", "history",
		"cli", "$schema", "deploy",
	}
}

// work reads the agents, and the steps or else the agents' own tasks.
func (d *decoder) work(f *yamldoc.Fields) {
	r := d.recipe
	var tasks []yamldoc.Node // of each agent
	for _, entry := range append(f.Get("roles").Members(), f.Get("agents").Members()...) {
		fields := entry.Fields()
		d.agent(entry.MemberName(), fields)
		tasks = append(tasks, fields.Get("tasks"))
		d.done(fields, "an agent")
	}
	d.delegate(r.Agents)

	steps, includes := f.Get("steps", "tasks"), f.Get("includes")
	stepped := len(steps.List()) > 0
	for i, own := range tasks {
		if stepped && own.Exists() {
			d.warn(own.Pos(), "move them to "+steps.Key()+", or remove them",
				"the tasks of %s do not run, because %s replace them", r.Agents[i].Name, steps.Key())
		}
	}
	switch {
	case !stepped && f.Peek("task").Exists() && len(r.Agents) > 0 && !slices.ContainsFunc(tasks, yamldoc.Node.Exists):
		r.Steps = []*Step{d.agentStep(r.Agents[0], r.Agents[0].Pos)}
		if len(r.Agents[0].Team()) < len(r.Agents) {
			d.warn(f.Peek("task").KeyPos(), "write steps to give the others work", "as in PraisonAI, only the first agent works on task")
		}
	case !stepped:
		r.Steps = d.roleSteps(tasks)
	case steps.Key() == "tasks":
		r.Steps = d.tasks(steps, nil)
	default:
		r.Steps = d.stepList(steps)
	}
	r.Steps = overlap(d.ordered(r.Steps, d.dependencies(f.Get("dependencies"))), !stepped || steps.Key() == "tasks")
	for _, item := range includes.List() {
		r.Steps = append(r.Steps, d.includeStep(item))
	}
	if len(r.Steps) == 0 {
		_ = f.Errorf("the recipe has nothing to run").WithHint("add roles with tasks, or agents and steps")
	}
}

// roleSteps reads each agent's tasks. As in PraisonAI, an agent with none works on the input in its turn,
// unless it is there for another's task to name or to hand work to.
func (d *decoder) roleSteps(tasks []yamldoc.Node) []*Step {
	own, busy := make([][]*Step, len(tasks)), map[*Agent]bool{}
	for i, agent := range d.recipe.Agents {
		own[i] = d.tasks(tasks[i], agent)
		walk(own[i], func(step *Step) bool {
			if step.Task != nil && !busy[step.Task.Agent] {
				for _, member := range step.Task.Agent.Team() {
					busy[member] = true
				}
			}
			return true
		})
	}
	for i, agent := range d.recipe.Agents {
		if own[i] == nil && !busy[agent] {
			step := d.agentStep(agent, agent.Pos)
			step.Task.Sees, own[i] = SeesAll, []*Step{step}
		}
	}
	return slices.Concat(own...)
}

// tasks reads a map or a list of tasks, each of which sees all earlier outputs.
func (d *decoder) tasks(n yamldoc.Node, owner *Agent) []*Step {
	var steps []*Step
	for _, entry := range n.Members() {
		var step *Step
		if entry.IsScalar() && owner != nil {
			step = d.agentStep(owner, entry.KeyPos())
			step.Task.Action = d.text(entry)
		} else {
			step = d.step(entry, owner)
		}
		if !entry.IsItem() {
			step.rename(entry.Key())
		}
		if task := step.Task; task != nil && task.Sees == SeesPrevious {
			task.Sees = SeesAll
		}
		steps = append(steps, step)
	}
	return steps
}

// overlap puts steps with async_execution that follow each other into one parallel step.
// One that needs another's output waits for it. With last set, the group's output is that of its last step.
func overlap(steps []*Step, last bool) []*Step {
	var all, group []*Step
	made := map[string]bool{} // the names and variables of the group
	flush := func() {
		if len(group) > 1 {
			group = []*Step{{Name: "parallel", Pos: group[0].Pos, Parallel: &Parallel{Steps: group, Last: last}}}
		}
		all, group = append(all, group...), nil
		clear(made)
	}
	for _, step := range steps {
		if !step.overlap || len(group) > 0 && step.needsAny(made) {
			flush()
		}
		if !step.overlap {
			all = append(all, step)
			continue
		}
		group = append(group, step)
		for _, name := range append([]string{step.Name, step.Task.Agent.Name, previousOutput, latestOutput}, step.Sets...) {
			made[name] = true
		}
	}
	flush()
	return all
}

// needsAny reports whether a task names one of the steps, agents or variables.
func (s *Step) needsAny(names map[string]bool) bool {
	refs := s.When.reads()
	for _, text := range append(s.texts(), s.OutputFile) {
		refs = append(refs, text.Refs()...)
	}
	return slices.ContainsFunc(refs, func(ref template.Ref) bool { return names[ref.Name] }) ||
		slices.ContainsFunc(slices.Concat(s.Task.context, s.after), func(name Name) bool { return names[name.Name] })
}
