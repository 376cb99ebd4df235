package flow

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/template"
	"praison/internal/tools/builtin/files"
)

// noteSources tells a batch of the files that the step at a path depends on. Outside a batch it does nothing.
func (w *walker) noteSources(s *scope, at string, sources []template.Text) error {
	if len(sources) == 0 || w.guard.Policy.Watcher == nil {
		return nil
	}
	lookup := s.lookup(w.vars)
	literally := func(name string) (template.Value, bool, error) {
		value, ok, err := lookup(name)
		if !value.JSON {
			value = template.Value{Text: files.EscapeGlob(value.Text)}
		}
		return value, ok, err
	}
	for _, source := range sources {
		// A value such as [id].tsx may be a name or a pattern, so both count.
		var globs []string
		for _, values := range []template.Lookup{literally, lookup} {
			glob, err := source.Render(values)
			if err != nil {
				return failed(err)
			}
			globs = append(globs, glob)
		}
		for i, glob := range slices.Compact(globs) {
			g := w.guard
			if own, ok := strings.CutPrefix(glob, "recipe:"); ok {
				g, glob = g.RecipeView(), own
				if g == nil {
					continue // the files of an embedded recipe do not change
				}
			}
			_, err := g.Resolve(glob, false)
			if err == nil && i == 0 && !doublestar.ValidatePattern(filepath.ToSlash(glob)) {
				err = fault.New(fault.Invalid, "%q is not a valid glob", glob)
			}
			if err != nil {
				return fault.New(fault.StatusOf(err), "sources: %w", err).At(source.Pos)
			}
			g.NoteSearch(guard.Search{Kind: guard.Sources, Glob: glob, Step: at})
		}
	}
	return nil
}
