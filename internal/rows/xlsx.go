package rows

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"praison/internal/ooxml"
	"praison/internal/plaintext"
)

// maxWorkbook is the size of the largest .xlsx, in bytes. It is held in memory, packed, because a zip archive starts at its end.
const maxWorkbook = 512 << 20

// openXLSX reads a sheet as CSV is read, with the numbers of its rows for lines.
func (t *Table) openXLSX(in io.Reader, name string) error {
	data, err := plaintext.ReadAtMost(in, t.name, maxWorkbook)
	if err != nil {
		return err
	}
	archive, err := ooxml.Open(data)
	if err != nil {
		return t.errorAt(0, "%w", err)
	}
	book, err := archive.Workbook()
	if err != nil {
		return t.errorAt(0, "%w", err)
	}
	source, head, err := t.pickSheet(book, name)
	if err != nil {
		return err
	}
	width := 0
	for _, row := range head {
		width = max(width, row.Cells[len(row.Cells)-1].Column+1)
	}
	// A table need not start in column A.
	margin := slices.MinFunc(head, func(a, b ooxml.Row) int { return a.Cells[0].Column - b.Cells[0].Column }).Cells[0].Column
	records := make([]record, len(head))
	for i, row := range head {
		records[i] = recordOf(row, margin, width-margin)
	}
	header := t.bestHeader([]reading{{records: records}}, "")
	if err := t.setColumns(header); err != nil {
		return err
	}
	head = head[header.skipped+1:]
	t.next = func() (Row, bool) {
		var row ooxml.Row
		if len(head) > 0 {
			row, head = head[0], head[1:]
		} else if row, err = source.Next(); row.Cells == nil {
			t.ended(err)
			return Row{}, false
		}
		size := 0
		for _, cell := range row.Cells {
			size += len(cell.Text)
		}
		switch {
		case row.Uncalculated != "":
			return t.broken(row.Number, "%s", ooxml.NoValue(row.Uncalculated)), true
		case row.Cells[0].Column < margin || row.Cells[len(row.Cells)-1].Column >= margin+len(t.Columns):
			return t.broken(row.Number, "this row has a cell in a column with no heading"), true
		case size > MaxRow:
			return t.broken(row.Number, "%s", tooLong()), true
		}
		return t.row(recordOf(row, margin, len(t.Columns))), true
	}
	return nil
}

func recordOf(row ooxml.Row, margin, width int) record {
	r := record{first: row.Number, last: row.Number, cells: make([]string, width)}
	for _, cell := range row.Cells {
		r.cells[cell.Column-margin] = cell.Text
	}
	return r
}

// pickSheet opens the sheet of a name or, without one, the only visible sheet that has rows. It returns the first of them, too.
func (t *Table) pickSheet(book *ooxml.Workbook, name string) (source *ooxml.Rows, head []ooxml.Row, err error) {
	var all, filled []string
	for _, sheet := range book.Sheets {
		all = append(all, fmt.Sprintf("%q", sheet.Name))
		if name == "" && sheet.Hidden || name != "" && !strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(sheet.Name)) {
			continue
		}
		rows, err := book.Rows(sheet)
		var first []ooxml.Row
		for err == nil && len(first) < headLines {
			var row ooxml.Row
			if row, err = rows.Next(); row.Cells == nil {
				break
			}
			first = append(first, row)
		}
		if err != nil {
			return nil, nil, t.errorAt(0, "%w", err)
		}
		if first != nil {
			source, head, filled = rows, first, append(filled, all[len(all)-1])
		}
	}
	switch {
	case len(filled) > 1:
		return nil, nil, t.errorAt(0, "several sheets have rows: %s", strings.Join(filled, ", ")).WithHint("pick one, as in --sheet %s", filled[0])
	case filled == nil && name != "":
		return nil, nil, t.errorAt(0, "there is no sheet %q with rows", name).WithHint("the sheets are %s", strings.Join(all, ", "))
	case filled == nil:
		return nil, nil, t.errorAt(0, "there is no header").WithHint("name the columns in the first row")
	}
	return source, head, nil
}
