package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"praison/internal/app"
	"praison/internal/recipe"
	"praison/internal/toolbox"
	"praison/internal/tools/lua"
	"praison/internal/tools/packages"
)

func (c *cli) toolsAdd() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "add SOURCE",
		Short: "Install a folder or a git URL of tools for all your recipes, or update it",
		Example: `  praison tools add ./shop-tools
  praison tools add https://example.com/team/tools@v1.2
  praison tools add git@example.com:team/monorepo//agents/tools@main --name team`,
		Args: between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.withApp(cmd, recipe.Folder{}, func(ctx context.Context, a *app.App) error {
				added, err := a.AddPackage(ctx, args[0], name)
				if err != nil {
					return err
				}
				return c.report(struct {
					OK bool `json:"ok"`
					toolbox.Added
				}{true, added}, func(w io.Writer) {
					fmt.Fprint(w, "Installed ", added.Name)
					if added.Commit != "" {
						fmt.Fprint(w, " at ", added.Commit)
					}
					fmt.Fprintln(w, ":", cmp.Or(strings.Join(added.Tools, ", "), "its names are known only at run time"))
				})
			})
		},
	}
	cmd.Flags().StringVar(&name, "name", "", "install it as `NAME` (default: the last part of SOURCE)")
	return c.jsonFlag(cmd)
}

func (c *cli) toolsRemove() *cobra.Command {
	return c.jsonFlag(&cobra.Command{
		Use:     "remove NAME",
		Short:   "Uninstall a package of tools",
		Example: "  praison tools remove shop-tools",
		Args:    between(1, 1),
		ValidArgsFunction: func(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
			installed, _ := packages.Installed(c.home.Packages()) // a shell has no place for an error
			for _, pkg := range installed {
				names = append(names, pkg.Name)
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := packages.Remove(cmd.Context(), c.home.Packages(), args[0]); err != nil {
				return err
			}
			return c.report(map[string]any{"ok": true, "name": args[0]}, func(w io.Writer) { fmt.Fprintln(w, "Removed", args[0]) })
		},
	})
}

func (c *cli) toolsPackages() *cobra.Command {
	return c.jsonFlag(&cobra.Command{
		Use:     "packages",
		Short:   "List the installed packages, and the commits that they are pinned to",
		Example: "  praison tools packages --json",
		Args:    between(0, 0),
		RunE: func(*cobra.Command, []string) error {
			installed, err := packages.Installed(c.home.Packages())
			if err != nil {
				return err
			}
			return c.report(append([]packages.Package{}, installed...), func(w io.Writer) {
				fmt.Fprintln(w, "NAME\tCOMMIT\tORIGIN")
				for _, pkg := range installed {
					fmt.Fprintf(w, "%s\t%.12s\t%s\n", pkg.Name, cmp.Or(pkg.Commit, "-"), pkg.Origin)
				}
			})
		},
	})
}

func (c *cli) toolsDefinitions() *cobra.Command {
	return &cobra.Command{
		Use:     "definitions",
		Short:   "Print the definitions with which an editor completes tools.lua",
		Example: "  praison tools definitions > my-recipe/praison.d.lua",
		Args:    between(0, 0),
		RunE:    func(*cobra.Command, []string) error { return c.print(lua.Definitions()) },
	}
}
