package recipetest

import (
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"praison/internal/fault"
	"praison/internal/tools"
	"praison/internal/yamldoc"
)

// maxQuoted is how many bytes of a text a failure shows.
const maxQuoted = 600

// matcher is the conditions that a text must meet.
type matcher []condition

type condition struct {
	pos fault.Pos
	// problem returns what is wrong with a text, as the rest of a sentence about it, or "".
	problem func(text string) string
}

// readMatcher reads a text that must be equalled, or a map of conditions.
func readMatcher(n yamldoc.Node) matcher {
	if !n.IsMap() {
		return readEquals(n)
	}
	f := n.Fields()
	m := readConditions(f)
	f.Done(n.Key())
	if len(f.Entries()) == 0 {
		assertsNothing(n)
	}
	return m
}

func assertsNothing(n yamldoc.Node) {
	_ = n.Errorf("%s asserts nothing", n.Key()).WithHint("give it a value, or remove it")
}

func readEquals(n yamldoc.Node) matcher {
	if !n.Exists() {
		if n.Present() {
			assertsNothing(n)
		}
		return nil
	}
	if n.IsScalar() {
		want := plain(n.Text())
		return matcher{{n.Pos(), func(text string) string {
			return unless(plain(text) == want, "is not %s", quote(want))
		}}}
	}
	want := gjson.ParseBytes(n.JSON())
	return matcher{{n.Pos(), func(text string) string {
		return unless(gjson.Valid(text) && SameJSON(want, gjson.Parse(text)), "is not %s", tools.Clip(want.Raw, maxQuoted))
	}}}
}

func readConditions(f *yamldoc.Fields) matcher {
	m := readEquals(f.Get("equals"))
	// each adds a condition for every text under a key.
	each := func(key string, build func(item yamldoc.Node, want string) func(string) string) {
		n := f.Get(key)
		if n.Present() && len(n.List()) == 0 {
			assertsNothing(n)
		}
		for _, item := range n.List() {
			if item.IsScalar() && item.Text() == "" {
				assertsNothing(item)
			}
			m = append(m, condition{item.Pos(), build(item, item.Text())})
		}
	}
	each("contains", func(_ yamldoc.Node, want string) func(string) string {
		return func(text string) string {
			return unless(strings.Contains(unix(text), want), "does not contain %s", quote(want))
		}
	})
	each("not_contains", func(_ yamldoc.Node, want string) func(string) string {
		return func(text string) string {
			return unless(!strings.Contains(unix(text), want), "contains %s", quote(want))
		}
	})
	each("regex", func(item yamldoc.Node, want string) func(string) string {
		pattern, err := regexp.Compile(want)
		if err != nil {
			_ = item.Errorf("%w", err)
		}
		return func(text string) string { return unless(pattern.MatchString(unix(text)), "does not match /%s/", want) }
	})
	if n := f.Get("schema"); structured(n) {
		checker, err := tools.NewChecker(n.JSON())
		if err != nil {
			_ = n.Errorf("this is no JSON Schema: %w", err)
		}
		m = append(m, condition{n.Pos(), func(text string) string {
			err := checker.Check([]byte(text))
			return unless(err == nil, "does not fit the schema: %v", err)
		}})
	}
	if n := f.Get("json"); structured(n) {
		want := gjson.ParseBytes(n.JSON())
		m = append(m, condition{n.Pos(), func(text string) string {
			if !gjson.Valid(text) {
				return "is not JSON"
			}
			return mismatch(want, gjson.Parse(text), "")
		}})
	}
	return m
}

// structured reports whether a value is given, and requires that it is a list or a map with something in it.
func structured(n yamldoc.Node) bool {
	switch {
	case n.IsScalar():
		_ = n.Want("a map or a list")
	case n.IsList() || len(n.Entries()) > 0:
		return true
	case n.Present():
		assertsNothing(n)
	}
	return false
}

// check returns a failure for each condition that the subject's text does not meet.
func (m matcher) check(subject, text string) []Failure {
	var failures []Failure
	for _, c := range m {
		if objection := c.problem(text); objection != "" {
			failures = append(failures, Failure{Message: subject + " " + objection, Pos: c.pos})
		}
	}
	if len(failures) > 0 {
		failures[len(failures)-1].Got = new(tools.Clip(text, 4*maxQuoted))
	}
	return failures
}

func unless(ok bool, format string, args ...any) string {
	if ok {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

func unix(text string) string  { return strings.ReplaceAll(text, "\r\n", "\n") }
func plain(text string) string { return strings.TrimSpace(unix(text)) }
func quote(text string) string { return fmt.Sprintf("%q", tools.Clip(text, maxQuoted)) }

// mismatch says where a JSON value departs from a pattern, or returns "". An object may have more fields than its pattern,
// and {$contains: X} stands for a text with X in it or a list with an item that fits X.
func mismatch(want, got gjson.Result, at string) string {
	differs := func() string {
		place := strings.TrimPrefix(at, ".")
		if !got.Exists() {
			return "has no " + place
		}
		return fmt.Sprintf("has %s%s, where %s is expected", tools.Clip(got.Raw, maxQuoted), unless(at == "", " at %s", place), want.Raw)
	}
	part := want.Map()["$contains"]
	switch {
	case part.Exists():
		if got.IsArray() && slices.ContainsFunc(got.Array(), func(item gjson.Result) bool { return mismatch(part, item, "") == "" }) ||
			got.Type == gjson.String && strings.Contains(got.Str, part.String()) {
			return ""
		}
	case want.IsObject() && got.IsObject():
		fields := got.Map()
		for key, value := range want.ForEach {
			if objection := mismatch(value, fields[key.Str], at+"."+key.Str); objection != "" {
				return objection
			}
		}
		return ""
	case want.IsArray() && got.IsArray() && len(want.Array()) == len(got.Array()):
		items := got.Array()
		for i, value := range want.Array() {
			if objection := mismatch(value, items[i], fmt.Sprintf("%s.%d", at, i)); objection != "" {
				return objection
			}
		}
		return ""
	// YAML makes a number of an id that is typed without quotes.
	case want.Type == gjson.Number && got.Type == gjson.String && want.Raw == got.Str, SameJSON(want, got):
		return ""
	}
	return differs()
}

// SameJSON reports whether two JSON values are equal, whatever the order of keys and the spelling of numbers.
func SameJSON(a, b gjson.Result) bool {
	switch {
	case a.Type != b.Type || a.Exists() != b.Exists() || a.IsArray() != b.IsArray():
		return false
	case a.IsArray():
		return slices.EqualFunc(a.Array(), b.Array(), SameJSON)
	case a.IsObject():
		return maps.EqualFunc(a.Map(), b.Map(), SameJSON)
	case a.Type == gjson.Number && a.Num == b.Num:
		// Large ids differ in digits that a float drops.
		x, whole := new(big.Int).SetString(a.Raw, 10)
		y, alsoWhole := new(big.Int).SetString(b.Raw, 10)
		return !whole || !alsoWhole || x.Cmp(y) == 0
	}
	return a.Type != gjson.Number && a.Str == b.Str
}
