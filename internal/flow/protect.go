package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/recipe"
	"praison/internal/template"
)

// togetherKey is in the context of the steps that run side by side with others.
type togetherKey struct{}

// maxNamed is how many changed files an error names.
const maxNamed = 10

// protect does a step with the paths of its protect read-only. The guard cannot hold Python, an MCP server or a command
// with no sandbox to that, so the files are also compared afterwards.
func (w *walker) protect(ctx context.Context, s *scope, at string, step *recipe.Step) (template.Value, error) {
	if step.Protect == nil {
		return w.failOnce(ctx, s, at, step)
	}
	patterns, err := step.Patterns(s.lookup(w.vars))
	if err != nil {
		return template.Value{}, err
	}
	patterns = append(patterns, w.checkScripts(step, s.lookup(w.vars))...)
	// An event with no status says that the files may have been changed. A resume must not take them for the originals.
	event := journal.Event{Type: journal.Protect, Addr: journal.Addr{Step: at}}
	var once sync.Once
	ctx = guard.WithProtected(ctx, patterns, func() { once.Do(func() { w.Journal.Emit(event) }) })
	g := w.guard.For(ctx)
	before := g.Snapshot()
	event.Hash = journal.Hash(before)
	if past, ok := w.Journal.Past(event.Type, event.Addr); ok && past.Status != fault.Success {
		if past.Hash != event.Hash {
			return template.Value{}, tampered(at, cmp.Or(past.Error, "protected files have changed since the step began"))
		}
		if past.Status == fault.Denied { // they have been restored, but the step's checks saw them changed
			w.Journal.Discard(at)
		}
		guard.Unguarded(ctx)
	}

	value, err := w.failOnce(ctx, s, at, step)
	unguarded := true
	once.Do(func() { unguarded = false })
	if !unguarded && ctx.Value(togetherKey{}) != nil { // a change is then another step's, which may be free to make it
		return value, err
	}
	ended := event
	if changed := differences(before, g.Snapshot()); changed != nil {
		if more := len(changed) - maxNamed; more > 0 {
			changed = append(changed[:maxNamed], fmt.Sprintf("and %d more", more))
		}
		ended.Status = fault.Denied
		ended.Error = "protected files were changed during the step: " + strings.Join(changed, ", ")
		w.Journal.Emit(ended)
		return template.Value{}, tampered(at, ended.Error)
	}
	ended.Status = fault.Success
	if unguarded {
		w.Journal.Emit(ended)
	}
	return value, err
}

// checkScripts returns the patterns of the files that a step's checks run, since a model that rewrites one passes it.
func (w *walker) checkScripts(step *recipe.Step, lookup template.Lookup) (patterns []string) {
	if step.Task == nil {
		return nil
	}
	for _, check := range step.Task.Checks {
		env := map[string]string{}
		for name, text := range check.Env {
			env[name] = text.Preview(lookup) // the check reports a value that is missing
		}
		patterns = append(patterns, w.guard.Scripts(check.Line, check.Cwd.Preview(lookup), env)...)
	}
	return patterns
}

// tampered is unrecoverable, since any later step would take the changed files for the originals.
func tampered(at, cause string) error {
	return fault.New(fault.Denied, "%w", unrecoverable{errors.New(cause)}).
		WithHint("restore them before you resume; to accept them as they are, resume with --from '%s'", at)
}

// differences lists the paths that two snapshots do not agree on.
func differences(before, after map[string]string) (paths []string) {
	for path, was := range before {
		if after[path] != was {
			paths = append(paths, path)
		}
	}
	for path := range after {
		if _, was := before[path]; !was {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}
