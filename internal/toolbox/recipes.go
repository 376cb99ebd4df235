package toolbox

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/recipe"
	"praison/internal/template"
	"praison/internal/tools"
	"praison/internal/tools/mcp"
)

// freeText is the one argument of a recipe that has no variables. It is what INPUT is on the command line.
const freeText = "input"

// RecipeDescription tells a model what the recipe does as a tool.
func RecipeDescription(r *recipe.Recipe, env *guard.Env) string {
	if r.Description != "" {
		return env.Redact(r.Description)
	}
	var steps []string
	for _, step := range r.Steps {
		steps = append(steps, step.Name)
	}
	return "Run the recipe " + r.Name + ", whose steps are: " + strings.Join(steps, ", ") + "."
}

// RecipeSchema gives the recipe's variables as a tool's arguments.
func RecipeSchema(r *recipe.Recipe, env *guard.Env) *jsonschema.Schema {
	inputs := r.Inputs()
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
			property.Default = typed(variable, env.Redact(text.Source))
		}
		if variable.Required {
			schema.Required = append(schema.Required, variable.Name)
		}
		schema.Properties[variable.Name] = property
		schema.PropertyOrder = append(schema.PropertyOrder, variable.Name)
	}
	return schema
}

// typed returns a value that the recipe wrote as JSON of its variable's type.
func typed(variable *recipe.Variable, text string) json.RawMessage {
	return json.RawMessage(template.Value{Text: text, JSON: variable.Type != "string" && json.Valid([]byte(text))}.Raw())
}

// RecipeCaller runs a recipe for a call of its tool, within the run that makes the call.
type RecipeCaller func(ctx context.Context, child *recipe.Recipe, run *tools.Run, args json.RawMessage) (tools.Result, error)

type recipeCallerKey struct{}

// WithRecipeCaller lets the calls under a context run recipes.
func WithRecipeCaller(ctx context.Context, call RecipeCaller) context.Context {
	return context.WithValue(ctx, recipeCallerKey{}, call)
}

// called returns the source of the recipes that are listed as tools.
// Such a tool changes nothing itself, so a resumed run enters it again and goes on within it.
func (t *Toolbox) called() tools.Source {
	var all []*tools.Tool
	for _, each := range t.recipe.Called {
		all = append(all, &tools.Tool{Name: mcp.ToolName(each.Recipe.Name), Also: []string{each.Ref.Name}, Pos: each.Ref.Pos,
			Description: RecipeDescription(each.Recipe, t.Env), Effects: tools.Reads | tools.Delegates, Guarded: true, Timeout: -1,
			Schema: sync.OnceValue(func() json.RawMessage { return journal.JSON(RecipeSchema(each.Recipe, t.Env)) }),
			Call: func(ctx context.Context, run *tools.Run, args json.RawMessage) (tools.Result, error) {
				call, ok := ctx.Value(recipeCallerKey{}).(RecipeCaller)
				if !ok {
					return tools.Result{}, fault.New(fault.Invalid, "%s is a recipe, which only a run can call", each.Ref.Name).WithHint("try it with praison recipe run")
				}
				return call(ctx, each.Recipe, run, args)
			}})
	}
	return tools.Static{Kind: tools.FromRecipe, Label: "the listed recipes", Tools: func() []*tools.Tool { return all }}
}

// checkCalled refuses a recipe whose name another of the listed tools has, since a model could call only one of the two.
func (t *Toolbox) checkCalled(found map[string][]*tools.Tool) error {
	for _, each := range t.recipe.Called {
		for name, group := range found {
			if own := found[each.Ref.Name]; own != nil && slices.ContainsFunc(group, func(tool *tools.Tool) bool { return tool.Name == own[0].Name && tool.Pos != own[0].Pos }) {
				return fault.New(fault.Invalid, "%s and %s are two tools named %s", each.Ref.Name, name, own[0].Name).At(each.Ref.Pos).WithHint("give the recipe another name")
			}
		}
	}
	return nil
}
