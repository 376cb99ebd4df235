package flow

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/recipe"
	"praison/internal/template"
)

// CheckOutputFiles refuses, before anything is paid for, each output_file that is known by now and cannot be written.
func CheckOutputFiles(g *guard.Guard, r *recipe.Recipe, vars template.Lookup) error {
	var errs []error
	for step := range r.Walk {
		if name, err := step.OutputFile.Render(vars); err == nil && name != "" {
			_, err := resolve(g, name, step)
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func resolve(g *guard.Guard, name string, step *recipe.Step) (string, error) {
	abs, err := g.Resolve(name, true)
	if err == nil {
		if info, statErr := os.Stat(abs); statErr == nil && info.IsDir() {
			err = fault.New(fault.Invalid, "%q is a folder", name)
		}
	}
	if err != nil {
		return "", fault.New(fault.StatusOf(err), "output_file: %w", err).At(step.OutputFile.Pos)
	}
	return abs, nil
}

// outputFile returns where a step's output goes, relative to the workspace, or "".
// Steps in one line may replace each other's file, but rounds and branches would lose all outputs but one.
// The protect of the steps around it holds for the file, and its own does not, since that is for its tools.
func (w *walker) outputFile(ctx context.Context, s *scope, step *recipe.Step) (string, error) {
	if step.OutputFile.Source == "" {
		return "", nil
	}
	name, err := step.OutputFile.Render(s.lookup(w.vars))
	if err != nil {
		return "", failed(err)
	}
	abs, err := resolve(w.guard.For(ctx), name, step)
	if err != nil {
		return "", err
	}
	w.mu.Lock()
	other := w.writers[abs].current()
	if s.branch.within(other) {
		w.writers[abs], other = s.branch, nil
	}
	w.mu.Unlock()
	if other != nil {
		return "", fault.New(fault.Failed, "output_file %s is also the output_file of %s", name, other.at).
			At(step.OutputFile.Pos).WithHint("give each its own name, with {{loop_index}} for example")
	}
	if w.Claim != nil {
		err = w.Claim(abs)
	}
	return w.guard.Rel(abs), err
}

// branch is a round of a loop or a step of a parallel block. Nil stands for the steps outside any.
type branch struct {
	at     string
	outer  *branch
	joined *atomic.Bool // its loop or block has ended

	repeated bool // it is one of several rounds of a loop
}

// current returns the branch that has taken over from b by now.
func (b *branch) current() *branch {
	for b != nil && b.joined.Load() {
		b = b.outer
	}
	return b
}

// within reports whether a branch is another, or was forked from it.
func (b *branch) within(outer *branch) bool { return b == outer || b != nil && b.outer.within(outer) }

// write saves a step's output. With keep set, a file that is there stays as it is, unless an earlier step has just replaced it.
func (w *walker) write(ctx context.Context, file string, value template.Value, keep bool) error {
	if file == "" {
		return nil
	}
	if _, replaced := w.written.Load(file); keep && !replaced {
		if _, err := os.Stat(filepath.Join(w.guard.Policy.Workspace, file)); err == nil {
			return nil
		}
	}
	w.written.Store(file, true)
	return w.guard.For(ctx).WriteFile(file, []byte(strings.TrimSuffix(value.Text, "\n")+"\n"))
}
