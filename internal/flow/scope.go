package flow

import (
	"maps"
	"slices"
	"sync/atomic"

	"praison/internal/recipe"
	"praison/internal/template"
)

// The variables that the engine itself sets.
const (
	previousVar = "previous_output"
	indexVar    = "loop_index"
)

// output is what a step gave.
type output struct {
	name  string
	sets  []string // the variables that hold it
	value template.Value
	parts []*output // of a parallel block: its branches, which read better than their list
}

// flatten appends the output to outputs as a prompt shows it.
func (o *output) flatten(outputs []*output) []*output {
	switch {
	case o == nil || o.value.Text == "":
		return outputs
	case o.parts == nil:
		return append(outputs, o)
	}
	for _, part := range o.parts {
		outputs = part.flatten(outputs)
	}
	return outputs
}

// scope is what one line of steps can see. Only its own goroutine changes it,
// and not while the branches that were forked from it are running.
type scope struct {
	parent *scope
	branch *branch // the loop round or parallel branch that it belongs to; nil outside any

	vars     map[string]template.Value
	named    map[string]*output
	outputs  []*output // in order, without those of steps that only pass on a child's
	previous *output
	item     *output // the loop's item, until the round has an output of its own
	looped   *output // the list that the loop is going over, which a round need not see whole
	tasked   bool    // a step other than a tool, a command or a question has ended
	results  []StepResult
}

func newScope(in *branch) *scope {
	return &scope{branch: in, vars: map[string]template.Value{}, named: map[string]*output{}}
}

// fork starts a branch that sees all that s has so far. The caller sets joined once it and its siblings have ended.
func (s *scope) fork(at string, joined *atomic.Bool) *scope {
	child := newScope(&branch{at: at, outer: s.branch, joined: joined})
	child.parent = s
	child.previous = s.previous
	child.item = s.item
	child.looped = s.looped
	child.tasked = s.tasked
	return child
}

// merge takes over what a branch produced.
func (s *scope) merge(child *scope) {
	maps.Copy(s.vars, child.vars)
	maps.Copy(s.named, child.named)
	s.outputs = append(s.outputs, child.outputs...)
}

// finish records a step's output. It is new unless the step only passes on what its children gave.
func (s *scope) finish(step *recipe.Step, value template.Value, isNew bool) {
	value = value.Cached()
	out := &output{name: step.Name, sets: step.Sets, value: value}
	for _, name := range step.Sets {
		s.vars[name] = value
	}
	if step.Aside {
		return
	}
	if step.Parallel != nil && !step.Parallel.Last && !step.AllowFailure {
		for _, branch := range step.Parallel.Steps {
			out.parts = append(out.parts, s.named[branch.Name])
		}
	}
	if isNew {
		s.outputs = append(s.outputs, out)
	} else if s.previous != nil && s.previous.value.Text == value.Text {
		out.name = s.previous.name
		out.sets = slices.Concat(out.sets, s.previous.sets)
		out.parts = s.previous.parts
	}
	s.named[step.Name], s.previous, s.item = out, out, nil
	s.tasked = s.tasked || step.Tool == nil && step.Run == nil && step.Ask == nil
}

func (s *scope) find(name string) (template.Value, bool) {
	for ; s != nil; s = s.parent {
		if value, ok := s.vars[name]; ok {
			return value, true
		}
	}
	return template.Value{}, false
}

func (s *scope) outputOf(step string) *output {
	for ; s != nil; s = s.parent {
		if out := s.named[step]; out != nil {
			return out
		}
	}
	return nil
}

// all returns every earlier output, oldest first.
func (s *scope) all() []*output {
	if s == nil {
		return nil
	}
	return append(s.parent.all(), s.outputs...)
}

// last is the previous output, or empty text if no step has run.
func (s *scope) last() template.Value {
	if s.previous == nil {
		return template.Value{}
	}
	return s.previous.value
}

// lastUnless is the output of a list of steps that ended with err.
func (s *scope) lastUnless(err error) (template.Value, error) {
	if err != nil {
		return template.Value{}, err
	}
	return s.last(), nil
}

// lookup finds the steps' variables first, then those of base.
func (s *scope) lookup(base template.Lookup) template.Lookup {
	return func(name string) (template.Value, bool, error) {
		if name == previousVar && s.previous != nil {
			return s.last(), true, nil
		}
		if value, ok := s.find(name); ok {
			return value, true, nil
		}
		return base(name)
	}
}
