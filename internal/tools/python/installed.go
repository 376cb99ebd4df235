package python

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"praison/internal/tools"
)

const installedPackage = "praisonai_tools"

// installed is the source of an installed praisonai_tools, whose names only Python can tell.
type installed struct{ *Source }

// Installed returns the source for an installed praisonai_tools. It may start Python for any name that reaches it,
// so it goes last. Where the package or Python is missing, it has no tools.
func Installed(options Options) tools.Source {
	p := projectOf(options)
	p.Package, options.Label = installedPackage, installedPackage
	return installed{newSource(options, p)}
}

// List implements tools.Source. It looks for the package's folder, since the interpreter may be the recipe's own.
func (s installed) List(context.Context) (tools.Listing, error) {
	for _, folder := range siteFolders(s.options) {
		file := filepath.Join(folder, installedPackage, "__init__.py")
		if _, err := os.Stat(file); err == nil {
			unknown := tools.Unknown{Reason: installedPackage + " is installed, and tells its names when it is imported"}
			unknown.Pos.File = file
			return tools.Listing{Unknown: []tools.Unknown{unknown}}, nil
		}
	}
	return tools.Listing{}, nil
}

// Open implements tools.Source.
func (s installed) Open(ctx context.Context, names []string) ([]*tools.Tool, error) {
	if _, missing := Interpreter(s.options); missing != nil {
		return nil, nil
	}
	// With no sign of the package, Python is asked only once every other source has failed to give the name.
	if listing, _ := s.List(ctx); names != nil && listing.Unknown == nil {
		return nil, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if names == nil && len(s.opened) == 0 {
		return s.describe(ctx, nil, true)
	}
	// Each name was asked for before the registry asks for all, which would import a hundred modules for a typo.
	return s.open(ctx, names)
}

// siteFolders lists the folders where the interpreter's packages usually are. It runs nothing.
func siteFolders(options Options) []string {
	venv := environment(options)
	var prefixes []string
	program, err := onPath()
	if venv != "" {
		prefixes = []string{venv}
		program, err = filepath.EvalSymlinks(filepath.Join(venv, "bin", "python"))
	}
	if err == nil && (venv == "" || seesSystem(venv)) {
		linked, _ := filepath.EvalSymlinks(program)
		prefix := filepath.Dir(filepath.Dir(program))
		home, _ := os.UserHomeDir()
		prefixes = append(prefixes, prefix, filepath.Dir(program), filepath.Join(prefix, "local"), filepath.Dir(filepath.Dir(linked)),
			filepath.Join(home, ".local"), filepath.Join(prefix, "versions", "*"), // behind a pyenv shim
			filepath.Join(home, "Library", "Python", "*"))
	}
	folders := append([]string{}, importPath(options)...)
	for _, prefix := range prefixes {
		for _, pattern := range []string{"lib*/python*/*-packages", "Lib/site-packages"} {
			found, _ := filepath.Glob(filepath.Join(prefix, pattern)) // a prefix that is no pattern has no packages to find
			folders = append(folders, found...)
		}
	}
	return folders
}

// seesSystem reports whether a virtual environment also has the packages of the Python that it was made from.
func seesSystem(venv string) bool {
	settings, _ := readSource(filepath.Join(venv, "pyvenv.cfg")) // without it, Python takes the folder for no environment
	return strings.Contains(settings, "include-system-site-packages = true")
}
