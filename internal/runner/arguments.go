package runner

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"praison/internal/fault"
	"praison/internal/recipe"
	"praison/internal/template"
)

// freeText is the one argument of a recipe that has no variables. It is what INPUT is on the command line.
const freeText = "input"

// Description tells a model what the recipe does as a tool.
func (o *Opened) Description() string {
	r := o.Recipe
	if r.Description != "" {
		return o.Env.Redact(r.Description)
	}
	var steps []string
	for _, step := range r.Steps {
		steps = append(steps, step.Name)
	}
	return "Run the recipe " + r.Name + ", whose steps are: " + strings.Join(steps, ", ") + "."
}

// Schema gives the recipe's variables as a tool's arguments.
func (o *Opened) Schema() *jsonschema.Schema {
	inputs := o.Recipe.Inputs()
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	if len(inputs) == 0 {
		schema.Properties[freeText] = &jsonschema.Schema{Type: "string", Description: "Text for the recipe to work on"}
	}
	for _, variable := range inputs {
		property := &jsonschema.Schema{Type: variable.Type, Description: variable.Description}
		if variable.Type == "array" {
			property.Items = &jsonschema.Schema{Description: "Any value"} // providers refuse a list without items
		}
		for _, choice := range variable.Choices {
			property.Enum = append(property.Enum, typed(variable, choice))
		}
		if text := variable.Default; text != nil && text.Source != "" && len(text.Refs()) == 0 {
			property.Default = typed(variable, o.Env.Redact(text.Source))
		}
		if variable.Required {
			schema.Required = append(schema.Required, variable.Name)
		}
		schema.Properties[variable.Name], schema.PropertyOrder = property, append(schema.PropertyOrder, variable.Name)
	}
	return schema
}

// typed returns a value that the recipe wrote as JSON of its variable's type.
func typed(variable *recipe.Variable, text string) json.RawMessage {
	return json.RawMessage(template.Value{Text: text, JSON: variable.Type != "string" && json.Valid([]byte(text))}.Raw())
}

// Arguments turns a call's arguments into variables, and reports all that is wrong with them at once. A null is left out.
func (o *Opened) Arguments(arguments json.RawMessage) (Input, error) {
	return o.TextAndArguments("", arguments)
}

// TextAndArguments is Arguments for a caller that may also give what INPUT is on the command line.
func (o *Opened) TextAndArguments(text string, arguments json.RawMessage) (in Input, err error) {
	in.Text = text
	var given map[string]*template.Value
	if len(arguments) > 0 && json.Unmarshal(arguments, &given) != nil {
		return in, errors.New("the arguments must be a JSON object")
	}
	properties := o.Schema().Properties
	known := slices.Sorted(maps.Keys(properties))
	var problems []string
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch {
		case !slices.Contains(known, name):
			problems = append(problems, fault.New(fault.Invalid, "there is no argument %q", name).
				WithHint("there are: %s", strings.Join(known, ", ")).Suggest(name, known).Error())
		case given[name] == nil:
		case len(o.Recipe.Inputs()) == 0:
			in.Text = given[name].Text
		default:
			// As with --var, a string variable is text, whatever the client made of 42 or true.
			in.Set(name, template.Value{Text: given[name].Text, JSON: given[name].JSON && properties[name].Type != "string"})
		}
	}
	for _, each := range fault.Split(in.Check(o.Recipe)) {
		// The position and the hint speak of files and flags that the caller does not have.
		if e, ok := errors.AsType[*fault.Error](each); ok {
			each = e.Err
		}
		problems = append(problems, each.Error())
	}
	if len(problems) > 0 {
		return in, errors.New(strings.Join(problems, "\n"))
	}
	return in, nil
}
