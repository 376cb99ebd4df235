package recipe

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"praison/internal/dirtree"
	"praison/internal/fault"
	"praison/internal/recipe/crewai"
	"praison/internal/yamldoc"
)

const maxIncludeDepth = 16

// mainNames lists the files that make a folder a recipe. The first that exists is the recipe.
func mainNames() []string {
	return append([]string{"agents.yaml", "agents.yml", "workflow.yaml", "workflow.yml"}, sidecarNames()...)
}

// sidecarNames lists the files that only describe the recipe beside them.
func sidecarNames() []string { return []string{"recipe.yaml", "recipe.yml", "TEMPLATE.yaml"} }

// Load reads the recipe in a folder or a YAML file, and those that it includes.
// It returns every error at once, joined. No recipe at path is fault.NotFound.
func Load(path string) (*Recipe, error) { return new(loader).load(location{path: path, label: path}) }

// LoadFS is Load for the folder dir of embedded files, whose siblings it may include.
func LoadFS(files fs.FS, dir string) (*Recipe, error) {
	return (&loader{embedded: files}).load(location{path: dir, label: dir})
}

// Finder locates a recipe that is named otherwise than by a path: in embedded files or, if those are nil, on the disk.
// For a path it returns no folder.
type Finder func(ref string) (embedded fs.FS, dir string, err error)

// Load is the package's Load or LoadFS, for a recipe that may name others as the Finder takes them.
func (find Finder) Load(embedded fs.FS, path string) (*Recipe, error) {
	return (&loader{embedded: embedded, find: find}).load(location{path: path, label: path})
}

// loader reads a recipe and all that it includes, each once.
type loader struct {
	embedded fs.FS    // nil for the disk
	find     Finder   // nil if only paths are known
	open     []source // the chain of includes that is being read
	loaded   map[string]outcome
	onKeys   func(what string, keys []string) // hears which keys each construct takes
}

// outcome is what loading a recipe gave.
type outcome struct {
	recipe *Recipe
	err    error
}

// location is a path to look at, and how messages spell it.
type location struct{ path, label string }

// source is a folder that may hold a recipe.
type source struct {
	Folder
	path string // of the folder, for finding its siblings
	file string // the main file; empty if the folder has none at its top
}

func (s source) id() string { return filepath.Join(s.path, s.file) }

func (s source) has(name string) bool {
	info, err := fs.Stat(s.FS, name)
	return err == nil && !info.IsDir()
}

// read parses a YAML file of the folder.
func (s source) read(name string) (*yamldoc.Doc, error) {
	return yamldoc.Read(s.FS, name, filepath.Join(s.Label, name))
}

func (l *loader) load(at location) (*Recipe, error) {
	src, err := l.locate(at)
	if err != nil {
		return nil, err
	}
	if got, ok := l.loaded[src.id()]; ok {
		return got.recipe, got.err
	}
	if err := l.mayOpen(src); err != nil {
		return nil, err
	}
	l.open = append(l.open, src)
	defer func() { l.open = l.open[:len(l.open)-1] }()

	var got outcome
	d := newDecoder(l, src)
	if got.err = d.readDialect(); got.err == nil {
		if got.recipe, got.err = d.finish(); got.err != nil && len(l.open) == 1 && !d.recipe.isCrew {
			got.err = flawed(d.recipe, got.err)
		}
	}
	if l.loaded == nil {
		l.loaded = map[string]outcome{}
	}
	l.loaded[src.id()] = got
	return got.recipe, got.err
}

// notYAML is the error for a program that was named in place of a recipe.
func (s source) notYAML() error {
	file := filepath.Join(s.Label, s.file)
	err := fault.New(fault.Invalid, "%s is a program, and a recipe is a YAML file or a folder", file)
	if slices.ContainsFunc(mainNames(), s.has) {
		return err.WithHint("run the recipe beside it: praison recipe run %s", s.Label)
	}
	if filepath.Ext(file) == ".lua" || s.file == "tools.py" {
		return err.WithHint("to see the tools in its folder: praison tools list %s", s.Label)
	}
	return err.WithHint("run a script with python3 %s, or a CrewAI project with praison recipe run FOLDER", file)
}

// readDialect tells which dialect the source is in, and has that fill in d.recipe.
// It returns only an error that leaves nothing to read; the others gather in the files' Docs.
func (d *decoder) readDialect() error {
	if crew, err := crewai.Read(crewai.Folder(d.source.Folder), d.source.file); err != nil {
		return err
	} else if crew != nil {
		d.crew(crew)
		return nil
	}
	if d.source.file == "" {
		return fault.New(fault.NotFound, "there is no recipe in %s", d.source.Label).
			WithHint("a recipe is a folder with an agents.yaml, or a CrewAI project; `praison recipe init DIR` writes one")
	}
	if filepath.Ext(d.source.file) == ".py" || filepath.Ext(d.source.file) == ".lua" {
		return d.source.notYAML()
	}
	doc, err := d.source.read(d.source.file)
	if err != nil {
		return err
	}
	d.docs = []*yamldoc.Doc{doc}
	d.recipe.File = doc.Name
	d.recipe.Path = filepath.Join(d.source.Dir, d.source.file)
	d.praisonAI(doc.Root())
	return nil
}

func (l *loader) mayOpen(src source) error {
	if i := slices.IndexFunc(l.open, func(each source) bool { return each.id() == src.id() }); i >= 0 {
		var chain []string
		for _, each := range append(slices.Clone(l.open[i:]), src) {
			chain = append(chain, each.name())
		}
		return fault.New(fault.Invalid, "recipes include each other in a cycle: %s", strings.Join(chain, " -> "))
	}
	if len(l.open) > maxIncludeDepth {
		return fault.New(fault.Invalid, "includes are nested deeper than the limit of %d", maxIncludeDepth)
	}
	return nil
}

// name is what the recipe is called unless it says otherwise.
func (s source) name() string {
	if s.file == "" || slices.Contains(mainNames(), s.file) {
		return filepath.Base(s.path)
	}
	return strings.TrimSuffix(s.file, path.Ext(s.file))
}

func (l *loader) stat(name string) (fs.FileInfo, error) {
	if l.embedded != nil {
		return fs.Stat(l.embedded, filepath.ToSlash(name))
	}
	return os.Stat(name)
}

func (l *loader) locate(at location) (source, error) {
	info, err := l.stat(at.path)
	if errors.Is(err, fs.ErrPermission) {
		return source{}, fault.New(fault.Invalid, "cannot read %s: %w", at.label, fs.ErrPermission)
	} else if err != nil {
		return source{}, fault.New(fault.NotFound, "there is no recipe at %s", at.label).
			Suggest(filepath.Base(at.path), l.entries(filepath.Dir(at.path)))
	}
	src := source{Folder: Folder{Label: filepath.Clean(at.label)}, path: filepath.Clean(at.path)}
	if !info.IsDir() {
		src.file = filepath.Base(src.path)
		src.path = filepath.Dir(src.path)
		src.Label = filepath.Dir(src.Label)
	}
	if l.embedded != nil {
		src.FS, err = fs.Sub(l.embedded, filepath.ToSlash(src.path))
	} else if src.Dir, err = dirtree.Real(src.path); err == nil {
		src.FS, src.path = os.DirFS(src.Dir), src.Dir
	}
	if err != nil {
		return source{}, fault.New(fault.Invalid, "cannot read %s: %w", at.label, err)
	}
	if src.file == "" || slices.Contains(sidecarNames(), src.file) {
		if i := slices.IndexFunc(mainNames(), src.has); i >= 0 {
			src.file = mainNames()[i]
		}
	}
	return src, nil
}

// entries lists the names in a folder, for a hint.
func (l *loader) entries(dir string) []string {
	files := l.embedded
	if files == nil {
		files, dir = os.DirFS(dir), "."
	}
	entries, _ := fs.ReadDir(files, filepath.ToSlash(dir))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// include loads the recipe that a step of from names: a bare name is a sibling folder,
// and a path, or a name that no sibling has, starts in from's own folder.
func (l *loader) include(from source, name string) (*Recipe, error) {
	if l.find != nil {
		if embedded, dir, err := l.find(name); err != nil {
			return nil, err
		} else if dir != "" {
			defer func(outer fs.FS) { l.embedded = outer }(l.embedded)
			l.embedded = embedded
			return l.load(location{dir, dir})
		}
	}
	candidates := []string{name, name + ".yaml"}
	if !strings.ContainsAny(name, `/\`) && name != "." && name != ".." {
		candidates = append([]string{filepath.Join("..", name)}, candidates...)
	}
	for _, each := range candidates {
		at := location{filepath.Join(from.path, each), filepath.Join(from.Label, each)}
		if filepath.IsAbs(each) {
			at = location{each, each}
		}
		// Errors quote a file's lines, so a stranger's recipe must not be able to name just any file.
		if info, err := l.stat(at.path); err == nil && (info.IsDir() || slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(each))) {
			return l.load(at)
		}
	}
	missing := fault.New(fault.NotFound, "there is no recipe %q", name)
	if strings.ContainsAny(name, `/\`) {
		var paths []string
		for _, dir := range []string{".", ".."} {
			for _, entry := range l.entries(filepath.Join(from.path, dir)) {
				paths = append(paths, dir+"/"+entry)
			}
		}
		return nil, missing.WithHint("a path starts in the recipe's own folder, %s", from.Label).Suggest(name, paths)
	}
	return nil, missing.WithHint("name a sibling folder, or a folder or YAML file by its path from %s", from.Label).
		Suggest(name, l.entries(filepath.Dir(from.path)))
}
