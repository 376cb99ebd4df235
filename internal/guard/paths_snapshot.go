package guard

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"praison/internal/dirtree"
)

// Snapshot describes each file that the step's patterns protect, by its path in the workspace: its mode, and a hash of
// its content. It follows links within the workspace, so a change that was made under another name shows too.
func (g *Guard) Snapshot() map[string]string {
	files, followed := map[string]string{}, map[string]bool{}
	buffer := make([]byte, 32<<10)
	var visit func(abs string, kind fs.FileMode)
	visit = func(abs string, kind fs.FileMode) {
		protected := g.protects(abs)
		switch {
		case !protected && !g.leadsToProtected(abs, kind.IsDir()) && abs != g.Policy.Workspace, filepath.Base(abs) == ".git":
		case kind.IsDir():
			entries, err := os.ReadDir(abs)
			if err != nil {
				files[g.Rel(abs)] = "unreadable"
			}
			for _, entry := range entries {
				visit(filepath.Join(abs, entry.Name()), entry.Type())
			}
		case kind == fs.ModeSymlink:
			target := resolved(abs)
			files[g.Rel(abs)] = "link to " + target
			if _, inside := dirtree.Below(g.Policy.Workspace, target); inside && !followed[target] {
				if info, err := os.Stat(target); err == nil {
					followed[target] = true
					visit(abs, info.Mode().Type())
				}
			}
		case protected && kind.IsRegular():
			files[g.Rel(abs)] += describeFile(abs, buffer)
		}
	}
	visit(g.Policy.Workspace, fs.ModeDir)
	return files
}

func describeFile(abs string, buffer []byte) string {
	file, err := os.Open(abs)
	if err != nil {
		return "unreadable"
	}
	defer file.Close()
	hash := sha256.New()
	info, err := file.Stat()
	if err == nil {
		_, err = io.CopyBuffer(hash, struct{ io.Reader }{file}, buffer) // a bare file would make a buffer of its own
	}
	if err != nil {
		return "unreadable"
	}
	return fmt.Sprintf("%s %x", info.Mode(), hash.Sum(nil))
}
