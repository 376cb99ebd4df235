package recipe

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"praison/internal/fault"
	"praison/internal/template"
)

// maxDefault bounds a default that is built from others, which could double with each one.
const maxDefault = 64 << 20

// fallbackPrefix before a name asks a binding for the value only if neither the caller nor a default gave it.
// An included recipe's own default wins over such a value. No placeholder can spell the prefix.
const fallbackPrefix = "?"

// MissingError is a variable that a run needs and has no value for.
type MissingError struct {
	Name string
}

func (e *MissingError) Error() string { return "the variable " + e.Name + " has no value" }

// Inputs lists the declared variables and those that the recipe uses undeclared, in file order.
func (r *Recipe) Inputs() []*Variable {
	var inputs []*Variable
	byName := map[string]*Variable{}
	add := func(v Variable) *Variable {
		if byName[v.Name] == nil {
			byName[v.Name], inputs = &v, append(inputs, &v)
		}
		return byName[v.Name]
	}
	all := r.reachable(false)
	for _, each := range all {
		for _, v := range each.Variables {
			add(*v)
		}
	}
	_, err := r.Bind(nil, func(name string) (template.Value, bool, error) {
		return template.Value{}, slices.Contains(Builtins(), name), nil
	})
	for _, each := range fault.Split(err) {
		if missing, ok := errors.AsType[*MissingError](each); ok {
			add(Variable{Name: missing.Name, Type: "string"}).Required = true
		}
	}
	if r.Uses(inputName) {
		add(Variable{Name: inputName, Type: "string"})
	}
	return inputs
}

// Uses reports whether a value that the caller gives under this name can reach any step.
func (r *Recipe) Uses(name string) bool {
	return r.usage.uses[name] || name == topicName && r.usage.uses[inputName]
}

// Used lists, sorted, the names that Uses accepts.
func (r *Recipe) Used() []string {
	names := append(slices.Collect(maps.Keys(r.usage.uses)), topicName)
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !r.Uses(name) })
}

// Bind returns a run's variables: the given ones, checked against their types and choices, over the recipe's
// defaults, over those of builtin. It reports at once every variable that the steps, or an included recipe's,
// would miss. The lookup is safe for concurrent use.
//
// The lookup also stands in for what no step has set yet: previous_output is the input,
// and the output of a step that was skipped, or that comes later in a repeat, is empty.
func (r *Recipe) Bind(given map[string]template.Value, builtin template.Lookup) (template.Lookup, error) {
	b := &binding{recipe: r, outer: builtin, given: func(name string) (template.Value, bool, error) {
		value, ok := given[name]
		return value, ok, nil
	}}
	errs, seen := r.codeOn(given), map[string]bool{}
	b.verify(func(err *fault.Error) {
		if seen[err.Err.Error()] {
			return
		}
		seen[err.Err.Error()], errs = true, append(errs, err)
		if missing, ok := errors.AsType[*MissingError](err); ok {
			unused := slices.DeleteFunc(slices.Sorted(maps.Keys(given)), r.Uses)
			if near := fault.Nearest(missing.Name, unused); near != "" {
				err.Hint += ", not " + near
			}
		}
	})
	return b.lookup, errors.Join(errs...)
}

// BindIncluded is Bind for a recipe that another includes: the parent's lookup stands for the given
// and built-in variables. What it would miss was reported when the parent was bound.
func (r *Recipe) BindIncluded(parent template.Lookup) template.Lookup {
	return r.included(parent).lookup
}

func (r *Recipe) included(parent template.Lookup) *binding {
	return &binding{recipe: r, outer: parent, given: func(name string) (template.Value, bool, error) {
		for _, preset := range r.preset {
			if preset.Name == name {
				value, err := preset.Value.value(parent)
				return value, err == nil, err
			}
		}
		value, ok, err := parent(name)
		if other, isFallback, _ := parent(fallbackPrefix + name); isFallback && other.Text == value.Text {
			return template.Value{}, false, nil
		}
		return value, ok, err
	}}
}

// binding is the variables of one run of one recipe. Each default is rendered once, when it is first needed.
type binding struct {
	recipe  *Recipe
	given   template.Lookup
	outer   template.Lookup // for names that neither the caller nor a default gives
	assumed []string        // while verifying an included recipe: what its parent's steps will have set

	mu      sync.Mutex
	results map[string]*result // nil while a name is being resolved
}

type result struct {
	value    template.Value
	fallback bool     // neither the caller nor a default gave it
	assumed  bool     // the value is a stand-in
	missing  []string // the variables for want of which there is no value
	err      error
}

func (b *binding) lookup(name string) (template.Value, bool, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	name, onlyFallback := strings.CutPrefix(name, fallbackPrefix)
	found := b.resolve(name)
	return found.value, found.missing == nil && found.err == nil && (found.fallback || !onlyFallback), found.err
}

func (b *binding) resolve(name string) *result {
	found, seen := b.results[name]
	if found != nil {
		return found
	}
	if seen { // a default that names itself means the value that it would hide
		return b.fallback(name)
	}
	if b.results == nil {
		b.results = map[string]*result{}
	}
	b.results[name] = nil
	found = b.first(name)
	found.value = found.value.Cached()
	b.results[name] = found
	return found
}

// first finds the value that wins, and holds it to the variable's declaration.
func (b *binding) first(name string) *result {
	if slices.Contains(b.assumed, name) {
		return &result{assumed: true}
	}
	v := b.recipe.declared[name]
	value, ok, err := b.given(name)
	found := &result{value: value, err: err}
	switch {
	case ok || err != nil:
	case v != nil && v.Default != nil:
		found = b.render(v)
		if v.Default.Source == "" {
			return found
		}
	default:
		return b.fallback(name)
	}
	if v != nil && found.err == nil && found.missing == nil && !found.assumed {
		if found.value, err = v.accept(found.value); err != nil {
			found.err = fault.New(fault.Invalid, "the variable %s %w", name, err).At(v.pos)
		}
	}
	return found
}

func (b *binding) render(v *Variable) *result {
	found, size := &result{}, 0
	for _, text := range v.value.texts {
		for _, ref := range text.Refs() {
			inner := b.resolve(ref.Name)
			if inner.missing != nil && b.recipe.mustFill(ref) {
				found.missing = append(found.missing, inner.missing...)
			}
			found.assumed, size = found.assumed || inner.assumed, size+len(inner.value.Text)
		}
	}
	switch {
	case found.missing != nil:
		slices.Sort(found.missing)
		found.missing = slices.Compact(found.missing)
	case size > maxDefault:
		found.err = fault.New(fault.Invalid, "the default of %s is over the limit of %d MB", v.Name, maxDefault>>20).At(v.pos)
	case !found.assumed:
		found.value, found.err = v.value.value(func(name string) (template.Value, bool, error) {
			inner := b.resolve(name)
			return inner.value, inner.missing == nil, inner.err
		})
	}
	return found
}

// fallback finds the value of a variable that neither the caller nor a default gives.
func (b *binding) fallback(name string) *result {
	switch name {
	case previousOutput:
		input := b.resolve(inputName)
		return &result{value: input.value, assumed: input.assumed, fallback: true}
	case inputName:
		if topic := b.resolve(topicName); !slices.Equal(topic.missing, []string{topicName}) {
			return topic
		}
		return &result{missing: []string{name}}
	}
	if value, ok, err := b.outer(name); ok || err != nil {
		return &result{value: value, fallback: true, err: err}
	}
	if b.recipe.usage.blank[name] {
		return &result{fallback: true}
	}
	return &result{missing: []string{name}}
}

// verify reports each variable that the recipe, or one that it includes, would miss or could not use.
func (b *binding) verify(report func(*fault.Error)) {
	check := func(name string, pos fault.Pos, needed bool) {
		found := b.resolve(name)
		if found.err != nil {
			cause, ok := errors.AsType[*fault.Error](found.err)
			if !ok {
				cause = fault.New(fault.Invalid, "%w", found.err).At(pos)
			}
			report(&fault.Error{Status: fault.Invalid, Pos: cause.Pos, Hint: cause.Hint, Err: cause.Err})
		}
		for _, missing := range found.missing {
			if needed {
				report(b.recipe.missing(missing, name, pos))
			}
		}
	}
	for _, need := range b.recipe.usage.needs {
		check(need.Name, need.Pos, true)
	}
	for _, v := range b.recipe.Variables {
		if _, given, _ := b.given(v.Name); given || v.mandatory {
			check(v.Name, v.pos, v.mandatory)
		}
	}
	for _, each := range b.recipe.usage.includes {
		child := each.recipe.included(b.lookup)
		child.assumed = slices.Concat(b.assumed, each.bound)
		child.verify(report)
	}
}

// missing is the error for a variable without which the one that a step reads at pos has no value.
func (r *Recipe) missing(name, read string, pos fault.Pos) *fault.Error {
	err := fault.New(fault.Invalid, "%w", &MissingError{name}).At(pos).WithHint("pass --var %s=VALUE", name)
	if v := r.declared[name]; v != nil && len(v.Choices) > 0 {
		_ = err.WithHint("pass --var %s=%s", name, strings.Join(v.Choices, "|"))
	} else if v != nil && v.Description != "" {
		err.Hint += " (" + strings.TrimSpace(v.Description) + ")"
	}
	if read != name {
		err.Hint += " or --var " + read + "=VALUE"
	}
	return err
}

// mustFill reports whether a placeholder must be filled. {name} must if the recipe knows that variable.
func (r *Recipe) mustFill(ref template.Ref) bool {
	return !ref.Optional || r.declared[ref.Name] != nil || ref.Raw == "{"+topicName+"}"
}
