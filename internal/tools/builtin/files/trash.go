package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"praison/internal/atomicfile"
	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/plaintext"
	"praison/internal/tools"
)

type pathArgs struct {
	Path string `json:"path"`
}

func deleteFile(ctx context.Context, run *tools.Run, args pathArgs) (tools.Result, error) {
	abs, _, err := existing(run.Guard, args.Path)
	if err != nil {
		return tools.Result{}, err
	}
	if err := run.Guard.CheckMove(abs, ""); err != nil {
		return tools.Result{}, err
	}
	return done(discard(ctx, run, filepath.Dir(abs), filepath.Base(abs)), "Deleted %s.", run.Guard.Rel(abs))
}

func clearFiles(ctx context.Context, run *tools.Run, args pathArgs) (tools.Result, error) {
	g := run.Guard
	abs, err := g.Resolve(args.Path, true)
	if err != nil {
		return tools.Result{}, err
	}
	if abs == g.Policy.Workspace {
		return tools.Result{}, fault.New(fault.Denied, "the workspace itself cannot be cleared").WithHint("name a subfolder")
	}
	dir, info, err := open(g, args.Path)
	if err != nil {
		return tools.Result{}, err
	}
	defer dir.Close()
	if !info.IsDir() {
		return tools.Result{}, fault.New(fault.Invalid, "%s is not a folder", args.Path)
	}
	names, err := dir.Readdirnames(0)
	if err != nil {
		return tools.Result{}, guard.PathError(args.Path, err)
	}
	if len(names) == 0 {
		return tools.Textf("%s is already empty.", g.Rel(abs))
	}
	if err := g.CheckMove(abs, ""); err != nil {
		return tools.Result{}, err
	}
	return done(discard(ctx, run, abs, names...), "Deleted %s from %s.", plaintext.Count(len(names), "item"), g.Rel(abs))
}

// discard moves entries of a resolved folder to the run's trash, where each keeps its path in the workspace.
// Only the user is told where that is: a result that named the run could not be replayed.
func discard(ctx context.Context, run *tools.Run, dir string, names ...string) error {
	if run.Dir == "" {
		return fault.New(fault.Failed, "nothing was deleted: this run has no folder for its trash")
	}
	trash := filepath.Join(run.Dir, "trash")
	bin, err := newBin(trash, run.Guard.Rel(dir))
	if err != nil {
		return fault.New(fault.Failed, "nothing was deleted: %w", guard.PathError("the run's trash", err))
	}
	defer bin.Close()
	run.Guard.User.Notify(fmt.Sprintf("deleted files are kept in %s until the run is pruned", trash))
	for i, name := range names {
		if err := run.Guard.Remove(ctx, filepath.Join(dir, name), atomicfile.Entry{Dir: bin, Name: name}); err != nil {
			return fmt.Errorf("%w (%d of %s deleted)", err, i, plaintext.Count(len(names), "item"))
		}
	}
	return nil
}

// newBin makes the next numbered folder of the trash, so that a path which is deleted twice is kept twice,
// and opens the folder rel in it.
func newBin(trash, rel string) (*os.Root, error) {
	if err := os.MkdirAll(trash, 0o700); err != nil {
		return nil, err
	}
	bins, err := os.ReadDir(trash)
	if err != nil {
		return nil, err
	}
	for n := len(bins) + 1; ; n++ {
		bin := filepath.Join(trash, strconv.Itoa(n))
		if err = os.Mkdir(bin, 0o777); errors.Is(err, fs.ErrExist) {
			continue
		}
		bin = filepath.Join(bin, rel)
		if err == nil {
			err = os.MkdirAll(bin, 0o777)
		}
		if err != nil {
			return nil, err
		}
		return os.OpenRoot(bin)
	}
}
