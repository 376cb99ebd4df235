package yamldoc

import (
	"cmp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"praison/internal/fault"
)

const mergeTag = "!!merge"

// Entries returns a map's values in file order, with merge keys applied. Each knows its Key.
func (n Node) Entries() []Node {
	if !n.IsMap() || n.isBarePlaceholder() {
		if n.Exists() {
			_ = n.Want("a map of keys and values")
		}
		return nil
	}
	pairs := n.node.Content
	entries := make([]Node, 0, len(pairs)/2)
	var taken map[string]bool // a map's own keys win over merged ones, wherever they stand
	for i := 0; i < len(pairs); i += 2 {
		key := n.child(pairs[i], n.key, true)
		value := n.child(pairs[i+1], key.node, false)
		if key.node.Kind != yaml.ScalarNode {
			_ = key.Errorf("a key must be text")
			continue
		}
		if key.node.Tag != mergeTag {
			entries = append(entries, value)
			continue
		}
		if taken == nil {
			taken = map[string]bool{}
			for j := 0; j < len(pairs); j += 2 {
				taken[pairs[j].Value] = true
			}
		}
		for _, merged := range value.List() {
			for _, entry := range merged.Entries() {
				if !taken[entry.Key()] {
					taken[entry.Key()], entries = true, append(entries, entry)
				}
			}
		}
	}
	return entries
}

// Members lists the agents or tasks of a map, or of a list.
func (n Node) Members() []Node {
	if n.IsList() {
		return n.List()
	}
	return n.Entries()
}

// MemberName is a member's key, or in a list its name or role.
func (n Node) MemberName() string {
	if !n.item {
		return n.Key()
	}
	return cmp.Or(n.Fields().Peek("name").Text(), n.Fields().Peek("role").Text(), "agent")
}

// Fields is a map with a fixed set of keys: those that its reader asks for before it calls Done.
type Fields struct {
	Node
	entries []Node
	known   []string
	settled []string // keys that are neither known nor to be reported as unknown
}

// Fields starts reading a map. An absent or null value is an empty one.
func (n Node) Fields() *Fields { return &Fields{Node: n, entries: n.Entries()} }

// Peek returns a key's value without making the key known.
func (f *Fields) Peek(key string) Node {
	for _, entry := range f.entries {
		if entry.key.Value == key {
			return entry
		}
	}
	return Node{doc: f.doc}
}

// Get returns the value of a key that may have several spellings. Giving two of them is a mistake.
func (f *Fields) Get(spellings ...string) Node {
	f.Accept(spellings...)
	found := Node{doc: f.doc}
	for _, key := range spellings {
		if value := f.Peek(key); value.Exists() && found.Exists() {
			_ = value.Errorf("%s and %s mean the same", found.Key(), key).WithHint("keep one")
		} else if value.Present() && !found.Exists() {
			found = value
		}
	}
	return found
}

// Need is Get for a key that must have a value.
func (f *Fields) Need(spellings ...string) Node {
	value := f.Get(spellings...)
	if !value.Exists() && (f.IsMap() || !f.Exists()) {
		_ = f.Errorf("%s is missing", spellings[0])
	}
	return value
}

// Accept allows keys that nothing reads.
func (f *Fields) Accept(keys ...string) { f.known = append(f.known, keys...) }

// AcceptRest allows every key, for a map whose other mistakes would only follow from one that was reported.
func (f *Fields) AcceptRest() {
	for _, entry := range f.entries {
		f.settled = append(f.settled, entry.Key())
	}
}

// Refuse reports each of the keys that is given and asks for something. The hint says what to do instead.
func (f *Fields) Refuse(hint string, keys ...string) {
	for _, entry := range f.entries {
		if !slices.Contains(keys, entry.Key()) || slices.Contains(f.settled, entry.Key()) {
			continue
		}
		f.settled = append(f.settled, entry.Key())
		if !entry.IsOff() {
			_ = entry.Errorf("%s is not supported", entry.Key()).At(entry.KeyPos()).WithHint("%s", hint)
		}
	}
}

// Known lists the keys that were asked for or accepted.
func (f *Fields) Known() []string { return f.known }

// Done reports every other key as unknown in what, such as "an agent". Keys that start with x- are the
// author's own, and so are top-level keys that hold anchors and are like no known key.
func (f *Fields) Done(what string) {
	for _, entry := range f.entries {
		key := entry.Key()
		if slices.Contains(f.known, key) || slices.Contains(f.settled, key) || strings.HasPrefix(key, "x-") {
			continue
		}
		if f.node == f.doc.root && holdsAnchors(entry.node) && fault.Nearest(key, f.known) == "" {
			continue
		}
		_ = entry.Errorf("%s has no key %q", what, key).At(entry.KeyPos()).Suggest(key, f.known)
	}
}

func holdsAnchors(node *yaml.Node) bool {
	return node.Anchor != "" || slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return child.Anchor != "" })
}
