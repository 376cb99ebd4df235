package recipe

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"praison/internal/fault"
	"praison/internal/template"
	"praison/internal/yamldoc"
)

// The variables that have a meaning of their own.
const (
	topicName      = "topic"
	inputName      = "input"
	previousOutput = "previous_output"
	latestOutput   = "output" // in conditions only
	loopIndex      = "loop_index"
	outputSuffix   = "_output"
)

// Builtins lists the variables that every run has.
func Builtins() []string {
	return []string{"today", "date", "now", "timestamp", "uuid", "year", "month"}
}

// Variable is something that a caller can or must supply.
type Variable struct {
	Name        string
	Type        string // string (the default), number, integer, boolean, array or object
	Description string
	Choices     []string
	Default     *template.Text // nil if there is none
	Required    bool           // a run with no variables at all would miss it

	value     Args // of Default
	written   yamldoc.Node
	typed     bool // the file gives its Type, so values are held to it
	mandatory bool // it must have a value even if no step reads it
	pos       fault.Pos
}

func variableTypes() []string {
	return []string{"string", "number", "integer", "boolean", "array", "object"}
}

// typeNamed returns the JSON type that a word means, in JSON Schema's spelling or Python's, or "".
func typeNamed(word string) string {
	word = strings.ToLower(strings.TrimSpace(word))
	if i := slices.Index([]string{"str", "float", "int", "bool", "list", "dict"}, word); i >= 0 {
		return variableTypes()[i]
	}
	if slices.Contains(variableTypes(), word) {
		return word
	}
	return ""
}

func isNear(typed string, known ...string) bool { return fault.Nearest(typed, known) != "" }

// declare adds a variable to the recipe.
func (d *decoder) declare(v *Variable) {
	if !template.IsName(v.Name) {
		_ = d.errorAt(v.pos, "no placeholder can name the variable %q", v.Name).WithHint("use letters, digits, _ and -, and start with a letter")
	}
	if v.Type == "" {
		v.Type = "string"
	}
	d.recipe.declared[v.Name] = v
	d.recipe.Variables = append(d.recipe.Variables, v)
}

func (d *decoder) variables(n yamldoc.Node) {
	for _, entry := range n.Entries() {
		v := &Variable{Name: entry.Key(), pos: entry.KeyPos()}
		if isDeclaration(entry) {
			d.declaration(v, entry.Fields())
		} else {
			d.setDefault(v, entry)
		}
		d.declare(v)
	}
}

// isDeclaration tells a variable's declaration, perhaps misspelt, from a map that is its value.
func isDeclaration(n yamldoc.Node) bool {
	if !n.IsMap() {
		return false
	}
	if kind := n.Fields().Peek("type"); kind.IsScalar() {
		return typeNamed(kind.Text()) != "" || isNear(kind.Text(), variableTypes()...) || n.Fields().Peek("default").Present()
	}
	entries := n.Entries()
	return len(entries) > 0 && !slices.ContainsFunc(entries, func(entry yamldoc.Node) bool {
		key := entry.Key()
		return key != "enum" && !isNear(key, "default", "description", "choices", "required")
	})
}

func (d *decoder) declaration(v *Variable, f *yamldoc.Fields) {
	if kind := f.Get("type"); kind.Exists() {
		v.Type, v.typed = typeNamed(kind.Text()), true
		if v.Type == "" {
			kind.Choice(variableTypes()...)
		}
	}
	v.Description, v.Choices = f.Get("description").Text(), f.Get("choices", "enum").Texts()
	d.setDefault(v, f.Get("default"))
	required := f.Get("required")
	if v.mandatory = required.Bool(); v.Default == nil && required.Exists() && !v.mandatory {
		v.Default, v.value = &template.Text{}, Args{json: []string{`""`}}
	} else if v.Default != nil && len(v.Default.Refs()) == 0 && v.Default.Source != "" {
		value, _ := v.value.value(template.None)
		if _, err := v.accept(value); err != nil {
			_ = v.written.Errorf("the default of %s %w", v.Name, err)
		}
	}
	d.done(f, "a variable")
}

// setDefault gives a variable the value of n as its default, if there is one.
func (d *decoder) setDefault(v *Variable, n yamldoc.Node) {
	if !n.Exists() {
		return
	}
	v.written, v.value = n, newArgs(n, d.text)
	v.Default = &template.Text{Source: template.FromJSON([]byte(v.value.Source())).Text, Syntax: d.syntax, Pos: n.Pos()}
	switch {
	case v.typed:
	case n.IsList():
		v.Type = "array"
	case n.IsMap():
		v.Type = "object"
	}
}

// topLevelDefault reads topic or input. A default of the same name under variables wins.
func (d *decoder) topLevelDefault(name string, n yamldoc.Node) {
	if n.IsScalar() && n.Text() == "" || !n.Exists() {
		return
	}
	if d.recipe.declared[name] == nil {
		d.declare(&Variable{Name: name, pos: n.KeyPos()})
	}
	if v := d.recipe.declared[name]; v.Default == nil {
		d.setDefault(v, n)
	}
}

// accept returns a value in the variable's type, or what is wrong with it. The digits of a number stay as typed.
func (v *Variable) accept(value template.Value) (template.Value, error) {
	text := strings.TrimSpace(value.Text)
	if len(v.Choices) > 0 && !slices.Contains(v.Choices, text) {
		return value, fmt.Errorf("must be one of %s, not %s", strings.Join(v.Choices, ", "), value.Excerpt())
	}
	if !v.typed {
		return value, nil
	}
	wrong := func(want string) (template.Value, error) {
		return value, fmt.Errorf("must be %s, not %s", want, value.Excerpt())
	}
	switch v.Type {
	case "number", "integer":
		number, ok := parseNumber(text)
		if v.Type == "integer" && (!ok || number != math.Trunc(number)) {
			return wrong("a whole number")
		} else if !ok {
			return wrong("a number")
		}
		return template.Value{Text: text, JSON: json.Valid([]byte(text))}, nil
	case "boolean":
		on, ok := yamldoc.ParseBool(text)
		if !ok {
			return wrong("true or false")
		}
		return template.Value{Text: strconv.FormatBool(on), JSON: true}, nil
	case "array":
		data, isData := value.Data()
		items, err := value.Items()
		// One line with commas may be one item or several.
		if err != nil || data.IsObject() || !isData && len(items) == 1 && strings.Contains(text, ",") {
			return wrong(`a JSON list such as ["a", "b"], or one item on each line`)
		}
		return template.List(items), nil
	case "object":
		data, _ := value.Data()
		if !data.IsObject() {
			return wrong("a JSON object")
		}
		if !value.JSON {
			value = template.Value{Text: data.Raw, JSON: true}.MadeFrom([]template.Value{value})
		}
	case "string":
		if value.JSON {
			value = template.Value{Text: value.Text}
		}
	}
	return value, nil
}

// parseNumber reads a decimal number, and none of the other things that ParseFloat takes, such as "nan".
func parseNumber(text string) (float64, bool) {
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && strings.Trim(text, "0123456789.+-eE") == ""
}
