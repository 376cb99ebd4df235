package knowledge

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/tools"
	"praison/internal/tools/builtin/files"
)

var errNoFiles = errors.New("there are no files")

// source is the files that one path leads to.
type source struct {
	guard      *guard.Guard // of the recipe's folder or of the workspace
	names      []string     // within that
	unreadable []string
}

// roots returns the folders in which a path is looked for, in order.
func roots(g *guard.Guard, path tools.KnowledgePath) []*guard.Guard {
	if view := g.RecipeView(); view != nil && !path.WorkspaceOnly && view.Policy.Workspace != g.Policy.Workspace {
		return []*guard.Guard{view, g}
	}
	return []*guard.Guard{g}
}

// locate lists a path's files in the first folder that has any. If none has, the error is errNoFiles.
func locate(ctx context.Context, g *guard.Guard, path tools.KnowledgePath) (source, error) {
	places := roots(g, path)
	for _, root := range places {
		if _, err := root.Resolve(path.Path, false); err != nil && root != g {
			continue // the workspace may hold it, and else gives the refusal
		} else if err != nil {
			return source{}, fault.Within("knowledge", err)
		}
		names, unreadable, err := files.Below(ctx, root, path.Path)
		if err != nil || names != nil || unreadable != nil {
			return source{root, names, unreadable}, err
		}
	}
	where := "the workspace"
	if len(places) > 1 {
		where = "the recipe's folder or " + where
	}
	err := fault.New(fault.Invalid, "knowledge: %w at %s, in %s", errNoFiles, path.Path, where)
	if info, missing := os.Stat(filepath.Join(g.Policy.Workspace, path.Path)); missing == nil && info.IsDir() {
		return source{}, err.WithHint("a folder is searched without what .gitignore names; a glob such as %s includes that", filepath.Join(path.Path, "**"))
	}
	return source{}, err
}

// note tells a batch that the step depends on a path's files, since a search of the index opens none of them.
func note(ctx context.Context, g *guard.Guard, path tools.KnowledgePath, found source) {
	step := journal.Delegator(journal.Where(ctx).Step) // a coworker's search is its step's
	for _, root := range roots(g, path) {
		root.NoteSearch(guard.Search{Kind: guard.Sources, Glob: path.Path, Step: step})
		if root == found.guard {
			return
		}
	}
}
