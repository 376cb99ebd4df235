package pyread

import (
	"slices"
	"strconv"
	"strings"

	"praison/internal/yamldoc"
)

// Kind says what is known of a value.
type Kind int

// The kinds.
const (
	Unknown  Kind = iota // only running the code would tell; Text says why, if there is more to say
	None                 //
	Bool                 // Text is true or false
	Number               // Text
	String               // Text
	List                 // Items
	Dict                 // Keys
	Variable             // of the environment: Text is its name, and Items holds its default, if any
	External             // Text is a dotted name from outside the project
	Call                 // of Callee, with Items and Keys as its arguments: an object of a class, for one
	Function             // Text is its name
	Class                // Text is its name, and Items are its bases
	module
)

// Value is what an expression comes to.
type Value struct {
	Kind   Kind
	Text   string
	Items  []*Value
	Keys   []string // in order; Get has their values
	Callee *Value
	File   string // where it was made; empty for a value from the YAML
	Line   int

	Node    yamldoc.Node // the YAML that it is
	Parent  yamldoc.Node // and the map that holds that
	Open    bool         // a String has {name} in place of a variable whose value is unknown
	Method  string       // the @agent or @task method that returned it
	Home    *Home        // where an import can find it, if anywhere
	Changed bool         // an object of the project's own class had an attribute set
	Environ *Value       // of a Call: a Dict of what the code had put into os.environ by then

	entries    map[string]entry
	born       int
	attributes *Value // of an object of the project's own class
	outer      *Value // of a scope, the one around it; of a function or class, the one that it was defined in
	def        *node
	self       *Value // of a bound method, or of what super() returns
	class      *Value // of a method, where it is defined
	decorators []string
}

// Home is a variable of a module, or of a class in it: "SearchTools.search".
type Home struct{ File, Path string }

type entry struct {
	value *Value
	stamp int
}

// Get returns an entry of a Dict or a keyword argument of a Call, or nil.
func (v *Value) Get(key string) *Value { return v.entries[key].value }

func (v *Value) put(key string, value *Value, stamp int) {
	if v.entries == nil {
		v.entries = map[string]entry{}
	}
	if v.Get(key) == nil {
		v.Keys = append(v.Keys, key)
	}
	v.entries[key] = entry{value, stamp}
}

// Name returns the package and the last name of an External, or of the one that a Call calls.
func (v *Value) Name() (pkg, name string) {
	if v.Kind == Call {
		v = v.Callee
	}
	if v.Kind != External {
		return "", ""
	}
	pkg, _, _ = strings.Cut(v.Text, ".")
	return pkg, v.Text[strings.LastIndex(v.Text, ".")+1:]
}

// Is reports whether v is an object of one of CrewAI's classes.
func (v *Value) Is(classes ...string) bool {
	pkg, name := v.Name()
	return v.Kind == Call && pkg == "crewai" && slices.Contains(classes, name)
}

// Truth returns what bool(v) gives, if that is known.
func (v *Value) Truth() (truth, known bool) {
	switch v.Kind {
	case None:
		return false, true
	case Bool:
		return v.Text == "true", true
	case Number:
		return strings.Trim(v.Text, "-0.") != "", true
	case String:
		return v.Text != "", !v.Open
	case List:
		return len(v.Items) > 0, true
	case Dict:
		return len(v.Keys) > 0, true
	case Function, Class:
		return true, true
	case Call:
		_, name := v.Name()
		return true, v.Callee.Kind == Class || v.Is("Agent", "Task", "Crew", "LLM") || strings.HasSuffix(name, "Tool")
	}
	return false, false
}

func (v *Value) decorated(names ...string) bool {
	return slices.ContainsFunc(v.decorators, func(each string) bool { return slices.Contains(names, each) })
}

// fixed reports whether v is a text or number that is wholly known.
func (v *Value) fixed() bool { return v.Kind == String && !v.Open || v.Kind == Number }

// FromYAML returns what yaml.safe_load gives for n, which is an entry of parent.
func FromYAML(n, parent yamldoc.Node) *Value {
	v := &Value{Kind: None, Node: n, Parent: parent}
	switch {
	case n.IsMap():
		v.Kind = Dict
		for _, each := range n.Entries() {
			v.put(each.Key(), FromYAML(each, n), 0)
		}
	case n.IsList():
		v.Kind = List
		for _, each := range n.List() {
			v.Items = append(v.Items, FromYAML(each, parent))
		}
	case n.IsScalar():
		v.Kind, v.Text = String, n.Text()
		if truth, ok := yamldoc.ParseBool(v.Text); n.IsNumber() {
			v.Kind = Number
		} else if ok && !n.IsQuoted() {
			v.Kind, v.Text = Bool, strconv.FormatBool(truth)
		}
	}
	return v
}
