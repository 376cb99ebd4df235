package recipe

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"praison/internal/fault"
	"praison/internal/journal"
)

// ReadyPrefix marks the name of a ready recipe, where a folder could have the same name.
const ReadyPrefix = "ready:"

// IsRecipeRef reports whether a name in a list of tools stands for a recipe: a path, ready:NAME or GIT-URL@REF.
func IsRecipeRef(name string) bool {
	return strings.ContainsAny(name, `/\`) || strings.HasSuffix(name, ".yaml") || strings.HasPrefix(name, ReadyPrefix)
}

// Called is a recipe that another lists as a tool.
type Called struct {
	Ref    Name // as it is listed
	Recipe *Recipe
}

// addCalled makes a recipe one of r's tools. It works within r's permissions, so it may ask for no more.
func (r *Recipe) addCalled(ref Name, child *Recipe) error {
	for _, member := range child.WithIncluded() {
		if lacking := member.Permissions.beyond(r.Permissions); lacking != "" {
			return fault.New(fault.Invalid, "%s needs a permission that its caller lacks: %s", ref.Name, lacking).At(ref.Pos).
				WithHint("add it to permissions in %s", r.File)
		}
	}
	own := *child
	own.Permissions = r.Permissions
	r.Called = append(r.Called, Called{ref, &own})
	return nil
}

// Calls returns the recipe that a listed name stands for, or nil.
func (r *Recipe) Calls(name string) *Recipe {
	for _, called := range r.Called {
		if called.Ref.Name == name {
			return called.Recipe
		}
	}
	return nil
}

// beyond names the first thing that p grants and outer does not, as a recipe would write it.
func (p Permissions) beyond(outer Permissions) (lacking string) {
	granted := gjson.ParseBytes(journal.Marshal(outer))
	for key, value := range gjson.ParseBytes(journal.Marshal(p)).ForEach {
		for _, item := range value.Array() {
			if !slices.ContainsFunc(granted.Get(key.Str).Array(), func(has gjson.Result) bool { return has.Raw == item.Raw }) {
				return key.Str + ": " + item.String()
			}
		}
	}
	return ""
}

// loadCalled loads the recipes that are listed as tools.
func (d *decoder) loadCalled() {
	var names []Name
	for _, agent := range d.recipe.Agents {
		names = append(names, agent.Tools...)
	}
	for step := range d.recipe.Walk {
		if step.Task != nil {
			names = append(names, step.Task.Tools...)
		} else if step.Tool != nil {
			names = append(names, step.Tool.Tool)
		}
	}
	tried := map[string]bool{}
	for _, name := range names {
		if !IsRecipeRef(name.Name) || tried[name.Name] {
			continue
		}
		tried[name.Name] = true
		child, err := d.loader.include(d.source, name.Name)
		if err == nil {
			err = d.recipe.addCalled(name, child)
		}
		d.failedAt(name.Pos, err)
	}
}

// failedAt reports the errors of another recipe, and gives those without a position that of its name.
func (d *decoder) failedAt(pos fault.Pos, err error) {
	for _, each := range fault.Split(err) {
		if e, ok := fault.Outermost(each); ok && e.Pos.File == "" {
			status := e.Status
			if status == fault.NotFound { // that status is for the recipe that was asked for
				status = fault.Invalid
			}
			each = &fault.Error{Status: status, Pos: pos, Hint: e.Hint, Err: e.Err}
		}
		if !slices.ContainsFunc(d.nested, func(seen error) bool { return seen.Error() == each.Error() }) {
			d.nested = append(d.nested, each)
		}
	}
}

// MayRunAgent reports whether an agent can work in one of r's steps or under it. Any tool step may reach a listed recipe, through Lua.
func (r *Recipe) MayRunAgent(step *Step) bool {
	inAny := func(owner *Recipe) bool { return slices.ContainsFunc(owner.Steps, owner.MayRunAgent) }
	switch {
	case step.Include != nil:
		return inAny(step.Include.Recipe)
	case step.Tool != nil:
		return slices.ContainsFunc(r.Called, func(called Called) bool { return inAny(called.Recipe) })
	}
	return step.Task != nil || slices.ContainsFunc(step.Children(), r.MayRunAgent)
}
