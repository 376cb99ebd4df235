package eval

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"praison/internal/recipetest"
	"praison/internal/template"
	"praison/internal/yamldoc"
)

// wholeOutput names the output itself, where a field of it could stand.
const wholeOutput = "output"

// expected compares a field of the output with a column.
type expected struct {
	field, column string
	ignoreCase    bool
	within        *tolerance // the two are numbers
	set           bool       // the two are lists, and the score is their F1
}

type tolerance struct {
	size    float64
	percent bool // of the expected number
}

// mark scores an output, which is nil if the recipe failed. An error means that the column's value cannot be compared with any.
func (e expected) mark(output *template.Value, want template.Value) (Mark, error) {
	want = cell(want)
	m := Mark{Name: e.field, Want: &want}
	wanted, isNumber := number(want)
	if e.within != nil && !isNumber && want.Text != "" {
		return m, fmt.Errorf("the column %s has %s, which is no number", e.column, want.Excerpt())
	}
	if output == nil {
		return m, nil
	}
	got, err := e.fieldOf(*output)
	if err != nil {
		m.Reason = "the output " + err.Error()
		return m, nil
	}
	got = cell(got)
	m.Got = &got
	switch given, ok := number(got); {
	case e.set:
		m.Score = f1(e.members(got), e.members(want))
	case e.within != nil && isNumber:
		m.Score = scoreOf(ok && e.within.holds(given, wanted))
	default:
		m.Score = scoreOf(e.equal(got, want))
	}
	if m.Score == 0 && got.JSON && want.Text != "" && !gjson.Parse(want.Text).IsObject() {
		m.Reason = e.fieldHint(gjson.Parse(got.Text))
	}
	return m, nil
}

// fieldHint says what to compare in place of an object, which no label equals. It is empty for any other value.
func (e expected) fieldHint(got gjson.Result) string {
	var fields []string
	if got.IsObject() {
		for key := range got.Keys() {
			fields = append(fields, strings.TrimPrefix(e.field+"."+key.Str, wholeOutput+"."))
		}
	}
	if fields == nil {
		return ""
	}
	return fmt.Sprintf("name one of its fields (%s), as in --expect '%s=%s'", strings.Join(fields, ", "), fields[0], e.column)
}

func scoreOf(right bool) float64 {
	if right {
		return 1
	}
	return 0
}

func (e expected) fieldOf(output template.Value) (_ template.Value, err error) {
	if e.field == wholeOutput {
		return output, nil
	}
	for key := range strings.SplitSeq(strings.TrimPrefix(e.field, wholeOutput+"."), ".") {
		if output, err = output.Field(key); err != nil {
			break
		}
	}
	return output, err
}

// cell is a value as a table would hold it: without spaces at its ends, and empty for null.
func cell(v template.Value) template.Value {
	if v.JSON && v.Text == "null" {
		return template.Value{}
	}
	return template.Value{Text: strings.TrimSpace(strings.ReplaceAll(v.Text, "\r\n", "\n")), JSON: v.JSON}
}

// equal compares texts as texts. A table has no types, so where either side is a number, a boolean, a list or an object,
// the other is read as one too.
func (e expected) equal(got, want template.Value) bool {
	a, b := e.folded(got.Text), e.folded(want.Text)
	if a == b || !got.JSON && !want.JSON {
		return a == b
	}
	if a == "true" || a == "false" || b == "true" || b == "false" {
		x, isBool := yamldoc.ParseBool(a)
		y, alsoBool := yamldoc.ParseBool(b)
		return isBool && alsoBool && x == y
	}
	return gjson.Valid(a) && gjson.Valid(b) && recipetest.SameJSON(gjson.Parse(a), gjson.Parse(b))
}

func (e expected) folded(text string) string {
	if e.ignoreCase {
		return strings.ToLower(text)
	}
	return text
}

func number(v template.Value) (float64, bool) {
	n, err := strconv.ParseFloat(v.Text, 64)
	return n, err == nil && !math.IsNaN(n) && !math.IsInf(n, 0)
}

func (t tolerance) holds(got, want float64) bool {
	size := t.size
	if t.percent {
		size *= math.Abs(want) / 100
	}
	rounding := 1e-15 * max(math.Abs(got), math.Abs(want)) // 1.01 - 1 is a little over 0.01 in binary
	return math.Abs(got-want) <= size+rounding
}

// members reads a JSON list, or else a text with commas, semicolons, bars or line ends between its items.
func (e expected) members(v template.Value) map[string]bool {
	items := strings.FieldsFunc(v.Text, func(r rune) bool { return strings.ContainsRune(",;|\n", r) })
	if list := gjson.Parse(v.Text); list.IsArray() && gjson.Valid(v.Text) {
		items = nil
		for _, item := range list.Array() {
			items = append(items, item.String())
		}
	}
	set := map[string]bool{}
	for _, item := range items {
		set[e.folded(strings.TrimSpace(item))] = true
	}
	delete(set, "")
	return set
}

func f1(got, want map[string]bool) float64 {
	if len(got)+len(want) == 0 {
		return 1
	}
	both := 0
	for item := range got {
		if want[item] {
			both++
		}
	}
	return 2 * float64(both) / float64(len(got)+len(want))
}
