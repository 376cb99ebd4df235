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
	maxRemark  = 4 // lines
)

// tableLength returns how many of the first lines may be one table: lines of several cells, and among them those of a single cell.
// One that spans columns ends the table, unless a row in the same columns soon follows, as after a remark in a bank statement.
func tableLength(lines []line) (length int) {
	var widest []cell
	spanning := 0
	for i, l := range lines {
		if len(l.cells) > maxColumns || i > 0 && (l.top > lines[i-1].top+l.height() || lines[i-1].bottom-l.top > rowGap*l.height()) {
			break
		}
		if len(l.cells) == 1 {
			if len(overlapping(widest, l.box)) > 1 {
				spanning++
			}
			if length == 0 || spanning > maxRemark || i-length > maxColumns {
				break
			}
			continue
		}
		if spanning > 0 && (len(widest) < 3 || slices.ContainsFunc(l.cells, func(c cell) bool { return len(overlapping(widest, c.box)) != 1 })) {
			break
		}
		length, spanning = i+1, 0
		if len(l.cells) > len(widest) {
			widest = l.cells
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
	return joinHeadings(columns, lines)
}

// joinHeadings joins a column that has only a heading to the nearer neighbour that has none,
// as happens where headings stand on the left and amounts on the right.
func joinHeadings(columns []cell, lines []line) []cell {
	filled := func(x int, lines []line) bool {
		return slices.ContainsFunc(lines, func(l line) bool { return overlapping(l.cells, columns[x].box) != nil })
	}
	for x := 0; x < len(columns); x++ {
		if filled(x, lines[1:]) {
			continue
		}
		to := -1
		for _, side := range []int{x + 1, x - 1} {
			if 0 <= side && side < len(columns) && !filled(side, lines[:1]) && (to < 0 || columns[x].gap(columns[side].box) < columns[x].gap(columns[to].box)) {
				to = side
			}
		}
		if to >= 0 {
			columns[to].box = columns[to].with(columns[x].box)
			columns, x = slices.Delete(columns, x, x+1), x-1
		}
	}
	return columns
}
