// Package cli is the commands, their settings and the terminal.
// It is the only code that prints or decides an exit status.
package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"praison/internal/app"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/trace"
)

// cli is what the commands share.
type cli struct {
	*terminal
	home    app.Home
	signals *signals
	json    bool // the command reports in JSON, on failure too

	ran      *runner.Result // set by a command that was to run a recipe
	summary  string         // more HTML for the step summary of GitHub Actions
	farewell string         // shown after the command's errors
	reported bool           // stdout already has the command's JSON
}

// Main runs the command line and returns the exit status.
func Main() int {
	home := app.FindHome(os.Environ())
	c := &cli{terminal: newTerminal(home.Environ), home: home}
	ctx, signals := watchSignals()
	defer signals.stop()
	c.signals = signals
	ctx, stopTracing := trace.Start(ctx, home.Environ, c.Notify)
	cmd, err := c.root().ExecuteContextC(ctx)
	stopTracing()
	err = c.secrets.Load().RedactError(err)
	c.endLive()
	defer c.tellGitHub(err)
	if err == nil {
		return 0
	}
	if c.wantsJSON(cmd) && !c.reported {
		// The exit status tells of the first error, whether or not stdout takes this.
		_ = c.printJSON(failure(cmd, err))
	}
	c.showError(err)
	if c.farewell != "" {
		c.say("", "", c.farewell)
	}
	status := fault.StatusOf(err)
	if status == fault.Interrupted {
		return signals.exitCode()
	}
	return status.ExitCode()
}

func (c *cli) root() *cobra.Command {
	root := group("praison", "make for agent work: run a recipe against a language model",
		`  praison recipe init ./my-recipe
  praison recipe run ./my-recipe --var topic="AI agents"`,
		group("recipe", "Run, check and write recipes", "  praison recipe list\n  praison recipe run ./my-recipe --var topic=tides",
			c.recipeRun(),
			c.recipeValidate(),
			c.recipeInfo(),
			c.recipeTest(),
			c.recipeEval(),
			c.recipeServe(),
			c.recipeList(),
			c.recipeInit(),
			c.recipeSchema(),
		),
		group("tools", "List, inspect and try tools", "  praison tools list ./my-recipe",
			c.toolsList(),
			c.toolsInfo(),
			c.toolsCall(),
			c.toolsAdd(),
			c.toolsRemove(),
			c.toolsPackages(),
			c.toolsDefinitions(),
		),
		c.worker(),
		group("bot", "Put an agent behind Telegram, Slack or Discord", "  praison bot chat\n  praison bot serve --config bot.yaml",
			c.botServe(),
			c.botChat(),
		),
		c.runs(),
		c.doctor(),
		group("mcp", "Offer recipes to MCP clients, and log in to MCP servers", "  praison mcp serve ./my-recipe", c.mcpServe(), c.mcpLogin(), c.mcpLogout()),
		c.version(),
	)
	root.SilenceErrors, root.SilenceUsage = true, true
	help := root.RunE
	version := root.Flags().Bool("version", false, "show the version and the commit")
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if *version {
			return c.showVersion()
		}
		return help(cmd, args)
	}
	root.SetFlagErrorFunc(flagError)
	adoptCobraCommands(root)
	return root
}

// wantsJSON also holds when a mistake ended the reading of flags before --json.
func (c *cli) wantsJSON(cmd *cobra.Command) bool {
	return c.json || cmd.Flags().Lookup("json") != nil && slices.Contains(os.Args, "--json")
}

// failure is the JSON of a command that ended with err.
func failure(cmd *cobra.Command, err error) any {
	if cmd.Name() == "run" {
		return runner.NewResult(cmd.Flags().Arg(0), flow.Outcome{}, err)
	}
	type problem struct {
		Message string `json:"message"`
		Hint    string `json:"hint,omitempty"`
		*fault.Pos
	}
	var problems []problem
	for _, each := range fault.Split(err) {
		p := problem{Message: each.Error()}
		if e, ok := fault.Outermost(each); ok && e.Pos.File != "" {
			p = problem{e.Err.Error(), e.Hint, &e.Pos}
		}
		problems = append(problems, p)
	}
	var waiting *runner.Waiting
	if fault.StatusOf(err) == fault.Waiting {
		waiting = &runner.Waiting{For: err.Error(), Command: sameCommand(cmd)}
	}
	return struct {
		OK      bool            `json:"ok"`
		Status  fault.Status    `json:"status"`
		Error   string          `json:"error"`
		Errors  []problem       `json:"errors"`
		Waiting *runner.Waiting `json:"waiting,omitempty"`
	}{false, fault.StatusOf(err), err.Error(), problems, waiting}
}

// start reads the settings that hold for a recipe's folder and returns them with the app, which the caller closes.
func (c *cli) start(cmd *cobra.Command, folder recipe.Folder) (*app.App, *settings, error) {
	s, err := c.readSettings(cmd, folder)
	if err != nil {
		return nil, nil, err
	}
	return c.newApp(s), s, nil
}

func (c *cli) newApp(s *settings) *app.App {
	c.interactive = c.interactive && !s.nonInteractive
	return app.New(c.home, s.Settings, c.terminal)
}

// withRecipe loads a recipe and calls use with an app that has its settings.
// Without fetch, no connection is opened to get the recipe.
func (c *cli) withRecipe(cmd *cobra.Command, ref string, fetch bool, use func(context.Context, *app.App, *recipe.Recipe) error) error {
	r, err := c.load(cmd, ref, fetch)
	if flawed, ok := errors.AsType[*recipe.Flawed](err); ok {
		return errors.Join(err, c.withApp(cmd, flawed.Tools.Folder, func(ctx context.Context, a *app.App) error {
			_, err := a.Plan(ctx, flawed.Tools, runner.Input{}, false)
			return err
		}))
	}
	if err != nil {
		return err
	}
	return c.withApp(cmd, r.Folder, func(ctx context.Context, a *app.App) error { return use(ctx, a, r) })
}

// load reads a recipe. A fetch is held to the timeout that is set outside the recipe, whose .env is not here yet.
func (c *cli) load(cmd *cobra.Command, ref string, fetch bool) (*recipe.Recipe, error) {
	home, began := c.home, time.Now()
	home.FetchLimit = func(ctx context.Context) (context.Context, context.CancelFunc) {
		s, err := c.readSettings(cmd, recipe.Folder{})
		if err != nil {
			ctx, cancel := context.WithCancelCause(ctx)
			cancel(err)
			return ctx, func() {}
		}
		return s.Limit(ctx, began)
	}
	return home.Load(cmd.Context(), ref, fetch)
}

// withApp calls use with an app that has the settings of a recipe's folder, which may be zero.
func (c *cli) withApp(cmd *cobra.Command, folder recipe.Folder, use func(context.Context, *app.App) error) error {
	a, _, err := c.start(cmd, folder)
	if err != nil {
		return err
	}
	return errors.Join(use(cmd.Context(), a), a.Close())
}
