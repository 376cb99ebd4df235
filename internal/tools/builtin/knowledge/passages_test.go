package knowledge

import (
	"strings"
	"testing"

	"praison/internal/document"
)

func TestEachPassageOfATableHasItsHeader(t *testing.T) {
	for name, form := range map[string][2]string{"a.xlsx": {"| Id | Price |\n|---|---|\n", "| 1 | 20 |\n"}, "a.CSV": {"id,price\r\n", "1,20\r\n"}} {
		cut := passages(name, document.Document{{Text: form[0] + strings.Repeat(form[1], 2000)}}, strings.Clone)
		rows := 0
		for _, p := range cut {
			if rows += strings.Count(p.Text, "20"); strings.Count(strings.ToLower(p.Text), "price") != 1 {
				t.Errorf("%s: a passage starts with %.40q", name, p.Text)
			}
		}
		if len(cut) < 3 || rows != 2000 {
			t.Errorf("%s: %d passages have %d rows", name, len(cut), rows)
		}
	}
}

func TestAHeadingWithNothingUnderItCanBeFound(t *testing.T) {
	cut := passages("a.md", document.Document{{Heading: "A", Text: "# A\n"}, {Heading: "A > B", Text: "## B\n"}, {Heading: "C", Text: "# C\ntext"}}, strings.Clone)
	if len(cut) != 2 || cut[0].Heading != "A > B" || cut[1].Text != "text" {
		t.Errorf("got %+v", cut)
	}
}
