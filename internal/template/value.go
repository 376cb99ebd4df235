// Package template fills the placeholders of a recipe's texts.
// A value goes in once and is never scanned again, so text from a caller, a tool or a model stays text.
package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"praison/internal/yamldoc"
)

// Value is a variable or a step's output: plain text, or a JSON value kept as it was written.
type Value struct {
	Text string
	JSON bool

	parsed *parsed // nil unless Cached
}

// Lookup finds a variable. It returns false for one that does not exist.
type Lookup func(name string) (Value, bool, error)

// None is the Lookup that has no variables.
func None(string) (Value, bool, error) { return Value{}, false, nil }

// FromJSON returns the value of valid JSON. A JSON string becomes plain text.
func FromJSON(raw []byte) Value {
	var text string
	if len(raw) > 0 && raw[0] == '"' && json.Unmarshal(raw, &text) == nil {
		return Value{Text: text}
	}
	return Value{Text: string(raw), JSON: true}
}

// List returns the JSON list of items.
func List(items []Value) Value {
	raw := make([]string, len(items))
	for i, item := range items {
		raw[i] = item.Raw()
	}
	return Value{Text: "[" + strings.Join(raw, ",") + "]", JSON: true}
}

// Raw returns the value as JSON.
func (v Value) Raw() string {
	if v.JSON {
		return v.Text
	}
	return yamldoc.Encode(v.Text)
}

// MarshalJSON gives text as a string, and JSON as itself.
func (v Value) MarshalJSON() ([]byte, error) { return []byte(v.Raw()), nil }

// UnmarshalJSON undoes MarshalJSON.
func (v *Value) UnmarshalJSON(raw []byte) error {
	*v = FromJSON(raw)
	return nil
}

// Bare returns the value's JSON without what a model writes around it: an introduction that ends with a colon,
// or one code fence and the words outside it. If that is not valid, it returns what was meant to be.
func (v Value) Bare() (text string, valid bool) {
	text = strings.TrimSpace(v.Text)
	if v.JSON || json.Valid([]byte(text)) {
		return text, true
	}
	if i := strings.IndexAny(text, "[{"); i > 0 && strings.HasSuffix(strings.TrimSpace(text[:i]), ":") && json.Valid([]byte(text[i:])) {
		return text[i:], true
	}
	// The fence ends at the last mark, since the JSON's own strings may hold some.
	_, rest, _ := strings.Cut(text, "```")
	end := strings.LastIndex(rest, "```")
	if end < 0 {
		return text, false
	}
	text = strings.Trim(rest[:end], "`")
	if len(text) >= len("json") && strings.EqualFold(text[:len("json")], "json") {
		text = text[len("json"):]
	}
	text = strings.TrimSpace(text)
	return text, json.Valid([]byte(text))
}

func fromResult(r gjson.Result) Value {
	if r.Type == gjson.String {
		return Value{Text: r.Str}
	}
	return Value{Text: r.Raw, JSON: true}
}

// Field returns a field of an object, or an item of a list by its index from 0.
// Its error goes on from the value's name: "report" + " " + error.
func (v Value) Field(key string) (Value, error) {
	v = v.Cached()
	data, ok := v.Data()
	if !ok {
		return Value{}, fmt.Errorf("has no field %q: it is not a JSON object but %s", key, v.Excerpt())
	}
	keys, fields := v.fields()
	switch field, found := fields[key]; {
	case found:
		return field, nil
	case data.IsArray():
		return Value{}, fmt.Errorf("has no item %q: it is a list of %d, counted from 0", key, len(keys))
	default:
		return Value{}, fmt.Errorf("has no field %q, only %.40q", key, keys[:min(len(keys), 20)])
	}
}

// Excerpt quotes the start of the value, for a message.
func (v Value) Excerpt() string {
	if start := fmt.Sprintf("%.60s", v.Text); len(start) < len(v.Text) {
		return strconv.Quote(start + "…")
	}
	return strconv.Quote(v.Text)
}

// Items returns the elements of a list, for a loop. An object with exactly one list in it stands for that list,
// a Markdown list for its entries, and any other text for its lines that are not blank.
func (v Value) Items() ([]Value, error) {
	data, ok := v.Data()
	if !ok {
		return v.lines()
	}
	if data.IsObject() {
		var lists []gjson.Result
		for _, field := range data.ForEach {
			if field.IsArray() {
				lists = append(lists, field)
			}
		}
		if len(lists) != 1 {
			return nil, fmt.Errorf("it is an object with %d lists in it, not a list", len(lists))
		}
		data = lists[0]
	}
	var items []Value
	for _, item := range data.ForEach {
		items = append(items, fromResult(item))
	}
	return items, nil
}

func (v Value) lines() ([]Value, error) {
	text := strings.TrimSpace(v.Text)
	if v.JSON {
		return nil, fmt.Errorf("it is %s, not a list", text)
	}
	rest, bracket := strings.CutPrefix(text, "[")
	if bracket && strings.IndexAny(strings.TrimSpace(rest), `"'{`) == 0 || strings.HasPrefix(text, "```json") {
		return nil, errors.New("it starts like a JSON list but is not valid JSON: " + v.Excerpt())
	}
	items := markdownItems(text)
	if items != nil {
		return items, nil
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			items = append(items, Value{Text: line})
		}
	}
	return items, nil
}

// markdownItems returns the entries of a text that is one bulleted or numbered list, each with the lines indented
// under it, or nil. A model puts a lead-in that ends in a colon before its list, and a closing line after it.
func markdownItems(text string) []Value {
	marker := regexp.MustCompile(`(?m)^(?:[-*•]|\d+[.)])[ \t]+`)
	entries := marker.Split(strings.ReplaceAll(text, "\r\n", "\n"), -1)
	lead, entries := strings.TrimSpace(entries[0]), entries[1:]
	if len(entries) == 0 || lead != "" && !strings.HasSuffix(lead, ":") {
		return nil
	}
	last := &entries[len(entries)-1]
	if i := strings.LastIndex(*last, "\n\n"); i >= 0 && !strings.Contains((*last)[i+2:], "\n") && !indented((*last)[i+2:]) {
		*last = (*last)[:i]
	}
	var items []Value
	for _, entry := range entries {
		if slices.ContainsFunc(strings.Split(entry, "\n")[1:], func(line string) bool { return !indented(line) }) {
			return nil
		}
		items = append(items, Value{Text: strings.TrimSpace(entry)})
	}
	return items
}

func indented(line string) bool { return line == "" || line[0] == ' ' || line[0] == '\t' }
