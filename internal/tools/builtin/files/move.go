package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/tools"
)

type moveArgs struct {
	Path        string `json:"path"`
	Destination string `json:"destination" jsonschema:"the new path"`
}

func moveFile(ctx context.Context, run *tools.Run, args moveArgs) (tools.Result, error) {
	g := run.Guard
	from, info, err := existing(g, args.Path)
	if err != nil {
		return tools.Result{}, err
	}
	to, err := destination(g, args.Destination, from, info)
	if err != nil {
		return tools.Result{}, err
	}
	if err := g.CheckMove(from, to); err != nil {
		return tools.Result{}, err
	}
	if strings.HasPrefix(to, from+string(filepath.Separator)) {
		return tools.Result{}, fault.New(fault.Invalid, "%s cannot be moved into itself", args.Path)
	}
	err = g.Move(ctx, from, to, func() error {
		if there, err := os.Lstat(to); err == nil && !differsInCase(from, info, to, there) {
			return fault.New(fault.Invalid, "%s already exists, so nothing was moved", g.Rel(to)).
				WithHint("choose another destination, or delete it first")
		}
		return nil
	})
	return done(err, "Moved %s to %s.", g.Rel(from), g.Rel(to))
}

// existing resolves an entry that is to be moved or removed.
func existing(g *guard.Guard, name string) (string, fs.FileInfo, error) {
	abs, err := g.ResolveEntry(name)
	if err != nil {
		return "", nil, err
	}
	info, err := os.Lstat(abs)
	return abs, info, explain(g, name, guard.PathError(name, err))
}

// destination resolves where an entry goes. As for mv, a folder means a place in that folder.
func destination(g *guard.Guard, name, from string, info fs.FileInfo) (string, error) {
	if name == "" {
		return "", fault.New(fault.Invalid, "destination is empty")
	}
	to, err := g.ResolveEntry(name)
	if err != nil {
		return "", err
	}
	there, err := os.Stat(to)
	if err == nil && there.IsDir() && !differsInCase(from, info, to, there) ||
		errors.Is(err, fs.ErrNotExist) && !info.IsDir() && os.IsPathSeparator(name[len(name)-1]) {
		return g.ResolveEntry(path.Join(name, filepath.Base(from)))
	}
	return to, nil
}

// differsInCase reports whether two paths are one entry in different letter case, as a file system that ignores case has it.
func differsInCase(from string, info fs.FileInfo, to string, there fs.FileInfo) bool {
	return from != to && strings.EqualFold(from, to) && os.SameFile(info, there)
}
