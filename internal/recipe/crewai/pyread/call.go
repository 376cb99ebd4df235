package pyread

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// Spread is the key of a Call's argument that stands for an unknown *args or **kwargs.
const Spread = "**"

// ownDecorator stands for any decorator of the project's, which may do anything to a function's result.
const ownDecorator = "."

// define makes a function or a class.
func (r *Reading) define(n *node) *Value {
	v := r.make(Function, n.text, n)
	if v.def, v.outer = n, r.frame.scope; r.frame.class {
		v.class, v.outer = v.outer, v.outer.outer
	}
	for _, each := range n.kids[0].kids {
		if each.kind == nCall {
			each = each.kids[0]
		}
		decorator := r.eval(each)
		if isHook(decorator) {
			r.Hook = cmp.Or(r.Hook, v)
		}
		_, name := decorator.Name()
		v.decorators = append(v.decorators, cmp.Or(name, ownDecorator))
	}
	if n.kind == nDef {
		return v
	}
	v.Kind = Class
	for _, base := range n.kids[1].kids {
		v.Items = append(v.Items, r.eval(base))
	}
	body := &frame{file: r.frame.file, scope: v, class: true}
	if r.frame.home != nil && !v.decorated("CrewBase") {
		body.home = new(*r.frame.home + n.text + ".")
	}
	r.enter(body, n.kids[2])
	return v
}

// lineage lists a class and its bases, nearest first.
func (r *Reading) lineage(class *Value) []*Value {
	all := []*Value{class}
	for i := 0; i < len(all); i++ {
		if all[i].Kind == Class {
			r.spend(len(all[i].Items), all[i].def)
			all = append(all, all[i].Items...)
		}
	}
	return all
}

func (r *Reading) inherited(class *Value, name string) *Value {
	for _, each := range r.lineage(class) {
		if v := each.Get(name); v != nil {
			return v
		}
	}
	return nil
}

// methods lists a class's functions in the order of their definition, those of its bases first.
func (r *Reading) methods(class *Value) (all []*Value) {
	for _, each := range slices.Backward(r.lineage(class)) {
		for _, name := range each.Keys {
			if v := each.Get(name); v.Kind == Function && v == r.inherited(class, name) {
				all = append(all, v)
			}
		}
	}
	return all
}

// bound returns what a class's attribute v is when it is read from owner, the class or an object of it.
func (r *Reading) bound(owner, v *Value, at *node) *Value {
	if v == nil {
		return r.unknown(at)
	}
	class := cmp.Or(owner.Callee, owner)
	isToolObject := v.decorated("tool") && !class.decorated("CrewBase")
	if v.Kind != Function || v.decorated("staticmethod") || isToolObject || owner == class && !v.decorated("classmethod") {
		return v
	}
	method := *v
	if method.self, method.Home = owner, nil; v.decorated("classmethod") {
		method.self = class
	}
	if v.decorated("property", "cached_property") {
		return r.call(&method, &Value{}, at)
	}
	return &method
}

func (r *Reading) invoke(n *node) *Value {
	var owner, callee *Value
	if target := n.kids[0]; target.kind == nAttribute {
		owner = r.receiver(target)
		callee = r.attribute(owner, target.text, n)
	} else {
		callee = r.eval(target)
	}
	args := r.make(Dict, "", n)
	for _, kid := range n.kids[1:] {
		if !r.add(args, kid) {
			args.put(Spread, r.unknown(kid), r.clock)
		}
	}
	if owner != nil && (owner.Kind == List || owner.Kind == Dict || owner.Kind == String) {
		return cmp.Or(r.method(owner, n.kids[0].text, args, n), r.unknown(n))
	}
	if owner != nil && owner.Is("Crew") && strings.Contains(n.kids[0].text, "kickoff") {
		r.start(r.crew(owner), n)
	}
	if r.lend(callee, args, n); owner != nil && callee.Kind == Unknown {
		args.Items = append(args.Items, owner) // which may name a YAML file: path.read_text()
	}
	return r.call(callee, args, n)
}

// receiver returns the x of x.method. In owner.list.append, an unknown list is one that can no longer be trusted.
func (r *Reading) receiver(method *node) *Value {
	from := method.kids[0]
	if from.kind != nAttribute || !slices.Contains(strings.Fields("append extend insert remove pop clear sort reverse"), method.text) {
		return r.eval(from)
	}
	owner := r.eval(from.kids[0])
	list := r.attribute(owner, from.text, from)
	if list.Kind == Unknown && owner.Get(from.text) == nil {
		r.doubt(owner, from.text, from)
	}
	return list
}

// lend marks what a function that is not followed may have filled with tools: a list, an agent or a task.
func (r *Reading) lend(callee, args *Value, at *node) {
	pkg, name := callee.Name()
	isClass := name != "" && unicode.IsUpper(rune(name[0]))
	followed := callee.Kind == Class || callee.Kind == Function && !callee.decorated(ownDecorator)
	if isClass || followed || slices.Contains([]string{"builtins", "crewai", "typing", "logging"}, pkg) {
		return
	}
	lent := slices.Clone(args.Items)
	for _, key := range args.Keys {
		lent = append(lent, args.Get(key))
	}
	for _, arg := range lent {
		if arg.Kind == List {
			r.spoil(arg, at)
		} else if arg.Is("Agent", "Task") {
			r.spoil(r.tools(arg, at), at)
		}
	}
}

// made returns the record of a call that is not followed.
func (r *Reading) made(callee, args *Value, at *node) *Value {
	v := r.make(Call, "", at)
	v.Callee, v.Items, v.Environ = callee, args.Items, r.environ
	r.merge(v, args, at)
	return v
}

func (r *Reading) call(callee, args *Value, at *node) *Value {
	switch callee.Kind {
	case Function:
		return r.function(callee, args, at)
	case Class:
		return r.construct(callee, args, at)
	case External:
		if v := r.library(callee.Text, args, at); v != nil {
			return v
		}
	}
	v := r.made(callee, args, at)
	r.build(v, at)
	return v
}

func (r *Reading) function(f, args *Value, at *node) *Value {
	r.note(f)
	once, bare := [2]any{f.self, f.def}, len(args.Items)+len(args.Keys) == 0
	if v := r.memo[once]; v != nil && bare {
		return v
	}
	// A function that calls itself until something unknown has shown all that it can change by its second round.
	if f.decorated(ownDecorator) || r.depth > maxDepth/2 || r.active[f.def] > 1 && r.since > 0 {
		return r.unknown(at)
	}
	r.active[f.def]++
	defer func() { r.active[f.def]-- }()
	if f.decorated("crew") && f.self != nil && f.self.attributes != nil {
		r.gather(f.self, at)
	}
	r.clock++
	running := &frame{file: f.File, line: f.Line, function: f, began: r.clock}
	running.scope = r.parameters(f, args, at)
	v := r.enter(running, f.def.kids[2])
	if f.self != nil && f.decorated("agent", "task", "tool", "llm", "crew") {
		if v.Method = cmp.Or(v.Method, f.Text); bare {
			r.memo[once] = v
		}
	}
	if !v.Is("Crew") {
		return v
	}
	crew := r.crew(v)
	if crew.Name = cmp.Or(crew.Name, f.Text); f.self != nil && f.self.attributes != nil {
		class := f.self.Callee
		crew.owner, crew.declared = f.self, crew.declared || f.decorated("crew")
		crew.Name = strings.TrimSuffix(class.Text+"."+f.Text, ".crew")
		crew.Hooks = slices.DeleteFunc(r.methods(class), func(each *Value) bool { return !each.decorated("before_kickoff", "after_kickoff") })
	}
	return v
}

// Hook says when one of a Crew's Hooks runs: before_kickoff or after_kickoff.
func (v *Value) Hook() string {
	if v.decorated("before_kickoff") {
		return "before_kickoff"
	}
	return "after_kickoff"
}

// parameters returns the scope in which a function starts.
func (r *Reading) parameters(f, args *Value, at *node) *Value {
	scope, given := &Value{outer: f.outer}, args.Items
	if f.self != nil {
		given = append([]*Value{f.self}, given...)
	}
	for _, parameter := range f.def.kids[1].kids {
		name, v := strings.TrimLeft(parameter.text, "*"), args.Get(parameter.text)
		switch stars := len(parameter.text) - len(name); {
		case stars > 0 && args.Get(Spread) != nil:
		case stars == 1:
			v = r.make(List, "", at)
			v.Items, given = slices.Clone(given), nil
		case stars == 2:
			v = r.make(Dict, "", at)
			for _, key := range args.Keys {
				if scope.Get(key) == nil {
					v.put(key, args.Get(key), r.clock)
				}
			}
		case len(given) > 0:
			v, given = given[0], given[1:]
		case v == nil && parameter.kids != nil && args.Get(Spread) == nil:
			outer := r.frame
			r.frame = &frame{file: f.File, scope: f.outer}
			v = r.eval(parameter.kids[0])
			if r.frame = outer; args.Open && (v.Kind == None || v.Kind == List && v.Items == nil) {
				v = nil
			}
		}
		r.spend(1+len(args.Keys), at)
		scope.put(name, cmp.Or(v, &Value{File: f.File, Line: parameter.line}), r.clock)
	}
	return scope
}

func (r *Reading) construct(class, args *Value, at *node) *Value {
	r.note(class)
	object := r.made(class, args, at)
	object.attributes = &Value{}
	// A tool is built by Python itself, when a run needs it.
	switch {
	case r.extends(class, "Tool"):
	case r.inherited(class, "__init__") != nil:
		r.call(r.attribute(object, "__init__", at), args, at)
	default:
		r.fill(object, args, at)
	}
	if !class.decorated("CrewBase") {
		return object
	}
	outer := r.frame
	r.frame = &frame{file: class.File}
	for _, name := range []string{"agents", "tasks"} {
		path := cmp.Or(r.inherited(class, name+"_config"), r.make(String, "config/"+name+".yaml", at))
		object.attributes.put(name+"_config", cmp.Or(r.config(path, at), r.unknown(class.def)), r.clock)
	}
	r.frame = outer
	return object
}

// extends reports whether the name of one of a class's outside bases ends in a suffix.
func (r *Reading) extends(class *Value, suffix string) bool {
	return slices.ContainsFunc(r.lineage(class), func(base *Value) bool {
		_, name := base.Name()
		return strings.HasSuffix(name, suffix)
	})
}

// fill sets the fields of an object whose class has no __init__, such as a dataclass or a pydantic model.
func (r *Reading) fill(object, args *Value, at *node) {
	// Pydantic's settings take any field from the environment.
	if len(args.Items) > 0 || args.Get(Spread) != nil || r.extends(object.Callee, "Settings") {
		for _, class := range r.lineage(object.Callee) {
			for _, name := range class.Keys {
				if field := class.Get(name); field.Kind != Function {
					object.attributes.put(name, r.unknown(at), r.clock)
				}
			}
		}
	}
	r.merge(object.attributes, args, at)
	for _, name := range []string{"__post_init__", "model_post_init"} {
		r.call(r.attribute(object, name, at), &Value{}, at)
	}
}
