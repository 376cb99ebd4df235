package bot

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/toolbox"
	"praison/internal/tools"
	"praison/internal/tools/mcp"
	"praison/internal/tools/packages"
)

// recipeGroup marks the tools that are recipes. No name in a list can stand for it.
const recipeGroup = recipePrefix

// recipeTool is a recipe that an agent lists as a tool. Each call is a run with a journal of its own.
type recipeTool struct {
	*tools.Tool
	opened *runner.Opened
	listed string // its name in the bot's file
}

func (b *Bot) openRecipe(ctx context.Context, name recipe.Name) (*tools.Tool, error) {
	if known := b.recipes[name.Name]; known != nil {
		return known.Tool, nil
	}
	ref := strings.TrimSpace(strings.TrimPrefix(name.Name, recipePrefix))
	if !filepath.IsAbs(ref) && !strings.HasPrefix(ref, toolbox.ReadyPrefix) && !packages.IsGit(ref) {
		ref = b.config.Recipe.Folder.Label + "/" + strings.TrimPrefix(ref, "./")
	}
	r, err := b.app.Load(ctx, ref, true)
	if fault.StatusOf(err) == fault.NotFound {
		return nil, fault.New(fault.Invalid, "there is no recipe %s", ref).At(name.Pos).WithHint("give a path from this file's folder, or ready:NAME")
	} else if err != nil {
		return nil, err
	}
	opened, err := b.app.Open(ctx, r, runner.Models{Secrets: b.config.secrets()})
	if err != nil {
		return nil, err
	}
	tool := &recipeTool{opened: opened, listed: name.Name}
	b.recipes[name.Name] = tool
	schema, err := json.Marshal(opened.Schema())
	tool.Tool = &tools.Tool{Name: mcp.ToolName(r.Name), Description: opened.Description(), Schema: tools.Fixed(schema),
		Effects: tools.Reads | tools.Changes, Pos: name.Pos, Group: recipeGroup, Timeout: -1, Source: tools.FromRecipe, Call: tool.call}
	return tool.Tool, err
}

func (r *recipeTool) call(ctx context.Context, run *tools.Run, args json.RawMessage) (tools.Result, error) {
	input, err := r.opened.Arguments(args)
	if err != nil {
		return tools.Result{}, fmt.Errorf("%w: %w", tools.ErrArguments, err)
	}
	t := run.Guard.User.(*turn)
	caller := t.caller
	caller.User = unasked{t}
	if input.Private = run.Guard.Private(); input.Private {
		caller.Vouch = t.vouch
	}
	return r.result(r.opened.Run(ctx, runner.Options{Owner: caller, Input: input}))
}

// unasked is the user of a recipe's run, which gets no answer within the turn: the run waits, or its agent goes on without.
type unasked struct{ *turn }

func (unasked) Ask(context.Context, string, []string) (string, error) { return "", guard.ErrNobody }

// recipeFolders lists where the bot's recipes lie. No tool may change what another would load.
func (b *Bot) recipeFolders() (dirs []string) {
	dirs = append(dirs, b.config.Recipe.Folder.Dir)
	for _, tool := range b.recipes {
		for member := range tool.opened.Program.Included {
			dirs = append(dirs, member.Folder.Dir)
		}
	}
	return dirs
}
