package eval

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/plaintext"
)

// baseline is what a comparison needs of an earlier Report.
type baseline struct {
	Version  int
	Repeat   int
	Rows     []struct{ Key string }
	Variants []earlierVariant

	file string
}

type earlierVariant struct {
	Name   string
	Scores []struct{ Name string }
	Rows   []struct{ Score float64 }
}

// Comparison is a variant beside its baseline, on the rows that both have.
type Comparison struct {
	Rows     int        `json:"rows"`
	Unpaired int        `json:"unpaired"` // rows that the baseline lacks
	Before   float64    `json:"before"`
	After    float64    `json:"after"`
	Interval [2]float64 `json:"interval"` // of After - Before
	Better   int        `json:"better"`   // rows
	Worse    int        `json:"worse"`
	P        float64    `json:"p_value"`
	Dropped  bool       `json:"dropped"` // by more than chance explains
}

// readBaseline refuses a file that the variants cannot be compared with, before any of them is paid for.
func readBaseline(s *Settings, variants []*Variant) (*baseline, error) {
	data, err := os.ReadFile(s.Baseline)
	if err != nil {
		return nil, fault.New(fault.Invalid, "--baseline: %w", err).WithHint("--out writes one")
	}
	text, err := plaintext.Decode(s.Baseline, data)
	if err != nil {
		return nil, err
	}
	b := &baseline{file: s.Baseline}
	err = json.Unmarshal([]byte(text), b)
	damaged := func(v earlierVariant) bool {
		return len(v.Rows) != len(b.Rows) || slices.ContainsFunc(v.Rows, func(row struct{ Score float64 }) bool { return row.Score < 0 || row.Score > 1 })
	}
	switch {
	case b.Version > reportVersion:
		return nil, b.refuse("use that one", "is of a newer praison")
	case err != nil || b.Version == 0 || len(b.Variants) == 0 || slices.ContainsFunc(b.Variants, damaged):
		return nil, b.refuse("--out writes one", "is not the whole report of an eval")
	case b.Repeat != s.Repeat: // a row's two scores could then not be swapped, which the test rests on
		return nil, b.refuse("give both the same", "has --repeat %d, and this eval has %d", b.Repeat, s.Repeat)
	}
	for _, v := range variants {
		earlier, err := b.variant(v.Name)
		if err != nil {
			return nil, err
		}
		var names []string
		for _, score := range earlier.Scores {
			names = append(names, score.Name)
		}
		if !slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(s.names()))) {
			return nil, b.refuse("make it again with these scores", "was scored by %s, and this eval is by %s", strings.Join(names, ", "), strings.Join(s.names(), ", "))
		}
	}
	return b, nil
}

func (b *baseline) refuse(hint, format string, args ...any) error {
	return fault.New(fault.Invalid, "the baseline %s %s", b.file, fmt.Sprintf(format, args...)).WithHint("%s", hint)
}

// variant returns the baseline's only variant, or else the one with a name.
func (b *baseline) variant(name string) (earlierVariant, error) {
	var names []string
	for _, v := range b.Variants {
		names = append(names, v.Name)
		if v.Name == name || len(b.Variants) == 1 {
			return v, nil
		}
	}
	return earlierVariant{}, b.refuse("it has "+strings.Join(names, ", "), "has no variant %s", name)
}

// compare pairs a variant's rows with the baseline's. The variants share the chance of a false alarm between them.
func (b *baseline) compare(r *Report, v *Variant) (*Comparison, error) {
	earlier, err := b.variant(v.Name)
	if err != nil {
		return nil, err
	}
	scores := map[string]float64{}
	for i, row := range b.Rows {
		scores[row.Key] = earlier.Rows[i].Score
	}
	var before, after []float64
	for i, row := range r.Rows {
		if score, ok := scores[row.Key]; ok {
			before, after = append(before, score), append(after, v.Results[i].Score)
		}
	}
	level := alpha / float64(len(r.Variants))
	if headsAtMost(0, len(before)) > level { // not even a loss of every row would fail the gate
		return nil, b.refuse("rows are paired by all their values; make it from the same rows",
			"shares %s with this eval, which is too few to show any drop", plaintext.Count(len(before), "row"))
	}
	changes := differences(after, before)
	c := &Comparison{Rows: len(before), Unpaired: len(r.Rows) - len(before), Before: mean(before), After: mean(after),
		Interval: differenceInterval(changes), P: dropChance(changes)}
	c.Dropped = c.P <= level
	for _, change := range changes {
		if change > tiny {
			c.Better++
		} else if change < -tiny {
			c.Worse++
		}
	}
	return c, nil
}

func (c *Comparison) String() string {
	text := fmt.Sprintf("the score went from the baseline's %.3f to %.3f on %s (%d worse, %d better)", c.Before, c.After, plaintext.Count(c.Rows, "row"), c.Worse, c.Better)
	if c.Dropped {
		text += fmt.Sprintf(", a drop that chance does not explain (p = %.2g)", c.P)
	} else if c.After < c.Before-tiny {
		text += fmt.Sprintf(", which chance can explain (p = %.2g)", c.P)
	}
	if c.Unpaired > 0 {
		text += "; the baseline lacks " + plaintext.Count(c.Unpaired, "row")
	}
	return text
}
