package sandbox

import (
	"os"
	"path/filepath"
	"strings"
)

// Repository is where the parts of a Git checkout lie.
type Repository struct {
	Top    string // of the working tree
	Dir    string // holds its index
	Common string // holds the objects; it differs from Dir in a linked worktree
}

// FindRepository returns the checkout that holds dir.
func FindRepository(dir string) (Repository, bool) {
	for ; ; dir = filepath.Dir(dir) {
		git := filepath.Join(dir, ".git")
		git = pointsTo(git, "gitdir: ", git)
		if _, err := os.Stat(filepath.Join(git, "HEAD")); err == nil {
			return Repository{dir, git, pointsTo(filepath.Join(git, "commondir"), "", git)}, true
		}
		if dir == filepath.Dir(dir) {
			return Repository{}, false
		}
	}
}

// pointsTo returns the path that a file names after prefix, or otherwise if there is no such file.
func pointsTo(file, prefix, otherwise string) string {
	text, err := os.ReadFile(file)
	target, ok := strings.CutPrefix(strings.TrimSpace(string(text)), prefix)
	switch {
	case err != nil || !ok:
		return otherwise
	case filepath.IsAbs(target):
		return filepath.Clean(target)
	}
	return filepath.Join(filepath.Dir(file), target)
}

// IDSize returns how many bytes an object's id has in the repository that a Git folder belongs to.
func IDSize(dir string) int {
	config, _ := os.ReadFile(filepath.Join(pointsTo(filepath.Join(dir, "commondir"), "", dir), "config")) // the default is SHA-1
	if strings.Contains(strings.ToLower(string(config)), "objectformat = sha256") {
		return 32
	}
	return 20
}
