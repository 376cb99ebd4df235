package crewai

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/recipe/crewai/pyread"
	"praison/internal/yamldoc"
)

// maxEntries bounds the files and folders that a search for a crew, or for its code, looks at.
const maxEntries = 200_000

func (s Folder) name() string { return filepath.Base(cmp.Or(s.Dir, s.Label)) }

func (s Folder) read(name string) (*yamldoc.Doc, error) {
	return yamldoc.Read(s.FS, name, filepath.Join(s.Label, name))
}

// yamlIn returns the path of a folder's YAML file with that stem, or "".
func (s Folder) yamlIn(dir, stem string) string {
	for _, ext := range []string{".yaml", ".yml"} {
		if name := path.Join(dir, stem+ext); s.isRegular(name) {
			return name
		}
	}
	return ""
}

func (s Folder) holdsCrew(dir string) bool {
	return s.yamlIn(dir, "tasks") != "" && s.yamlIn(dir, "agents") != ""
}

// search visits what is under a folder, without hidden folders, installed packages and build products.
func (s Folder) search(dir string, visit fs.WalkDirFunc) error {
	seen := 0
	return fs.WalkDir(s.FS, dir, func(name string, entry fs.DirEntry, err error) error {
		if seen++; seen > maxEntries {
			return fault.New(fault.NotFound, "%s has over %d files, too many to search for a crew", s.Label, maxEntries).
				WithHint("name the recipe's own folder")
		}
		if err != nil {
			return nil // what cannot be listed is not the user's crew
		}
		if base := entry.Name(); entry.IsDir() && name != dir && (base[0] == '.' || s.isRegular(path.Join(name, "pyvenv.cfg")) ||
			slices.Contains([]string{"node_modules", "site-packages", "__pycache__", "build", "dist"}, base)) {
			return fs.SkipDir
		}
		return visit(name, entry, nil)
	})
}

// findCrew returns the folder with the agents.yaml and tasks.yaml that this folder, or its file, means, or "" if it is no crew.
func (s Folder) findCrew(file string) (string, error) {
	if stem := strings.TrimSuffix(file, path.Ext(file)); file != "" {
		if stem != "agents" && stem != "tasks" || !s.holdsCrew(".") || s.isPraisonAI() {
			return "", nil
		}
		return ".", nil
	}
	var found, labels []string
	err := s.search(".", func(name string, entry fs.DirEntry, _ error) error {
		if entry.IsDir() && strings.EqualFold(entry.Name(), "config") && s.holdsCrew(name) {
			found, labels = append(found, name), append(labels, filepath.Join(s.Label, name))
		}
		return nil
	})
	switch {
	case err != nil || len(found) == 0:
		return "", err
	case len(found) > 1:
		return "", fault.New(fault.Invalid, "there are %d crews in %s", len(found), s.Label).
			WithHint("name one:\n%s", strings.Join(labels, "\n"))
	}
	return found[0], nil
}

// isPraisonAI reports whether the agents.yaml is a whole recipe, to which the tasks.yaml beside it is only data.
func (s Folder) isPraisonAI() bool {
	doc, err := s.read(s.yamlIn(".", "agents"))
	return err == nil && slices.ContainsFunc(doc.Root().Entries(), func(entry yamldoc.Node) bool {
		return slices.Contains([]string{"roles", "steps", "tasks", "includes"}, entry.Key()) ||
			entry.Key() == "agents" && s.name() != "config"
	})
}

// widen makes the folder the whole of the crew's project, where its .env, its .venv and its other modules are.
// It returns the new path of config, and the folders that imports start from.
func (s *Folder) widen(config string) (moved string, roots []string) {
	if s.Dir == "" {
		return config, []string{path.Dir(config), "."}
	}
	exists := func(parts ...string) bool { _, err := os.Stat(filepath.Join(parts...)); return err == nil }
	config = filepath.Join(s.Dir, config)
	code := config
	if strings.EqualFold(filepath.Base(config), "config") {
		code = filepath.Dir(config)
	}
	packages := code
	isTop := func(dir string) bool {
		return filepath.Base(dir) == "src" ||
			slices.ContainsFunc([]string{".git", "pyproject.toml", "requirements.txt", ".env"}, func(name string) bool { return exists(dir, name) })
	}
	// A stray __init__.py at a project's top does not make the folder above it the project.
	for above := filepath.Dir(packages); exists(packages, "__init__.py") && packages != above; above = filepath.Dir(above) {
		if isTop(packages) && !isTop(above) && !exists(above, "__init__.py") {
			break
		}
		packages = above
	}
	project := packages
	for dir := code; dir != filepath.Dir(dir) && !exists(dir, "pyproject.toml") && !exists(dir, ".git"); dir = filepath.Dir(dir) {
		if above := filepath.Dir(dir); filepath.Base(dir) == "src" && (exists(above, "pyproject.toml") || len(above) >= len(s.Dir)) {
			packages, project = dir, above
			break
		}
	}
	if up, _ := filepath.Rel(s.Dir, project); strings.HasPrefix(up, "..") {
		*s = Folder{FS: os.DirFS(project), Dir: project, Label: filepath.Join(s.Label, up)}
	}
	within := func(dir string) string {
		rel, _ := filepath.Rel(s.Dir, dir) // both are absolute
		return filepath.ToSlash(rel)
	}
	return within(config), slices.Compact([]string{within(packages), within(code), within(project), "."})
}

// eachModule visits the Python files and notebooks under a folder, without tests and the folders of other crews.
func (s Folder) eachModule(dir, config string, visit func(name string, text []byte, err error)) error {
	return s.search(dir, func(name string, entry fs.DirEntry, _ error) error {
		base := entry.Name()
		if entry.IsDir() && name != dir && !strings.HasPrefix(config, name+"/") &&
			(base == "test" || base == "tests" || s.holdsCrew(path.Join(name, "config"))) {
			return fs.SkipDir
		}
		if ext := path.Ext(base); (ext == ".py" || ext == ".ipynb") && !strings.HasPrefix(base, "test_") && s.isRegular(name) {
			text, err := fs.ReadFile(s.FS, name)
			visit(name, bytes.ReplaceAll(text, []byte{0}, nil), err) // so that UTF-16 is found, and refused
		}
		return nil
	})
}

// crewCode lists the files under a folder that build crews or agents, those with a @CrewBase class apart.
func (s Folder) crewCode(dir, config string) (classes, others []string, err error) {
	err = s.eachModule(dir, config, func(name string, text []byte, err error) {
		switch has := func(word string) bool { return bytes.Contains(text, []byte(word)) }; {
		case has("@CrewBase"):
			classes = append(classes, name)
		case err != nil || has("crewai") && (has("Crew(") || has("Agent(") || has("Task(")):
			others = append(others, name)
		}
	})
	return classes, others, err
}

// callers lists the files that import one in which a crew is built, other than those that were read.
func (s Folder) callers(crews []*pyread.Crew, read []string, config string) (files []string, err error) {
	if len(crews) == 0 {
		return nil, nil
	}
	imports := func(line string) bool {
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n.,()\ufeff", r) })
		return len(words) > 1 && (words[0] == "from" || words[0] == "import") && words[1] != "crewai" &&
			slices.ContainsFunc(crews, func(crew *pyread.Crew) bool {
				class, _, _ := strings.Cut(crew.Name, ".")
				return slices.Contains(words, strings.TrimSuffix(path.Base(crew.File), ".py")) || slices.Contains(words, class)
			})
	}
	err = s.eachModule(".", config, func(name string, text []byte, _ error) {
		if path.Ext(name) != ".py" || slices.Contains(read, name) {
			return
		}
		for line := range strings.Lines(string(text)) {
			if strings.Contains(line, "import") && imports(line) {
				files = append(files, name)
				return
			}
		}
	})
	return files, err
}

func (s Folder) isRegular(name string) bool {
	info, err := fs.Stat(s.FS, name)
	return err == nil && info.Mode().IsRegular()
}
