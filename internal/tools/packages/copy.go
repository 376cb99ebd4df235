package packages

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"praison/internal/atomicfile"
	"praison/internal/fault"
)

// The limits of a package. They stop a slip such as adding a home folder.
const (
	maxFiles = 20_000
	maxBytes = 512 << 20
)

// leftOut reports whether an entry belongs to the author's machine, not to the tools: .git, .env, .venv, caches.
func leftOut(name string) bool {
	return strings.HasPrefix(name, ".") || name == "__pycache__" || name == "node_modules" || name == "venv"
}

// copyFolder copies a package's files, skipping the folder that packages are installed in.
// A link is copied as the file that it leads to, which must be inside from.
func copyFolder(ctx context.Context, from, to, installs string) error {
	root, err := os.OpenRoot(from)
	if err != nil {
		return err
	}
	defer root.Close()
	var count, size int64
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch skip := name != "." && (leftOut(filepath.Base(name)) || filepath.Join(from, name) == installs); {
		case err != nil:
			return err
		case skip && entry.IsDir():
			return fs.SkipDir
		case skip:
			return nil
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(to, name), 0o777)
		}
		info, err := root.Stat(name)
		if err != nil || !info.Mode().IsRegular() {
			return fault.New(fault.Invalid, "%s is neither a file nor a link to a file inside the package", name).
				WithHint("put a copy in its place, or move it away")
		}
		count, size = count+1, size+info.Size()
		if count > maxFiles || size > maxBytes {
			return fault.New(fault.Invalid, "a package may hold %d files and %d MiB", maxFiles, maxBytes>>20).
				WithHint("keep the tools in a folder of their own")
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
		file, err := root.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		return atomicfile.Stream(filepath.Join(to, name), info.Mode().Perm()|0o600, func(w io.Writer) error {
			_, err := io.Copy(w, file)
			return err
		})
	})
}
