package toolbox

import (
	"context"
	"errors"
	"fmt"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/recipe"
	"praison/internal/tools"
	"praison/internal/tools/packages"
)

// Added is a package that was just installed.
type Added struct {
	packages.Package
	Tools []string `json:"tools"`
}

// AddPackage installs a folder or a git URL, if its tools can be listed. It runs none of the package's Python.
// An empty name is the source's own.
func (h *Host) AddPackage(ctx context.Context, source, name string) (added Added, err error) {
	box := &Toolbox{Host: h, recipe: &recipe.Recipe{}, Env: guard.NewEnv(h.Environ)}
	added.Tools = []string{}
	added.Package, err = packages.Add(ctx, h.Packages, packages.Request{Source: source, Name: name, Env: box.Env,
		Check: func(pkg packages.Package) error {
			catalog, err := box.packageCatalog(ctx, pkg.Dir, packages.Shown(source))
			if err != nil {
				return err
			}
			if added.Tools = append(added.Tools, catalog.Names()...); len(added.Tools) == 0 && catalog.Doubt("") == nil {
				return fault.New(fault.Invalid, "%s defines no tools", packages.Shown(source))
			}
			return nil
		}})
	if err == nil {
		box.warnOfClashes(ctx, added)
	}
	return added, err
}

func (t *Toolbox) packageCatalog(ctx context.Context, dir, label string) (tools.Catalog, error) {
	folder, err := FolderAt(dir)
	if err != nil {
		return nil, err
	}
	folder.Label = label
	sources, _ := t.ownSources(&recipe.Recipe{Folder: folder}, tools.FromPackage)
	registry := tools.NewRegistry(sources...)
	catalog, err := registry.Catalog(ctx, false)
	return catalog, errors.Join(err, registry.Close())
}

// warnOfClashes names each new tool that a built-in or another package also has, and says which one recipes get.
func (t *Toolbox) warnOfClashes(ctx context.Context, added Added) {
	for _, name := range added.Tools {
		if t.Host.Builtins.Find(name) != nil {
			t.Host.User.Notify(fmt.Sprintf("%s is a built-in's name, so recipes get the built-in", name))
		}
	}
	installed, err := packages.Installed(t.Host.Packages)
	for _, other := range installed {
		if other.Name == added.Name {
			continue
		}
		catalog, listErr := t.packageCatalog(ctx, other.Dir, other.Dir)
		err = errors.Join(err, listErr)
		for _, name := range added.Tools {
			if catalog.Find(name) != nil {
				t.Host.User.Notify(fmt.Sprintf("the package %s also has %s; recipes get the one from %s", other.Name, name, min(other.Name, added.Name)))
			}
		}
	}
	if err != nil {
		t.Host.User.Notify(err.Error())
	}
}
