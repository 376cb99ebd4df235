package recipe

import (
	"encoding/json"
	"strings"

	"praison/internal/template"
	"praison/internal/yamldoc"
)

// Args is a YAML value whose texts hold placeholders. The zero Args is an empty object.
type Args struct {
	texts []template.Text
	json  []string // what stands before, between and after the texts
}

// newArgs reads a value, with read for each of its texts.
func newArgs(n yamldoc.Node, read func(yamldoc.Node) template.Text) Args {
	var a Args
	var pending strings.Builder
	n.WriteJSON(func(raw string) { pending.WriteString(raw) }, func(text yamldoc.Node) {
		a.texts, a.json = append(a.texts, read(text)), append(a.json, pending.String())
		pending.Reset()
	})
	a.json = append(a.json, pending.String())
	return a
}

// ReadArgs reads a value that is no part of a step.
func ReadArgs(n yamldoc.Node) Args {
	return newArgs(n, func(text yamldoc.Node) template.Text { return template.Text{Source: text.Text(), Pos: text.Pos()} })
}

// Refs lists the placeholders.
func (a Args) Refs() (refs []template.Ref) {
	for _, text := range a.texts {
		refs = append(refs, text.Refs()...)
	}
	return refs
}

// Render returns the value as JSON. A text that is one placeholder and nothing else keeps that value's type.
func (a Args) Render(lookup template.Lookup) (json.RawMessage, error) {
	return a.join(func(text template.Text) (template.Value, error) { return text.Value(lookup) })
}

// Preview is Render for a plan: what cannot be filled yet stays as it is written.
func (a Args) Preview(lookup template.Lookup) json.RawMessage {
	raw, _ := a.join(func(text template.Text) (template.Value, error) {
		if value, err := text.Value(lookup); err == nil {
			return value, nil
		}
		return template.Value{Text: text.Preview(lookup)}, nil
	})
	return raw
}

// Source returns the value as JSON, with its placeholders unfilled.
func (a Args) Source() string {
	raw, _ := a.join(func(text template.Text) (template.Value, error) { return template.Value{Text: text.Source}, nil })
	return string(raw)
}

func (a Args) join(fill func(template.Text) (template.Value, error)) (json.RawMessage, error) {
	if a.json == nil {
		return json.RawMessage("{}"), nil
	}
	raw := []byte(a.json[0])
	for i, text := range a.texts {
		value, err := fill(text)
		if err != nil {
			return nil, err
		}
		raw = append(append(raw, value.Raw()...), a.json[i+1]...)
	}
	return raw, nil
}

// value is Render for a variable, which remembers the values that went into it.
func (a Args) value(lookup template.Lookup) (template.Value, error) {
	var parts []template.Value
	noting := func(name string) (template.Value, bool, error) {
		part, ok, err := lookup(name)
		if ok {
			parts = append(parts, part)
		}
		return part, ok, err
	}
	if len(a.texts) == 1 && a.json[0] == "" {
		value, err := a.texts[0].Value(noting)
		return value.MadeFrom(parts), err
	}
	raw, err := a.Render(noting)
	return template.FromJSON(raw).MadeFrom(parts), err
}
