package recipe

import (
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/template"
)

func (c *checker) read(s *scope, texts ...template.Text) {
	for _, text := range texts {
		for _, ref := range text.Refs() {
			if text.Else != "" {
				c.uses[ref.Name] = true
				continue
			}
			c.ref(ref, text.Pos, s)
		}
	}
}

func (c *checker) test(condition *Condition, s *scope) {
	if condition == nil {
		return
	}
	_, set := s.output(latestOutput)
	condition.ownOutput = set || c.recipe.declared[latestOutput] != nil
	if condition.ownOutput && !set && condition.bareOutput {
		_ = c.errorAt(condition.pos, "output could be the latest output or the variable of that name").
			WithHint("write previous_output for the latest output, or {{output}} for the variable")
	}
	for _, ref := range condition.reads() {
		ref.Name = condition.variable(ref.Name)
		c.ref(ref, condition.pos, s)
	}
	for _, word := range condition.words {
		if _, set := s.output(word); set || c.recipe.declared[word] != nil {
			_ = c.errorAt(condition.pos, "%s could be a word or the variable of that name", word).
				WithHint("write {{%s}} for the variable, or put quotes around the word", word)
		}
	}
}

// ref checks one use of a variable, in a text that starts at pos.
func (c *checker) ref(ref template.Ref, pos fault.Pos, s *scope) {
	name, declared := ref.Name, c.recipe.declared[ref.Name] != nil
	set, ok := s.output(name)
	if ok {
		if ref.Path != nil {
			c.require(set, ref, pos)
		}
		set.export(name)
		if !set.maybe {
			return
		}
	}
	c.uses[name] = true
	next := c.upcoming[name]
	switch {
	case name == previousOutput:
		c.uses[inputName] = true
		if !ok && next == nil && !ref.Optional {
			c.need(inputName, pos, ref.Raw)
		}
	case declared:
		c.need(name, pos, ref.Raw)
	case ok || next != nil && (next != c.step || strings.HasSuffix(name, outputSuffix)):
		c.blank[name] = true
	case !c.recipe.mustFill(ref):
	case !c.brokenInclude && c.misnamedOutput(ref, pos):
	default:
		c.need(name, pos, ref.Raw)
	}
}

// export has the includes that a variable comes from hand it up.
func (o output) export(name string) {
	for _, from := range o.from {
		if !slices.Contains(from.Exports, name) {
			from.Exports = append(from.Exports, name)
			from.Recipe.usage.final.outputs[name].export(name)
		}
	}
}

func (c *checker) need(name string, pos fault.Pos, raw string) {
	if !c.needed[name] {
		c.needed[name], c.needs = true, append(c.needs, Name{name, c.find(pos, raw)})
	}
}

// misnamedOutput reports a variable that is not set, and is meant as a step's output and not as the caller's.
func (c *checker) misnamedOutput(ref template.Ref, pos fault.Pos) bool {
	stem, isOutput := strings.CutSuffix(ref.Name, outputSuffix)
	report := func(hint string) bool {
		_ = c.errorAt(c.find(pos, ref.Raw), "no earlier step sets %s", ref.Name).
			WithHint("%s If the caller passes it, declare it under variables", hint)
		return true
	}
	if other := c.setBy[ref.Name]; other != nil && (isOutput || other != c.step) {
		return report(notYet(other) + ".")
	}
	if ref.Name == loopIndex {
		return report("it exists only inside a loop.")
	}
	if isOutput && c.agents[stem] != nil {
		return report("no step runs that agent.")
	}
	if c.needed[ref.Name] {
		return false
	}
	if isNear(ref.Name, previousOutput) {
		return report(`did you mean "` + previousOutput + `"?`)
	}
	if !isOutput {
		return false
	}
	var stems []string
	for name := range c.setBy {
		if each, ok := strings.CutSuffix(name, outputSuffix); ok {
			stems = append(stems, each)
		}
	}
	slices.Sort(stems)
	near := fault.Nearest(stem, stems)
	return near != "" && report(`did you mean "`+near+outputSuffix+`"?`)
}

// require makes the part of a task's output that ref reads a required part.
// That its schema has no such part is a mistake only if the value cannot come from another step.
func (c *checker) require(set output, ref template.Ref, pos fault.Pos) {
	for _, o := range set.origins {
		o = o.into(ref.Path)
		task := o.task
		if task == nil || o.path == nil || slices.ContainsFunc(task.Reads, func(read []string) bool { return slices.Equal(read, o.path) }) {
			continue
		}
		if task.Schema == nil {
			task.Reads = append(task.Reads, o.path)
			if task.Pydantic.Name == "" && ref.Path != nil {
				c.warn(c.find(pos, ref.Raw), "give that step an output_json", "%s reads a field of an output that may not be JSON", ref.Raw)
			}
			continue
		}
		schema, err := requireField(task.Schema, o.path)
		if err == nil {
			task.Schema, task.Reads = schema, append(task.Reads, o.path)
		} else if len(set.origins) == 1 {
			_ = c.errorAt(c.find(pos, ref.Raw), "cannot read %s: %w", ref.Raw, err.Err).WithHint("%s", err.Hint)
		}
	}
}
