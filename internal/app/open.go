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
	"praison/internal/runner"
	"praison/internal/toolbox"
	"praison/internal/tools"
	"praison/internal/tools/python"
)

// Open resolves all that a recipe names and checks all that it needs, so that what can fail without a model fails here.
// An empty field of models is taken from the settings. The caller closes the result.
func (a *App) Open(ctx context.Context, r *recipe.Recipe, models runner.Models) (*runner.Opened, error) {
	return a.open(ctx, r, models, "")
}

// opening is a recipe on its way to being opened.
type opening struct {
	*runner.Opened
}

func (a *App) open(ctx context.Context, r *recipe.Recipe, models runner.Models, workspace string) (_ *runner.Opened, err error) {
	o, err := a.boxed(r, models, workspace)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(o.Env.RedactError(err), o.Close())
		}
	}()
	programs := map[*recipe.Recipe]*flow.Program{}
	for member := range o.Boxes {
		programs[member] = &flow.Program{Recipe: member, Included: programs,
			Models: map[*recipe.Agent]llm.Model{}, Shapes: map[*recipe.Task]flow.Shape{}}
	}
	o.Program = programs[r]
	for _, stage := range []func(context.Context, *flow.Program) error{o.bindTools, o.bindShapes, o.bindNeeds, o.bindEmbedders} {
		var errs []error
		for _, member := range r.WithIncluded() {
			errs = append(errs, stage(ctx, programs[member]))
		}
		if err := errors.Join(errs...); err != nil {
			return nil, err
		}
	}
	if err := a.bindReuse(o.Opened); err != nil {
		return nil, err
	}
	return o.Opened, nil
}

// boxed returns the recipe with a toolbox for itself and for each that it includes, and starts nothing.
func (a *App) boxed(r *recipe.Recipe, models runner.Models, workspace string) (*opening, error) {
	host, err := a.host(workspace)
	if err != nil {
		return nil, err
	}
	o := &opening{&runner.Opened{Recipe: r, Pool: a.Pool, Settings: a.Settings.Settings, Host: host, Boxes: map[*recipe.Recipe]*toolbox.Toolbox{}}}
	all, environ := r.WithIncluded(), a.Environ
	for _, member := range all {
		box, err := host.Open(member, environ, all, models.Secrets)
		if err != nil {
			return nil, errors.Join(err, o.Close())
		}
		o.Boxes[member] = box
		if member == r {
			o.Env, environ = box.Env, box.Env.Vars()
		}
	}
	o.Models = a.Models(r, o.Env, models)
	return o, nil
}

// Models completes a choice of models from the settings, the recipe and its variables.
func (a *App) Models(r *recipe.Recipe, env *guard.Env, chosen runner.Models) runner.Models {
	chosen.Forced = cmp.Or(a.Settings.Model, chosen.Forced)
	chosen.Default = cmp.Or(chosen.Default, r.DefaultModel(env.Get), a.Pool.Name(llm.Spec{}, env))
	return chosen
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

func (o *opening) bindTools(ctx context.Context, p *flow.Program) (err error) {
	all, singles := toolNames(p.Recipe)
	if p.Tools, err = o.Boxes[p.Recipe].Resolve(ctx, all); err != nil {
		return err
	}
	var errs []error
	for _, name := range singles {
		errs = append(errs, toolbox.Single(name, p.Tools[name.Name]))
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

func (o *opening) bindShapes(ctx context.Context, p *flow.Program) error {
	var errs []error
	for step := range p.Recipe.Walk {
		if task := step.Task; task != nil && (task.Schema != nil || task.Pydantic.Name != "") {
			shape, err := o.shape(ctx, p.Recipe, task)
			p.Shapes[task], errs = shape, append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (o *opening) shape(ctx context.Context, r *recipe.Recipe, task *recipe.Task) (shape flow.Shape, err error) {
	if shape.Schema = task.Schema; shape.Schema == nil {
		class, err := o.Boxes[r].Class(ctx, task.Pydantic)
		if err != nil {
			return shape, err
		}
		if shape.Schema, err = askedOf(class, task.Reads); err != nil {
			return shape, fault.New(fault.Invalid, "%s: %w", task.Pydantic.Name, err).At(task.Pydantic.Pos)
		}
		shape.Build = class.Build
		if class.ChecksTypes && bytes.Equal(shape.Schema, class.Asked) {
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

// bindNeeds opens the agents' models and checks what the recipe says that it requires.
func (o *opening) bindNeeds(ctx context.Context, p *flow.Program) error {
	box := o.Boxes[p.Recipe]
	if o.Models.None {
		return box.CheckRequires(ctx, o.Pool.ProviderKey)
	}
	return errors.Join(box.CheckRequires(ctx, o.Pool.ProviderKey), eachWorker(p.Recipe, func(agent *recipe.Agent) error {
		model, err := o.Pool.Open(o.Models.Spec(agent.LLM), box.Env)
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
