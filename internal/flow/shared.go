package flow

import (
	"slices"

	"praison/internal/agent"
	"praison/internal/llm"
	"praison/internal/plaintext"
	"praison/internal/recipe"
	"praison/internal/template"
	"praison/internal/tools"
)

// Varying stands for a value that differs from row to row, or from item to item.
const Varying = "\x00"

// repetition is what runs a step several times: the rows of a batch, or the items of a loop.
type repetition struct {
	*walker
	round *branch // of the loop; nil for the batch
}

// shared returns the starts of a task's prompt that the other rows of its batch, and the other items of its loops, have too.
// A provider's prompt cache can keep those. A mistake here costs money, and never changes an answer.
func (w *walker) shared(s *scope, task *recipe.Task, system string, parts []agent.Part) (prefixes []llm.Prefix) {
	var repetitions []repetition
	for b := s.branch; b != nil; b = b.outer {
		if b.repeated {
			repetitions = append(repetitions, repetition{w, b})
		}
	}
	if w.OtherRow != nil {
		repetitions = append(repetitions, repetition{w, nil})
	}
	for _, r := range slices.Backward(repetitions) {
		prefix := r.prefix(s, task, system, parts)
		prefix.Text = w.guard.Env.Conceal(prefix.Text)
		prefixes = append(prefixes, prefix)
	}
	return prefixes
}

// prefix words the prompt again, with Varying for each part that varies, and keeps what comes before the first difference.
func (r repetition) prefix(s *scope, task *recipe.Task, system string, parts []agent.Part) llm.Prefix {
	fill := func(text template.Text) string {
		end := ""
		if refs := slices.DeleteFunc(text.Refs(), func(ref template.Ref) bool { return !r.varies(s, ref.Name, 0) }); len(refs) > 0 {
			text.Source, end = text.Source[:refs[0].Offset], Varying
		}
		return text.Preview(s.lookup(r.vars)) + end
	}
	if other := agent.SystemPrompt(fill(task.Agent.Role), fill(task.Agent.Goal), fill(task.Agent.Instructions)); other != system {
		return llm.Prefix{Role: llm.System, Text: plaintext.CommonPrefix(system, other)}
	}
	others := ownParts(task, r.program.Shapes[task].Schema, fill)
	for _, part := range r.context(s, task) {
		if part.Kind == agent.Input && r.varies(s, "input", 0) || part.Kind == agent.Item && r.varies(s, part.Name, 0) ||
			part.Kind == agent.Output && r.outputVaries(s, part.Name, 0) {
			part.Text = Varying
		}
		others = append(others, part)
	}
	return llm.Prefix{Role: llm.User, Text: plaintext.CommonPrefix(agent.Text(parts...), agent.Text(others...))}
}

// varies reports whether a variable may have another value in another row or item. Depth counts the tool steps that led to it.
func (r repetition) varies(s *scope, name string, depth int) bool {
	if name == previousVar && s.previous != nil {
		return r.outputVaries(s, s.previous.name, depth)
	}
	for at := s; at != nil; at = at.parent {
		if _, set := at.vars[name]; set {
			return r.covers(at) && !r.onlyRead(s, depth, func(step *recipe.Step) bool { return slices.Contains(step.Sets, name) })
		}
	}
	other := r.otherVars(r.round)
	if other == nil {
		return false
	}
	ours, _, _ := r.vars(name)
	theirs, _, err := other(name)
	return err != nil || theirs.Text != ours.Text
}

func (r repetition) outputVaries(s *scope, name string, depth int) bool {
	at := s
	for at.parent != nil && at.named[name] == nil {
		at = at.parent
	}
	return r.covers(at) && !r.onlyRead(s, depth, func(step *recipe.Step) bool { return step.Name == name })
}

// covers reports whether each row or item has a scope such as this of its own.
func (r repetition) covers(s *scope) bool {
	b := s.branch
	for b != nil && b != r.round {
		b = b.outer
	}
	return b == r.round
}

// onlyRead reports whether one step makes a value, by reading the same thing each time, such as a rubric's file.
func (r repetition) onlyRead(s *scope, depth int, makes func(*recipe.Step) bool) bool {
	const deepest = 4 // in a repeat, a step may read its own output
	steps := slices.DeleteFunc(slices.Collect(r.program.Recipe.Walk), func(step *recipe.Step) bool { return !makes(step) })
	if len(steps) != 1 || steps[0].Tool == nil || depth == deepest {
		return false
	}
	return r.program.Tools[steps[0].Tool.Tool.Name][0].Effects == tools.Reads &&
		!slices.ContainsFunc(steps[0].Refs(), func(ref template.Ref) bool { return ref.Name == previousVar || r.varies(s, ref.Name, depth+1) })
}

// otherVars returns the recipe's variables as another row or item has them, or nil if they are the same.
func (w *walker) otherVars(round *branch) template.Lookup {
	if w.includer == nil {
		if round == nil {
			return w.OtherRow()
		}
		return nil
	}
	outer := repetition{w.includer.walker, round}
	if !outer.covers(w.includer.scope) { // the loop is this recipe's own
		return nil
	}
	return w.program.Recipe.BindIncluded(func(name string) (template.Value, bool, error) {
		if name == "input" || name == previousVar || outer.varies(w.includer.scope, name, 0) {
			return template.Value{Text: Varying}, true, nil
		}
		return w.includer.scope.lookup(outer.vars)(name)
	})
}

// includer is where a recipe was included.
type includer struct {
	walker *walker
	scope  *scope
}
