package recipe

import (
	"cmp"
	"path/filepath"

	"praison/internal/recipe/crewai"
	"praison/internal/template"
)

// crew builds the recipe of a CrewAI project, whose keys package crewai has already translated.
func (d *decoder) crew(crew *crewai.Crew) {
	r, settings := d.recipe, crew.Settings
	d.syntax, d.docs = template.Strict, crew.Docs
	if crew.Gaps != nil {
		d.nested = append(d.nested, crew.Gaps)
	}
	r.Name, r.Description = cmp.Or(settings.Get("name").Text(), crew.Name), settings.Get("description").Text()
	r.Folder = Folder(crew.Folder)
	r.File = crew.Docs[0].Name
	r.Path = filepath.Join(crew.Folder.Dir, crew.Config)
	r.Python = crew.Python
	r.Presets = crew.Presets
	r.Warnings = crew.Warnings
	r.isCrew = true
	d.variables(settings.Get("variables"))
	d.settings(settings)
	d.done(settings, "praison.yaml")

	d.forAll(crew.Memory, crew.Planning)
	agents := map[*crewai.Member]*Agent{}
	for _, member := range crew.Agents {
		agents[member] = d.agent(member.Name, member.Fields)
		d.done(member.Fields, "an agent of a crew")
	}
	var team []*Agent
	for _, member := range crew.Team {
		team = append(team, agents[member])
	}
	d.delegate(team)
	manager, model := agents[crew.Manager], d.llm(crew.ManagerLLM, d.model)
	if manager == nil && crew.Hierarchical {
		manager = newManager(model)
	}

	kept := map[*Task][]Name{} // the tools of tasks that have no agent for the manager to hand them to
	for _, member := range crew.Tasks {
		f := member.Fields
		step := d.agentStep(cmp.Or(agents[member.Agent], manager, &Agent{}), f.KeyPos())
		step.Task.Sees = SeesAll
		d.task(step, f)
		step.rename(member.Name)
		step.set(d.variableName(f.Get("output_variable")))
		step.When, step.OutputFile = d.condition(f.Get("condition")), d.text(f.Get("output_file"))
		step.Protect = d.protect(f.Get("protect"))
		step.allow(f.Get("allow_failure"))
		d.done(f, "a task of a crew")
		r.Steps = append(r.Steps, step)
		if step.Task.Agent == manager {
			kept[step.Task] = step.Task.Tools
		}
	}
	r.Steps = overlap(r.Steps, true)
	if manager != nil {
		d.manage(manager)
	}
	for task, tools := range kept {
		task.Tools = task.Agent.withImplied(tools)
	}
}

// DefaultModel returns the model that variables of the recipe's own dialect name for agents that have none, or "".
func (r *Recipe) DefaultModel(getenv func(string) string) string {
	if !r.isCrew || getenv("PRAISON_MODEL") != "" {
		return ""
	}
	return crewai.DefaultModel(getenv)
}
