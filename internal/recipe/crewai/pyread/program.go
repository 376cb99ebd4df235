package pyread

import (
	"cmp"
	"slices"
)

// program follows a file as Python would run it. Where that builds no crew, it guesses at the calls that would.
func (r *Reading) program(file string) {
	before := len(r.Crews)
	r.running = file
	m := r.load(file)
	if m.Kind != module {
		return
	}
	if r.frame = (&frame{file: file, scope: m}); m.def != nil {
		r.run(m.def)
	}
	var classes, others []*Value
	for _, each := range defined(m) {
		if each.decorated("CrewBase") {
			classes = append(classes, each)
		} else {
			others = append(others, each)
		}
	}
	if classes != nil {
		others = slices.DeleteFunc(others, func(each *Value) bool { return !r.mentions(each.def, classes) })
	}
	if !slices.ContainsFunc(r.Crews, func(c *Crew) bool { return c.File == file || c.started && c.program == file }) {
		r.guessAll(others, before)
	}
	for _, class := range classes {
		r.callAll(class, func(method *Value) bool { return method.decorated("crew") })
	}
}

// mentions reports whether some code names one of the classes.
func (r *Reading) mentions(n *node, classes []*Value) bool {
	defer r.deeper(n)()
	r.spend(len(classes)/16, n)
	return n.kind == nName && slices.ContainsFunc(classes, func(class *Value) bool { return class.Text == n.text }) ||
		slices.ContainsFunc(n.kids, func(kid *node) bool { return r.mentions(kid, classes) })
}

// guessAll guesses at the functions and classes of a file, which has built the crews from before on.
func (r *Reading) guessAll(own []*Value, before int) {
	// What takes no arguments is the likelier to be the whole program.
	rank := func(v *Value) int {
		if slices.Contains([]string{"run", "main", "kickoff"}, v.Text) {
			return -1
		}
		return min(1, len(v.def.kids[1].kids))
	}
	slices.SortStableFunc(own, func(a, b *Value) int { return cmp.Compare(rank(a), rank(b)) })
	for _, each := range own {
		switch {
		case r.called[each.def]:
		case len(r.Crews) > before: // it may build a second crew, or be dead code
			r.maybe(func() string { r.guess(each); return goOn })
		default:
			if r.guess(each); rank(each) < 0 && len(r.Crews) > before {
				return
			}
		}
	}
}

// guess calls a function, or the methods of a class, that no code has called so far.
func (r *Reading) guess(v *Value) {
	before, modules, environ := len(r.Crews), len(r.modules), r.environ
	r.clock++
	if r.reach = r.clock; v.Kind == Function {
		plain := *v // its result is not used, so a decorator such as a web route's does not matter
		plain.decorators = nil
		r.call(&plain, guessed(), v.def)
	} else {
		r.callAll(v, func(method *Value) bool { return method.Text != "__init__" })
	}
	if r.guesses[v.def] = slices.Clone(r.Crews[before:]); len(r.modules) == modules { // what a module sets, it sets once
		r.environ = environ
	}
}

// note records a call of a function or a class, which takes the place of a guess at it.
func (r *Reading) note(callee *Value) {
	for _, crew := range r.guesses[callee.def] {
		crew.replaced = true
	}
	delete(r.guesses, callee.def)
	r.called[callee.def] = true
}

// guessed returns the arguments of a call that the code may make elsewhere. A parameter whose default is
// None or empty is then unknown, for its caller may pass tools in it.
func guessed() *Value { return &Value{Open: true} }

// defined lists the functions and classes of a module's own file.
func defined(m *Value) (all []*Value) {
	for _, name := range m.Keys {
		if v := m.Get(name); (v.Kind == Function || v.Kind == Class) && v.File == m.File {
			all = append(all, v)
		}
	}
	return all
}

// callAll calls those methods of a class that are wanted and have not been called, on one new object.
func (r *Reading) callAll(class *Value, wanted func(method *Value) bool) {
	var object *Value
	for _, method := range r.methods(class) {
		if !wanted(method) || r.called[method.def] {
			continue
		}
		if object == nil {
			object = r.call(class, guessed(), class.def)
		}
		r.call(r.attribute(object, method.Text, method.def), guessed(), method.def)
	}
}
