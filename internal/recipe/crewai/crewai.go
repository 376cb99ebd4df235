// Package crewai translates a CrewAI project into the keys of a recipe, by joining its YAML with what its Python builds.
// What cannot be read from the code is never guessed: the error gives the lines to add to the project's praison.yaml.
package crewai

import (
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/recipe/crewai/pyread"
	"praison/internal/yamldoc"
)

// Folder is where a project's files are, as in recipe.Folder.
type Folder struct {
	FS         fs.FS
	Dir, Label string
}

// Crew is a project in a recipe's terms. Its paths are relative to Folder.
type Crew struct {
	Name     string
	Folder   Folder          // the project's top, which may lie above the folder that was named
	Config   string          // the folder of its YAML files
	Settings *yamldoc.Fields // praison.yaml, in which the keys of any recipe are still to be read

	Agents           []*Member // those that work can reach; another cannot stop the run
	Tasks            []*Member // in their order
	Team             []*Member // whom work can be handed to
	Hierarchical     bool
	Manager          *Member // nil unless the crew brings its own
	ManagerLLM       yamldoc.Node
	Memory, Planning yamldoc.Node

	Python  Python
	Presets []Preset

	Docs     []*yamldoc.Doc // its files, agents.yaml first, with their mistakes
	Warnings []*fault.Error
	Gaps     error // the lines that praison.yaml lacks
}

// Python is the code that a recipe has outside a tools.py.
type Python struct {
	Sources  []string // the files that were read
	Roots    []string // where their imports start
	Modules  []string // those with the tools and classes that a run needs
	Builders []string // those that build CrewAI's objects, of which a run imports only what leads to Wanted
	Wanted   []string // names
	Tools    []Tool
}

// Tool says how Python gets a tool that the crew's code assigns.
type Tool struct {
	Name     string
	File     string          // of the project; empty for a tool of an installed package
	Path     string          // dotted, within the file or else from the package
	Args     json.RawMessage // a list, if it is to be called; {"$env": NAME, "default": X} stands for a variable
	Keywords json.RawMessage
	User     string // the file and line that assign it
	Line     int
}

// Preset is a built-in tool with arguments that the project's code gives it.
type Preset struct {
	Name, Of, Description string
	Args                  map[string]any
	Fixed                 bool   // the model cannot give others in their place
	Searches              string // if set, it is search_knowledge over this path
}

// settingsFile is the file, beside a crew's own two, that says what they and its code do not. CrewAI ignores it.
const settingsFile = "praison"

// reader joins a crew's YAML with what its Python builds.
type reader struct {
	Crew
	yaml  map[string][]yamldoc.Node // the entries of agents.yaml and tasks.yaml, by agentsKey and tasksKey
	loose []yamldoc.Node            // settings of the crew at the top of those files

	code    []string // the files that build crews
	reading *pyread.Reading
	built   *pyread.Crew // nil if there is no code, or no crew could be read from it
	foreign map[string]*yamldoc.Doc

	all    []*Member
	byName map[[2]string]*Member // by kind and name
	byCall map[*pyread.Value]*Member
	named  map[string]string // the name of each tool with arguments, by what it is
	gaps   []gap
	reason string // why the value in hand cannot be read, if there is more to say
}

// The two kinds of member.
const (
	agentsKey = "agents"
	tasksKey  = "tasks"
)

// Read returns the crew that a folder, or a YAML file in it, stands for. It is nil if there is none.
// The error is one that leaves nothing to read; the others are in the crew's Docs and Gaps.
func Read(folder Folder, file string) (*Crew, error) {
	config, err := folder.findCrew(file)
	if config == "" {
		return nil, err
	}
	c := &reader{Crew: Crew{Folder: folder}, yaml: map[string][]yamldoc.Node{}, foreign: map[string]*yamldoc.Doc{},
		named: map[string]string{}, byName: map[[2]string]*Member{}, byCall: map[*pyread.Value]*Member{}}
	c.Config, c.Python.Roots = c.Folder.widen(config)
	if c.Name = path.Base(path.Dir(c.Config)); c.Name == "." {
		c.Name = c.Folder.name()
	}
	project := pyread.Project{FS: c.Folder.FS, Roots: c.Python.Roots, Config: map[string]yamldoc.Node{}}
	for _, kind := range []string{agentsKey, tasksKey} {
		file := c.Folder.yamlIn(c.Config, kind)
		root, err := c.open(file)
		if err != nil {
			return nil, err
		}
		project.Config[file] = root
		c.readEntries(kind, root)
		if c.yaml[kind] == nil {
			return nil, root.Errorf("this file has no %s", kind).WithHint("give each a name, with its keys under it")
		}
	}
	c.Settings = c.Docs[0].At(0).Fields()
	if file := c.Folder.yamlIn(c.Config, settingsFile); file != "" {
		root, err := c.open(file)
		if err != nil {
			return nil, err
		}
		c.Settings = root.Fields()
	}
	if err := c.readCode(project); err != nil {
		return nil, err
	}
	if c.gaps == nil {
		c.assemble()
	} else {
		c.Settings.AcceptRest()
	}
	c.reportGaps()
	crew := c.Crew // a copy, so that the recipe does not keep the reading alive
	return &crew, nil
}

func (c *reader) open(name string) (yamldoc.Node, error) {
	doc, err := c.Folder.read(name)
	if err != nil {
		return yamldoc.Node{}, err
	}
	c.Docs = append(c.Docs, doc)
	return doc.Root(), nil
}

func (c *reader) warn(at yamldoc.Node, hint, format string, args ...any) {
	c.Warnings = append(c.Warnings, fault.New(fault.Invalid, format, args...).At(at.Pos()).WithHint("%s", hint))
}

func (c *reader) readEntries(kind string, root yamldoc.Node) {
	entries := root.Members()
	if len(entries) == 1 && entries[0].Key() == kind {
		entries = entries[0].Members()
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
func (c *reader) readCode(project pyread.Project) error {
	c.reading = pyread.Read(project, nil)
	var crews []*pyread.Crew
	var read []string
	for _, dir := range slices.Compact([]string{path.Dir(c.Config), "."}) {
		if crews != nil {
			break
		}
		classes, others, err := c.Folder.crewCode(dir, c.Config)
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
	if project.Callers, err = c.Folder.callers(crews, read, c.Config); err != nil {
		return err
	} else if project.Callers != nil {
		c.reading = pyread.Read(project, read)
		crews = c.ownCrews()
	}
	c.Python.Sources = slices.Sorted(maps.Keys(c.reading.Sources))
	c.Python.Builders = c.reading.Builders

	var names []string
	for _, crew := range crews {
		names = append(names, crew.Name)
	}
	switch chosen := c.Settings.Get("crew"); {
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
func (c *reader) ownCrews() []*pyread.Crew {
	return slices.DeleteFunc(slices.Clone(c.reading.Crews), func(crew *pyread.Crew) bool {
		return !slices.ContainsFunc(membersOf(crew), func(call *pyread.Value) bool { return entryOf(call).Exists() })
	})
}

// assemble picks the tasks that run, and the agents that they can reach.
func (c *reader) assemble() {
	c.listMembers()
	f := c.crewFields()
	c.Hierarchical = f.Get("process").Choice("sequential", "hierarchical") == "hierarchical"
	c.ManagerLLM, c.Memory, c.Planning = f.Get("manager_llm"), f.Get("memory"), f.Get("planning")
	if sources := f.Peek("knowledge_sources"); sources.Present() {
		c.Settings.Set(sources)
	}
	if c.Tasks = c.chosen(tasksKey, f.Get("order")); c.Tasks == nil && c.gaps == nil {
		_ = c.Docs[1].Root().Errorf("the crew has no tasks").WithHint("list them under order in %s.yaml", settingsFile)
	}
	handsOn := false
	for _, task := range c.Tasks {
		c.assign(task)
		c.translate(task)
		handsOn = handsOn || task.Agent == nil && c.Hierarchical || task.Agent != nil && task.Agent.Fields.Get("allow_delegation").Bool()
	}
	if name := f.Get("manager_agent"); c.Hierarchical && name.Exists() {
		c.Manager = c.memberNamed(agentsKey, name)
	}
	if team := c.Settings.Get("team"); handsOn {
		c.Team = slices.DeleteFunc(c.team(team), func(each *Member) bool { return each == c.Manager })
	}
	for _, agent := range c.Team {
		c.addAgent(agent)
	}
	if c.Manager != nil {
		c.addAgent(c.Manager)
		if tools := c.Manager.Fields.Get("tools"); slices.ContainsFunc(tools.Texts(), func(name string) bool { return name != "" && name != "delegate_task" }) {
			_ = tools.Errorf("the manager %s cannot have tools", c.Manager.Name).WithHint("give them to one of its coworkers")
		}
	}
	for _, agent := range c.Agents {
		if limit := f.Get("max_rpm"); limit.Exists() && !agent.Fields.Get("max_rpm").Exists() {
			agent.Fields.Set(limit)
		}
	}
	c.checkOverrides()
}

// addAgent reads an agent's keys and adds it to the crew, once.
func (c *reader) addAgent(agent *Member) {
	if agent.Fields == nil {
		agent.Fields, c.Agents = c.fields(agent), append(c.Agents, agent)
		agent.dated = agent.Fields.Get("inject_date").Bool()
	}
}

// assign reads a task's keys, and adds its agent.
func (c *reader) assign(task *Member) {
	task.Fields = c.fields(task)
	switch name, agents := task.Fields.Get("agent"), c.ofKind(agentsKey); {
	case name.Exists():
		task.Agent = c.memberNamed(agentsKey, name)
	case c.Hierarchical || c.lacks(task, "agent"):
	case len(agents) == 1:
		task.Agent = agents[0]
	default:
		_ = c.lack(task.at, task, "agent", "AGENT", "nothing says which agent does %s", task.Name)
	}
	if task.Agent != nil {
		c.addAgent(task.Agent)
	}
}

// translate rewrites the keys of a task that CrewAI reads otherwise than a recipe does.
func (c *reader) translate(task *Member) {
	f := task.Fields
	description, expected, file := f.Get("description"), f.Get("expected_output"), f.Get("output_file")
	if text := strings.TrimSpace(description.Text()); text == "" && !c.lacks(task, "description") {
		_ = f.Errorf("the task %s has no description", task.Name)
	} else if text != "" && task.Agent != nil && task.Agent.dated {
		f.Set(description.WithText("description", text+"\n\nThe date is {{date}}."))
	}
	if f.Get("markdown").Bool() {
		f.Set(expected.WithText("expected_output", strings.TrimSpace(expected.Text()+"\nWrite it in Markdown.")))
	}
	if name, rooted := strings.CutPrefix(file.Text(), "/"); rooted && !strings.ContainsAny(name, "{}") {
		f.Set(file.WithText("output_file", name))
	}
	if f.Get("async_execution").Bool() && !f.Get("context").Exists() { // it sees only what its context names
		f.Set(task.at.WithList("context", nil))
	}
}
