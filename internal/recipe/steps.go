package recipe

import (
	"cmp"
	"slices"
	"strings"

	"praison/internal/template"
	"praison/internal/yamldoc"
)

// inertStepKeys lists the keys of a step that cannot change the result. An output file's folder is always made.
func inertStepKeys() []string {
	return []string{"type", "verbose", "stream", "create_directory", "retry_delay"}
}

// steps reads a list of steps.
func (d *decoder) steps(n yamldoc.Node) []*Step { return overlap(d.stepList(n), false) }

// stepList is steps without putting the asynchronous ones side by side.
func (d *decoder) stepList(n yamldoc.Node) []*Step {
	var steps []*Step
	for _, item := range n.List() {
		steps = append(steps, d.step(item, nil))
		d.loopVar = ""
	}
	return steps
}

// step reads a step, or an agent's bare name. A task under a role has that role as its owner.
func (d *decoder) step(n yamldoc.Node, owner *Agent) *Step {
	if n.IsScalar() {
		return d.agentStep(d.findAgent(n), n.Pos())
	}
	f := n.Fields()
	f.Accept(inertStepKeys()...)
	f.Refuse("allow_failure: true lets the run go on after a failed step", "on_error")
	f.Refuse("follow a run with --events instead", "callback")

	when := f.Get("condition", "when")
	if short := f.Peek("if"); short.IsScalar() && !f.Peek("then").Present() {
		when = f.Get("condition", "when", "if")
	}
	condition, file, protect := d.condition(when), d.text(f.Get("output_file")), d.protect(f.Get("protect"))

	step, inner := d.wrapped(f, owner)
	// Beside a loop of one step it is meant for each round, and beside run for the command, whose end until may test.
	tolerant := cmp.Or(inner, step)
	if tolerant.Repeat != nil && f.Peek("run").Present() && len(tolerant.Repeat.Steps) == 1 {
		tolerant = tolerant.Repeat.Steps[0]
	}
	tolerant.allow(f.Get("allow_failure"))
	if step.SkipOnFailure = f.Get("skip_on_failure").Bool(); step.SkipOnFailure && tolerant.AllowFailure {
		_ = f.Errorf("a step cannot have both skip_on_failure and allow_failure").WithHint("keep one")
	}
	step.rename(d.fixed(f.Get("name", "id")))
	step.set(d.variableName(f.Get("output_variable")))
	if step.named && step.AllowFailure && template.IsName(step.Name) && !d.isVariable(step.Name) && step.Name != latestOutput {
		step.set(step.Name) // for conditions such as tests.ok
	}
	// On a loop of one step, what names the item is meant for each round.
	ownerOf := func(refs []template.Ref) *Step {
		if inner != nil && slices.ContainsFunc(refs, func(ref template.Ref) bool { return ref.Name == step.Loop.Var || ref.Name == loopIndex }) {
			return inner
		}
		return step
	}
	ownerOf(condition.reads()).When = condition
	ownerOf(file.Refs()).OutputFile = file
	cmp.Or(inner, step).Protect = protect
	for _, glob := range d.sources(f.Get("sources")) {
		of := ownerOf(glob.Refs())
		of.Sources = append(of.Sources, glob)
	}
	step.Reuse = reuse(f)
	d.done(f, "a step")
	return step
}

// allow reads allow_failure.
func (s *Step) allow(n yamldoc.Node) {
	s.OnlyTooLong = n.IsScalar() && n.Text() == "too_long"
	s.AllowFailure = s.OnlyTooLong || n.Bool()
}

// wrapped reads a step's work with the loop or repeat around it, if any.
// For a loop whose one step is written in the same map, it returns that step too.
func (d *decoder) wrapped(f *yamldoc.Fields, owner *Agent) (step, inner *Step) {
	loop, repeat := f.Get("loop"), f.Get("repeat")
	if !loop.Present() && !repeat.Present() {
		return d.body(f, owner), nil
	}
	var bodies [][]*Step
	own := false
	body := func(settings *yamldoc.Fields) []*Step {
		for _, list := range []yamldoc.Node{f.Get("steps", "step"), settings.Get("steps", "step")} {
			if list.Exists() {
				bodies = append(bodies, d.steps(list))
			}
		}
		if agent := settings.Get("agent"); agent.Exists() {
			owner = d.findAgent(agent)
		}
		if own = len(bodies) == 0; own {
			return []*Step{d.body(f, owner)}
		}
		f.Accept("description")
		if len(bodies) > 1 || slices.ContainsFunc(stepKinds(), func(key string) bool { return f.Peek(key).Exists() && key != "if" }) {
			f.Accept(append(stepKinds(), "action")...)
			_ = f.Errorf("this step has both nested steps and work of its own").WithHint("move the work into its steps")
		}
		return bodies[0]
	}
	switch {
	case !loop.Present():
		step = d.repeat(repeat, body)
	case !repeat.Present():
		step = d.loop(loop, body)
	default:
		step = d.loop(loop, func(settings *yamldoc.Fields) []*Step { return []*Step{d.repeat(repeat, body)} })
	}
	step.Pos = f.KeyPos()
	if own && step.Loop != nil {
		inner = step.Loop.Steps[0]
		if inner.Task != nil {
			step.set(outputName(inner.Task.Agent.Name))
		}
	}
	return step, inner
}

// stepKinds lists the keys that say what a step does.
func stepKinds() []string {
	return []string{"agent", "tool", "run", "ask", "parallel", "route", "if", "include"}
}

// body reads what a step does.
func (d *decoder) body(f *yamldoc.Fields, owner *Agent) *Step {
	f.Accept(stepKinds()...)
	kinds := slices.DeleteFunc(stepKinds(), func(key string) bool {
		value := f.Peek(key)
		return !value.Present() || key == "if" && value.IsScalar() && !f.Peek("then").Present()
	})
	if len(kinds) > 1 {
		_ = f.Errorf("a step does one thing, and this one has both %s and %s", kinds[0], kinds[1]).WithHint("make it two steps")
		f.AcceptRest()
	}
	kind := cmp.Or(append(kinds, "agent")...)
	if kind == "agent" {
		return d.taskStep(f, owner)
	}
	f.Accept("description")
	f.Refuse("it is for a step with an agent", "action", "expected_output", "context", "output_json", "output_pydantic",
		"guardrail", "check", "human_input", "max_retries", "tools", "tool_choice", "images", "allow_tool_errors", "async_execution")
	step := &Step{Name: kind, Pos: f.KeyPos()}
	switch n := f.Get(kind); kind {
	case "tool":
		step.Tool = d.toolCall(f)
		step.Name = step.Tool.Tool.Name
	case "ask":
		step.Ask = d.ask(f)
	case "run":
		step.Run = d.command(f)
	case "parallel":
		step.Parallel = d.parallel(n, f.Get("max_workers"))
		step.set("parallel_outputs")
	case "route":
		step.Route = d.route(n)
	case "if":
		step.If = d.branch(n, f)
	case "include":
		step = d.includeStep(n)
		if input := f.Get("input"); input.Exists() {
			step.Include.Input = d.text(input)
		}
	}
	return step
}

// rename gives the step the name that the file gives it, if any.
func (s *Step) rename(name string) {
	if name != "" {
		s.Name, s.named = name, true
		s.set(outputName(name))
		s.set(strings.ToLower(outputName(name)))
	}
}

// set adds a variable that holds the step's output.
func (s *Step) set(name string) {
	if name != "" && !slices.Contains(s.Sets, name) {
		s.Sets = append(s.Sets, name)
	}
}

func outputName(name string) string { return strings.ReplaceAll(name, " ", "_") + outputSuffix }
