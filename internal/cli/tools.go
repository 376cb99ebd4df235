package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"praison/internal/agent"
	"praison/internal/app"
	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/toolbox"
	"praison/internal/tools"
)

// withToolbox calls use with the tools of a recipe, or with those of no recipe if ref is empty.
func (c *cli) withToolbox(cmd *cobra.Command, ref string, fetch bool, use func(context.Context, *app.App, *toolbox.Toolbox) error) error {
	r, err := c.home.LoadTools(cmd.Context(), ref, fetch)
	if err != nil {
		return err
	}
	return c.withApp(cmd, r.Folder, func(ctx context.Context, a *app.App) error {
		box, err := a.Toolbox(r)
		if err != nil {
			return err
		}
		return errors.Join(use(ctx, a, box), box.Close())
	})
}

func (c *cli) toolsList() *cobra.Command {
	var load bool
	cmd := &cobra.Command{
		Use:               "list [RECIPE]",
		Short:             "List the tools that a recipe can use, and where each comes from",
		Example:           "  praison tools list\n  praison tools list ./my-recipe --json",
		Args:              between(0, 1),
		ValidArgsFunction: completeRecipe(0),
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.withToolbox(cmd, optional(args, 0), load, func(ctx context.Context, _ *app.App, box *toolbox.Toolbox) error {
				catalog, err := box.Catalog(ctx, load)
				if err != nil {
					return err
				}
				for _, place := range catalog {
					for _, unknown := range place.Unknown {
						c.Notify(fault.New(fault.Invalid, "some names are known only at run time: %s", unknown.Reason).
							At(unknown.Pos).WithHint("--load lists them").Error())
					}
				}
				list := toolbox.Describe(catalog)
				return c.report(list, func(w io.Writer) {
					fmt.Fprintln(w, "NAME\tSOURCE\tDESCRIPTION")
					for _, tool := range list {
						fmt.Fprintln(w, toolRow(tool))
					}
				})
			})
		},
	}
	loadFlag(cmd, &load)
	return c.jsonFlag(cmd)
}

func toolRow(tool toolbox.ToolInfo) string {
	source, description := string(tool.Source), oneLine(tool.Description, 100)
	for _, shadowed := range tool.Shadows {
		source += ", shadows " + string(shadowed)
	}
	if tool.AliasOf != "" {
		description = "Another name for " + tool.AliasOf + "."
	}
	return tool.Name + "\t" + source + "\t" + description
}

// toolThenRecipe checks NAME [RECIPE]. Other commands take the recipe first, so users swap the two.
func toolThenRecipe(cmd *cobra.Command, args []string) error {
	if name := optional(args, 0); strings.HasPrefix(name, ".") || strings.HasPrefix(name, "/") || strings.HasPrefix(name, "ready:") {
		return fault.New(fault.Invalid, "%s is a recipe, and the tool's name comes first", name).WithHint("usage: %s", cmd.UseLine())
	}
	return between(1, 2)(cmd, args)
}

func (c *cli) toolsInfo() *cobra.Command {
	var load bool
	cmd := &cobra.Command{
		Use:               "info NAME [RECIPE]",
		Short:             "Show where a tool's name resolves, and the schema that the model gets",
		Example:           "  praison tools info read_file\n  praison tools info lookup_order ./my-recipe",
		Args:              toolThenRecipe,
		ValidArgsFunction: c.completeTool,
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.withToolbox(cmd, optional(args, 1), load, func(ctx context.Context, _ *app.App, box *toolbox.Toolbox) error {
				resolution, err := box.Explain(ctx, args[0], load)
				if err != nil {
					return err
				}
				return c.report(resolution, func(w io.Writer) { writeResolution(w, resolution) })
			})
		},
	}
	loadFlag(cmd, &load)
	return c.jsonFlag(cmd)
}

func writeResolution(w io.Writer, r toolbox.Resolution) {
	fmt.Fprintf(w, "%s (%s", r.Name, r.Source)
	if r.AliasOf != "" {
		fmt.Fprint(w, ", another name for ", r.AliasOf)
	}
	fmt.Fprintf(w, ")\n%s\n\nSearched, in order:\n", r.Description)
	for _, place := range r.Searched {
		fmt.Fprintf(w, "  %s\t%s\t%s\n", place.Source, place.Place, strings.TrimSpace(place.Verdict+" "+place.Position))
	}
	var schema bytes.Buffer
	if json.Indent(&schema, r.Parameters, "", "  ") == nil {
		fmt.Fprintf(w, "\nParameters:\n%s\n", &schema)
	}
}

func (c *cli) toolsCall() *cobra.Command {
	var arguments string
	cmd := &cobra.Command{
		Use:   "call NAME [RECIPE]",
		Short: "Call a tool and print what the model would get",
		Example: `  praison tools call grep --args '{"pattern": "TODO"}'
  praison tools call lookup_order ./my-recipe --args '{"order_id": "7"}'`,
		Args:              toolThenRecipe,
		ValidArgsFunction: c.completeTool,
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.withToolbox(cmd, optional(args, 1), true, func(ctx context.Context, a *app.App, box *toolbox.Toolbox) error {
				called, err := a.Call(ctx, box, toolbox.Owner{ID: journal.NewID()}, args[0], arguments)
				if err != nil {
					return err
				}
				return errors.Join(called.Err(), c.showCall(called))
			})
		},
	}
	cmd.Flags().StringVar(&arguments, "args", "{}", "the arguments, as a `JSON` object")
	cmd.Flags().String("model", "", "the `MODEL` that delegate_task uses")
	guardFlags(cmd)
	return c.jsonFlag(cmd)
}

func (c *cli) showCall(called agent.CallEnd) error {
	switch {
	case called.Err() != nil:
		return nil
	case c.json:
		return c.printJSON(struct {
			OK     bool          `json:"ok"`
			Status fault.Status  `json:"status"`
			Output string        `json:"output"`
			Images []tools.Image `json:"images,omitempty"`
		}{true, fault.Success, called.Text, called.Images})
	}
	for _, image := range called.Images {
		c.say(dim, "note: ", fmt.Sprintf("the model would also get an image: %s, %d bytes", image.MIME, len(image.Data)))
	}
	return c.print(called.Text)
}
