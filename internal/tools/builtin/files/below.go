package files

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"praison/internal/guard"
)

// Below is Items for a caller that goes on without what could not be read, and that opens each file through the guard.
// It opens none itself. Only a folder's files are held to .gitignore, since a name or a glob asks for its own.
func Below(ctx context.Context, g *guard.Guard, written string) (paths, unreadable []string, err error) {
	level, w, hits := guard.Open, &walk{guard: g, noIgnore: true}, &firstHits{limit: endless}
	judge := g
	if dir := g.Policy.Workspace; g.IsRecipeView() { // which does not tell the recipe's own files from its data
		judge = guard.New(guard.Policy{Workspace: dir, RecipeDir: dir}, g.Env, g.User)
	}
	if abs, err := g.Resolve(written, false); err == nil {
		info, err := os.Stat(abs)
		level, w.noIgnore = judge.Protection(abs), err != nil || !info.IsDir()
	}
	w.keeps = func(f found) bool { return judge.Protection(filepath.Join(g.Policy.Workspace, f.rel)) <= level }
	if err := findNames(ctx, w, "", asGlob(g, written), false, hits); err != nil {
		return nil, nil, err
	}
	for _, hit := range hits.sorted() {
		paths = append(paths, hit.path)
	}
	slices.Sort(w.unreadable)
	return paths, w.unreadable, nil
}
