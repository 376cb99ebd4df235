package toolbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"praison/internal/dirtree"
	"praison/internal/recipe"
)

// FolderAt returns a folder on disk as a recipe's.
func FolderAt(dir string) (recipe.Folder, error) {
	abs, err := dirtree.Real(dir)
	return recipe.Folder{FS: os.DirFS(abs), Dir: abs, Label: filepath.ToSlash(filepath.Clean(dir))}, err
}

// HasTools reports whether a folder has a file that defines tools.
func HasTools(folder recipe.Folder) bool {
	inFolder, _ := fs.Glob(folder.FS, pythonFolder+"/*.py") // the pattern is valid
	return has(folder, luaFile) || has(folder, pythonFile) || inFolder != nil
}

// has reports whether a folder has an entry. One that cannot be read counts, so that its error is seen.
func has(folder recipe.Folder, name string) bool {
	if folder.FS == nil {
		return false
	}
	_, err := fs.Lstat(folder.FS, name)
	return !errors.Is(err, fs.ErrNotExist)
}

// Identity tells a recipe from every other on this machine, however its path was typed.
func Identity(r *recipe.Recipe) string {
	if r.Folder.Dir == "" {
		return recipe.ReadyPrefix + r.Name
	}
	return r.Path
}
