package flow

import (
	"slices"
	"testing"
)

func TestStale(t *testing.T) {
	before := []Mark{{"a", "1", markVersion}, {"each", "2", markVersion}, {"each/b", "3", markVersion}, {"each/c", "4", markVersion}, {"d", "5", markVersion}}
	paths := []string{"a", "a/#1.1", "each", "each[0]/b", "each[7]/c", "each[7]/c/#2.1", "d", "each[71]/c"}
	for name, c := range map[string]struct {
		now        []Mark
		from       string
		first      string
		stale      []string
		unfinished bool
	}{
		"unchanged":               {now: before},
		"a step added last":       {now: append(slices.Clone(before), Mark{"e", "6", markVersion})},
		"edited in a loop":        {now: slices.Replace(slices.Clone(before), 3, 4, Mark{"each/c", "x", markVersion}), first: "each/c", stale: paths[4:]},
		"a step removed":          {now: before[1:], first: "each", stale: paths},
		"from a name":             {now: before, from: "b", first: "each/b", stale: paths[3:]},
		"from a path":             {now: before, from: "each/c", first: "each/c", stale: paths[4:]},
		"from one round":          {now: before, from: "each[7]/c", first: "each/c", stale: paths[4:7]},
		"from an unfinished step": {now: before, from: "each[7]/c", unfinished: true, stale: paths[4:6]},
	} {
		first, stale, err := Stale(before, c.now, c.from, c.unfinished)
		if err != nil {
			t.Fatal(err)
		}
		got := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !stale(path) })
		if first != c.first || !slices.Equal(got, c.stale) {
			t.Errorf("%s: from %q, %v", name, first, got)
		}
	}
}

func TestMarksOfAnotherVersionTellOfNoEdit(t *testing.T) {
	first, stale, err := Stale([]Mark{{"a", "1", 0}, {"gone", "2", 0}}, []Mark{{"a", "x", markVersion}}, "", false)
	if err != nil || first != "" || stale("a") || !stale("gone") {
		t.Errorf("from %q (%v): a is stale: %v, gone is: %v", first, err, stale("a"), stale("gone"))
	}
}
