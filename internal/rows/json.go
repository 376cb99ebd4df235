package rows

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"praison/internal/template"
)

// headRows is how many objects are searched for the required keys, or for any wanted one, that the first lacks.
const headRows = 1000

func (t *Table) openJSON(start string) error {
	buffered, _ := t.in.Peek(t.in.Buffered())
	firstLine, _, _ := bytes.Cut(bytes.TrimSpace(buffered), []byte("\n"))
	next := t.jsonLines()
	if array := strings.HasPrefix(start, "["); array || string(bytes.TrimSpace(firstLine)) == "{" {
		next = (&splitter{Table: t, line: 1, array: array}).next
	}
	var titles []string
	var columns []Column // of the last object, whose keys the next one is likely to have too
	t.next = func() (Row, bool) {
		value, ok := next()
		keys, row := t.object(value)
		if ok && row.Err == nil && !slices.Equal(keys, titles) {
			named, err := t.names.columns(keys)
			if err != nil {
				return t.broken(row.Line, "%w", err), true
			}
			titles, columns = keys, named
		}
		for i := range row.Fields {
			row.Fields[i].Name = columns[i].Name
		}
		return row, ok
	}
	seen, useful := map[string]bool{}, len(t.names.Names) == 0
	for size := 0; len(t.ahead) < headRows && size < MaxRow; {
		row, ok := t.next()
		if !ok {
			break
		}
		t.ahead = append(t.ahead, row)
		for i, field := range row.Fields {
			size += len(field.Value.Text)
			if !seen[field.Name] {
				t.Columns, seen[field.Name] = append(t.Columns, columns[i]), true
				useful = useful || slices.Contains(t.names.Names, field.Name)
			}
		}
		if row.Err == nil && useful && !slices.ContainsFunc(t.names.Required, func(name string) bool { return !seen[name] }) {
			break
		}
	}
	switch {
	case t.Columns != nil:
		return nil
	case len(t.ahead) > 0 && t.ahead[0].Err != nil:
		return t.ahead[0].Err
	}
	return t.err
}

func (t *Table) jsonLines() func() (line, bool) {
	source := &lines{in: t.in, ended: t.ended}
	return func() (line, bool) {
		for {
			next, ok := source.next()
			if next.text = strings.TrimSuffix(strings.TrimSpace(next.text), ","); !ok || next.long || next.text != "" {
				return next, ok
			}
		}
	}
}

// object returns the keys of a JSON object, and a row of its values. A number keeps its digits.
func (t *Table) object(value line) (keys []string, row Row) {
	if value.long {
		return nil, t.broken(value.number, "%s", tooLong())
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(value.text)); err != nil {
		return nil, t.broken(value.number, "this row is not JSON: %w", err)
	}
	object := gjson.Parse(compact.String())
	if !object.IsObject() {
		return nil, t.broken(value.number, `this row is not a JSON object, such as {"name": "value"}`)
	}
	row.Line, row.Err = value.number, t.checkText(value.number, value.text)
	if row.Err != nil {
		return nil, row
	}
	for key, member := range object.ForEach {
		keys, row.Fields = append(keys, key.Str), append(row.Fields, Field{Value: template.FromJSON([]byte(member.Raw))})
	}
	if len(keys) > MaxColumns {
		return nil, t.broken(value.number, "this row is over the limit of %d keys", MaxColumns)
	}
	return keys, row
}

// splitter finds the elements of an array, or objects that each take several lines, without judging them:
// a decoder could not go on after a broken one.
type splitter struct {
	*Table
	array  bool
	open   bool // within the array
	line   int
	column int  // of the next byte, from 0
	inText bool // the line has had more than white space
}

func (s *splitter) peek() (byte, bool) {
	peeked, err := s.in.Peek(1)
	if err != nil {
		s.ended(err)
		return 0, false
	}
	return peeked[0], true
}

func (s *splitter) skip(c byte) {
	_, _ = s.in.Discard(1)
	s.column, s.inText = s.column+1, s.inText || !isSpace(c)
	if c == '\n' {
		s.line, s.column, s.inText = s.line+1, 0, false
	}
}

func (s *splitter) next() (line, bool) {
	for {
		c, ok := s.peek()
		switch {
		case !ok:
			if s.open && s.err == nil {
				s.err = s.errorAt(s.line, "the file ends before its array does")
			}
			return line{}, false
		case s.array && (c == '[' && !s.open || c == ']' && s.open):
			s.open = !s.open
		case c != ',' && !isSpace(c):
			return s.element(), true
		}
		s.skip(c)
	}
}

func (s *splitter) element() line {
	value, indent := line{number: s.line}, s.column
	var text, nesting []byte
	var quoted, escaped bool
	var last byte
	for c, ok := s.peek(); ok; c, ok = s.peek() {
		if text != nil && !quoted {
			// An object that starts a line no deeper than this one did, where no value can be, is the next row.
			if len(nesting) == 0 && (c == ',' || c == ']' || c == '\n') ||
				!s.inText && s.column <= indent && len(nesting) > 0 && nesting[len(nesting)-1] == '{' && (c == '{' && last != ':' || c == ']') {
				break
			}
		}
		s.skip(c)
		if value.long = len(text) >= MaxRow; !value.long {
			text = append(text, c)
		}
		switch {
		case quoted:
			quoted, escaped = c != '\n' && (c != '"' || escaped), c == '\\' && !escaped
		case c == '"':
			quoted = true
		case (c == '{' || c == '[') && len(nesting) < MaxRow:
			nesting = append(nesting, c)
		case (c == '}' || c == ']') && len(nesting) > 0:
			if nesting = nesting[:len(nesting)-1]; len(nesting) == 0 {
				value.text = string(text)
				return value
			}
		}
		if !isSpace(c) {
			last = c
		}
	}
	value.text = string(text)
	return value
}
