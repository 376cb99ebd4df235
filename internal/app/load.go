package app

import (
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
	name, explicit := strings.CutPrefix(ref, toolbox.ReadyPrefix)
	ready := slices.Contains(recipes.Names(), name)
	info, err := os.Stat(ref)
	switch {
	case ready && !explicit && err == nil && info.IsDir():
		return nil, fault.New(fault.Invalid, "%s is both a ready recipe and a folder here", ref).
			WithHint("write ./%s for the folder, or %s%s for the ready recipe", ref, toolbox.ReadyPrefix, ref)
	case ready:
		return recipe.LoadFS(recipes.FS(), name)
	case err != nil && packages.IsGit(ref):
		dir, err := packages.Checkout(ctx, h.Cache, ref, guard.NewEnv(h.Environ), !fetch)
		if err != nil {
			return nil, err
		}
		return recipe.Load(dir)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.New(fault.NotFound, "there is no recipe %s", ref).
			WithHint("give a folder with an agents.yaml, or a name that praison recipe list shows").Suggest(name, recipes.Names())
	}
	return recipe.Load(ref)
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
