package runner

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"praison/internal/fault"
	"praison/internal/template"
	"praison/internal/toolbox"
)

// Description tells a model what the recipe does as a tool.
func (o *Opened) Description() string { return toolbox.RecipeDescription(o.Recipe, o.Env) }

// Schema gives the recipe's variables as a tool's arguments.
func (o *Opened) Schema() *jsonschema.Schema { return toolbox.RecipeSchema(o.Recipe, o.Env) }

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
	// A position or a hint would speak of files and flags that the caller does not have.
	problems = append(problems, fault.Causes(in.Check(o.Recipe))...)
	if len(problems) > 0 {
		return in, errors.New(strings.Join(problems, "\n"))
	}
	return in, nil
}
