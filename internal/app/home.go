package app

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"praison/internal/document"
	"praison/internal/journal"
)

// Home is where praison keeps its own files, and the environment that it was started with.
type Home struct {
	Config  string // config.yaml and installed packages
	State   string // runs and the store
	Cache   string // checkouts of shared recipes, and the compiled PDF reader
	Environ map[string]string
	// FetchLimit, if set, bounds the time that fetching a recipe may take.
	FetchLimit func(context.Context) (context.Context, context.CancelFunc)

	Documents *document.Reader // for the whole process, so that its runs share the children that read PDFs
}

// FindHome follows PRAISON_HOME, else the XDG variables, else the system's custom. It creates nothing.
func FindHome(environ []string) Home {
	home := findFolders(environ)
	home.Documents = document.NewReader(home.Cache)
	return home
}

func findFolders(environ []string) Home {
	home := Home{Environ: make(map[string]string, len(environ))}
	for _, entry := range environ {
		if name, value, ok := strings.Cut(entry, "="); ok && name != "" {
			if runtime.GOOS == "windows" {
				name = strings.ToUpper(name)
			}
			home.Environ[name] = value
		}
	}
	if dir, err := filepath.Abs(home.Environ["PRAISON_HOME"]); err == nil && home.Environ["PRAISON_HOME"] != "" {
		home.Config, home.State, home.Cache = dir, dir, filepath.Join(dir, "cache")
		return home
	}
	// With no home, these lie where nothing can be written, and never in the current folder.
	user, _ := os.UserHomeDir()
	user = cmp.Or(user, os.DevNull)
	folder := func(xdg, custom, windows, sub string) string {
		if dir := home.Environ[xdg]; filepath.IsAbs(dir) {
			return filepath.Join(dir, "praison")
		}
		if dir := home.Environ[windows]; runtime.GOOS == "windows" && filepath.IsAbs(dir) {
			return filepath.Join(dir, "praison", sub)
		}
		return filepath.Join(user, custom, "praison")
	}
	home.Config = folder("XDG_CONFIG_HOME", ".config", "APPDATA", "")
	home.State = folder("XDG_STATE_HOME", ".local/state", "LOCALAPPDATA", "state")
	home.Cache = folder("XDG_CACHE_HOME", ".cache", "LOCALAPPDATA", "cache")
	return home
}

// ConfigFile is the user's settings.
func (h Home) ConfigFile() string { return filepath.Join(h.Config, "config.yaml") }

// Packages is the folder of installed tool packages.
func (h Home) Packages() string { return filepath.Join(h.Config, "packages") }

func (h Home) storeFile() string { return filepath.Join(h.State, "store.db") }

// Runs is the folder of journals.
func (h Home) Runs() journal.Runs { return journal.Runs(filepath.Join(h.State, "runs")) }
