package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"praison/internal/dirtree"
	"praison/internal/fault"
)

// maxLinks is how many dangling symlinks one path may pass through.
const maxLinks = 40

const separator = string(filepath.Separator)

type pathState struct {
	once   sync.Once
	layout *layout
	extra  []string // from Protect

	viewOnce sync.Once
	view     *Guard
	isView   bool // this guard is another's RecipeView
}

// Resolve returns the absolute, symlink-free form of a path that may be read or, with write set, changed.
// The path is relative to the workspace, or absolute and inside it. It need not exist.
func (g *Guard) Resolve(path string, write bool) (string, error) {
	return g.resolve(path, write, realPath)
}

// ResolveEntry is Resolve for an entry that is to be moved or removed: a last symlink stands for itself.
func (g *Guard) ResolveEntry(path string) (string, error) {
	return g.resolve(path, true, func(abs string) (string, error) {
		if abs == g.Policy.Workspace {
			return abs, nil
		}
		dir, err := realPath(filepath.Dir(abs))
		return filepath.Join(dir, filepath.Base(abs)), err
	})
}

func (g *Guard) resolve(path string, write bool, follow func(string) (string, error)) (string, error) {
	if strings.ContainsRune(path, 0) {
		return "", fmt.Errorf("the path %q holds a NUL character", path)
	}
	typed := filepath.Clean(path)
	if home := g.Env.Get("HOME"); home != "" && (typed == "~" || strings.HasPrefix(typed, "~"+separator)) {
		typed = filepath.Join(home, typed[1:])
	}
	if !filepath.IsAbs(typed) {
		typed = filepath.Join(g.Policy.Workspace, typed)
	}
	abs, err := follow(typed)
	_, typedInside := dirtree.Below(g.Policy.Workspace, typed)
	if err != nil && typedInside {
		return "", PathError(path, err)
	}
	if _, inside := dirtree.Below(g.Policy.Workspace, abs); err != nil || !inside {
		if g.paths.isView {
			return "", fault.New(fault.Denied, "%s is outside the recipe's folder", path)
		}
		return "", fault.New(fault.Denied, "%s is outside the workspace", path).
			WithHint("to allow it, run with --workspace set to a folder that holds it")
	}
	// A link named .env is hidden wherever it leads.
	if typedInside && typed != abs {
		if err := g.permit(path, typed, write); err != nil {
			return "", err
		}
	}
	if err := g.permit(path, abs, write); err != nil {
		return "", err
	}
	if g.holdsGitSecret(abs) {
		return "", privateKey().refuse(path)
	}
	return abs, nil
}

// permit refuses a protected path, which the caller knows as shown.
func (g *Guard) permit(shown, abs string, write bool) error {
	switch rule := g.layout().judge(abs); {
	case rule.level == Hidden:
		return rule.refuse(shown)
	case write && g.paths.isView:
		return recipeFolder().refuse(shown)
	case write && rule.level == ReadOnly:
		return rule.refuse(shown)
	case write && g.protects(abs):
		return stepProtected().refuse(shown)
	}
	return nil
}

// Rel returns a resolved path as results show it: relative to the workspace, with slashes.
func (g *Guard) Rel(abs string) string {
	rel, inside := dirtree.Below(g.Policy.Workspace, abs)
	switch {
	case !inside:
		return abs
	case rel == "":
		return "."
	}
	return filepath.ToSlash(rel)
}

// RecipeView returns a guard of paths alone, whose workspace is the recipe's folder: nothing in it can be changed,
// and hidden files stay hidden. It returns nil for an embedded recipe.
func (g *Guard) RecipeView() *Guard {
	g.paths.viewOnce.Do(func() {
		if dir := g.Policy.RecipeDir; dir != "" {
			g.paths.view = New(Policy{Workspace: dir, OwnDirs: g.Policy.OwnDirs, Watcher: g.Policy.Watcher}, g.Env, g.User)
			g.paths.view.paths.isView = true
		}
	})
	return g.paths.view
}

// PathError restates a failure of the system for a path as the caller knows it, without this machine's own folders.
// errors.Is still finds the cause.
func PathError(path string, err error) error {
	if _, ok := errors.AsType[*fault.Error](err); ok || err == nil {
		return err
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", path, failure.Err)
	}
	if failure, ok := errors.AsType[*os.LinkError](err); ok {
		return fmt.Errorf("%s: %w", path, failure.Err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// realPath resolves the symlinks of a clean absolute path whose end may not exist, dangling ones included.
func realPath(abs string) (string, error) {
	links := 0
	var resolve func(string) (string, error)
	resolve = func(abs string) (string, error) {
		resolved, err := filepath.EvalSymlinks(abs)
		missing := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
		if !missing || filepath.Dir(abs) == abs {
			return resolved, err
		}
		dir, err := resolve(filepath.Dir(abs))
		if err != nil {
			return "", err
		}
		abs = filepath.Join(dir, filepath.Base(abs))
		target, err := os.Readlink(abs)
		if err != nil {
			return abs, nil // no link: it does not exist yet
		}
		if links++; links > maxLinks {
			return "", syscall.ELOOP
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		return resolve(filepath.Clean(target))
	}
	return resolve(abs)
}
