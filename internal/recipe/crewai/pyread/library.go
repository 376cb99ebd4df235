package pyread

import (
	"cmp"
	"slices"
	"strings"
)

// library returns the result of one of the few outside functions that are understood, or nil.
func (r *Reading) library(name string, args *Value, at *node) *Value {
	first := r.make(None, "", at)
	if len(args.Items) > 0 {
		first = args.Items[0]
	}
	switch name {
	case "yaml.safe_load", "yaml.load", "yaml.full_load":
		return r.config(first, at)
	case "os.getenv", "os.environ.get":
		if first.fixed() {
			v := r.make(Variable, first.Text, at)
			if v.Items = args.Items[1:]; len(v.Items) == 0 {
				v.Items = nil
			}
			if fallback := args.Get("default"); fallback != nil {
				v.Items = []*Value{fallback}
			}
			return v
		}
	case "os.environ.setdefault":
		if first.fixed() && r.environ.Get(first.Text) == nil {
			r.setenv(first.Text, r.library("os.getenv", args, at), at)
		}
	case "os.environ.update":
		for _, from := range []*Value{first, args} {
			for _, key := range from.Keys {
				r.setenv(key, from.Get(key), at)
			}
		}
	case "builtins.super":
		if f := r.frame.function; f != nil && f.class != nil && f.self != nil {
			return &Value{Kind: Call, Callee: &Value{Kind: Class, Items: f.class.Items, def: f.class.def}, self: f.self}
		}
	case "builtins.list", "builtins.tuple":
		v := r.make(List, "", at)
		if first.Kind != None {
			r.extend(v, first, at)
		}
		return v
	case "builtins.dict", "copy.copy":
		if (first.Kind == Dict || first.Kind == None) && args.Get(Spread) == nil {
			v := r.make(Dict, "", at)
			r.merge(v, first, at)
			r.merge(v, args, at)
			return v
		}
	case "builtins.str", "textwrap.dedent", "inspect.cleandoc":
		if first.Kind == String {
			return first
		}
	case "typing.cast":
		if len(args.Items) == 2 {
			return args.Items[1]
		}
	case "builtins.getattr", "builtins.setattr":
		switch sets := name == "builtins.setattr" && len(args.Items) == 3; {
		case len(args.Items) < 2:
		case sets && args.Items[1].fixed():
			r.setAttribute(first, args.Items[1].Text, args.Items[2], at)
		case sets:
			r.doubt(first, Spread, at)
		case args.Items[1].fixed():
			return r.attribute(first, args.Items[1].Text, at)
		}
	}
	return nil
}

func (r *Reading) setenv(name string, v *Value, at *node) {
	if r.since > r.reach {
		v = r.unknown(at)
	}
	r.environ = r.clone(r.environ, at)
	r.environ.put(name, v, r.clock)
}

// method returns the result of a method of a string, list or dict, or nil if that is unknown.
func (r *Reading) method(owner *Value, name string, args *Value, at *node) *Value {
	given := append(slices.Clone(args.Items), r.make(None, "", at), r.make(None, "", at))
	switch {
	case owner.Kind == String:
		// The placeholders that these would fill stay, as the crew's variables.
		fills := name == "format" && len(args.Items) == 0 || name == "replace" && strings.HasPrefix(given[0].Text, "{")
		if fills {
			return owner
		} else if name == "strip" && len(args.Items) == 0 {
			stripped := r.clone(owner, at)
			stripped.Text = strings.TrimSpace(owner.Text)
			return stripped
		}
	case name == "copy" && owner.Kind == List:
		return r.library("builtins.list", &Value{Items: []*Value{owner}}, at)
	case name == "copy":
		return r.library("builtins.dict", &Value{Items: []*Value{owner}}, at)
	case name == "append":
		r.extend(owner, &Value{Kind: List, Items: given[:1]}, at)
	case name == "extend":
		r.extend(owner, given[0], at)
	case name == "update" && (given[0].Kind == Dict || given[0].Kind == None) && args.Get(Spread) == nil:
		r.merge(owner, given[0], at)
		r.merge(owner, args, at)
	case name == "get":
		if given[0].fixed() {
			return cmp.Or(owner.Get(given[0].Text), given[1])
		}
	case name == "pop" && owner.Kind == Dict && given[0].fixed() && owner.born >= r.since:
		popped := cmp.Or(owner.Get(given[0].Text), given[1])
		r.spend(len(owner.Keys), at)
		owner.Keys = slices.DeleteFunc(slices.Clone(owner.Keys), func(key string) bool { return key == given[0].Text })
		delete(owner.entries, given[0].Text)
		return popped
	case name == "keys" || name == "values" || name == "items":
		list := r.make(List, "", at)
		for _, key := range owner.Keys {
			item := r.make(String, key, at)
			switch name {
			case "values":
				item = owner.Get(key)
			case "items":
				item = &Value{Kind: List, Items: []*Value{item, owner.Get(key)}}
			}
			list.Items = append(list.Items, item)
		}
		return list
	case name != "index" && name != "count":
		r.spoil(owner, at)
	}
	return nil
}
