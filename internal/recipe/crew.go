package recipe

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"praison/internal/recipe/pyread"
	"praison/internal/template"
	"praison/internal/yamldoc"
)

// Crew is what a CrewAI project has beyond its steps. Its paths are relative to the recipe's folder.
type Crew struct {
	Config   string   // the folder of its YAML files
	Sources  []string // the Python files that were read
	Roots    []string // where their imports start
	Modules  []string // those with the tools and classes that a run needs
	Builders []string // those that build CrewAI's objects, of which a run imports only what leads to Wanted
	Wanted   []string // names
	Tools    []CrewTool
	Presets  []Preset
}

// CrewTool says how Python gets a tool that the crew's code assigns.
type CrewTool struct {
	Name     string
	File     string          // of the project; empty for a tool of an installed package
	Path     string          // dotted, within the file or else from the package
	Args     json.RawMessage // a list, if it is to be called; {"$env": NAME, "default": X} stands for a variable
	Keywords json.RawMessage
	User     string // the file and line that assign it
	Line     int
}

// Preset is a built-in tool with arguments that the crew's code gives it.
type Preset struct {
	Name, Of, Description string
	Args                  map[string]any
	Fixed                 bool // the model cannot give others in their place
}

// crewSettings is the file, beside a crew's own two, that says what they and its code do not. CrewAI ignores it.
const crewSettings = "praison"

// crewReader joins a crew's YAML with what its Python builds.
type crewReader struct {
	*decoder
	*Crew
	yaml     map[string][]yamldoc.Node // the entries of agents.yaml and tasks.yaml, by agentsKey and tasksKey
	loose    []yamldoc.Node            // settings of the crew at the top of those files
	settings *yamldoc.Fields

	code    []string // the files that build crews
	reading *pyread.Reading
	built   *pyread.Crew // nil if there is no code, or no crew could be read from it
	foreign map[string]*yamldoc.Doc

	all    []*member
	byName map[[2]string]*member // by kind and name
	byCall map[*pyread.Value]*member
	named  map[string]string // the name of each tool with arguments, by what it is
	gaps   []gap
	reason string // why the value in hand cannot be read, if there is more to say
}

// The two kinds of member.
const (
	agentsKey = "agents"
	tasksKey  = "tasks"
)

// crewAI reads the CrewAI project whose YAML files are in config.
func (d *decoder) crewAI(config string) error {
	c := &crewReader{decoder: d, Crew: &Crew{}, yaml: map[string][]yamldoc.Node{}, foreign: map[string]*yamldoc.Doc{}, named: map[string]string{},
		byName: map[[2]string]*member{}, byCall: map[*pyread.Value]*member{}}
	c.Config, c.Roots = d.source.widen(config)
	d.syntax, d.recipe.Folder, d.recipe.Crew = template.Strict, d.source.Folder, c.Crew
	if d.recipe.Name = path.Base(path.Dir(c.Config)); d.recipe.Name == "." {
		d.recipe.Name = filepath.Base(d.source.path)
	}
	project := pyread.Project{FS: d.source.FS, Roots: c.Roots, Config: map[string]yamldoc.Node{}}
	for _, kind := range []string{agentsKey, tasksKey} {
		file := d.source.yamlIn(c.Config, kind)
		root, err := d.open(file)
		if err != nil {
			return err
		}
		project.Config[file] = root
		if c.readEntries(kind, root); c.yaml[kind] == nil {
			return root.Errorf("this file has no %s", kind).WithHint("give each a name, with its keys under it")
		}
	}
	c.settings = d.docs[0].At(0).Fields()
	if file := d.source.yamlIn(c.Config, crewSettings); file != "" {
		root, err := d.open(file)
		if err != nil {
			return err
		}
		c.settings = root.Fields()
	}
	if err := c.readCode(project); err != nil {
		return err
	}
	if c.gaps == nil {
		c.assemble()
	}
	c.reportGaps()
	return nil
}

func (c *crewReader) readEntries(kind string, root yamldoc.Node) {
	entries := members(root)
	if len(entries) == 1 && entries[0].Key() == kind {
		entries = members(entries[0])
	}
	for _, entry := range entries {
		switch {
		case slices.Contains([]string{"process", "manager_llm", "manager_agent"}, entry.Key()) && entry.IsScalar():
			c.loose = append(c.loose, entry)
		case entry.IsMap() && !strings.HasPrefix(entry.Key(), "x-"):
			c.yaml[kind] = append(c.yaml[kind], entry)
		}
	}
}

// readCode finds the crew that the project's Python builds from these YAML files. The nearest code comes first.
func (c *crewReader) readCode(project pyread.Project) error {
	c.reading = pyread.Read(project, nil)
	var crews []*pyread.Crew
	var read []string
	for _, dir := range slices.Compact([]string{path.Dir(c.Config), "."}) {
		if crews != nil {
			break
		}
		classes, others, err := c.source.crewCode(dir, c.Config)
		if err != nil {
			return err
		}
		for _, files := range [][]string{classes, others} {
			if files != nil && crews == nil {
				c.code = append(c.code, files...)
				read = slices.DeleteFunc(files, func(file string) bool { return path.Ext(file) != ".py" })
				c.reading = pyread.Read(project, read)
				crews = c.ownCrews()
			}
		}
	}
	// A main.py may pass a crew its model or its tools.
	var err error
	if project.Callers, err = c.source.callers(crews, read, c.Config); err != nil {
		return err
	} else if project.Callers != nil {
		c.reading = pyread.Read(project, read)
		crews = c.ownCrews()
	}
	c.Sources, c.Builders = slices.Sorted(maps.Keys(c.reading.Sources)), c.reading.Builders

	var names []string
	for _, crew := range crews {
		names = append(names, crew.Name)
	}
	switch chosen := c.settings.Get("crew"); {
	case chosen.Exists() && crews == nil:
		_ = chosen.Errorf("no crew could be read from the project's code").WithHint("remove this line")
	case chosen.Exists():
		c.built = crews[max(0, slices.Index(names, chosen.Choice(names...)))]
	case len(crews) > 1:
		_ = c.lack(c.place(crews[1].Value), nil, "crew", names[0], "the code builds %d crews from these files: %s", len(crews), strings.Join(names, ", "))
	case len(crews) == 1:
		c.built = crews[0]
	}
	return nil
}

// ownCrews lists the crews that use the YAML files.
func (c *crewReader) ownCrews() []*pyread.Crew {
	return slices.DeleteFunc(slices.Clone(c.reading.Crews), func(crew *pyread.Crew) bool {
		return !slices.ContainsFunc(membersOf(crew), func(call *pyread.Value) bool { return entryOf(call).Exists() })
	})
}

// assemble fills in the recipe.
func (c *crewReader) assemble() {
	r, s := c.recipe, c.settings
	r.Name, r.Description = cmp.Or(s.Get("name").Text(), r.Name), s.Get("description").Text()
	c.variables(s.Get("variables"))
	c.requires(s.Get("requires"))
	c.model = c.llm(s.Get("llm", "model"), c.model)
	c.permissions(s.Get("permissions"))
	c.mcp(s.Get("mcp"))
	c.compaction(s.Get("context"))
	r.ToolTimeout, r.FailIf = s.Get("tool_timeout").Duration(), c.condition(s.Get("fail_if"))

	c.enlist()
	f := c.crewFields()
	hierarchical := f.Get("process").Choice("sequential", "hierarchical") == "hierarchical"
	tasks := c.chosen(tasksKey, f.Get("order"))
	for _, task := range tasks {
		c.assign(task, hierarchical)
	}
	// An agent that no work can reach is left out, and so cannot stop the run.
	var boss *member
	var team []*Agent
	if name := f.Get("manager_agent"); hierarchical && name.Exists() {
		boss = c.memberNamed(agentsKey, name)
	}
	if slices.ContainsFunc(tasks, func(task *member) bool {
		return task.doer == nil && hierarchical || task.doer != nil && task.doer.agent.delegates
	}) {
		for _, each := range c.team(s.Get("team")) {
			if each != boss {
				team = append(team, c.hire(each))
			}
		}
	}
	c.delegate(team)
	var manager *Agent
	if managerModel := c.llm(f.Get("manager_llm"), c.model); boss != nil {
		if manager = c.hire(boss); slices.ContainsFunc(manager.Tools, func(tool Name) bool { return tool.Name != delegateTool }) {
			_ = c.errorAt(manager.Tools[0].Pos, "the manager %s cannot have tools", manager.Name).WithHint("give them to one of its coworkers")
		}
	} else if hierarchical {
		manager = newManager(managerModel)
	}
	for _, agent := range r.Agents {
		agent.MaxRPM = cmp.Or(agent.MaxRPM, f.Get("max_rpm").Int(1))
	}
	c.plan(tasks, manager)
	c.checkOverrides()
	c.done(s, crewSettings+".yaml")
}

// plan makes the steps.
func (c *crewReader) plan(tasks []*member, manager *Agent) {
	r := c.recipe
	kept := map[*Task][]Name{} // the tools of tasks that the manager does not hand on with them
	for _, task := range tasks {
		agent := cmp.Or(manager, &Agent{})
		if task.doer != nil {
			agent = task.doer.agent
		}
		step := c.crewStep(task, agent)
		if r.Steps = append(r.Steps, step); agent == manager {
			kept[step.Task] = step.Task.Tools
		}
	}
	if r.Steps = overlap(r.Steps, true); len(r.Steps) == 0 && c.gaps == nil {
		_ = c.docs[1].Root().Errorf("the crew has no tasks").WithHint("list them under order in %s.yaml", crewSettings)
	}
	if manager != nil {
		c.manage(manager)
	}
	for task, tools := range kept {
		task.Tools = task.Agent.withDelegation(tools)
	}
}

// hire reads an agent into the recipe, once.
func (c *crewReader) hire(m *member) *Agent {
	if m.agent == nil {
		f := c.fields(m)
		m.agent, m.dated = c.agent(m.name, f), f.Get("inject_date").Bool()
		c.done(f, "an agent of a crew")
	}
	return m.agent
}

// assign reads a task's keys, and hires its agent.
func (c *crewReader) assign(task *member, managed bool) {
	task.fields = c.fields(task)
	switch name, agents := task.fields.Get("agent"), c.ofKind(agentsKey); {
	case name.Exists():
		task.doer = c.memberNamed(agentsKey, name)
	case managed || c.lacks(task, "agent"):
	case len(agents) == 1:
		task.doer = agents[0]
	default:
		_ = c.lack(task.at, task, "agent", "AGENT", "nothing says which agent does %s", task.name)
	}
	if task.doer != nil {
		c.hire(task.doer)
	}
}

func (c *crewReader) crewStep(m *member, agent *Agent) *Step {
	f := m.fields
	step := c.agentStep(agent, f.KeyPos())
	task := step.Task
	c.task(step, f)
	if task.Action.Else != "" && !c.lacks(m, "description") {
		_ = f.Errorf("the task %s has no description", m.name)
	}
	step.rename(m.name)
	step.set(c.variableName(f.Get("output_variable")))
	step.When, step.OutputFile = c.condition(f.Get("condition")), c.text(f.Get("output_file"))
	if file := &step.OutputFile.Source; !strings.ContainsAny(*file, "{}") { // as CrewAI does
		*file = strings.TrimPrefix(*file, "/")
	}
	if task.Sees == SeesPrevious { // CrewAI shows an asynchronous task only what its context names
		task.Sees = map[bool]Sees{false: SeesAll, true: SeesNamed}[step.overlap]
	}
	if f.Get("markdown").Bool() {
		task.ExpectedOutput.Source = strings.TrimSpace(task.ExpectedOutput.Source + "\nWrite it in Markdown.")
	}
	if m.doer != nil && m.doer.dated {
		task.Action.Source = strings.TrimSpace(task.Action.Source) + "\n\nThe date is {{date}}."
	}
	c.done(f, "a task of a crew")
	return step
}
