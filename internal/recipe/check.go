package recipe

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"praison/internal/fault"
	"praison/internal/template"
)

// maxSteps bounds a recipe's steps, with each include counted in full.
const maxSteps = 100_000

// usage is how a recipe's steps depend on variables.
type usage struct {
	needs    []Name          // variables that must have a value when the run starts, each where it is first read
	uses     map[string]bool // every variable that a step or a default may read from outside, in included recipes too
	blank    map[string]bool // variables that are empty until a step sets them
	includes []inclusion
	final    *scope // after the last step
	size     int
}

// inclusion is an included recipe, and those of its variables that the steps before it will have set.
type inclusion struct {
	recipe *Recipe
	bound  []string
}

// checker follows the steps as a run would, to see that all they name exists by then.
type checker struct {
	*decoder
	*usage
	written       map[*Step]string // a step's name in the file
	byName        map[string]*Step // the first of each name
	setBy         map[string]*Step // the first step that sets each variable
	upcoming      map[string]*Step // what the enclosing repeats set, which a later round sees
	needed        map[string]bool
	step          *Step
	brokenInclude bool // an include could not be read, and may set anything
}

func (d *decoder) check() {
	r := d.recipe
	r.usage = usage{uses: map[string]bool{}, blank: map[string]bool{}, final: newScope(nil)}
	c := &checker{
		decoder: d, usage: &r.usage, written: map[*Step]string{}, byName: map[string]*Step{}, setBy: map[string]*Step{},
		upcoming: map[string]*Step{}, needed: map[string]bool{},
	}
	c.nameSteps()
	for _, v := range r.Variables {
		c.uses[v.Name] = true
		for _, text := range v.value.texts {
			for _, ref := range text.Refs() {
				c.uses[ref.Name] = true
			}
		}
	}
	c.read(c.final, r.Sources...)
	c.list(r.Steps, c.final)
	c.step = nil
	c.test(r.FailIf, c.final)
	if c.size > maxSteps {
		_ = c.errorAt(fault.Pos{File: r.File}, "with its includes, the recipe is over the limit of %d steps", maxSteps)
	}
}

// nameSteps makes every step's name unique and fit for a path. Names that the file gives have the first choice.
func (c *checker) nameSteps() {
	clean := strings.NewReplacer("/", "_", "[", "_", "#", "_")
	taken := map[string]int{}
	for _, named := range []bool{true, false} {
		for step := range c.recipe.Walk {
			if step.named != named {
				continue
			}
			c.written[step] = step.Name
			if c.byName[step.Name] == nil {
				c.byName[step.Name] = step
			}
			base := cmp.Or(clean.Replace(step.Name), "step")
			for step.Name = base; taken[step.Name] > 0; step.Name = base + "_" + strconv.Itoa(taken[base]) {
				taken[base]++
			}
			taken[step.Name] = 1
			for _, name := range step.Sets {
				c.setBy[name] = cmp.Or(c.setBy[name], step)
			}
			c.size++
		}
	}
}

func (c *checker) list(steps []*Step, s *scope) *scope {
	for _, step := range steps {
		c.step = step
		c.test(step.When, s)
		if step.When == nil && !step.SkipOnFailure {
			c.run(step, s)
			continue
		}
		ran := newScope(s)
		c.run(step, ran)
		s.choose(ran, newScope(s))
	}
	return s
}

func (c *checker) run(step *Step, s *scope) {
	c.read(s, step.texts()...)
	c.read(s, step.Sources...)
	result := unknownOutput()
	if step.AllowFailure { // the steps under it may not all run
		tried := newScope(s)
		c.result(step, tried)
		s.choose(tried, newScope(s))
	} else {
		result = c.result(step, s)
	}
	c.step = step
	c.read(s, step.OutputFile)
	for _, name := range step.Sets {
		s.outputs[name] = result
	}
	if step.Aside {
		return
	}
	s.outputs[previousOutput] = result
	if name := c.written[step]; step.named {
		s.steps[name] = append(s.steps[name], step)
	}
	s.steps[latestKey+step.Name] = []*Step{step}
	if agent := step.agentName(); agent != "" {
		s.steps[latestKey+agent] = []*Step{step}
	}
}

// latestKey before an agent's name, or a made-up one, finds the latest such step in a scope.
const latestKey = "#"

// agentName returns the agent of a task, or of a loop or repeat around one task.
func (s *Step) agentName() string {
	if children := s.Children(); len(children) == 1 && (s.Loop != nil || s.Repeat != nil) {
		return children[0].agentName()
	}
	if s.Task == nil || s.Task.Agent == nil {
		return ""
	}
	return s.Task.Agent.Name
}

// result checks what is particular to a step's kind, and returns what is known of its output.
func (c *checker) result(step *Step, s *scope) output {
	switch {
	case step.Task != nil:
		c.task(step.Task, s)
		return output{origins: []origin{{task: step.Task}}}
	case step.Parallel != nil:
		var branches []*scope
		for _, child := range step.Parallel.Steps {
			branches = append(branches, c.list([]*Step{child}, newScope(s)))
		}
		s.join(branches...)
		if !step.Parallel.Last {
			return unknownOutput()
		}
	case step.Loop != nil:
		return c.loop(step.Loop, s)
	case step.Repeat != nil:
		c.repeat(step.Repeat, s)
	case step.If != nil:
		c.test(step.If.Condition, s)
		s.choose(c.list(step.If.Then, newScope(s)), c.list(step.If.Else, newScope(s)))
	case step.Route != nil:
		c.ref(template.Ref{Name: previousOutput, Raw: "route"}, step.Route.Pos, s)
		var branches []*scope
		for _, branch := range step.Route.Branches {
			branches = append(branches, c.list(branch.Steps, newScope(s)))
		}
		s.choose(branches...)
	case step.Include != nil:
		return c.include(step.Include, s)
	default:
		return unknownOutput()
	}
	last, _ := s.output(previousOutput)
	return output{origins: last.origins}
}

func (c *checker) task(task *Task, s *scope) {
	for _, agent := range task.Agent.Team() {
		c.read(s, agent.Role, agent.Goal, agent.Instructions)
	}
	for _, name := range task.context {
		steps := s.named(name.Name)
		if latest := s.named(latestKey + name.Name); len(steps) == 0 && len(latest) > 0 {
			steps = latest[len(latest)-1:]
		}
		for _, step := range steps {
			task.Context = append(task.Context, step.Name)
		}
		if len(steps) > 0 {
			continue
		}
		if other := c.byName[name.Name]; other != nil {
			_ = c.errorAt(name.Pos, "context names %s, whose output this step cannot see", name.Name).WithHint("%s", notYet(other))
		} else {
			_ = c.errorAt(name.Pos, "context names %q, and there is no such step", name.Name).
				Suggest(name.Name, slices.Sorted(maps.Keys(c.byName)))
		}
	}
}

func notYet(step *Step) string {
	return "the step on line " + strconv.Itoa(step.Pos.Line) + " runs later, at the same time, or inside a loop that has ended"
}

func (c *checker) loop(loop *Loop, s *scope) output {
	round, item := newScope(s), unknownOutput()
	if refs := loop.Over.Refs(); len(refs) == 1 && refs[0].Raw == loop.Over.Source {
		if list, ok := s.output(refs[0].Name); ok {
			item = list.each(func(o origin) origin { return o.into(append(slices.Clone(refs[0].Path), eachItem)) })
			c.require(item, template.Ref{Raw: refs[0].Raw}, loop.Over.Pos)
		}
	}
	round.outputs[loop.Var], round.outputs[loopIndex] = item, unknownOutput()
	last, _ := c.list(loop.Steps, round).output(previousOutput)
	return last.each(func(o origin) origin {
		if o.path != nil {
			return origin{}
		}
		return origin{task: o.task, lists: o.lists + 1}
	})
}

func (c *checker) repeat(repeat *Repeat, s *scope) {
	outer := c.upcoming
	c.upcoming = maps.Clone(outer)
	walk(repeat.Steps, func(step *Step) bool {
		for _, name := range append(step.Sets[:len(step.Sets):len(step.Sets)], previousOutput) {
			c.upcoming[name] = step
		}
		return true
	})
	c.list(repeat.Steps, s)
	c.test(repeat.Until, s)
	c.upcoming = outer
}

func (c *checker) include(include *Include, s *scope) output {
	child := include.Recipe
	if child == nil {
		c.brokenInclude = true
		return unknownOutput()
	}
	var bound []string
	if _, ok := s.output(previousOutput); ok || include.Input.Source != "" {
		bound = append(bound, inputName)
	}
	for _, preset := range child.preset {
		if slices.ContainsFunc(preset.Value.texts, func(t template.Text) bool { return t.Refs() != nil }) {
			bound = append(bound, preset.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(child.usage.uses)) {
		if _, ok := s.output(name); ok {
			bound = append(bound, name)
			c.ref(template.Ref{Name: name}, c.step.Pos, s)
		} else if !slices.Contains(bound, name) {
			c.uses[name] = true
		}
	}
	c.includes = append(c.includes, inclusion{child, bound})
	c.size = c.size + child.usage.size
	// The including recipe's own names stay its own.
	for name, set := range child.usage.final.outputs {
		if c.setBy[name] == nil && c.recipe.declared[name] == nil && name != previousOutput {
			s.outputs[name] = output{set.origins, set.maybe, []*Include{include}}
		}
	}
	return output{origins: child.usage.final.outputs[previousOutput].origins}
}
