package document

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"praison/internal/ooxml"
)

// sheets gives each sheet of a workbook as a table, without the rows and columns that are empty.
func (o *office) sheets() (doc Document) {
	book, err := o.archive.Workbook()
	if !o.ok(err) {
		return nil
	}
	for _, sheet := range book.Sheets {
		s := Section{Heading: sheet.Name, Label: "## " + sheet.Name}
		if sheet.Hidden {
			s.Label += " (hidden)"
		}
		var rows []ooxml.Row
		for reader, err := book.Rows(sheet); o.ok(err); {
			var row ooxml.Row
			if row, err = reader.Next(); err == nil && row.Cells == nil {
				break
			}
			rows = append(rows, row)
			if s.Unread == "" && row.Uncalculated != "" {
				s.Unread = ooxml.NoValue(sheet.Name + "!" + row.Uncalculated)
			}
			for _, cell := range row.Cells {
				o.fits(len(cell.Text))
			}
		}
		s.Text = o.grid(rows) + o.sheetNotes(sheet) + "\n"
		doc = append(doc, s)
	}
	return doc
}

func (o *office) grid(rows []ooxml.Row) string {
	places := map[int]int{} // of the columns that are used
	for _, row := range rows {
		for _, cell := range row.Cells {
			places[cell.Column] = 0
		}
	}
	for place, column := range slices.Sorted(maps.Keys(places)) {
		places[column] = place
	}
	if !o.fits(len("|  ") * len(places) * len(rows)) {
		return ""
	}
	table := make([][]string, len(rows))
	for y, row := range rows {
		table[y] = make([]string, len(places))
		for _, cell := range row.Cells {
			table[y][places[cell.Column]] = cell.Text
		}
	}
	return Table(table)
}

// sheetNotes returns a sheet's comments and text boxes, a line each.
func (o *office) sheetNotes(sheet ooxml.Sheet) string {
	var text strings.Builder
	links, inThread := o.links(sheet.Part), map[string]bool{}
	for n := range o.tree(links.First("threadedComment")).All("threadedComment") {
		inThread[n.Attr("ref")] = true // it has a stand-in among the plain comments
		fmt.Fprintln(&text, n.Attr("ref"), comment("", n.Get("text").Text()))
	}
	for n := range o.tree(links.First("comments")).All("comment") {
		if !inThread[n.Attr("ref")] {
			fmt.Fprintln(&text, n.Attr("ref"), comment("", ooxml.RichText(n.Get("text"))))
		}
	}
	for shape := range o.tree(links.First("drawing")).All("txBody") {
		if line := drawnText(shape); line != "" {
			text.WriteString(line + "\n")
		}
	}
	return text.String()
}
