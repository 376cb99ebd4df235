package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/tools"
	"praison/internal/wildcard"
)

// maxNames is how many entries ls and glob show a model.
const maxNames = 1000

// most returns a limit on the number of results if a model reads them. Any other caller gets them all.
func most(ctx context.Context, forModel int) int {
	if tools.ForModel(ctx) {
		return forModel
	}
	return endless
}

// Entry is a file or folder in a listing. A symlink that may be followed is described by what it leads to.
type Entry struct {
	Name  string
	IsDir bool
	Size  int64
}

// List returns what is in a folder of the guard's workspace, by name, without what is hidden.
// For a file, it returns that file.
func List(g *guard.Guard, dir string) ([]Entry, error) {
	file, info, err := open(g, dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if !info.IsDir() {
		return []Entry{{filepath.Base(dir), false, info.Size()}}, nil
	}
	g.NoteSearch(guard.Search{Kind: guard.ListFolder, Dir: dir, NamesOnly: true})
	abs, err := g.Resolve(dir, false)
	if err != nil {
		return nil, err
	}
	infos, err := file.Readdir(0)
	if err != nil {
		return nil, guard.PathError(dir, err)
	}
	hides := g.Hides(abs)
	entries := make([]Entry, 0, len(infos))
	for _, info := range infos {
		name := info.Name()
		if hides(name) {
			continue
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			if target, err := g.Resolve(filepath.Join(abs, name), false); err == nil {
				if followed, err := os.Stat(target); err == nil {
					info = followed
				}
			}
		}
		entries = append(entries, Entry{name, info.IsDir(), info.Size()})
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

type lsArgs struct {
	Path string `json:"path,omitempty" jsonschema:"default: the top folder"`
}

func ls(ctx context.Context, run *tools.Run, args lsArgs) (tools.Result, error) {
	run.Guard.NoteSearch(guard.Search{Kind: guard.ListFolder, Dir: args.Path})
	entries, err := List(run.Guard, args.Path)
	if err != nil {
		return tools.Result{}, err
	}
	if len(entries) == 0 {
		return tools.Result{Note: "The folder is empty."}, nil
	}
	var lines []string
	for _, entry := range entries[:min(len(entries), most(ctx, maxNames))] {
		if entry.IsDir {
			lines = append(lines, shown(entry.Name)+"/")
		} else {
			lines = append(lines, fmt.Sprintf("%s (%s)", shown(entry.Name), size(entry.Size)))
		}
	}
	result := tools.Result{Text: strings.Join(lines, "\n")}
	if len(entries) > len(lines) {
		result.Note = fmt.Sprintf("[The first %d of %d entries.]", len(lines), len(entries))
	}
	return result, nil
}

// Glob returns the sorted paths, from the top of the guard's workspace, of all files that match a pattern as a shell
// reads it: * stays in one folder and ** crosses any. It leaves out .git and what is hidden, but not what .gitignore names.
func Glob(ctx context.Context, g *guard.Guard, pattern string) ([]string, error) {
	g.NoteSearch(guard.Search{Kind: guard.FindNames, Glob: pattern, NoIgnore: true})
	w := &walk{guard: g, noIgnore: true}
	paths, err := findPaths(ctx, w, pattern)
	if err != nil {
		return nil, err
	}
	if missed := w.missed(); missed != "" {
		return nil, fmt.Errorf("%s: %s", pattern, missed)
	}
	return append([]string{}, paths...), nil // never nil, which JSON would give a script as null
}

type globArgs struct {
	Pattern  string `json:"pattern" jsonschema:"such as *.md or src/**/*.{js,ts}"`
	Path     string `json:"path,omitempty" jsonschema:"folder to search"`
	NoIgnore bool   `json:"no_ignore,omitempty" jsonschema:"include what .gitignore names"`
}

func glob(ctx context.Context, run *tools.Run, args globArgs) (tools.Result, error) {
	run.Guard.NoteSearch(guard.Search{Kind: guard.FindNames, Dir: args.Path, Glob: args.Pattern, Deep: true, NoIgnore: args.NoIgnore})
	w := &walk{guard: run.Guard, noIgnore: args.NoIgnore}
	hits := &firstHits{limit: most(ctx, maxNames)}
	if err := findNames(ctx, w, args.Path, args.Pattern, true, hits); err != nil {
		return tools.Result{}, err
	}
	var lines []string
	for _, hit := range hits.sorted() {
		lines = append(lines, shown(hit.path))
	}
	var notes []string
	if hits.total > len(lines) {
		notes = append(notes, fmt.Sprintf("[The first %d of %d files. Narrow the pattern or the path.]", len(lines), hits.total))
	}
	return w.result(lines, notes), nil
}

// findPaths returns the sorted paths of all the files that a walk finds with a pattern from the top of the workspace.
func findPaths(ctx context.Context, w *walk, pattern string) ([]string, error) {
	hits := &firstHits{limit: endless}
	if err := findNames(ctx, w, "", pattern, false, hits); err != nil {
		return nil, err
	}
	var paths []string
	for _, hit := range hits.sorted() {
		paths = append(paths, hit.path)
	}
	return paths, nil
}

// findNames walks the part of the folder dir where pattern can match. With deep set, one with no slash matches at any depth.
func findNames(ctx context.Context, w *walk, dir, pattern string, deep bool, hits *firstHits) error {
	if pattern = filepath.ToSlash(pattern); pattern == "" || !doublestar.ValidatePattern(pattern) {
		return badGlob(pattern)
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	named, info, err := open(w.guard, dir)
	if err != nil {
		return err
	}
	named.Close()
	if !info.IsDir() {
		return fault.New(fault.Invalid, "%s is not a folder", dir)
	}
	base, rest := doublestar.SplitPattern(pattern)
	if !filepath.IsAbs(base) {
		base = path.Join(dir, base)
	}
	abs, err := w.guard.Resolve(base, false)
	if err != nil {
		return err
	}
	top, info, err := open(w.guard, base)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer top.Close()
	if !info.IsDir() {
		return nil
	}
	prefix := prefixOf(w.guard.Rel(abs))
	wanted := wildcard.New(rest, deep && !strings.Contains(pattern, "/"))
	depth := strings.Count(prefix+rest, "/")
	if wanted.ByName() || strings.Contains(rest, "**") {
		depth = endless
	}
	w.enters = func(rel string) bool { return strings.Count(rel, "/") < depth }
	w.wants = func(rel, name string) bool { return wanted.Matches(rel[len(prefix):], name) }
	w.visit = func(f found) error {
		if w.keeps == nil || w.keeps(f) {
			hits.add(hit{path: f.rel})
		}
		return nil
	}
	return w.run(ctx, top, w.guard.Rel(abs))
}

func badGlob(pattern string) error {
	return fault.New(fault.Invalid, "%q is not a valid glob", pattern).WithHint("write one such as *.md or src/**/*.{js,ts}")
}
