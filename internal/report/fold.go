package report

import (
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/plaintext"
)

// The most lines that a step lists one by one, and the fewest that are worth a click.
const (
	maxUnfolded = 12
	minFolded   = 3
)

// fold puts the rounds of each long step behind one line. What failed stays in view, and so does the step's last line.
func (s *span) fold() {
	for _, inner := range s.Within {
		inner.fold()
	}
	if s.Kind == "attempt" || s.Kind == "row" || len(s.Within) <= maxUnfolded {
		return
	}
	var shown []*span
	for rest := s.Within; len(rest) > 0; {
		end := slices.IndexFunc(rest, func(inner *span) bool { return inner.Status != fault.Success || inner == rest[len(rest)-1] })
		if end < minFolded {
			shown = append(shown, rest[:end]...)
		} else {
			shown = append(shown, folded(rest[:end]))
		}
		shown, rest = append(shown, rest[end]), rest[end+1:]
	}
	s.Within = shown
}

func folded(spans []*span) *span {
	fold := &span{Kind: "fold", Status: fault.Success, Within: spans, from: spans[0].from, axis: spans[0].axis}
	counts := map[string]int{}
	for _, s := range spans {
		counts[strings.Fields(s.Kind)[0]]++
		if s.to.After(fold.to) {
			fold.to = s.to
		}
	}
	var title []string
	for _, kind := range [][2]string{{"step", "step"}, {"model", "model call"}, {"tool", "tool call"}, {"note", "note"}} {
		if count := counts[kind[0]]; count > 0 {
			title = append(title, plaintext.Count(count, kind[1]))
		}
	}
	fold.Title = strings.Join(title, ", ")
	return fold
}
