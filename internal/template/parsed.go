package template

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// parsed is what has been worked out from a value's text. Copies of the value share it, also across goroutines.
type parsed struct {
	sources []string // the texts that were filled into it

	dataOnce, fieldsOnce, decodedOnce sync.Once

	data    gjson.Result // absent unless there is a JSON object or list
	keys    []string
	fields  map[string]Value
	decoded any
}

// Cached returns the same value, whose JSON is then parsed only once however often it is read.
// Without that, a loop that reads one field of a document would take time in the square of the document's size.
func (v Value) Cached() Value {
	if v.parsed == nil {
		v.parsed = &parsed{}
	}
	return v
}

// MadeFrom returns the value with a record of those that were filled into it.
func (v Value) MadeFrom(parts []Value) Value {
	var sources []string
	for _, part := range parts {
		if part == v {
			return part
		}
		sources = append(append(sources, part.Text), part.Cached().parsed.sources...)
	}
	slices.Sort(sources)
	v.parsed = &parsed{sources: slices.Compact(sources)}
	return v
}

// Holds reports whether the value is a text, or was made from it.
func (v Value) Holds(text string) bool {
	return v.Text == text || v.parsed != nil && slices.Contains(v.parsed.sources, text)
}

// Data returns the JSON object or list that the value is, or that Bare finds in it.
func (v Value) Data() (gjson.Result, bool) {
	p := v.Cached().parsed
	p.dataOnce.Do(func() {
		if text, valid := v.Bare(); valid && strings.IndexAny(text, "[{") == 0 {
			p.data = gjson.Parse(text)
		}
	})
	return p.data, p.data.Exists()
}

// fields returns Data's keys in order, which for a list count from 0, and the value of each.
func (v Value) fields() ([]string, map[string]Value) {
	p := v.Cached().parsed
	p.fieldsOnce.Do(func() {
		data, _ := v.Data()
		p.fields = map[string]Value{}
		for name, field := range data.ForEach {
			if data.IsArray() {
				name.Str = strconv.Itoa(len(p.keys))
			}
			if _, twice := p.fields[name.Str]; !twice {
				p.keys, p.fields[name.Str] = append(p.keys, name.Str), fromResult(field).Cached()
			}
		}
	})
	return p.keys, p.fields
}

// Decoded returns Data as maps and slices, which the caller must not change, and any other JSON as a Go value.
// What is left is returned as text.
func (v Value) Decoded() any {
	p := v.Cached().parsed
	p.decodedOnce.Do(func() {
		if data, ok := v.Data(); ok {
			p.decoded = decode(data)
		} else if p.decoded = v.Text; v.JSON {
			p.decoded = decode(gjson.Parse(v.Text))
		}
	})
	return p.decoded
}

// decode keeps whole numbers whole, which a float would not above 2^53.
func decode(data gjson.Result) any {
	switch {
	case data.IsObject():
		object := map[string]any{}
		for key, value := range data.ForEach {
			object[key.Str] = decode(value)
		}
		return object
	case data.IsArray():
		list := []any{}
		for _, item := range data.ForEach {
			list = append(list, decode(item))
		}
		return list
	}
	if whole, err := strconv.Atoi(data.Raw); err == nil {
		return whole
	}
	return data.Value()
}
