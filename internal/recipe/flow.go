package recipe

import (
	"cmp"
	"slices"
	"strings"

	"praison/internal/template"
	"praison/internal/yamldoc"
)

const (
	defaultWorkers    = 16
	defaultIterations = 5
)

// bodyReader reads the steps of a loop or a repeat, which may stand among its settings.
type bodyReader func(settings *yamldoc.Fields) []*Step

func (d *decoder) loop(n yamldoc.Node, body bodyReader) *Step {
	loop := &Loop{Var: "item", MaxWorkers: 1}
	f, over := yamldoc.Node{}.Fields(), n
	if n.IsMap() {
		f = n.Fields()
		over = f.Get("over")
	}
	loop.Over, loop.OverFile = d.list(over), d.text(f.Get("from_csv", "from_file"))
	loop.Files = d.text(f.Get("files"))
	if given := []bool{over.Exists(), loop.OverFile.Source != "", loop.Files.Source != ""}; len(slices.DeleteFunc(given, func(is bool) bool { return !is })) != 1 {
		_ = n.Errorf("a loop needs one of over, from_csv, from_file and files")
	}
	loop.Var = cmp.Or(d.variableName(f.Get("var_name", "as")), loop.Var)
	parallel, workers := f.Get("parallel"), f.Get("max_workers")
	if count := d.workers(workers); parallel.Bool() {
		loop.MaxWorkers = cmp.Or(count, defaultWorkers)
	} else if count > 1 && !parallel.Exists() {
		d.warn(workers.Pos(), "add parallel: true", "max_workers has no effect, as this loop takes one item at a time")
	}
	d.loopVar = loop.Var
	loop.Steps = d.nonEmpty(n, body(f))
	d.loopVar = ""
	d.done(f, "a loop")
	return &Step{Name: "loop", Sets: []string{"loop_outputs"}, Pos: n.KeyPos(), Loop: loop}
}

// list reads what a loop goes over: a variable's name, a placeholder, or the items themselves.
func (d *decoder) list(n yamldoc.Node) template.Text {
	if n.IsList() {
		items := newArgs(n, d.text)
		raw, err := items.Render(template.None)
		if err != nil {
			_ = n.Errorf("a list written in a loop cannot hold placeholders").WithHint("put it under variables, and name it here")
		}
		return template.Text{Source: string(raw), Syntax: template.Plain, Pos: n.Pos()}
	}
	text := d.text(n)
	text.Source = strings.TrimSpace(text.Source)
	if ref, rest := template.ParseRef(text.Source); ref.Name != "" && rest == "" {
		text.Source = "{{" + text.Source + "}}"
	} else if n.IsScalar() && len(text.Refs()) == 0 {
		_ = n.Want("a variable's name or a list")
	}
	return text
}

// workers reads max_workers. It cannot change a result, so a variable in its place stands for that variable's default.
func (d *decoder) workers(n yamldoc.Node) int {
	if n.IsScalar() {
		if refs := d.text(n).Refs(); len(refs) == 1 && d.recipe.declared[refs[0].Name] != nil {
			d.warn(n.Pos(), "write the number here", "max_workers takes the default of %s, whatever the caller passes", refs[0].Name)
			return d.recipe.declared[refs[0].Name].written.Int(1)
		}
	}
	return n.Int(1)
}

func (d *decoder) repeat(n yamldoc.Node, body bodyReader) *Step {
	f, times := yamldoc.Node{}.Fields(), n
	if n.IsMap() {
		f = n.Fields()
		times = f.Get("max_iterations", "times")
	}
	until := f.Get("until")
	if !until.Exists() && !times.Exists() {
		_ = n.Errorf("repeat needs until, max_iterations or both")
	}
	repeat := &Repeat{Until: d.until(until), MaxIterations: cmp.Or(times.Int(1), defaultIterations), Steps: d.nonEmpty(n, body(f))}
	d.done(f, "repeat")
	return &Step{Name: "repeat", Pos: n.KeyPos(), Repeat: repeat}
}

func (d *decoder) nonEmpty(n yamldoc.Node, steps []*Step) []*Step {
	if len(steps) == 0 {
		_ = n.Errorf("%s has no steps", n.Key())
	}
	return steps
}

func (d *decoder) parallel(n, workers yamldoc.Node) *Parallel {
	parallel, list := &Parallel{MaxWorkers: d.workers(workers)}, n
	if n.IsMap() {
		f := n.Fields()
		list = f.Get("steps")
		parallel.MaxWorkers = cmp.Or(d.workers(f.Get("max_workers")), parallel.MaxWorkers)
		d.done(f, "parallel")
	}
	for _, item := range list.List() {
		parallel.Steps = append(parallel.Steps, d.step(item, nil))
	}
	d.nonEmpty(n, parallel.Steps)
	return parallel
}

func (d *decoder) route(n yamldoc.Node) *Route {
	route := &Route{Pos: n.KeyPos()}
	for _, entry := range n.Entries() {
		route.Branches = append(route.Branches, Branch{Key: entry.Key(), Steps: d.steps(entry)})
	}
	if len(route.Branches) == 0 && !n.IsList() && !n.IsScalar() {
		_ = n.Errorf("route has no branches")
	}
	return route
}

// branch reads an if, whose then and else stand either under it or beside it.
func (d *decoder) branch(n yamldoc.Node, step *yamldoc.Fields) *If {
	f, test := step, n
	if !n.IsScalar() {
		f = n.Fields()
		test = f.Need("condition")
		defer d.done(f, "if")
	}
	branch := &If{Condition: d.condition(test), Then: d.steps(f.Get("then")), Else: d.steps(f.Get("else"))}
	if len(branch.Then)+len(branch.Else) == 0 {
		_ = n.Errorf("if has no steps in then or else")
	}
	return branch
}

// preset is a variable that an include sets for the included recipe.
type preset struct {
	Name  string
	Value Args
}

func (d *decoder) includeStep(n yamldoc.Node) *Step {
	step := &Step{Name: "include", Pos: n.Pos(), Include: &Include{}}
	target, variables := n, []yamldoc.Node(nil)
	var presets []preset
	if n.IsMap() {
		f := n.Fields()
		target = f.Need("recipe")
		step.Include.Input = d.text(f.Get("input"))
		variables = f.Get("variables").Entries()
		for _, entry := range variables {
			presets = append(presets, preset{entry.Key(), newArgs(entry, d.text)})
		}
		d.done(f, "include")
	}
	name := d.fixed(target)
	if name == "" {
		if target.Present() {
			_ = target.Errorf("include needs the name of a recipe")
		}
		return step
	}
	included, err := d.loader.include(d.source, name)
	if err != nil {
		d.failedAt(target.Pos(), err)
		return step
	}
	for _, entry := range variables { // the run would go on with the default of the one that was meant
		if used := included.Used(); !included.Uses(entry.Key()) && isNear(entry.Key(), used...) {
			_ = entry.Errorf("%s has no variable %q", name, entry.Key()).At(entry.KeyPos()).Suggest(entry.Key(), used)
		}
	}
	if presets != nil {
		own := *included
		own.preset, included = presets, &own
	}
	// With no other way to see the loop's item, every round would do the same.
	if d.loopVar != "" && step.Include.Input.Source == "" && !included.Uses(d.loopVar) &&
		!slices.ContainsFunc(presets, func(p preset) bool { return slices.ContainsFunc(p.Value.texts, d.namesItem) }) {
		step.Include.Input = template.Text{Source: "{{" + d.loopVar + "}}", Pos: n.Pos()}
	}
	step.Name, step.Include.Recipe = included.Name, included
	if strings.Contains(name, ":") { // ready:NAME or a git address
		name = included.Name
	}
	step.set(outputName(name))
	return step
}

func (d *decoder) namesItem(text template.Text) bool {
	return slices.ContainsFunc(text.Refs(), func(ref template.Ref) bool { return ref.Name == d.loopVar })
}
