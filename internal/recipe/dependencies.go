package recipe

import (
	"maps"
	"slices"

	"praison/internal/yamldoc"
)

// dependency says that one task, or every task of a role, runs after another.
type dependency struct{ later, earlier Name }

// dependencies reads the three ways in which recipes write the top-level key of that name:
// {task: b, depends_on: a}, {b: [a]}, and a plain list of names in their order.
func (d *decoder) dependencies(n yamldoc.Node) (all []dependency) {
	after := func(later Name, list yamldoc.Node) {
		for _, earlier := range d.names(list) {
			all = append(all, dependency{later, earlier})
		}
	}
	var previous Name
	for _, item := range n.List() {
		switch {
		case !item.IsMap():
			name := d.name(item)
			if previous.Name != "" {
				all = append(all, dependency{name, previous})
			}
			previous = name
		case item.Fields().Peek("task").Present():
			f := item.Fields()
			after(d.name(f.Need("task")), f.Need("depends_on"))
			f.Done("a dependency")
		default:
			for _, entry := range item.Entries() {
				after(Name{entry.Key(), entry.KeyPos()}, entry)
			}
		}
	}
	return all
}

// ordered returns the steps in file order, except that what a step depends on is moved before it.
func (d *decoder) ordered(steps []*Step, dependencies []dependency) []*Step {
	if dependencies == nil {
		return steps
	}
	byName := map[string][]*Step{}
	for _, step := range steps {
		if agent := step.agentName(); agent != "" {
			byName[agent] = append(byName[agent], step)
		}
	}
	for _, step := range steps {
		if step.named {
			byName[step.Name] = []*Step{step}
		}
	}
	if !slices.ContainsFunc(dependencies, func(each dependency) bool { return byName[each.later.Name] != nil || byName[each.earlier.Name] != nil }) {
		d.warn(dependencies[0].earlier.Pos, "packages go under requires.packages", "dependencies names no task or role, so it has no effect")
		return steps
	}
	for _, each := range dependencies {
		for _, name := range []Name{each.later, each.earlier} {
			if byName[name.Name] == nil {
				_ = d.errorAt(name.Pos, "dependencies names %q, and no task, top-level step or role at work has that name", name.Name).
					Suggest(name.Name, slices.Sorted(maps.Keys(byName)))
			}
		}
		for _, step := range byName[each.later.Name] {
			step.after = append(step.after, each.earlier)
		}
	}

	var sorted []*Step
	placed := map[*Step]bool{} // false while the steps before it are being placed
	var place func(*Step)
	place = func(step *Step) {
		if _, seen := placed[step]; seen {
			return
		}
		placed[step] = false
		for _, name := range step.after {
			for _, earlier := range byName[name.Name] {
				place(earlier)
				if !placed[earlier] && earlier != step {
					_ = d.errorAt(name.Pos, "%s and %s depend on each other", step.Name, earlier.Name)
				}
			}
		}
		placed[step], sorted = true, append(sorted, step)
	}
	for _, step := range steps {
		place(step)
	}
	return sorted
}
