package pyread

import (
	"cmp"
	"slices"

	"praison/internal/yamldoc"
)

// frame is one running module, class body or function.
type frame struct {
	file     string
	line     int
	scope    *Value
	home     *string // what goes before a variable's name in its Home; nil where an import would not set it
	class    bool
	function *Value
	outside  map[string]string // the variables that are declared global or nonlocal, and which
	results  []*Value          // what it may return, other than None
	none     bool              // it may return None
	began    int
	floor    int // it may have returned or left a loop already, so what is older than this cannot be changed for certain
}

// The ways in which a statement ends, besides the words of nJump.
const (
	goOn     = ""
	returned = "return"
)

func (r *Reading) spend(steps int, at *node) {
	if r.steps += steps; r.steps > maxSteps {
		fail(at.line, "following the code takes more than the limit of %d steps", maxSteps)
	}
}

// deeper counts one more level until the returned function is called.
func (r *Reading) deeper(at *node) func() {
	if r.depth++; r.depth > maxDepth {
		fail(at.line, "calls and expressions go deeper than the limit of %d", maxDepth)
	}
	return func() { r.depth-- }
}

func (r *Reading) make(kind Kind, text string, at *node) *Value {
	r.spend(1+len(text)/16, at)
	return &Value{Kind: kind, Text: text, File: r.frame.file, Line: at.line, born: r.clock}
}

func (r *Reading) unknown(at *node) *Value { return r.make(Unknown, "", at) }

// enter runs a body in a frame of its own, and returns its result.
func (r *Reading) enter(f *frame, body *node) *Value {
	outer, since := r.frame, r.since
	r.frame = f
	none := r.run(body) == goOn || f.none
	result := r.make(None, "", body)
	// To return no settings or no crew is to give up. No model or no tool is a choice.
	if len(f.results) == 1 && (!none || f.results[0].Kind == Dict || f.results[0].Is("Crew")) {
		result = f.results[0]
	} else if len(f.results) > 0 {
		result = &Value{File: f.file, Line: f.line}
	}
	r.frame, r.since = outer, since
	return result
}

// maybe runs code that may or may not run, and says how it ended. What it changes of older values becomes unknown.
func (r *Reading) maybe(code func() string) string {
	f := r.frame
	since, results := r.since, len(f.results)
	r.clock++
	r.since = r.clock
	end := code()
	r.clock++
	// To raise is to give up: the code after it is still what the crew is. So is what follows a bare return,
	// as far as it concerns the function's own values.
	if end == "break" || end == "continue" || len(f.results) > results {
		f.floor = r.clock
	} else if end == returned {
		f.floor = max(f.floor, f.began)
	}
	r.since = max(since, f.floor)
	return end
}

// run follows a statement, and says how it ended.
func (r *Reading) run(n *node) string {
	defer r.deeper(n)()
	r.spend(1, n)
	switch n.kind {
	case nBlock:
		for _, statement := range n.kids {
			if end := r.run(statement); end != goOn {
				return end
			}
		}
	case nReturn:
		r.eval(n)
		return returned
	case nJump:
		return n.text
	case nUpdate:
		left, right := r.eval(n.kids[0]), r.eval(n.kids[1])
		if left.Kind == List && n.text == "+" {
			r.extend(left, right, n)
		} else {
			r.assign(n.kids[0], r.binary(n.text, left, right, n))
		}
	case nGlobal:
		for _, name := range n.kids {
			if r.frame.outside == nil {
				r.frame.outside = map[string]string{}
			}
			r.frame.outside[name.text] = n.text
		}
	case nImport:
		r.imports(n)
	case nDef, nClass:
		r.assign(&node{kind: nName, text: n.text, line: n.line}, r.define(n))
	case nIf:
		return r.branch(n)
	case nFor:
		return r.loop(n.kids[0], r.eval(n.kids[1]), func() string { return r.run(n.kids[2]) })
	case nMaybe:
		for _, block := range n.kids {
			r.maybe(func() string { return r.run(block) })
		}
	default:
		r.eval(n)
	}
	return goOn
}

func (r *Reading) branch(n *node) string {
	test := n.kids[0]
	if r.frame.scope.Kind == module && test.kind == nBinary && test.text == "==" &&
		slices.ContainsFunc(test.kids, func(side *node) bool { return side.kind == nName && side.text == "__name__" }) {
		r.frame.scope.def = n.kids[1] // for program
		return r.run(n.kids[2])
	}
	switch truth, known := r.eval(test).Truth(); {
	case known && truth:
		return r.run(n.kids[1])
	case known:
		return r.run(n.kids[2])
	}
	stops := true
	for _, block := range n.kids[1:] {
		end := r.maybe(func() string { return r.run(block) })
		stops = stops && (end == returned || end == "raise")
	}
	if stops {
		return returned
	}
	return goOn
}

// items lists what iterating over a value gives, if that is known.
func (r *Reading) items(v *Value, at *node) (items []*Value, known bool) {
	if v.Kind == Dict {
		for _, key := range v.Keys {
			items = append(items, r.make(String, key, at))
		}
		return items, true
	}
	r.spend(len(v.Items), at)
	return slices.Clone(v.Items), v.Kind == List
}

func (r *Reading) loop(target *node, source *Value, body func() string) string {
	items, known := r.items(source, target)
	if !known {
		r.maybe(func() string {
			r.assign(target, r.unknown(target))
			return body()
		})
		return goOn
	}
	for _, item := range items {
		r.assign(target, item)
		if end := body(); end == "break" {
			break
		} else if end != goOn && end != "continue" {
			return end
		}
	}
	return goOn
}

// set stores a variable, an attribute or an entry.
func (r *Reading) set(in *Value, key string, v *Value, at *node) {
	old, stamp := in.entries[key], r.clock
	if old.value != nil && old.stamp < r.since {
		if stamp = old.stamp; old.value != v {
			v = r.unknown(at)
		}
	} else if old.value == nil && in.born < r.since && (in.Kind == Dict || in.Kind == Call) {
		v, stamp = r.unknown(at), in.born
	}
	in.put(key, v, stamp)
}

// spoil makes a list or dict unknown, for all who hold it.
func (r *Reading) spoil(v *Value, at *node) {
	if v.Kind == List || v.Kind == Dict {
		*v = *r.unknown(at)
	}
}

func (r *Reading) extend(list, more *Value, at *node) {
	if items, known := r.items(more, at); known && list.born >= r.since {
		list.Items, list.Node = append(list.Items, items...), yamldoc.Node{}
	} else {
		r.spoil(list, at)
	}
}

func (r *Reading) assign(target *node, v *Value) {
	switch target.kind {
	case nName:
		r.bind(target, v)
	case nList:
		for i, each := range target.kids {
			if v.Kind == List && len(v.Items) == len(target.kids) {
				r.assign(each, v.Items[i])
			} else {
				r.assign(each, r.unknown(target))
			}
		}
	case nStar:
		r.assign(target.kids[0], r.unknown(target))
	case nAttribute:
		r.setAttribute(r.eval(target.kids[0]), target.text, v, target)
	case nIndex:
		if owner, key := r.eval(target.kids[0]), r.eval(target.kids[1]); owner.Kind == Dict && key.fixed() {
			r.set(owner, key.Text, v, target)
		} else if owner.Kind == External && owner.Text == "os.environ" && key.fixed() {
			r.setenv(key.Text, v, target)
		} else {
			r.spoil(owner, target)
		}
	case nOther: // a slice
		for _, owner := range target.kids {
			r.spoil(r.eval(owner), target)
		}
	}
}

func (r *Reading) setAttribute(owner *Value, name string, v *Value, at *node) {
	if owner.attributes == nil {
		if !owner.isPart() {
			r.doubt(owner, name, at)
		}
		r.set(owner, name, v, at)
		return
	}
	if old := r.inherited(owner.Callee, name); old != nil && owner.attributes.Get(name) == nil {
		owner.attributes.put(name, old, owner.born)
	}
	owner.Changed = true
	r.set(owner.attributes, name, v, at)
}

// bind sets a variable. The first that holds a value at the top of a file is its Home.
func (r *Reading) bind(name *node, v *Value) {
	f, scope := r.frame, r.frame.scope
	for where := f.outside[name.text]; where != "" && scope.outer != nil; {
		if scope = scope.outer; where == "nonlocal" && scope.Get(name.text) != nil {
			break
		}
	}
	if old := scope.Get(name.text); f.home != nil && old != nil && old.Home != nil && *old.Home == (Home{f.file, *f.home + name.text}) {
		old.Home = nil
	}
	r.set(scope, name.text, v, name)
	definition := v.Kind == Function && v.self == nil || v.Kind == Class
	if f.home != nil && v.Home == nil && (definition || v.Kind == Call && !f.class) {
		v.Home = &Home{f.file, *f.home + name.text}
	}
	if v.Is("Crew") && f.home != nil {
		r.crew(v).Name = cmp.Or(r.crew(v).Name, name.text)
	}
}

func (r *Reading) crew(v *Value) *Crew {
	r.spend(len(r.Crews), &node{line: v.Line})
	if i := slices.IndexFunc(r.Crews, func(c *Crew) bool { return c.Value == v }); i >= 0 {
		return r.Crews[i]
	}
	r.Crews = append(r.Crews, &Crew{Value: v, program: r.running})
	return r.Crews[len(r.Crews)-1]
}
