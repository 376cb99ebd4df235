package app

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/guard"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/tools"
	"praison/internal/tools/python"
)

// Opened is a recipe that is ready to run any number of times, also side by side.
type Opened struct {
	Recipe  *recipe.Recipe
	Program *flow.Program
	Env     *guard.Env
	Models  Models

	app   *App
	boxes map[*recipe.Recipe]*Toolbox
}

// Models says which models a recipe's agents use.
type Models struct {
	Forced  string `json:"model,omitempty"`         // for every agent
	Default string `json:"default_model,omitempty"` // for an agent that names none
	None    bool   `json:"-"`                       // replies come from elsewhere, so no key is needed

	Secrets []string `json:"-"` // kept from them, besides those of the environment
}

// Spec returns the model of an agent whose recipe asks for spec.
func (m Models) Spec(spec llm.Spec) llm.Spec {
	if m.Forced != "" {
		spec.Model, spec.BaseURL, spec.APIKey = m.Forced, "", ""
	}
	spec.Model = cmp.Or(spec.Model, m.Default)
	return spec
}

// Open resolves all that a recipe names and checks all that it needs, so that what can fail without a model fails here.
// An empty field of models is taken from the settings. The caller closes the result.
func (a *App) Open(ctx context.Context, r *recipe.Recipe, models Models) (_ *Opened, err error) {
	o, err := a.boxed(r, models)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(o.Env.RedactError(err), o.Close())
		}
	}()
	programs := map[*recipe.Recipe]*flow.Program{}
	for member := range o.boxes {
		programs[member] = &flow.Program{Recipe: member, Included: programs,
			Models: map[*recipe.Agent]llm.Model{}, Shapes: map[*recipe.Task]flow.Shape{}}
	}
	o.Program = programs[r]
	for _, stage := range []func(context.Context, *flow.Program) error{o.bindTools, o.bindShapes, o.bindNeeds} {
		var errs []error
		for _, member := range r.Family() {
			errs = append(errs, stage(ctx, programs[member]))
		}
		if err := errors.Join(errs...); err != nil {
			return nil, err
		}
	}
	return o, nil
}

// boxed returns the recipe with a toolbox for itself and for each that it includes, and starts nothing.
func (a *App) boxed(r *recipe.Recipe, models Models) (*Opened, error) {
	o := &Opened{Recipe: r, app: a, boxes: map[*recipe.Recipe]*Toolbox{}}
	kin, environ := r.Family(), a.Environ
	for _, member := range kin {
		box, err := a.toolbox(member, environ, kin, models.Secrets)
		if err != nil {
			return nil, errors.Join(err, o.Close())
		}
		o.boxes[member] = box
		if member == r {
			o.Env, environ = box.Env, box.Env.Vars()
		}
	}
	o.Models = Models{Forced: cmp.Or(a.Settings.Model, models.Forced), None: models.None,
		Default: cmp.Or(models.Default, o.boxes[r].crewModel(), a.Pool.Name(llm.Spec{}, o.Env))}
	return o, nil
}

// Toolboxes returns the recipe's own toolbox, then those of the recipes that it includes.
func (o *Opened) Toolboxes() []*Toolbox {
	var boxes []*Toolbox
	for _, member := range o.Recipe.Family() {
		boxes = append(boxes, o.boxes[member])
	}
	return boxes
}

// Close stops the recipe's Python children and servers.
func (o *Opened) Close() error {
	var errs []error
	for _, box := range o.boxes {
		errs = append(errs, box.Close())
	}
	return errors.Join(errs...)
}

// toolNames lists the tools that a recipe's steps can call, and those among them that must be one tool and no group.
func toolNames(r *recipe.Recipe) (all, singles []recipe.Name) {
	for step := range r.Walk {
		all = append(all, flow.ToolsOf(step)...)
		if step.Tool != nil {
			singles = append(singles, step.Tool.Tool)
		} else if step.Task != nil && step.Task.Guardrail.Name != "" {
			singles = append(singles, step.Task.Guardrail)
		}
	}
	return all, singles
}

func (o *Opened) bindTools(ctx context.Context, p *flow.Program) (err error) {
	all, singles := toolNames(p.Recipe)
	if p.Tools, err = o.boxes[p.Recipe].Resolve(ctx, all); err != nil {
		return err
	}
	var errs []error
	for _, name := range singles {
		errs = append(errs, single(name, p.Tools[name.Name]))
	}
	for step := range p.Recipe.Walk {
		if step.Task != nil {
			errs = append(errs, checkChoice(step, p.Offered(step.Task.Tools)))
		}
	}
	return errors.Join(errs...)
}

// checkChoice refuses a tool_choice that the step's tools cannot meet.
func checkChoice(step *recipe.Step, offered []*tools.Tool) error {
	choice := step.Task.ToolChoice
	var names []string
	for _, tool := range offered {
		names = append(names, tool.Name)
	}
	if choice == "" || choice == "none" || choice == "required" && len(names) > 0 || slices.Contains(names, choice) {
		return nil
	}
	return fault.New(fault.Invalid, "tool_choice is %q, but step %s has no such tool", choice, step.Name).At(step.Pos).Suggest(choice, names)
}

func (o *Opened) bindShapes(ctx context.Context, p *flow.Program) error {
	var errs []error
	for step := range p.Recipe.Walk {
		if task := step.Task; task != nil && (task.Schema != nil || task.Pydantic.Name != "") {
			shape, err := o.shape(ctx, p.Recipe, task)
			p.Shapes[task], errs = shape, append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (o *Opened) shape(ctx context.Context, r *recipe.Recipe, task *recipe.Task) (shape flow.Shape, err error) {
	if shape.Schema = task.Schema; shape.Schema == nil {
		if err := o.boxes[r].checkClass(task.Pydantic); err != nil {
			return shape, err
		}
		class, err := o.boxes[r].python.Class(ctx, task.Pydantic.Name)
		if err != nil {
			return shape, err
		}
		if shape.Schema, err = askedOf(class, task.Reads); err != nil {
			return shape, fault.New(fault.Invalid, "%s: %w", task.Pydantic.Name, err).At(task.Pydantic.Pos)
		}
		if shape.Build = class.Build; class.ChecksTypes && bytes.Equal(shape.Schema, class.Asked) {
			return shape, nil
		}
	}
	if shape.Checker, err = tools.NewChecker(shape.Schema); err != nil {
		return shape, fault.New(fault.Invalid, "the schema of the answer is not valid: %w", err).At(task.Pydantic.Pos)
	}
	return shape, nil
}

// askedOf returns the schema for the model. Of the fields that later steps read, it requires those that the class leaves out.
func askedOf(class *python.Class, reads [][]string) (json.RawMessage, error) {
	if _, err := recipe.RequireFields(class.Kept, reads); err != nil {
		return nil, err
	}
	return recipe.RequireFields(class.Asked, slices.DeleteFunc(slices.Clone(reads), func(read []string) bool {
		stricter, _ := recipe.RequireFields(class.Kept, [][]string{read})
		return bytes.Equal(stricter, class.Kept)
	}))
}

func (t *Toolbox) checkClass(class recipe.Name) error {
	if t.python != nil {
		return nil
	}
	return fault.New(fault.Invalid, "output_pydantic names the class %s, but the recipe has no %s", class.Name, pythonFile).
		At(class.Pos).WithHint("define it there, or give a JSON Schema as output_json")
}

// bindNeeds opens the agents' models and checks what the recipe says that it requires.
func (o *Opened) bindNeeds(ctx context.Context, p *flow.Program) error {
	box := o.boxes[p.Recipe]
	if o.Models.None {
		return box.checkRequires(ctx)
	}
	return errors.Join(box.checkRequires(ctx), eachWorker(p.Recipe, func(agent *recipe.Agent) error {
		model, err := o.app.Pool.Open(o.Models.Spec(agent.LLM), box.Env)
		if err == nil && agent.MaxRPM > 0 {
			model = llm.Paced(model, agent.MaxRPM)
		}
		p.Models[agent] = model
		return err
	}))
}

// eachWorker calls use once for each agent that a recipe's steps can reach. An error that agents share is returned once.
func eachWorker(r *recipe.Recipe, use func(*recipe.Agent) error) error {
	seen, said := map[*recipe.Agent]bool{}, map[string]bool{}
	var errs []error
	for step := range r.Walk {
		if step.Task == nil {
			continue
		}
		for _, agent := range step.Task.Agent.Team() {
			if seen[agent] {
				continue
			}
			seen[agent] = true
			if err := use(agent); err != nil && !said[err.Error()] {
				said[err.Error()], errs = true, append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}
