package flow

import (
	"slices"
	"strings"

	"praison/internal/agent"
	"praison/internal/recipe"
	"praison/internal/template"
)

// context is what a task sees besides its own words: the input, earlier outputs and the loop's item,
// less those that its placeholders already put in its prompt.
func (w *walker) context(s *scope, task *recipe.Task) []agent.Part {
	refs, lookup := refsOf(task), s.lookup(w.vars)
	var seen []*output
	switch task.Sees {
	case recipe.SeesAll:
		for _, out := range s.all() {
			seen = out.flatten(seen)
		}
	case recipe.SeesNamed:
		for _, name := range task.Context {
			seen = s.outputOf(name).flatten(seen)
		}
	case recipe.SeesPrevious:
		if s.previous != s.looped && !placed(s, s.previous, refs) {
			seen = s.previous.flatten(seen)
		}
	}
	var parts []agent.Part
	// After a tool or in a loop, a recipe that names its input has already put it where it wants it.
	if s.previous == nil && s.item == nil || !s.tasked && !slices.ContainsFunc([]string{"input", "task", "topic"}, w.program.Recipe.Uses) {
		if UnplacedInput(task, lookup, w.input) != "" {
			parts = append(parts, agent.Part{Kind: agent.Input, Text: w.input})
		}
	}
	for _, out := range seen {
		if !placed(s, out, refs) {
			parts = append(parts, agent.Part{Kind: agent.Output, Name: out.name, Text: out.value.Text})
		}
	}
	if s.item != nil && !slices.ContainsFunc(refs, func(ref template.Ref) bool { return ref.Name == s.item.name }) {
		parts = append(parts, agent.Part{Kind: agent.Item, Name: s.item.name, Text: s.item.value.Text})
	}
	return parts
}

// refsOf lists the placeholders of a task's prompts.
func refsOf(task *recipe.Task) []template.Ref {
	return slices.Concat(task.Action.Refs(), task.ExpectedOutput.Refs(),
		task.Agent.Role.Refs(), task.Agent.Goal.Refs(), task.Agent.Instructions.Refs())
}

// UnplacedInput returns the end of a prompt that shows the caller's input, unless a placeholder of the task does.
func UnplacedInput(task *recipe.Task, lookup template.Lookup, input string) string {
	if strings.TrimSpace(input) == "" || slices.ContainsFunc(refsOf(task), func(ref template.Ref) bool {
		value, _, _ := lookup(ref.Name) // an error is reported when the text is filled
		return value.Holds(input)
	}) {
		return ""
	}
	return agent.Text(agent.Part{Kind: agent.Input, Text: input})
}

// placed reports whether one of the placeholders stands for the whole of an output.
func placed(s *scope, out *output, refs []template.Ref) bool {
	return out == nil || slices.ContainsFunc(refs, func(ref template.Ref) bool {
		value, ok := s.find(ref.Name)
		if ref.Name == previousVar {
			value, ok = s.last(), true
		}
		return ok && len(ref.Path) == 0 && value.Text == out.value.Text
	})
}
