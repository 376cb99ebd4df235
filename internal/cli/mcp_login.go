package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"praison/internal/app"
	"praison/internal/toolbox"
	"praison/internal/tools/mcp"
)

func (c *cli) mcpLogin() *cobra.Command {
	return c.withServers(&cobra.Command{
		Use:   "login NAME [RECIPE]",
		Short: "Log in to one of a recipe's hosted MCP servers, with OAuth",
		Long: `Log in to one of a recipe's hosted MCP servers, with OAuth. RECIPE is the current folder unless it is given.
The login is kept and renewed for every recipe that uses a server at the same address.`,
		Example: "  praison mcp login tickets ./my-recipe",
	}, func(ctx context.Context, servers *mcp.Source, name string) error {
		err := servers.Login(ctx, name, func(address string) {
			c.say("", "", "To log in, open this address in a browser on this machine:\n"+address)
		})
		if err == nil {
			c.say(green, "logged in ", "to "+name)
		}
		return err
	})
}

func (c *cli) mcpLogout() *cobra.Command {
	return c.withServers(&cobra.Command{
		Use:     "logout NAME [RECIPE]",
		Short:   "Forget the login of one of a recipe's MCP servers",
		Example: "  praison mcp logout tickets ./my-recipe",
	}, func(_ context.Context, servers *mcp.Source, name string) error { return servers.Logout(name) })
}

// withServers completes a command that takes an MCP server's name and its recipe.
func (c *cli) withServers(cmd *cobra.Command, use func(context.Context, *mcp.Source, string) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = between(1, 2), completeRecipe(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.withToolbox(cmd, cmp.Or(optional(args, 1), "."), true, func(ctx context.Context, _ *app.App, box *toolbox.Toolbox) error {
			servers := box.Servers()
			return errors.Join(use(ctx, servers, args[0]), servers.Close())
		})
	}
	return cmd
}
