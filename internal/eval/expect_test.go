package eval

import (
	"math"
	"testing"

	"praison/internal/template"
)

func TestMark(t *testing.T) {
	exact, anyCase, set := expected{field: "a"}, expected{field: "a", ignoreCase: true}, expected{field: "a", set: true}
	cent, percent := expected{field: "a", within: &tolerance{size: 0.01}}, expected{field: "a", within: &tolerance{2, true}}
	for _, c := range []struct {
		expected
		got, cell string // JSON, and a table's text
		score     float64
	}{
		{exact, `" billing\n"`, "billing ", 1}, {exact, `"Billing"`, "billing", 0}, {anyCase, `"Billing"`, "billing", 1},
		{exact, `7`, "7.0", 1}, {exact, `7`, "007", 0}, {exact, `"7"`, "7.0", 0}, {exact, `12345678901234567890`, "12345678901234567891", 0},
		{exact, `true`, "TRUE", 1}, {exact, `false`, "no", 1}, {exact, `false`, "", 0}, {exact, `true`, "false", 0},
		{exact, `null`, "", 1}, {exact, `"x"`, "", 0}, {exact, `{"x":1,"y":[2]}`, `{"y": [2], "x": 1}`, 1}, {exact, `[1,2]`, `[2,1]`, 0},
		{cent, `1.01`, "1", 1}, {cent, `1.011`, "1", 0}, {cent, `"0.995"`, "1", 1}, {cent, `"NaN"`, "1", 0}, {cent, `null`, "", 1}, {cent, `0`, "", 0},
		{percent, `-102`, "-100", 1}, {percent, `103`, "100", 0},
		{set, `["a","b","b"]`, "b; c", 0.5}, {set, `["a, b"]`, `["a, b", "c"]`, 2.0 / 3}, {set, `[]`, "", 1}, {set, `"b, a"`, "a|b", 1}, {set, `[]`, "a", 0},
	} {
		m, err := c.mark(&template.Value{Text: `{"a":` + c.got + `}`, JSON: true}, template.Value{Text: c.cell})
		if err != nil || m.Got == nil || math.Abs(m.Score-c.score) > tiny {
			t.Errorf("%s against %q scores %v (%s, %v), not %v", c.got, c.cell, m.Score, m.Reason, err, c.score)
		}
	}
	if _, err := cent.mark(nil, template.Value{Text: "1,50"}); err == nil {
		t.Error("a cell that is no number was scored")
	}
}

func TestTwoSpellingsAreOneLabel(t *testing.T) {
	e := expected{field: wholeOutput, ignoreCase: true}
	var marks []Mark
	for _, pair := range [][2]string{{"spam", "SPAM"}, {"Spam", "HAM"}, {"ham", "ham"}, {"ham", "eggs"}} {
		m, _ := e.mark(&template.Value{Text: pair[1]}, template.Value{Text: pair[0]})
		marks = append(marks, m)
	}
	labels := e.labels(marks)
	if len(labels) != 2 || *labels[0].Precision != 0.5 || labels[0].Confusion[otherLabel] != 1 || *labels[1].Precision != 1 || labels[1].Recall != 0.5 {
		t.Errorf("%+v", labels)
	}
}
