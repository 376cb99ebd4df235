package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"praison/internal/app"
	"praison/internal/batch"
	"praison/internal/eval"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/plaintext"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/recipes"
)

// planCommand makes a command that plans a recipe and shows the plan.
func (c *cli) planCommand(cmd *cobra.Command, show func(*app.Plan) error) *cobra.Command {
	var load bool
	cmd.Args, cmd.ValidArgsFunction = between(1, 1), completeRecipe(0)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.withRecipe(cmd, args[0], load, func(ctx context.Context, a *app.App, r *recipe.Recipe) error {
			plan, err := a.Plan(ctx, r, runner.Input{}, load)
			_, evalErr := eval.ReadSettings(r)
			if err := errors.Join(err, evalErr); err != nil {
				return err
			}
			plan.Warnings = append(plan.Warnings, fault.Split(plan.Obstacles)...)
			c.showWarnings(plan)
			return show(plan)
		})
	}
	loadFlag(cmd, &load)
	return c.jsonFlag(cmd)
}

func loadFlag(cmd *cobra.Command, load *bool) {
	cmd.Flags().BoolVar(load, "load", false, "trust the recipe: import its tools.py and connect to its servers")
}

func (c *cli) showWarnings(plan *app.Plan) {
	for _, warning := range plan.Warnings {
		c.say(yellow, "warning: ", explain(warning))
	}
}

func (c *cli) recipeValidate() *cobra.Command {
	return c.planCommand(&cobra.Command{
		Use:     "validate RECIPE",
		Short:   "Find all that is wrong with a recipe, without a model and without running its code",
		Example: "  praison recipe validate ./my-recipe",
	}, func(plan *app.Plan) error {
		warnings := []string{}
		for _, warning := range plan.Warnings {
			warnings = append(warnings, warning.Error())
		}
		return c.report(struct {
			OK       bool         `json:"ok"`
			Status   fault.Status `json:"status"`
			Recipe   string       `json:"recipe"`
			Warnings []string     `json:"warnings"`
		}{true, fault.Success, plan.Name, warnings}, func(w io.Writer) {
			fmt.Fprintf(w, "%s is valid: %s, %s\n", plan.File, plaintext.Count(len(plan.Steps), "step"), plaintext.Count(len(plan.Tools), "tool"))
		})
	})
}

func (c *cli) recipeInfo() *cobra.Command {
	return c.planCommand(&cobra.Command{
		Use:     "info RECIPE",
		Short:   "Show a recipe's variables, tools, permissions and steps",
		Example: "  praison recipe info review-diff",
	}, func(plan *app.Plan) error {
		return c.report(plan, func(w io.Writer) { writePlan(w, plan, false) })
	})
}

// previewRun shows the plan of one run, and what it would cost.
func (c *cli) previewRun(ctx context.Context, a *app.App, r *recipe.Recipe, in runner.Input) error {
	estimator, err := a.Estimator(ctx, r)
	if err != nil {
		return err
	}
	defer estimator.Close()
	estimator.Add(in)
	return c.dryRun(ctx, a, r, in, nil, estimator.Estimate)
}

func (c *cli) dryRun(ctx context.Context, a *app.App, r *recipe.Recipe, in runner.Input, rows *batch.Preview, estimate app.Estimate) error {
	plan, err := a.Plan(ctx, r, in, false)
	if err := errors.Join(in.Check(r), err); err != nil {
		return err
	}
	if plan.Obstacles != nil {
		return plan.Obstacles
	}
	c.showWarnings(plan)
	for _, warning := range in.Unused(r) {
		c.Notify(warning)
	}
	result := runner.NewResult(r.Name, flow.Outcome{}, nil)
	result.Status, result.Output = fault.DryRun, nil
	return c.report(struct {
		runner.Result
		Plan     *app.Plan      `json:"plan"`
		Rows     *batch.Preview `json:"rows,omitempty"`
		Estimate app.Estimate   `json:"estimate"`
	}{result, plan, rows, estimate}, func(w io.Writer) {
		writePlan(w, plan, true)
		writeEstimate(w, estimate)
	})
}

func writePlan(w io.Writer, plan *app.Plan, prompts bool) {
	fmt.Fprintln(w, strings.TrimSuffix(plan.Name+": "+oneLine(plan.Description, 500), ": "))
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(w, "\n%s:\n  %s\n", title, strings.Join(lines, "\n  "))
		}
	}
	var variables, tools, permissions, steps []string
	for _, v := range plan.Variables {
		need := "optional"
		if v.Required {
			need = "required"
		} else if v.Default != nil {
			need = fmt.Sprintf("default %q", oneLine(*v.Default, 40))
		}
		variables = append(variables, fmt.Sprintf("%s\t%s\t%s\t%s", v.Name, cmp.Or(strings.Join(v.Choices, "|"), v.Type), need, oneLine(v.Description, 100)))
	}
	for _, tool := range plan.Tools {
		tools = append(tools, toolRow(tool))
	}
	if hosts := plan.Permissions.Hosts; len(hosts) > 0 {
		permissions = append(permissions, "hosts: "+strings.Join(hosts, ", "))
	}
	if plan.Permissions.Network {
		permissions = append(permissions, "network: commands may use it")
	}
	if plan.Permissions.Git {
		permissions = append(permissions, "git: commands may add, commit, stash and branch")
	}
	if env := plan.Permissions.Env; len(env) > 0 {
		permissions = append(permissions, "env: commands get "+strings.Join(env, ", "))
	}
	if permissions == nil {
		permissions = []string{"the defaults"}
	}
	for _, step := range plan.Steps {
		steps = append(steps, stepLines(step, prompts)...)
	}
	if plan.FailIf != "" {
		steps = append(steps, "then exit 1 if "+plan.FailIf)
	}
	section("Variables", variables)
	section("Tools", tools)
	section("Permissions", permissions)
	section("Steps", steps)
}

func stepLines(step app.PlannedStep, prompts bool) []string {
	what := strings.TrimSpace(step.Kind + " " + oneLine(step.Detail, 200))
	if step.Agent != "" {
		what = step.Agent + " on " + step.Model
	}
	for _, part := range [][2]string{{"tools: ", strings.Join(step.Tools, ", ")},
		{"check: ", oneLine(strings.Join(step.Checks, ", "), 200)}, {"protects ", strings.Join(step.Protect, ", ")},
		{"choices: ", strings.Join(step.Choices, ", ")}, {"asks before ", strings.Join(step.Approval, ", ")},
		{"only if ", step.When}, {"writes ", step.OutputFile}} {
		if part[1] != "" {
			what += "; " + part[0] + part[1]
		}
	}
	if step.HumanInput {
		what += "; a person reviews the answer"
	}
	if step.AllowFailure {
		what += "; may fail"
	}
	margin := strings.Repeat("  ", strings.Count(step.Name, "/"))
	lines := []string{margin + path.Base(step.Name) + ": " + what}
	for _, part := range [][2]string{{"system", step.System}, {"prompt", step.Prompt}} {
		if prompts && part[1] != "" {
			lines = append(lines, margin+"  "+part[0]+": "+indent(strings.ReplaceAll(part[1], "\t", "    "), margin+"      "))
		}
	}
	return lines
}

func (c *cli) recipeList() *cobra.Command {
	return c.jsonFlag(&cobra.Command{
		Use:     "list",
		Short:   "List the ready recipes",
		Example: "  praison recipe list",
		Args:    between(0, 0),
		RunE: func(*cobra.Command, []string) error {
			type ready struct {
				Name        string `json:"name"`
				Description string `json:"description"`
			}
			var list []ready
			for _, name := range recipes.Names() {
				r, err := recipe.LoadFS(recipes.FS(), name)
				if err != nil {
					return err
				}
				list = append(list, ready{name, r.Description})
			}
			return c.report(list, func(w io.Writer) {
				for _, r := range list {
					fmt.Fprintf(w, "%s\t%s\n", r.Name, oneLine(r.Description, 120))
				}
			})
		},
	})
}

func (c *cli) recipeSchema() *cobra.Command {
	return c.jsonFlag(&cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of agents.yaml, for editors",
		Example: "  praison recipe schema > agents.schema.json",
		Args:    between(0, 0),
		RunE:    func(*cobra.Command, []string) error { return c.print(string(recipe.Schema())) },
	})
}
