package template

import (
	"fmt"
	"strings"

	"praison/internal/fault"
)

// Syntax says what counts as a placeholder.
type Syntax int

// The syntaxes.
const (
	Standard Syntax = iota // {{name}}, <<name>>, and {name} if the variable exists
	Strict                 // the same, but {name} is always a variable
	Plain                  // nothing
)

// Text is a text of a recipe. The zero Text is empty.
type Text struct {
	Source string
	Syntax Syntax
	Else   string // if set, the whole result when a variable is missing or the result is blank
	Pos    fault.Pos
}

// Literal returns a Text that renders as s, whatever s holds.
func Literal(s string) Text { return Text{Source: s, Syntax: Plain} }

// Ref is one placeholder.
type Ref struct {
	Name     string
	Path     []string
	Filters  []string // as written after each |
	Optional bool     // plain text unless the variable exists, as {name} is
	Raw      string   // as it is written
	Offset   int      // of Raw in the source
}

// Refs lists the placeholders in order.
func (t Text) Refs() []Ref {
	var refs []Ref
	for part := range t.parts() {
		if part.Name != "" {
			refs = append(refs, part)
		}
	}
	return refs
}

// Render fills the placeholders. A missing variable or field is an error at t.Pos.
func (t Text) Render(lookup Lookup) (string, error) {
	value, err := t.Value(lookup)
	return value.Text, err
}

// Value is like Render, but a text that is one placeholder and nothing else keeps that value's type.
func (t Text) Value(lookup Lookup) (Value, error) {
	var filled []string
	var last Value
	for part := range t.parts() {
		value, ok, err := t.resolve(part, lookup)
		switch {
		case err != nil:
			return Value{}, err
		case !ok && t.Else != "":
			return Value{Text: t.Else}, nil
		case !ok:
			return Value{}, fault.New(fault.Invalid, "%s has no value", part.Raw).At(t.Pos).
				WithHint("pass --var %s=VALUE", part.Name)
		}
		filled, last = append(filled, value.Text), value
	}
	if len(filled) != 1 {
		last = Value{Text: strings.Join(filled, "")}
	}
	if t.Else != "" && strings.TrimSpace(last.Text) == "" {
		return Value{Text: t.Else}, nil
	}
	return last, nil
}

// Preview is Render for a plan: what cannot be filled yet stays as it is written.
func (t Text) Preview(lookup Lookup) string {
	if text, err := t.Render(lookup); err == nil {
		return text
	}
	var text strings.Builder
	for part := range t.parts() {
		value, ok, _ := t.resolve(part, lookup)
		if !ok {
			value.Text = part.Raw
		}
		text.WriteString(value.Text)
	}
	return text.String()
}

// resolve returns what stands for one part of the text, or false for a variable that is missing.
func (t Text) resolve(part Ref, lookup Lookup) (Value, bool, error) {
	if part.Name == "" {
		return Value{Text: part.Raw}, true, nil
	}
	value, ok, err := lookup(part.Name)
	if err != nil {
		return Value{}, false, err
	}
	if !ok {
		return Value{Text: part.Raw}, part.Optional, nil
	}
	name := part.Name
	for _, key := range part.Path {
		if value, err = value.Field(key); err != nil {
			return Value{}, false, fault.New(fault.Failed, "cannot fill %s: %s %w", part.Raw, name, err).At(t.Pos)
		}
		name = fmt.Sprint(name, ".", key)
	}
	if value, err = part.Filter(value); err != nil {
		return Value{}, false, fault.New(fault.Invalid, "%w", err).At(t.Pos)
	}
	return value, true, nil
}

// Filter applies the placeholder's filters to a value.
func (r Ref) Filter(value Value) (Value, error) {
	for _, name := range r.Filters {
		switch name {
		case "trim":
			value = Value{Text: strings.TrimSpace(value.Text)}
		case "lower":
			value = Value{Text: strings.ToLower(value.Text)}
		case "upper":
			value = Value{Text: strings.ToUpper(value.Text)}
		default:
			return Value{}, fmt.Errorf("%s has the filter %s, and the only filters are trim, lower and upper", r.Raw, name)
		}
	}
	return value, nil
}
