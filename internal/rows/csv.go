package rows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"praison/internal/template"
)

// headLines is how many lines that are not blank are searched for the header.
const headLines = 50

// guess is a record that may be the header, if the file is in its dialect.
type guess struct {
	dialect
	record
	skipped          int
	required, wanted int // variables that it names
	agreeing         int // records with as many cells
}

func (g guess) beats(other guess) bool {
	return cmp.Or(g.required-other.required, g.wanted-other.wanted, g.agreeing-other.agreeing, g.width()-other.width()) > 0
}

func (t *Table) openCSV(ext string) error {
	source := &lines{in: t.in, ended: t.ended}
	separators := []byte(",;\t|")
	if ext == ".tsv" || ext == ".tab" {
		separators = []byte("\t,;|")
	}
	var head []line
	for filled, size := 0, 0; filled < headLines && size < MaxRow; {
		next, ok := source.next()
		if !ok {
			break
		}
		head, size = append(head, next), size+len(next.text)+64
		if empty(next.text) {
			continue
		}
		// A pipe may be slow to bring more, and the rows that it has brought should not wait.
		if filled++; filled > 1 && t.in.Buffered() <= 1 && len(t.names.Required) > 0 &&
			t.header(head, separators).required == len(t.names.Required) {
			break
		}
	}
	header := t.header(head, separators)
	if header.cells == nil {
		return cmp.Or[error](t.err, t.errorAt(0, "there is no header").WithHint("name the columns in the first line"))
	}
	if err := t.setColumns(header); err != nil {
		return err
	}
	source.back = head[header.last:]
	d := header.dialect
	d.single, d.most = len(t.Columns) == 1, len(header.cells)
	t.next = func() (Row, bool) {
		for {
			r, ok := d.read(source)
			// Files that were joined repeat their header.
			if !ok || !r.blank() && (d.single || !slices.Equal(r.cells, header.cells)) {
				return t.row(r), ok
			}
		}
	}
	return nil
}

func (t *Table) setColumns(header guess) (err error) {
	titles := header.cells[:header.width()]
	if err := t.checkText(header.first, titles...); err != nil {
		return err
	}
	if t.Columns, err = t.names.columns(titles); err != nil {
		return t.errorAt(header.first, "%w", err).WithHint("rename one of the columns")
	}
	t.Header, t.Skipped, t.Separator = header.first, header.skipped, header.separator
	return nil
}

// reading is the first records of a file, if it is in a dialect.
type reading struct {
	dialect
	records []record
}

// header finds the header and the dialect of CSV.
func (t *Table) header(head []line, separators []byte) guess {
	var readings []reading
	for _, separator := range separators {
		d, source := dialect{separator: separator, padded: true, most: MaxColumns}, &lines{back: head}
		var records []record
		for r, ok := d.read(source); ok; r, ok = d.read(source) {
			if text := head[r.first-1].text; r.width() > 0 && !empty(text) && !strings.HasPrefix(text, "sep=") {
				records = append(records, r)
			}
		}
		readings = append(readings, reading{d, records})
	}
	best := t.bestHeader(readings, string(separators))
	if best.cells != nil {
		best.padded = strings.Contains(head[best.first-1].text, string(best.separator)+" ")
	}
	return best
}

// bestHeader returns the record that names the most variables. If none names any, shape decides.
func (t *Table) bestHeader(readings []reading, separators string) (best guess) {
	var shaped guess
	for _, reading := range readings {
		d, records := reading.dialect, reading.records
		for i, r := range records {
			g := guess{dialect: d, record: r, skipped: i}
			g.required, g.wanted = t.names.match(r.cells)
			// Under a record that is as full, this one is data that happens to hold a variable's name.
			under := i > 0 && records[i-1].last+1 == r.first && r.width() > 1 && filled(records[i-1]) >= filled(r)
			// A whole line can fold to a name that its cells spell together: first,name.
			split := r.width() == 1 && strings.ContainsAny(r.cells[0], separators)
			if g.wanted > 0 && !under && !split && g.beats(best) {
				best = g
			}
		}
		if g := byShape(d, records); g.beats(shaped) {
			shaped = g
		}
	}
	// One optional name among the data is no reason to pass over a header that has the shape.
	if best.cells == nil || best.required == 0 && best.wanted == 1 && shaped.width() > 1 && shaped.first < best.first {
		best = shaped
	}
	return best
}

// empty reports whether a line has no text, whichever the separator is.
func empty(text string) bool { return strings.Trim(text, ",;\t| ") == "" }

func filled(r record) (count int) {
	for _, cell := range r.cells {
		if strings.TrimSpace(cell) != "" {
			count++
		}
	}
	return count
}

// byShape returns the first record that is as wide as most are. Those above it are a title.
func byShape(d dialect, records []record) guess {
	if len(records) == 0 {
		return guess{}
	}
	counts, usual, fullest := map[int]int{}, 0, 0
	for _, r := range records {
		if counts[len(r.cells)]++; counts[len(r.cells)] >= counts[usual] {
			usual = len(r.cells)
		}
	}
	for _, r := range records {
		if len(r.cells) == usual {
			fullest = max(fullest, filled(r))
		}
	}
	for i, r := range records {
		// A spreadsheet pads a title with empty cells, while a header has few.
		if usual > 1 && r.width() > 1 && 2*filled(r) >= fullest && r.width() >= fullest {
			return guess{dialect: d, record: r, skipped: i, agreeing: counts[usual]}
		}
		// Rows that are wider than their header are broken rows, and none of them is the header.
		if r.width() > 1 && i == 0 && len(records) > 1 && records[1].first == r.last+1 && filled(r) == len(r.cells) && len(r.cells) > 2 {
			return guess{dialect: d, record: r, agreeing: counts[len(r.cells)]}
		}
	}
	if records[0].width() > 1 {
		return guess{dialect: d, record: records[0], agreeing: 1}
	}
	return guess{dialect: d, record: records[0]}
}

func (t *Table) row(r record) Row {
	if r.problem != "" {
		return t.broken(r.first, "%s", r.problem)
	}
	if len(r.cells) < len(t.Columns) || r.width() > len(t.Columns) {
		which, hint := "this row", "give every column a cell, even an empty one"
		if r.last > r.first {
			which = fmt.Sprintf("this row, which ends on line %d,", r.last)
		}
		if len(r.cells) > len(t.Columns) {
			hint = fmt.Sprintf("put a cell that holds %q in quotes", string(t.Separator))
		}
		return Row{Line: r.first, Err: t.errorAt(r.first, "the header has %d cells, and %s has %d", len(t.Columns), which, len(r.cells)).WithHint("%s", hint)}
	}
	if err := t.checkText(r.first, r.cells...); err != nil {
		return Row{Line: r.first, Err: err}
	}
	fields := make([]Field, len(t.Columns))
	for i, column := range t.Columns {
		fields[i] = Field{column.Name, template.Value{Text: r.cells[i]}}
	}
	return Row{Line: r.first, Fields: fields}
}
