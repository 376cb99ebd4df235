package toolbox

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/recipe"
	"praison/internal/tools"
	"praison/internal/tools/python"
)

// CheckRequires holds the machine to the recipe's metadata.
func (t *Toolbox) CheckRequires(ctx context.Context, providerKey func(name string) bool) error {
	_, err := t.Resolve(ctx, t.recipe.Requires.Tools)
	return errors.Join(t.CheckMachine(ctx, providerKey, true), err)
}

// CheckMachine is CheckRequires without the tools. Unless the recipe is trusted, it runs nothing that the recipe brings.
func (t *Toolbox) CheckMachine(ctx context.Context, providerKey func(name string) bool, trusted bool) error {
	requires := t.recipe.Requires
	var errs []error
	if dir := t.recipe.Folder.Dir; t.recipe.InOwnFolder && dir != t.Host.Workspace {
		errs = append(errs, fault.New(fault.Invalid, "a job works in its own folder, and that is not the workspace").
			At(fault.Pos{File: t.recipe.File}).WithHint("run it from there, or add --workspace %s", t.recipe.Folder.Label))
	}
	for _, name := range requires.Env {
		// A provider's key is asked for when a run opens one of that provider's models.
		if t.Env.Get(name.Name) == "" && !providerKey(name.Name) {
			errs = append(errs, fault.New(fault.MissingDeps, "the recipe requires the variable %s", name.Name).At(name.Pos).
				WithHint("set it in the environment, or in the recipe's .env"))
		}
	}
	for _, name := range requires.Programs {
		if _, err := exec.LookPath(name.Name); err != nil {
			errs = append(errs, fault.New(fault.MissingDeps, "the recipe requires the program %s", name.Name).At(name.Pos).
				WithHint("install it, and put it on the PATH"))
		}
	}
	return errors.Join(append(errs, t.checkPackages(ctx, trusted))...)
}

func (t *Toolbox) checkPackages(ctx context.Context, trusted bool) error {
	var names []string
	positions := map[string]fault.Pos{}
	for _, name := range t.recipe.Requires.Packages {
		if !replaced(name) {
			names, positions[name.Name] = append(names, name.Name), name.Pos
		}
	}
	if names == nil {
		return nil
	}
	missing, err := python.Missing(ctx, t.pythonOptions(t.recipe.Folder, tools.FromRecipe), names, trusted)
	errs := []error{err}
	for _, name := range missing {
		errs = append(errs, fault.New(fault.MissingDeps, "the recipe requires the Python package %s", name).At(positions[name]).
			WithHint("install it with pip"))
	}
	return errors.Join(errs...)
}

// replaced reports whether a package is the runner that praison stands in for.
func replaced(requirement recipe.Name) bool {
	name := strings.ToLower(requirement.Name)
	if end := strings.IndexAny(name, " <>=!~["); end >= 0 {
		name = name[:end]
	}
	return slices.Contains([]string{"praisonai", "praisonaiagents", "crewai"}, name)
}
