// Package rows reads tables as people save them, as a stream: CSV, TSV, JSON Lines, a JSON array or an Excel sheet.
// A batch takes its rows from here, and so does a loop over a file.
package rows

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"path"
	"strings"
	"unicode/utf8"

	"praison/internal/fault"
	"praison/internal/plaintext"
	"praison/internal/template"
	"praison/internal/yamldoc"
)

// The limits of a table.
const (
	MaxRow     = 16 << 20 // bytes
	MaxColumns = 16384    // as many as a spreadsheet has
)

// Row is one record. A broken one has only its Line and Err.
type Row struct {
	Line   int
	Fields []Field
	Err    error
}

// Field is a value of a row, under the name of its variable.
type Field struct {
	Name  string
	Value template.Value
}

// Object returns fields as a JSON object, in their order.
func Object(fields []Field) template.Value {
	members := make([]string, len(fields))
	for i, field := range fields {
		members[i] = yamldoc.Encode(field.Name) + ":" + field.Value.Raw()
	}
	return template.Value{Text: "{" + strings.Join(members, ",") + "}", JSON: true}
}

// Column is a heading as the file spells it, and the variable that it gives.
type Column struct{ Title, Name string }

// Wanted are the variables that a caller looks for. They tell the header from a title above it,
// and a heading that differs from one only in letter case and punctuation takes its name.
type Wanted struct {
	Required []string          // those that have no other source
	Names    []string          // all of them
	Chosen   map[string]string // the heading that the user has picked for a variable
	Sheet    string            // of a workbook; it may be empty where only one has rows
}

// Table is an open file of rows.
type Table struct {
	Columns   []Column // of JSON, the keys of the first rows
	Header    int      // the line of the headings; 0 for JSON
	Skipped   int      // lines above the headings that were not blank
	Separator byte     // 0 for JSON and Excel
	Marked    bool     // the file began with a byte order mark

	name  string
	in    *bufio.Reader
	names namer
	next  func() (Row, bool)
	ahead []Row
	err   error
}

// Open reads as little of a table as shows its columns. name names it in errors.
func Open(r io.Reader, name string, wanted Wanted) (*Table, error) {
	raw := bufio.NewReader(r)
	first, err := raw.Peek(1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fault.New(fault.Invalid, "%w", err)
	}
	t := &Table{name: name, names: newNamer(wanted), Marked: len(first) > 0 && (first[0] == 0xEF || first[0] >= 0xFE),
		in: bufio.NewReaderSize(plaintext.Reader(raw), 64<<10)}
	ext, start := strings.ToLower(path.Ext(name)), t.start()
	switch {
	case start == "PK\x03\x04" || strings.HasPrefix(start, "\xD0\xCF"):
		err = t.openXLSX(t.in, wanted.Sheet)
	case wanted.Sheet != "":
		return nil, t.errorAt(0, "this is not an Excel workbook, so it has no sheet %q", wanted.Sheet)
	case strings.ContainsRune(start, 0):
		return nil, t.errorAt(0, "this is not a text file").WithHint("save it as CSV UTF-8")
	case ext == ".json" && start == "":
		return nil, t.errorAt(0, "this file is empty").WithHint("an array of no rows is []")
	case ext == ".json" || ext == ".jsonl" || ext == ".ndjson", strings.HasPrefix(start, "{"), strings.HasPrefix(start, "[{"),
		strings.HasPrefix(start, "[]"):
		err = t.openJSON(start)
	default:
		err = t.openCSV(ext)
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

// start returns the first few bytes that are not white space, without consuming them.
func (t *Table) start() string {
	var start []byte
	for n := 1; len(start) < 4; n++ {
		peeked, err := t.in.Peek(n)
		if err != nil {
			break
		}
		if c := peeked[n-1]; !isSpace(c) {
			start = append(start, c)
		} else if c == '\n' && len(start) > 0 && string(start) != "[" {
			break // a pipe may have no more yet
		}
	}
	return string(start)
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

// All yields the rows in order, without the empty ones.
func (t *Table) All() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for len(t.ahead) > 0 {
			row := t.ahead[0]
			t.ahead = t.ahead[1:]
			if !yield(row) {
				return
			}
		}
		for row, ok := t.next(); ok && yield(row); row, ok = t.next() {
		}
	}
}

// Err returns what ended All before the end of the file, if anything did.
func (t *Table) Err() error { return t.err }

func (t *Table) errorAt(line int, format string, args ...any) *fault.Error {
	return fault.New(fault.Invalid, format, args...).At(fault.Pos{File: t.name, Line: line})
}

func (t *Table) broken(line int, format string, args ...any) Row {
	return Row{Line: line, Err: t.errorAt(line, format, args...)}
}

// checkText refuses bytes that would reach a model as other letters than the user saw.
func (t *Table) checkText(line int, texts ...string) error {
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return t.errorAt(line, "this line is not UTF-8").WithHint("save the file as UTF-8")
		}
	}
	return nil
}

// ended notes why a read gave nothing more.
func (t *Table) ended(err error) {
	if err != nil && !errors.Is(err, io.EOF) {
		t.err = t.errorAt(0, "%w", err)
	}
}

// Fields undoes Object.
func Fields(object template.Value) (fields []Field) {
	data, _ := object.Data()
	for name, value := range data.ForEach {
		fields = append(fields, Field{Name: name.Str, Value: template.FromJSON([]byte(value.Raw))})
	}
	return fields
}
