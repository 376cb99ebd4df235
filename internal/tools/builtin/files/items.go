package files

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"praison/internal/guard"
)

// asGlob returns the pattern for what a user wrote. The name of a file stands for itself, and that of a folder for all below it.
func asGlob(g *guard.Guard, written string) string {
	abs, err := g.Resolve(written, false)
	if err != nil {
		return written
	}
	info, err := os.Stat(abs)
	switch {
	case err != nil:
		return written
	case info.IsDir():
		return EscapeGlob(g.Rel(abs)) + "/**"
	}
	return EscapeGlob(filepath.ToSlash(written))
}

// EscapeGlob returns a pattern that matches the text itself. It uses no backslash, which Windows takes for a slash.
func EscapeGlob(text string) string {
	var escaped []byte
	for _, c := range []byte(text) {
		if c == '*' || c == '?' || c == '[' || c == '{' || c == '}' {
			escaped = append(escaped, '[', c, ']')
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}

// Items returns the sorted paths of the files that a glob or a folder gives as rows, or as the items of a loop.
// It leaves out what is hidden or ignored, and what is read-only unless the pattern starts in a folder that is.
func Items(ctx context.Context, g *guard.Guard, written string) ([]string, error) {
	level := guard.Open
	if abs, err := g.Resolve(written, false); err == nil {
		level = g.Protection(abs)
	}
	w := &walk{guard: g}
	w.keeps = func(f found) bool {
		return g.Protection(filepath.Join(g.Policy.Workspace, f.rel)) <= level && !isLitter(path.Base(filepath.ToSlash(f.rel))) && !isKey(f)
	}
	paths, err := findPaths(ctx, w, asGlob(g, written))
	if err != nil {
		return nil, err
	}
	if missed := w.missed(); missed != "" {
		return nil, errors.New(missed)
	}
	return paths, nil
}

// isLitter reports whether a file is one that a desktop or an office program leaves beside the user's own, mostly unseen.
func isLitter(name string) bool {
	return name == ".DS_Store" || name == "Thumbs.db" || name == "desktop.ini" ||
		strings.HasPrefix(name, "._") || strings.HasPrefix(name, "~$") || strings.HasPrefix(name, ".~lock.")
}

// isKey reports whether a file is hidden for what it holds. One that cannot be read fails whoever needs its text.
func isKey(f found) bool {
	file, err := f.in.Open(f.entry)
	if err != nil {
		return false
	}
	defer file.Close()
	var head [512]byte
	n, _ := io.ReadAtLeast(file, head[:], 1)
	return guard.PrivateKey(head[:n])
}

// Below is Items for a caller that goes on without what could not be read, and that opens each file through the guard.
// It opens none itself. Only a folder's files are held to .gitignore, since a name or a glob asks for its own.
func Below(ctx context.Context, g *guard.Guard, written string) (paths, unreadable []string, err error) {
	level, w := guard.Open, &walk{guard: g, noIgnore: true}
	judge := g
	if dir := g.Policy.Workspace; g.IsRecipeView() { // which does not tell the recipe's own files from its data
		judge = guard.New(guard.Policy{Workspace: dir, RecipeDir: dir}, g.Env, g.User)
	}
	if abs, err := g.Resolve(written, false); err == nil {
		info, err := os.Stat(abs)
		level, w.noIgnore = judge.Protection(abs), err != nil || !info.IsDir()
	}
	w.keeps = func(f found) bool { return judge.Protection(filepath.Join(g.Policy.Workspace, f.rel)) <= level }
	if paths, err = findPaths(ctx, w, asGlob(g, written)); err != nil {
		return nil, nil, err
	}
	slices.Sort(w.unreadable)
	return paths, w.unreadable, nil
}
