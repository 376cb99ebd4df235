package packages

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/gofrs/flock"

	"praison/internal/fault"
	"praison/internal/guard"
)

// Request is something to install.
type Request struct {
	Source string // a folder, or URL[//FOLDER][@REF]
	Name   string // default: the last part of Source
	Env    *guard.Env
	// Check sees the package before it takes its place, and stops the installation by returning an error.
	Check func(Package) error
}

// Add installs a package under dir, or replaces one of that name that came from the same place.
// If it fails, what was installed stays as it was.
func Add(ctx context.Context, dir string, request Request) (Package, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Package{}, err
	}
	stage, err := staging(dir)
	if err != nil {
		return Package{}, err
	}
	defer os.RemoveAll(stage)
	pkg, err := obtain(ctx, stage, request)
	if err != nil {
		return Package{}, request.Env.RedactError(err)
	}
	raw, err := json.Marshal(manifest{formatVersion, pkg.Origin, pkg.Commit})
	if err != nil {
		return Package{}, err
	}
	ready := filepath.Dir(pkg.Dir)
	if err := os.WriteFile(filepath.Join(ready, manifestFile), raw, 0o666); err != nil {
		return Package{}, err
	}
	unlock, err := lock(ctx, dir)
	if err != nil {
		return Package{}, err
	}
	defer unlock()
	if old, err := read(dir, pkg.Name); err == nil && withoutRef(old.Origin) != withoutRef(pkg.Origin) {
		return Package{}, fault.New(fault.Invalid, "a package named %s is already installed, from %s", pkg.Name, old.Origin).
			WithHint("give this one another with --name, or run praison tools remove %s", pkg.Name)
	}
	if err := request.Check(pkg); err != nil {
		return Package{}, err
	}
	home, old := filepath.Join(dir, pkg.Name), filepath.Join(stage, "old")
	if err := os.Rename(home, old); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Package{}, err
	}
	if err := os.Rename(ready, home); err != nil {
		_ = os.Rename(old, home) // there may have been none
		return Package{}, err
	}
	return read(dir, pkg.Name)
}

// withoutRef is the same for all versions of a package.
func withoutRef(origin string) string {
	if from, err := parseRemote(origin); err == nil {
		return strings.TrimSuffix(strings.TrimRight(from.url, "/"), ".git") + "//" + from.folder
	}
	return origin
}

// obtain puts a request's files in a folder under stage.
func obtain(ctx context.Context, stage string, request Request) (Package, error) {
	pkg := Package{Dir: filepath.Join(stage, "new", filesFolder)}
	var folder string
	if IsGit(request.Source) {
		from, err := parseRemote(request.Source)
		if err != nil {
			return pkg, err
		}
		work := filepath.Join(stage, "git")
		if err := os.Mkdir(work, 0o777); err != nil {
			return pkg, err
		}
		if pkg.Commit, err = (git{work, request.Env}).export(ctx, from); err != nil {
			return pkg, err
		}
		if folder, err = from.inside(work); err != nil {
			return pkg, err
		}
		pkg.Name, pkg.Origin = from.name(), Shown(request.Source)
	} else {
		var err error
		if folder, err = localFolder(request.Source); err != nil {
			return pkg, err
		}
		pkg.Name, pkg.Origin = filepath.Base(folder), folder
	}
	pkg.Name = cmp.Or(request.Name, pkg.Name)
	if err := checkName(pkg.Name); err != nil {
		return pkg, err
	}
	if !slices.ContainsFunc([]string{"tools.lua", "tools.py"}, func(name string) bool {
		_, err := os.Stat(filepath.Join(folder, name))
		return err == nil
	}) {
		return pkg, fault.New(fault.Invalid, "%s has no tools.lua or tools.py", Shown(request.Source)).
			WithHint("name the folder that holds one; within a repository, as URL//FOLDER")
	}
	return pkg, copyFolder(ctx, folder, pkg.Dir, filepath.Dir(stage))
}

func localFolder(source string) (string, error) {
	info, err := os.Stat(source)
	if err != nil {
		return "", fault.New(fault.NotFound, "%w", guard.PathError(source, err)).
			WithHint("name a folder, or a git URL such as https://example.com/team/tools@v1")
	}
	if !info.IsDir() {
		return "", fault.New(fault.Invalid, "%s is a file", source).WithHint("name its folder, %s", filepath.Dir(source))
	}
	return filepath.Abs(source)
}

// checkName keeps a name to what is one visible folder on every system.
func checkName(name string) error {
	const maxLength = 100
	plain := !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
	})
	if !plain || !filepath.IsLocal(name) || len(name) > maxLength || strings.ContainsAny(name[:1], ".-") {
		return fault.New(fault.Invalid, "%q cannot name a package", name).WithHint("choose letters, digits, ., _ and - with --name")
	}
	return nil
}

// Remove uninstalls a package, even one that cannot be read.
func Remove(ctx context.Context, dir, name string) error {
	names, err := installedNames(dir)
	if err != nil {
		return err
	}
	if !slices.Contains(names, name) {
		return fault.New(fault.Invalid, "no package named %q is installed", name).
			WithHint("installed: %s", cmp.Or(strings.Join(names, ", "), "none")).Suggest(name, names)
	}
	unlock, err := lock(ctx, dir)
	if err != nil {
		return err
	}
	defer unlock()
	stage, err := staging(dir)
	if err != nil {
		return err
	}
	return errors.Join(os.Rename(filepath.Join(dir, name), filepath.Join(stage, name)), os.RemoveAll(stage))
}

func lock(ctx context.Context, dir string) (unlock func(), err error) {
	const retry = 20 * time.Millisecond
	file := flock.New(filepath.Join(dir, ".lock"))
	if _, err := file.TryLockContext(ctx, retry); err != nil {
		return nil, err
	}
	return func() { file.Close() }, nil
}
