package bot

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/tools"
	"praison/internal/tools/packages"
)

// loadRecipes loads the recipes that the agents and the channels list as tools.
func (b *Bot) loadRecipes(ctx context.Context, channels []*Channel) error {
	var names []recipe.Name
	for _, p := range b.config.agents {
		names = slices.Concat(names, p.Tools, p.extra)
	}
	for _, c := range channels {
		names = append(names, c.defaultTools...)
	}
	for _, name := range names {
		if !recipe.IsRecipeRef(name.Name) || b.config.Recipe.Calls(name.Name) != nil {
			continue
		}
		ref := name.Name
		if !filepath.IsAbs(ref) && !strings.HasPrefix(ref, recipe.ReadyPrefix) && !packages.IsGit(ref) {
			ref = b.config.Recipe.Folder.Label + "/" + strings.TrimPrefix(ref, "./")
		}
		r, err := b.app.Load(ctx, ref, true)
		if fault.StatusOf(err) == fault.NotFound {
			return fault.New(fault.Invalid, "there is no recipe %s", ref).At(name.Pos).WithHint("give a path from this file's folder, or ready:NAME")
		} else if err != nil {
			return err
		}
		b.config.Recipe.Called = append(b.config.Recipe.Called, recipe.Called{Ref: name, Recipe: r})
	}
	return nil
}

// callRecipe is the turn's toolbox.RecipeCaller. Each call is a run with a journal of its own, since it may wait past the turn's end.
func (t *turn) callRecipe(ctx context.Context, r *recipe.Recipe, caller *tools.Run, args json.RawMessage) (tools.Result, error) {
	opened, options := t.bot.opened.Called(r), runner.Options{Owner: t.owner}
	options.User = unasked{t}
	if err := opened.TakeCall(&options, caller, args); err != nil {
		return tools.Result{}, err
	}
	i := slices.IndexFunc(t.bot.config.Recipe.Called, func(called recipe.Called) bool { return called.Recipe == r })
	return recipeResult(t.bot.config.Recipe.Called[i].Ref.Name, opened.Run(ctx, options))
}

// unasked is the user of a recipe's run, which gets no answer within the turn: the run waits, or its agent goes on without.
type unasked struct{ *turn }

func (unasked) Ask(context.Context, string, []string) (string, error) { return "", guard.ErrNobody }
