package recording

import (
	"slices"
	"strconv"
	"strings"

	"praison/internal/flow"
	"praison/internal/journal"
)

// Steps has the position of each of a recipe's steps in file order, by its path without rounds.
type Steps map[string]int

// StepsOf returns the steps of a program.
func StepsOf(program *flow.Program) Steps {
	steps := Steps{}
	for i, mark := range program.Marks() {
		steps[mark.Step] = i
	}
	return steps
}

// lack reports whether a path is that of a step which the recipe does not have. A tool alone has no path.
func (s Steps) lack(path string) bool {
	_, known := s[flow.WithoutRounds(path)]
	return path != "" && !known
}

// kinds is the types of a recording's events, as they follow each other in a round.
func kinds() []journal.Type {
	return []journal.Type{journal.Prompt, journal.ModelReply, journal.Exchange}
}

// sort puts events as they would come if nothing ran side by side. Those of one address keep their order.
func (s Steps) sort(events []journal.Event) {
	keys := map[string][]int{}
	key := func(e journal.Event) []int {
		if keys[e.Step] == nil {
			keys[e.Step] = s.key(e.Step)
		}
		return slices.Concat(keys[e.Step], []int{e.Round, e.Call, slices.Index(kinds(), e.Type)})
	}
	slices.SortStableFunc(events, func(a, b journal.Event) int { return slices.Compare(key(a), key(b)) })
}

// key gives each name of a path as its step's position, and then its numbers: a loop's round, or the round and call
// that delegated a task.
func (s Steps) key(path string) []int {
	var key []int
	names := strings.Split(path, "/")
	for i, name := range names {
		numbers, delegated := strings.CutPrefix(name, "#")
		if !delegated {
			key = append(key, s[flow.WithoutRounds(strings.Join(names[:i+1], "/"))])
			_, numbers, _ = strings.Cut(name, "[")
		}
		for digits := range strings.FieldsFuncSeq(numbers, func(r rune) bool { return r < '0' || r > '9' }) {
			n, _ := strconv.Atoi(digits) // the engine counted up to it
			key = append(key, n)
		}
	}
	return key
}
