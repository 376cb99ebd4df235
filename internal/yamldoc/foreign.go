package yamldoc

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// Foreign returns a Doc for a file in another language, so that its values can be read as YAML's are.
func Foreign(name, text string) *Doc { return &Doc{Name: name, lines: strings.Split(text, "\n")} }

// At returns a null that stands on a line.
func (d *Doc) At(line int) Node { return Node{doc: d, node: &yaml.Node{Tag: "!!null", Line: line}} }

// WithText returns an entry with a text, in n's place.
func (n Node) WithText(key, text string) Node {
	return n.with(key, &yaml.Node{Kind: yaml.ScalarNode, Value: text}, nil)
}

// WithList returns an entry with a list of texts, in n's place.
func (n Node) WithList(key string, items []string) Node {
	return n.with(key, &yaml.Node{Kind: yaml.SequenceNode}, items)
}

// WithMap returns an entry with a map of texts, in n's place. Keys and values take turns.
func (n Node) WithMap(key string, pairs []string) Node {
	return n.with(key, &yaml.Node{Kind: yaml.MappingNode}, pairs)
}

func (n Node) with(key string, value *yaml.Node, content []string) Node {
	value.Line = n.Pos().Line
	scalar := func(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text, Line: value.Line} }
	for _, text := range content {
		value.Content = append(value.Content, scalar(text))
	}
	return Node{doc: n.doc, node: value, key: scalar(key)}
}

// Joined starts reading a map that stands in n's place, and whose entries may come from several files.
func (n Node) Joined(entries []Node) *Fields { return &Fields{Node: n, entries: entries} }

// Set adds an entry, in place of any with its key.
func (f *Fields) Set(entry Node) {
	f.entries = append(slices.DeleteFunc(f.entries, func(each Node) bool { return each.Key() == entry.Key() }), entry)
}
