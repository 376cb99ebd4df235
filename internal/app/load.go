package app

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/recipe"
	"praison/internal/toolbox"
	"praison/internal/tools/packages"
	"praison/recipes"
)

// Load reads the recipe that ref names: a folder, a YAML file, a ready recipe or GIT-URL@REF.
// Without fetch it opens no connection, so a git recipe must already be in the cache.
func (h Home) Load(ctx context.Context, ref string, fetch bool) (*recipe.Recipe, error) {
	var find recipe.Finder = func(ref string) (fs.FS, string, error) { return h.find(ctx, ref, fetch) }
	info, err := os.Stat(ref)
	switch ready := slices.Contains(recipes.Names(), ref); {
	case ready && err == nil && info.IsDir():
		return nil, fault.New(fault.Invalid, "%s is both a ready recipe and a folder here", ref).
			WithHint("write ./%s for the folder, or %s%s for the ready recipe", ref, recipe.ReadyPrefix, ref)
	case ready:
		return find.Load(recipes.FS(), ref)
	case err == nil:
		return find.Load(nil, ref)
	}
	embedded, dir, findErr := find(ref)
	switch {
	case findErr != nil:
		return nil, findErr
	case dir == "" && errors.Is(err, fs.ErrNotExist):
		return nil, noRecipe(ref)
	}
	return find.Load(embedded, cmp.Or(dir, ref))
}

func noRecipe(ref string) error {
	return fault.New(fault.NotFound, "there is no recipe %s", ref).
		WithHint("give a folder with an agents.yaml, or a name that praison recipe list shows").Suggest(strings.TrimPrefix(ref, recipe.ReadyPrefix), recipes.Names())
}

// find is a recipe.Finder for ready:NAME and GIT-URL@REF.
func (h Home) find(ctx context.Context, ref string, fetch bool) (fs.FS, string, error) {
	switch name, ready := strings.CutPrefix(ref, recipe.ReadyPrefix); {
	case ready && slices.Contains(recipes.Names(), name):
		return recipes.FS(), name, nil
	case ready:
		return nil, "", noRecipe(ref)
	case !packages.IsGit(ref):
		return nil, "", nil
	}
	if h.FetchLimit != nil {
		var cancel context.CancelFunc
		ctx, cancel = h.FetchLimit(ctx)
		defer cancel()
	}
	dir, err := packages.Checkout(ctx, h.Cache, ref, guard.NewEnv(h.Environ), !fetch)
	return nil, dir, err
}

// LoadTools is Load for a command that needs only tools, so a folder need hold no recipe. An empty ref is no folder at all.
func (h Home) LoadTools(ctx context.Context, ref string, fetch bool) (*recipe.Recipe, error) {
	if ref == "" {
		return &recipe.Recipe{}, nil
	}
	loaded, err := h.Load(ctx, ref, fetch)
	if fault.StatusOf(err) != fault.NotFound {
		return loaded, err
	}
	if folder, folderErr := toolbox.FolderAt(ref); folderErr == nil && toolbox.HasTools(folder) {
		return &recipe.Recipe{Name: filepath.Base(folder.Dir), Folder: folder}, nil
	}
	return nil, err
}
