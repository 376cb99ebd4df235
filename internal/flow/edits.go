package flow

import (
	"path"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/plaintext"
)

// Stale compares the marks of an earlier attempt with today's. It returns the first step that must run again with all
// later ones, because it was edited or because from names it, and a test for the journal's paths of those steps.
//
// Finished work that cannot have depended on from is spared: the other rounds of a loop whose round it names and,
// if from is the path of an unfinished step, all but that step.
//
// Marks of another version tell of no edit. A step then keeps its work only where its journaled requests still match.
func Stale(before, now []Mark, from string, unfinished bool) (first string, stale func(path string) bool, err error) {
	edited, forced := 0, len(now)
	for edited < min(len(before), len(now)) && before[edited] == now[edited] {
		edited++
	}
	if len(before) == 0 || before[0].Version != markVersion {
		edited = len(now)
	}
	places := map[string]int{}
	var names []string
	for i, mark := range now {
		places[mark.Step], names = i, append(names, path.Base(mark.Step))
	}
	if from != "" {
		if forced = slices.IndexFunc(now, func(m Mark) bool { return m.Step == WithoutRounds(from) || path.Base(m.Step) == from }); forced < 0 {
			return "", nil, fault.New(fault.Invalid, "--from: the recipe has no step %q", from).
				WithHint("praison recipe info shows the steps").Suggest(from, names)
		}
	}
	if i := min(edited, forced); i < min(len(before), len(now)) && (i == edited || !unfinished) {
		first = now[i].Step
	}
	return first, func(at string) bool {
		place, known := places[WithoutRounds(at)]
		switch {
		case !known || place >= edited:
			return true
		case unfinished:
			return at == from || strings.HasPrefix(at, from+"/") || strings.HasPrefix(at, from+"[")
		}
		return place >= forced && !otherRound(at, from)
	}, nil
}

// otherRound reports whether two paths lie in different rounds of one loop.
func otherRound(a, b string) bool {
	same := plaintext.CommonPrefix(a, b)
	return strings.LastIndexByte(same, '[') > strings.LastIndexByte(same, ']')
}

// WithoutRounds returns the recipe's step that a journal's path belongs to. A delegated task belongs to the step that handed it down.
func WithoutRounds(at string) string {
	names := strings.Split(journal.Delegator(at), "/")
	for i, name := range names {
		names[i], _, _ = strings.Cut(name, "[")
	}
	return strings.Join(names, "/")
}
