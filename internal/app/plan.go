package app

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"

	"praison/internal/agent"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/template"
	"praison/internal/toolbox"
	"praison/internal/tools"
)

// Plan is what a recipe would do. Making it runs none of the recipe's Python, starts no server,
// writes no file and opens no connection, unless the caller asks for its tools to be loaded.
type Plan struct {
	Name        string             `json:"name"`
	Description string             `json:"description"`
	File        string             `json:"file"`
	Variables   []PlannedVariable  `json:"variables"`
	Tools       []toolbox.ToolInfo `json:"tools"`
	Permissions recipe.Permissions `json:"permissions"`
	Steps       []PlannedStep      `json:"steps"`
	FailIf      string             `json:"fail_if,omitempty"`
	Warnings    []error            `json:"-"`
	Obstacles   error              `json:"-"` // what would stop a run with this workspace and these settings, though perhaps not with others
}

// PlannedVariable is something that a caller can supply.
type PlannedVariable struct {
	Name        string   `json:"name"`
	Type        string   `json:"type"`
	Description string   `json:"description,omitempty"`
	Required    bool     `json:"required"`
	Default     *string  `json:"default,omitempty"`
	Choices     []string `json:"choices,omitempty"`
}

// PlannedStep is one step. In its texts, what only the run can know stands as its placeholder.
type PlannedStep struct {
	Name       string   `json:"name"` // its path
	Kind       string   `json:"kind"`
	Detail     string   `json:"detail,omitempty"` // what a step of steps goes by, or a tool step's arguments
	When       string   `json:"condition,omitempty"`
	Agent      string   `json:"agent,omitempty"`
	Model      string   `json:"model,omitempty"`
	Tools      []string `json:"tools,omitempty"`
	System     string   `json:"system,omitempty"`
	Prompt     string   `json:"prompt,omitempty"`
	OutputFile string   `json:"output_file,omitempty"`

	Checks       []string `json:"check,omitempty"`
	Choices      []string `json:"choices,omitempty"`
	Approval     []string `json:"approval,omitempty"` // the tools whose calls a person must allow
	HumanInput   bool     `json:"human_input,omitempty"`
	Protect      []string `json:"protect,omitempty"`
	AllowFailure bool     `json:"allow_failure,omitempty"`
}

// Plan finds all that can be found wrong with a recipe without a model. A variable that in lacks is no error here.
func (a *App) Plan(ctx context.Context, r *recipe.Recipe, in runner.Input, load bool) (*Plan, error) {
	o, err := a.boxed(r, runner.Models{}, "")
	if err != nil {
		return nil, err
	}
	defer o.Close()
	p := planner{opening: o, catalogs: map[*recipe.Recipe]tools.Catalog{}, Plan: Plan{Name: r.Name, Description: r.Description,
		File: r.File, Permissions: r.Permissions, Variables: []PlannedVariable{}, Tools: []toolbox.ToolInfo{}}}
	for _, member := range r.WithIncluded() {
		p.check(ctx, member, load)
	}
	if err := errors.Join(p.errs...); err != nil {
		return nil, err
	}
	for _, v := range r.Inputs() {
		planned := PlannedVariable{Name: v.Name, Type: cmp.Or(v.Type, "string"), Description: v.Description, Required: v.Required, Choices: v.Choices}
		if v.Default != nil {
			planned.Default = new(o.Env.Conceal(v.Default.Source))
		}
		p.Variables = append(p.Variables, planned)
	}
	if r.FailIf != nil {
		p.FailIf = r.FailIf.Source
	}
	vars, err := in.Bind(r)
	if err != nil {
		vars = template.None
	}
	p.steps(r, "", r.Steps, vars)
	if len(r.Steps) > 0 && r.Steps[0].Task != nil {
		p.Steps[0].Prompt += o.Env.Conceal(flow.UnplacedInput(r.Steps[0].Task, vars, in.FreeText(r)))
	}
	box := o.Boxes[r]
	obstacles := append(p.lacking, flow.CheckOutputFiles(box.NewRun(toolbox.Owner{}).Guard, r, vars))
	for _, member := range r.WithIncluded() {
		obstacles = append(obstacles, eachWorker(member, func(agent *recipe.Agent) error {
			return a.Pool.Check(o.Models.Spec(agent.LLM), o.Boxes[member].Env)
		}))
	}
	p.Obstacles = o.Env.RedactError(errors.Join(obstacles...))
	return &p.Plan, nil
}

type planner struct {
	*opening
	Plan
	catalogs map[*recipe.Recipe]tools.Catalog
	errs     []error
	lacking  []error // modules, programs and variables that this machine does not have
}

// lack notes each thing that is lacking once, though many tools may need it.
func (p *planner) lack(err error) {
	for _, each := range fault.Split(err) {
		if !slices.ContainsFunc(p.lacking, func(known error) bool { return known.Error() == each.Error() }) {
			p.lacking = append(p.lacking, each)
		}
	}
}

// check holds a recipe's tool names against what its sources can tell.
func (p *planner) check(ctx context.Context, r *recipe.Recipe, load bool) {
	for _, warning := range r.Warnings {
		p.Warnings = append(p.Warnings, warning)
	}
	catalog, err := p.Boxes[r].Catalog(ctx, load)
	p.catalogs[r] = catalog
	if err != nil {
		p.errs = append(p.errs, err)
		return
	}
	p.lack(p.Boxes[r].CheckMachine(ctx, p.Pool.ProviderKey, load))
	all, singles := toolNames(r)
	required := map[string]bool{} // a name that only an idle agent lists cannot stop a run
	for _, name := range slices.Concat(all, r.Requires.Tools) {
		required[name.Name] = true
	}
	for _, agent := range r.Agents {
		all = append(all, agent.Tools...)
	}
	for _, name := range toolbox.Distinct(slices.Concat(all, r.Requires.Tools)) {
		found, doubt := catalog.Find(name.Name), catalog.Doubt(name.Name)
		needed := required[name.Name]
		switch {
		case found == nil && doubt != nil && doubt.Group == name.Name: // a whole server, which the recipe declares
		case found == nil && doubt != nil:
			p.Warnings = append(p.Warnings, toolbox.KnownOnlyAtRunTime(name, doubt))
		case found == nil && needed:
			p.errs = append(p.errs, toolbox.UnknownTool(name, catalog))
		case found == nil:
			p.Warnings = append(p.Warnings, toolbox.UnknownTool(name, catalog))
		}
		if needed {
			p.errs = append(p.errs, toolbox.Shadowed(name, found))
		}
		for _, tool := range found {
			if needed && tool.Available != nil {
				p.lack(tool.Available(p.Boxes[r].Env))
			}
			if needed && !slices.ContainsFunc(p.Tools, func(t toolbox.ToolInfo) bool { return t.Name == tool.Name && t.Position == tool.Pos.String() }) {
				p.Tools = append(p.Tools, toolbox.DescribeTool(catalog, tool))
				if _, err := tool.Checker(); err != nil {
					p.errs = append(p.errs, err)
				}
			}
		}
	}
	for _, name := range singles {
		p.errs = append(p.errs, toolbox.Single(name, catalog.Find(name.Name)))
	}
	for step := range r.Walk {
		if step.Task != nil && step.Task.Pydantic.Name != "" {
			p.errs = append(p.errs, p.checkClass(ctx, r, step.Task, load))
		}
		if step.Task == nil {
			continue
		}
		if offered, known := listed(catalog, step.Task.Tools); known {
			p.errs = append(p.errs, checkChoice(step, offered))
		}
	}
	p.warnShadows(catalog)
}

func (p *planner) checkClass(ctx context.Context, r *recipe.Recipe, task *recipe.Task, load bool) error {
	if !load {
		return p.Boxes[r].CheckClass(task.Pydantic)
	}
	_, err := p.shape(ctx, r, task)
	return err
}

// listed returns the tools that names stand for, and whether the catalog knows them all.
func listed(catalog tools.Catalog, names []recipe.Name) (list []*tools.Tool, known bool) {
	known = true
	for _, name := range names {
		found := catalog.Find(name.Name)
		if found == nil {
			found, known = []*tools.Tool{{Name: name.Name}}, false
		}
		for _, tool := range found {
			if !slices.ContainsFunc(list, func(each *tools.Tool) bool { return each.Name == tool.Name }) {
				list = append(list, tool)
			}
		}
	}
	return list, known
}

// warnShadows warns of a recipe's tool that takes the name of a workspace tool, and so its place but not its guard.
func (p *planner) warnShadows(catalog tools.Catalog) {
	for _, section := range catalog {
		for _, tool := range section.Tools {
			if builtin := p.Host.Builtins.Find(tool.Name); section.Kind == tools.FromRecipe && builtin != nil && builtin.Group != "" && builtin.AliasOf == "" {
				p.Warnings = append(p.Warnings, fault.New(fault.Invalid, "%s shadows the built-in %s tool of that name", tool.Name, builtin.Group).
					At(tool.Pos).WithHint("rename it unless it is meant to replace that tool"))
			}
		}
	}
}

func (p *planner) steps(r *recipe.Recipe, parent string, steps []*recipe.Step, vars template.Lookup) {
	fill := func(text template.Text) string { return p.Env.Conceal(text.Preview(vars)) }
	for _, step := range steps {
		planned := PlannedStep{Name: path.Join(parent, step.Name), OutputFile: fill(step.OutputFile), AllowFailure: step.AllowFailure}
		if step.When != nil {
			planned.When = step.When.Source
		}
		for _, pattern := range step.Protect {
			planned.Protect = append(planned.Protect, fill(pattern))
		}
		switch task := step.Task; {
		case task != nil:
			planned.Kind, planned.Agent = "task", task.Agent.Name
			planned.Model = p.Pool.Name(p.Models.Spec(task.Agent.LLM), p.Boxes[r].Env)
			planned.System = agent.SystemPrompt(fill(task.Agent.Role), fill(task.Agent.Goal), fill(task.Agent.Instructions))
			planned.Prompt = flow.Prompt(task, task.Schema, fill)
			for _, check := range task.Checks {
				planned.Checks = append(planned.Checks, p.Env.Conceal(check.Line))
			}
			offered, _ := listed(p.catalogs[r], task.Tools)
			for _, tool := range offered {
				planned.Tools = append(planned.Tools, tool.Name)
			}
			planned.HumanInput = task.HumanInput
			if task.Agent.Approval.All {
				planned.Approval = planned.Tools
			}
			for _, name := range task.Agent.Approval.Tools {
				planned.Approval = append(planned.Approval, name.Name)
			}
		case step.Ask != nil:
			planned.Kind, planned.Detail = "ask", fill(step.Ask.Question)
			for _, choice := range step.Ask.Choices {
				planned.Choices = append(planned.Choices, fill(choice))
			}
		case step.Run != nil:
			planned.Kind, planned.Detail = "run", p.Env.Conceal(step.Run.Line)
		case step.Tool != nil:
			planned.Kind, planned.Tools, planned.Detail = "tool", []string{step.Tool.Tool.Name}, p.Env.Conceal(string(step.Tool.Args.Preview(vars)))
		case step.Parallel != nil:
			planned.Kind = "parallel"
		case step.Loop != nil:
			planned.Kind = "loop"
			planned.Detail = step.Loop.Over.Source + step.Loop.OverFile.Source + step.Loop.Files.Source
		case step.Route != nil:
			planned.Kind = "route"
		case step.If != nil:
			planned.Kind, planned.Detail = "if", step.If.Condition.Source
		case step.Repeat != nil:
			planned.Kind = "repeat"
			if step.Repeat.Until != nil {
				planned.Detail = "until " + step.Repeat.Until.Source
			}
		case step.Include != nil:
			planned.Kind, planned.Detail = "include", step.Include.Recipe.Name
		}
		p.Steps = append(p.Steps, planned)
		p.steps(r, planned.Name, step.Children(), vars)
		if step.Include != nil {
			p.steps(step.Include.Recipe, planned.Name, step.Include.Recipe.Steps, step.Include.Recipe.BindIncluded(vars))
		}
	}
}
