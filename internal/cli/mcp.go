package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"praison/internal/app"
	"praison/internal/plaintext"
	"praison/internal/recipe"
	"praison/internal/serve"
)

func (c *cli) mcpServe() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve RECIPE...",
		Short: "Offer recipes as the tools of an MCP server, on stdin and stdout",
		Long: `Offer recipes as the tools of an MCP server, on stdin and stdout. A tool's arguments are its recipe's variables.

--timeout holds for each call. The other budgets are shared by all calls of a recipe.`,
		Example:           "  praison mcp serve ./research ./triage --workspace ~/notes",
		Args:              between(1, -1),
		ValidArgsFunction: completeRecipe(-1),
		RunE:              c.serveRecipes,
	}
	cmd.Flags().SortFlags = false
	modelFlags(cmd)
	reuseFlags(cmd)
	guardFlags(cmd)
	cmd.Flags().String("jobs", "", "run at most `N` calls of a recipe at once (default 8)")
	c.noiseFlags(cmd)
	return cmd
}

func (c *cli) serveRecipes(cmd *cobra.Command, refs []string) (err error) {
	c.interactive = false // stdin is the client's
	server := serve.NewStdio(buildInfo().Version, c.servedRunEnded)
	closeApps, err := c.addRecipes(cmd, refs, 0, func(a *app.App, r *recipe.Recipe, jobs int) error { return server.Add(cmd.Context(), a, r, jobs) })
	defer func() { err = errors.Join(err, server.Close(), closeApps()) }()
	if err != nil {
		return err
	}
	c.note(dim, "mcp: ", "serving "+plaintext.Count(len(refs), "recipe")+" on stdin and stdout")
	return server.Serve(cmd.Context(), os.Stdin, os.Stdout)
}
