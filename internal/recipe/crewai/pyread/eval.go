package pyread

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

func (r *Reading) eval(n *node) *Value {
	defer r.deeper(n)()
	r.spend(1, n)
	switch n.kind {
	case nName:
		return r.variable(n)
	case nNumber:
		return r.make(Number, n.text, n)
	case nString:
		return r.text(n)
	case nList, nDict:
		return r.collection(n)
	case nEach:
		return r.each(n)
	case nAttribute:
		return r.attribute(r.eval(n.kids[0]), n.text, n)
	case nIndex:
		return r.index(r.eval(n.kids[0]), r.eval(n.kids[1]), n)
	case nCall:
		return r.invoke(n)
	case nBinary:
		if n.text == "and" || n.text == "or" {
			return r.either(n)
		}
		return r.binary(n.text, r.eval(n.kids[0]), r.eval(n.kids[1]), n)
	case nNot:
		truth, known := r.eval(n.kids[0]).Truth()
		return r.boolean(!truth, known, n)
	case nChoice:
		if truth, known := r.eval(n.kids[0]).Truth(); known && truth {
			return r.eval(n.kids[1])
		} else if known {
			return r.eval(n.kids[2])
		}
		for _, side := range n.kids[1:] {
			r.maybe(func() string { return r.run(side) })
		}
	case nAssign:
		v := r.eval(n.kids[0])
		for _, target := range n.kids[1:] {
			r.assign(target, v)
		}
		return v
	case nReturn:
		if f := r.frame; n.kids == nil {
			f.none = true
		} else if v := r.eval(n.kids[0]); v.Kind == None {
			f.none = true
		} else if !slices.Contains(f.results, v) && len(f.results) < 2 {
			f.results = append(f.results, v)
		}
	}
	return r.unknown(n)
}

func (r *Reading) boolean(truth, known bool, at *node) *Value {
	if !known {
		return r.unknown(at)
	}
	return r.make(Bool, strconv.FormatBool(truth), at)
}

func (r *Reading) variable(n *node) *Value {
	for scope := r.frame.scope; scope != nil; scope = scope.outer {
		if v := scope.Get(n.text); v != nil {
			return v
		}
	}
	switch n.text {
	case "None":
		return r.make(None, "", n)
	case "True", "False":
		return r.boolean(n.text == "True", true, n)
	case "list", "tuple", "dict", "str", "getattr", "setattr", "staticmethod", "classmethod", "property",
		"super", "open", "print", "len", "enumerate", "zip", "sorted", "isinstance", "hasattr", "repr":
		return r.make(External, "builtins."+n.text, n)
	}
	return r.unknown(n)
}

// text joins a string's parts. A plain variable whose value is unknown stays in it as {name},
// and so does one that a caller's file passed, as if to kickoff.
func (r *Reading) text(n *node) *Value {
	var text strings.Builder
	var parts []*Value
	known, open := true, false
	for _, kid := range n.kids {
		part := r.make(String, kid.text, kid)
		if kid.kind != nText {
			part = r.eval(kid)
		}
		r.spend(len(part.Text)/16, n)
		passed := kid.kind == nName && part.File != r.frame.file && slices.Contains(r.project.Callers, part.File)
		switch parts = append(parts, part); {
		case !passed && (part.Kind == String || part.Kind == Number):
			open = open || part.Open
			text.WriteString(part.Text)
		case kid.kind == nName:
			open = true
			text.WriteString("{" + kid.text + "}")
		default:
			known = false
		}
	}
	if !known {
		return r.made(r.unknown(n), &Value{Items: parts}, n)
	}
	v := r.make(String, text.String(), n)
	v.Open = open
	return v
}

func (r *Reading) collection(n *node) *Value {
	v, known := r.make(List, "", n), true
	if n.kind == nDict {
		v.Kind = Dict
	}
	for _, kid := range n.kids {
		known = r.add(v, kid) && known
	}
	if !known {
		return r.unknown(n)
	}
	return v
}

// add puts an item, an entry or an argument into v, and reports whether it could tell which.
func (r *Reading) add(v *Value, n *node) bool {
	switch {
	case n.kind == nKeyword:
		v.put(n.text, r.eval(n.kids[0]), r.clock)
	case n.kind == nPair:
		key := r.eval(n.kids[0])
		v.put(key.Text, r.eval(n.kids[1]), r.clock)
		return key.fixed()
	case n.kind == nStar && n.text == "**":
		from := r.eval(n.kids[0])
		r.merge(v, from, n)
		return from.Kind == Dict
	case n.kind == nStar:
		items, known := r.items(r.eval(n.kids[0]), n)
		v.Items = append(v.Items, items...)
		return known
	default:
		v.Items = append(v.Items, r.eval(n))
	}
	return true
}

func (r *Reading) merge(into, from *Value, at *node) {
	r.spend(len(from.Keys), at)
	for _, key := range from.Keys {
		r.set(into, key, from.Get(key), at)
	}
}

func (r *Reading) each(n *node) *Value {
	v, source, outer := r.make(List, "", n), r.eval(n.kids[2]), r.frame
	if n.kids[0].kind == nPair {
		v.Kind = Dict
	}
	known := source.Kind == List || source.Kind == Dict
	r.frame = &frame{file: outer.file, scope: &Value{outer: outer.scope}}
	r.loop(n.kids[1], source, func() string {
		for _, test := range n.kids[3:] {
			truth, sure := r.eval(test).Truth()
			if known = known && sure; !truth {
				return goOn
			}
		}
		known = r.add(v, n.kids[0]) && known
		return goOn
	})
	if r.frame = outer; !known {
		return r.unknown(n)
	}
	return v
}

func (r *Reading) index(owner, key *Value, at *node) *Value {
	i, err := strconv.Atoi(key.Text)
	switch {
	case !key.fixed():
	case owner.Kind == Dict && owner.Node.Exists() && owner.Get(key.Text) == nil:
		return r.make(Unknown, owner.Node.Pos().File+" has no "+strconv.Quote(key.Text), at)
	case owner.Kind == Dict:
		return cmp.Or(owner.Get(key.Text), r.unknown(at))
	case owner.Kind == List && err == nil && i >= -len(owner.Items) && i < len(owner.Items):
		return owner.Items[(i+len(owner.Items))%len(owner.Items)]
	case owner.Kind == External && owner.Text == "os.environ":
		return r.make(Variable, key.Text, at)
	}
	return r.unknown(at)
}

func (r *Reading) either(n *node) *Value {
	left := r.eval(n.kids[0])
	truth, known := left.Truth()
	if known && truth == (n.text == "or") {
		return left
	} else if known {
		return r.eval(n.kids[1])
	}
	v := r.unknown(n)
	r.maybe(func() string {
		if right := r.eval(n.kids[1]); left.Kind == Variable && left.Items == nil && n.text == "or" {
			v.Kind, v.Text, v.Items = Variable, left.Text, []*Value{right}
		}
		return goOn
	})
	return v
}

func (r *Reading) binary(operator string, left, right *Value, at *node) *Value {
	same := left.Kind == right.Kind
	switch operator {
	case "+":
		if same && left.Kind == String {
			v := r.make(String, left.Text+right.Text, at)
			v.Open = left.Open || right.Open
			return v
		} else if same && left.Kind == List {
			v := r.make(List, "", at)
			r.extend(v, left, at)
			r.extend(v, right, at)
			return v
		}
	case "==", "!=", "is", "is not":
		wanted := operator == "==" || operator == "is"
		if _, known := left.Truth(); right.Kind == None {
			return r.boolean(same == wanted, known, at)
		}
		return r.boolean((left.Text == right.Text) == wanted, same && (left.Kind == Bool || left.Kind == String && left.fixed() && right.fixed()), at)
	case "in", "not in":
		items, known := r.items(right, at)
		known = known && left.fixed() && !slices.ContainsFunc(items, func(item *Value) bool { return !item.fixed() })
		return r.boolean(slices.ContainsFunc(items, func(item *Value) bool { return item.Text == left.Text }) == (operator == "in"), known, at)
	}
	// The operands are kept, for one may name a YAML file: folder / "agents.yaml".
	return r.made(r.unknown(at), &Value{Items: []*Value{right, left}}, at)
}

func (r *Reading) attribute(owner *Value, name string, at *node) *Value {
	switch {
	case owner.Kind == module:
		return r.member(owner, name, at)
	case owner.Kind == External:
		return r.make(External, owner.Text+"."+name, at)
	case owner.Kind == Class:
		return r.bound(owner, r.inherited(owner, name), at)
	case owner.attributes != nil:
		if own := owner.attributes.Get(name); own != nil {
			return own
		}
		return r.bound(owner, r.inherited(owner.Callee, name), at)
	case owner.Kind == Call && owner.self != nil:
		return r.bound(owner.self, r.inherited(owner.Callee, name), at)
	case owner.Is("Agent", "Task") && name == "tools":
		return r.tools(owner, at)
	case owner.isPart() && owner.Get(name) != nil:
		return owner.Get(name)
	}
	return r.unknown(at)
}
