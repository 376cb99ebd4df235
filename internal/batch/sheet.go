package batch

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"praison/internal/fault"
	"praison/internal/rows"
	"praison/internal/template"
)

// maxFields is how many fields of outputs become columns. An output with others stays whole, as JSON.
const maxFields = 1000

// sheet writes results as a table: the input's columns, the output or its fields, then ok and error.
// It has the input's separator and byte order mark, so the program that saved the one opens the other.
type sheet struct {
	separator byte
	marked    bool

	titles  []string       // of the input's columns
	inputs  map[string]int // their places, by variable
	fields  []string
	outputs map[string]int // the places of fields
	plain   bool           // some output is not an object, so there is a column for it
	grown   bool           // there are columns that the header lacks
}

func newSheet(table *rows.Table, ext string) *sheet {
	s := &sheet{separator: ',', marked: table.Marked, inputs: map[string]int{}, outputs: map[string]int{}, grown: true}
	if ext == ".tsv" {
		s.separator = '\t'
	} else if table.Separator == ';' {
		s.separator = ';'
	}
	for i, column := range table.Columns {
		s.titles, s.inputs[column.Name] = append(s.titles, column.Title), i
	}
	return s
}

func (s *sheet) header(to *bytes.Buffer) {
	s.grown = false
	if s.marked {
		to.WriteString("\uFEFF")
	}
	titles, taken := slices.Clone(s.titles), map[string]bool{}
	for _, title := range titles {
		taken[strings.ToLower(title)] = true
	}
	free := func(title, prefix string) string {
		for taken[strings.ToLower(title)] {
			title = prefix + title
		}
		taken[strings.ToLower(title)] = true
		return title
	}
	last := []string{free("ok", "result_"), free("error", "result_")}
	if s.plain || s.fields == nil {
		last = slices.Insert(last, 0, free("output", "result_"))
	}
	for _, field := range s.fields {
		titles = append(titles, free(field, "output_"))
	}
	s.record(to, append(titles, last...))
}

func (s *sheet) put(to *bytes.Buffer, vars []rows.Field, result Result) {
	output := *cmp.Or(result.Output, &template.Value{})
	var fields []rows.Field
	if output.JSON && strings.HasPrefix(output.Text, "{") {
		fields = rows.Fields(output)
	}
	room := maxFields - len(s.fields)
	for _, field := range fields {
		if _, known := s.outputs[field.Name]; !known {
			room--
		}
	}
	if room < 0 {
		fields = nil
	}
	if fields != nil {
		output = template.Value{}
	} else if result.Output != nil && !s.plain {
		s.plain, s.grown = true, s.grown || s.fields != nil
	}
	cells := slices.Concat(s.cells(vars, &s.titles, s.inputs), s.cells(fields, &s.fields, s.outputs))
	if s.plain || s.fields == nil {
		cells = append(cells, output.Text)
	}
	s.record(to, append(cells, strconv.FormatBool(result.Status == fault.Success), result.Error))
}

// cells puts values in the order of their columns, and adds the columns that are new.
func (s *sheet) cells(values []rows.Field, titles *[]string, places map[string]int) []string {
	cells := make([]string, len(*titles))
	for _, field := range values {
		if _, known := places[field.Name]; !known {
			places[field.Name] = len(cells)
			*titles = append(*titles, field.Name)
			cells = append(cells, "")
			s.grown = true
		}
		if !isNull(field.Value) {
			cells[places[field.Name]] = field.Value.Text
		}
	}
	return cells
}

// record quotes, unlike encoding/csv, around every separator that a spreadsheet might be set to,
// since a cell that it split could begin a formula.
func (s *sheet) record(to *bytes.Buffer, cells []string) {
	for i, cell := range cells {
		if i > 0 {
			to.WriteByte(s.separator)
		}
		if cell = inert(cell); strings.ContainsAny(cell, ",;\t\"\r\n") {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		to.WriteString(cell)
	}
	to.WriteByte('\n')
}

// inert puts an apostrophe before a cell that a spreadsheet would run as a formula. A signed number is none.
func inert(cell string) string {
	text := []rune(strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }))
	if len(text) == 0 || !strings.ContainsRune("=+-@＝＋－＠", text[0]) {
		return cell
	}
	if _, err := strconv.ParseFloat(strings.Replace(string(text), ",", ".", 1), 64); err == nil && unicode.IsDigit(text[len(text)-1]) {
		return cell
	}
	return "'" + cell
}
