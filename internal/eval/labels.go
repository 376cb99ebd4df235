package eval

import (
	"maps"
	"slices"

	"praison/internal/template"
)

// maxLabels is the most different values that a column of labels has.
const maxLabels = 100

// What a confusion matrix has in place of a label.
const (
	otherLabel = "(other)"     // the answer is none of the labels
	noLabel    = "(no answer)" // the recipe failed, or its output lacks the field
	emptyLabel = "(empty)"
)

// Label is how the rows with one expected value were answered. Repeats count each time.
type Label struct {
	Label     string         `json:"label"`
	Count     int            `json:"count"`
	Precision *float64       `json:"precision"` // nil if it was never the answer
	Recall    float64        `json:"recall"`
	Confusion map[string]int `json:"confusion"` // how often each answer was given
}

// labels returns nil unless the column holds labels.
func (e expected) labels(marks []Mark) []Label {
	if e.set || e.within != nil {
		return nil
	}
	var known []template.Value
	names := map[[2]string]string{}
	// name gives two spellings of one label the same name.
	name := func(v template.Value) string {
		key := [2]string{v.Text, v.Raw()[:1]}
		if _, seen := names[key]; !seen {
			i := slices.IndexFunc(known, func(label template.Value) bool { return e.equal(v, label) })
			if i < 0 {
				return otherLabel
			}
			names[key] = labelName(known[i])
		}
		return names[key]
	}
	for _, m := range marks {
		if name(*m.Want) == otherLabel {
			if known = append(known, *m.Want); len(known) > maxLabels {
				return nil
			}
		}
	}
	confusion, given := map[string]map[string]int{}, map[string]int{}
	for _, m := range marks {
		want, got := name(*m.Want), noLabel
		if m.Score == 1 {
			got = want
		} else if m.Got != nil {
			got = name(*m.Got)
		}
		if confusion[want] == nil {
			confusion[want] = map[string]int{}
		}
		confusion[want][got]++
		given[got]++
	}
	var labels []Label
	for _, want := range slices.Sorted(maps.Keys(confusion)) {
		l := Label{Label: want, Confusion: confusion[want]}
		for _, count := range l.Confusion {
			l.Count += count
		}
		right := float64(l.Confusion[want])
		l.Recall = right / float64(l.Count)
		if given[want] > 0 {
			l.Precision = new(right / float64(given[want]))
		}
		labels = append(labels, l)
	}
	return labels
}

func labelName(v template.Value) string {
	if v.Text == "" {
		return emptyLabel
	}
	return v.Text
}

// answers heads the columns of the confusion matrix.
func (s Score) answers() (answers []string) {
	for _, l := range s.Labels {
		answers = append(answers, l.Label)
	}
	for _, extra := range []string{otherLabel, noLabel} {
		if !slices.Contains(answers, extra) && slices.ContainsFunc(s.Labels, func(l Label) bool { return l.Confusion[extra] > 0 }) {
			answers = append(answers, extra)
		}
	}
	return answers
}
