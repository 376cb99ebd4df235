package recipe

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"praison/internal/fault"
	"praison/internal/template"
	"praison/internal/yamldoc"
)

func (d *decoder) protect(n yamldoc.Node) (patterns []template.Text) {
	for _, item := range n.List() {
		text := d.text(item)
		patterns = append(patterns, text)
		if text.Refs() != nil {
			continue
		}
		if err := checkPattern(text.Source); err != nil {
			_ = item.Errorf("%w", err.Err).WithHint("%s", err.Hint)
		}
	}
	return patterns
}

// Patterns fills in the step's protect.
func (s *Step) Patterns(lookup template.Lookup) (patterns []string, err error) {
	for _, text := range s.Protect {
		filled, err := Fill(lookup, text)
		if err != nil {
			return nil, err
		}
		for _, pattern := range filled {
			if err := checkPattern(pattern); err != nil {
				return nil, err.At(text.Pos)
			}
		}
		patterns = append(patterns, filled...)
	}
	return patterns, nil
}

// checkPattern refuses a pattern that would protect nothing.
func checkPattern(pattern string) *fault.Error {
	first, _, _ := strings.Cut(path.Clean(pattern), "/")
	switch {
	case strings.TrimSpace(pattern) == "" || !doublestar.ValidatePattern(pattern) || pattern[0] == '!':
		return fault.New(fault.Invalid, "protect: %q is not a pattern", pattern).WithHint("write one such as tests/** or *_test.go; none can be negated")
	case first == "" || first == ".." || first == "~":
		return fault.New(fault.Invalid, "protect: %q is not a path within the workspace", pattern).WithHint("write ./NAME for a file at its root")
	}
	return nil
}
