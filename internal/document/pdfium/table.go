package pdfium

import (
	"cmp"
	"slices"
	"strings"

	"praison/internal/document"
)

const (
	rowGap     = 2.5 // times the text's height: more space than this ends a table
	maxColumns = 64
)

// tableLength returns how many of the first lines may be one table: lines of several cells,
// and among them those of a single cell that stays within a column, as the rest of a long text does.
func tableLength(lines []line) (length int) {
	for i, l := range lines {
		if len(l.cells) > maxColumns || i > 0 && (l.top > lines[i-1].top+l.height() || lines[i-1].bottom-l.top > rowGap*l.height()) {
			break
		}
		if len(l.cells) > 1 {
			length = i + 1
		} else if length == 0 || len(overlapping(lines[length-1].cells, l.box)) > 1 {
			break
		}
	}
	return length
}

// overlapping returns the indexes of the cells that lie over or under b.
func overlapping(cells []cell, b box) (found []int) {
	for i, c := range cells {
		if c.gap(b) < 0 {
			found = append(found, i)
		}
	}
	return found
}

// tableOf writes lines as a table, or returns "" if their cells do not form columns.
func tableOf(lines []line) string {
	if len(lines) < 2 {
		return ""
	}
	columns := columnsOf(lines)
	if len(columns) > maxColumns {
		return ""
	}
	rows, filled := make([][]string, len(lines)), make([]int, len(columns))
	for y, l := range lines {
		rows[y] = make([]string, len(columns))
		for _, c := range l.cells {
			x := slices.IndexFunc(columns, func(column cell) bool { return column.gap(c.box) <= 0 })
			if x < 0 { // its box is not a number
				return ""
			}
			rows[y][x] = strings.TrimSpace(rows[y][x] + " " + string(c.text))
			filled[x]++
		}
	}
	if len(slices.DeleteFunc(filled, func(n int) bool { return n < 2 })) < 2 {
		return ""
	}
	return document.Table(rows)
}

// columnsOf returns the stretches that cells cover, from the left. Narrow cells come first, so that one that spans columns does not join them.
func columnsOf(lines []line) (columns []cell) {
	var cells []cell
	for _, l := range lines {
		cells = append(cells, l.cells...)
	}
	slices.SortStableFunc(cells, func(a, b cell) int { return cmp.Compare(a.right-a.left, b.right-b.left) })
	for _, c := range cells {
		switch under := overlapping(columns, c.box); {
		case len(under) == 0 && len(columns) <= maxColumns:
			columns = append(columns, cell{box: c.box})
		case len(under) == 1:
			columns[under[0]].box = columns[under[0]].with(c.box)
		}
	}
	slices.SortFunc(columns, func(a, b cell) int { return cmp.Compare(a.left, b.left) })
	return columns
}
