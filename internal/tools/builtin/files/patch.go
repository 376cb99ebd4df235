package files

import (
	"context"
	"strings"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/tools"
)

// PatchTool returns show_changes. It stands outside the group "workspace", since few agents need it.
func PatchTool() *tools.Tool {
	return tools.Define("show_changes", "Show what this run has changed in the workspace so far, as a Git patch.", tools.Reads, showChanges)
}

func showChanges(ctx context.Context, run *tools.Run, _ struct{}) (tools.Result, error) {
	g := run.Guard
	if g.Policy.Changes == nil {
		return tools.Result{}, fault.New(fault.Failed, "this run keeps no originals, so it has no patch").WithHint("set undo_mb above 0")
	}
	patch, hidden, err := g.Patch(tools.ForModel(ctx))
	if err != nil {
		return tools.Result{}, err
	}
	result := tools.Result{Text: string(patch)}
	switch {
	case g.RanUnconfined():
		result.Incomplete = "a command ran without the sandbox, so what it changed is not in the patch"
	case hidden != nil:
		result.Incomplete = "the patch leaves out " + strings.Join(hidden, ", ") + ", which may not be shown"
	case strings.Count(g.Env.Redact(result.Text), guard.Mask) != strings.Count(result.Text, guard.Mask):
		result.Incomplete = "a secret in the patch is masked, so it would not apply; praison runs diff prints it whole"
	case len(patch) == 0:
		result.Note = "Nothing has changed."
	}
	if result.Incomplete != "" {
		result.Note = "[Incomplete: " + result.Incomplete + ".]"
	}
	return result, nil
}
