package guard

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// recipeNames lists what praison may load from the top of a recipe's folder.
func recipeNames() []string {
	return []string{
		"agents.yaml", "agents.yml", "tasks.yaml", "tasks.yml", "workflow.yaml", "workflow.yml",
		"recipe.yaml", "recipe.yml", "TEMPLATE.yaml", "bot.yaml", "praison.yaml",
		"tools.lua", "tools.py", ".venv", ".env", "skills", "tests",
	}
}

// sources tells the recipe's own files from the user's, in a folder that is both recipe and workspace.
// Code in a language counts only if the recipe has tools in it, since nothing else would load it.
type sources struct {
	top      []string // folded
	lua      bool
	python   bool
	packages map[string]bool // folded names of the folders that tools.py may import from
}

func newSources(dir string, python []string) *sources {
	s := &sources{packages: map[string]bool{}}
	for _, name := range recipeNames() {
		s.top = append(s.top, fold(name))
	}
	s.lua = isFile(filepath.Join(dir, "tools.lua"))
	if s.python = python != nil || isFile(filepath.Join(dir, "tools.py")); !s.python {
		return s
	}
	for _, file := range python {
		top, _, _ := strings.Cut(strings.TrimPrefix(file, dir+string(filepath.Separator)), string(filepath.Separator))
		s.packages[fold(top)] = true
	}
	entries, _ := os.ReadDir(dir) // what cannot be read cannot be imported either
	for _, entry := range entries {
		switch abs := filepath.Join(dir, entry.Name()); {
		case entry.IsDir() && isFile(filepath.Join(abs, "__init__.py")):
			s.packages[fold(entry.Name())] = true
		case strings.HasSuffix(abs, ".py") && isFile(abs):
			code, _ := os.ReadFile(abs)
			s.noteImports(string(code))
		}
	}
	return s
}

// noteImports takes every word of an import line for a folder's name, since a package needs no __init__.py.
func (s *sources) noteImports(code string) {
	for line := range strings.Lines(code) {
		if !containsAny(line, "import", "sys.path") {
			continue
		}
		for word := range strings.FieldsFuncSeq(line, func(r rune) bool {
			return r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
		}) {
			s.packages[fold(word)] = true
		}
	}
}

// holds reports whether praison would load the file at a folded path below the folder.
func (s *sources) holds(rel string) bool {
	rel = filepath.ToSlash(rel)
	top, rest, nested := strings.Cut(rel, "/")
	dir, name := path.Split(rel)
	top, name = plainName(top), plainName(name)
	if slices.Contains(s.top, top) || s.python && top == "__pycache__" {
		return true
	}
	switch path.Ext(name) {
	case ".yaml", ".yml": // a CrewAI project's
		stem := strings.TrimSuffix(name, path.Ext(name))
		return (stem == "agents" || stem == "tasks" || stem == "praison") && plainName(path.Base(dir)) == "config"
	case ".lua":
		return s.lua
	case ".py", ".pyc", ".pyd", ".so":
		// A new top-level module or package would shadow one that tools.py imports.
		return top == "tools" && !strings.Contains(rest, "/") || s.python && (!nested || s.packages[top] || strings.HasPrefix(rest, "__init__."))
	}
	return false
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
