package skills

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/tools"
)

const (
	mainFile = "SKILL.md"
	// maxDepth lets skills be sorted into folders, and ends a loop of symlinks.
	maxDepth = 3
)

// places lists where skills are kept, in a recipe's folder and in a workspace.
func places() []string {
	return []string{"skills", ".agents/skills", ".claude/skills", ".praisonai/skills"}
}

// Folders returns where a workspace's skills are kept.
func Folders(workspace string) []string {
	folders := places()
	for i, place := range folders {
		folders[i] = filepath.Join(workspace, place)
	}
	return folders
}

// skill is a folder that has a SKILL.md.
type skill struct {
	header
	files  fs.FS  // the recipe's folder or the workspace
	dir    string // in files
	main   string // SKILL.md, in the letter case that it has
	own    bool   // it is the recipe's
	broken error  // why its SKILL.md cannot be used
}

// guarded shows a folder as its guard does, so that no symlink leads out of it or to a hidden file.
type guarded struct{ guard *guard.Guard }

func (g guarded) Open(name string) (fs.File, error) {
	file, err := g.guard.Open(name)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (g guarded) ReadDir(name string) ([]fs.DirEntry, error) {
	g.guard.NoteSearch(guard.Search{Kind: guard.ListFolder, Dir: name, NamesOnly: true})
	return fs.ReadDir(struct{ fs.FS }{g}, name)
}

// discover finds the recipe's skills and, if asked, the workspace's. Of two with one name the first wins.
func discover(ctx context.Context, run *tools.Run, workspace bool) ([]skill, error) {
	var recipe, others []skill
	for _, place := range places() {
		files := run.Recipe
		if view := run.Guard.RecipeView(); view != nil {
			files = guarded{view}
			// Where the recipe's folder is also the workspace, what a model could have written is not the author's.
			if run.Guard.Protection(filepath.Join(run.Guard.Policy.RecipeDir, place)) == guard.Open {
				files = nil
			}
		}
		if files != nil {
			found, err := search(ctx, skill{files: files, dir: place, own: true}, 0)
			if err != nil {
				return nil, err
			}
			recipe = append(recipe, found...)
		}
		if workspace {
			found, err := search(ctx, skill{files: guarded{run.Guard}, dir: place}, 0)
			if err != nil {
				return nil, err
			}
			others = append(others, found...)
		}
	}
	all := append(recipe, others...)
	slices.SortStableFunc(all, func(a, b skill) int { return cmp.Compare(a.name, b.name) })
	return slices.CompactFunc(all, func(a, b skill) bool { return a.name == b.name }), nil
}

// search returns the skill at s.dir, or else those below it.
func search(ctx context.Context, s skill, depth int) ([]skill, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.name = path.Base(s.dir)
	info, err := fs.Stat(s.files, s.dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return nil, nil
	}
	entries, err := fs.ReadDir(s.files, s.dir)
	if err != nil {
		s.broken = err
		return []skill{s}, nil
	}
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), mainFile) }); i >= 0 {
		s.main = entries[i].Name()
		s.load()
		return []skill{s}, nil
	}
	var all []skill
	for _, entry := range entries {
		if entry.Type().IsRegular() || ignored(entry.Name()) || depth == maxDepth {
			continue
		}
		found, err := search(ctx, skill{files: s.files, dir: path.Join(s.dir, entry.Name()), own: s.own}, depth+1)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func (s *skill) load() {
	file := path.Join(s.dir, s.main)
	text, err := readText(s.files, file)
	var found header
	if err == nil {
		found, err = parseHeader(file, text)
	}
	s.name = cmp.Or(found.name, s.name)
	s.description = found.description
	s.broken = err
}

func ignored(name string) bool {
	return strings.HasPrefix(name, ".") || name == "node_modules" || name == "__pycache__"
}

func pick(all []skill, name string) (skill, error) {
	var names []string
	for _, s := range all {
		if strings.EqualFold(s.name, strings.TrimSpace(name)) {
			return s, nil
		}
		names = append(names, s.name)
	}
	return skill{}, fault.New(fault.Invalid, "there is no skill named %q", name).WithHint("skills_list shows them").Suggest(name, names)
}

// path returns where a file of the skill is in s.files. No file means its SKILL.md.
func (s skill) path(file string) (string, error) {
	if file == "" || strings.EqualFold(path.Clean(file), mainFile) {
		file = cmp.Or(s.main, mainFile)
	}
	if !filepath.IsLocal(file) || path.Clean(file) == "." {
		return "", fault.New(fault.Invalid, "%q is not a file inside the skill", file).WithHint("give a path such as references/api.md")
	}
	return path.Join(s.dir, filepath.ToSlash(file)), nil
}

// onDisk returns the skill's folder as a command would name it, or "" if it is embedded.
func (s skill) onDisk(run *tools.Run) string {
	policy := run.Guard.Policy
	switch {
	case !s.own || policy.RecipeDir == policy.Workspace:
		return s.dir
	case policy.RecipeDir == "":
		return ""
	}
	return filepath.Join(policy.RecipeDir, s.dir)
}
