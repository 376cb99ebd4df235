package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"praison/internal/recipe"
	"praison/internal/toolbox"
	"praison/recipes"
)

// completeRecipe completes the argument at a position, or any with a position below zero:
// with ready recipes if any fits, and otherwise the shell offers its files.
func completeRecipe(position int) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if position >= 0 && len(args) != position {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		if name, ok := strings.CutPrefix(typed, "ready:"); ok {
			names := starting(name, recipes.Names())
			for i := range names {
				names[i] = "ready:" + names[i]
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		}
		return starting(typed, recipes.Names()), cobra.ShellCompDirectiveDefault
	}
}

// completeVariable completes NAME= with the variables of the recipe that the first argument names.
func (c *cli) completeVariable(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) == 0 || strings.Contains(typed, "=") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	r, err := c.home.Load(cmd.Context(), args[0], false)
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	var names []string
	for _, variable := range r.Inputs() {
		names = append(names, variable.Name+"=")
	}
	return starting(typed, names), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

// completeTool completes a tool's name, and then a recipe.
func (c *cli) completeTool(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return completeRecipe(1)(cmd, args, typed)
	}
	box, err := c.newApp(&settings{}).Toolbox(&recipe.Recipe{})
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	defer box.Close()
	catalog, _ := box.Catalog(cmd.Context(), false) // the sources that did load still have names to offer
	var names []string
	for _, tool := range toolbox.Describe(catalog) {
		names = append(names, tool.Name)
	}
	return starting(typed, names), cobra.ShellCompDirectiveNoFileComp
}

// completeRuns completes a run's id with the newest that fit.
func (c *cli) completeRuns(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	const most = 30
	ids, err := c.home.Runs().IDs()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	ids = starting(typed, append([]string{"last"}, ids...))
	return ids[:min(len(ids), most)], cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err) // the flag is one of ours
	}
}

func starting(prefix string, words []string) (fitting []string) {
	for _, word := range words {
		if strings.HasPrefix(word, prefix) {
			fitting = append(fitting, word)
		}
	}
	return fitting
}
