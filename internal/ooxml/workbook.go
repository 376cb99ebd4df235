package ooxml

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const maxColumns = 16384

// Workbook is an open Excel file.
type Workbook struct {
	Sheets []Sheet

	archive  *Archive
	shared   []string       // the texts that cells refer to by number
	formats  []numberFormat // by the number of a cell's style
	from1904 bool
	stale    bool // the file asks for its formulas to be calculated when it is opened
}

// Sheet is a tab of a workbook.
type Sheet struct {
	Name, Part string
	Hidden     bool
}

// Row is a row that is not empty.
type Row struct {
	Number int
	Cells  []Cell // those that are not empty, from the left
	// Uncalculated names the first cell whose formula has no stored value, and whose Text is therefore the formula.
	Uncalculated string
}

// Cell is a value as the spreadsheet shows it.
type Cell struct {
	Column int // from 0
	Text   string
}

// NoValue says what is wrong with a cell that a Row names as Uncalculated.
func NoValue(cell string) string {
	return fmt.Sprintf("the formula in %s has no stored value; open the file in a spreadsheet and save it", cell)
}

// Workbook reads what the sheets of an Excel file share.
func (a *Archive) Workbook() (*Workbook, error) {
	root, err := a.Tree(a.Main)
	if err != nil {
		return nil, err
	}
	if root.Get("sheets") == nil {
		return nil, errors.New("it is not an Excel workbook")
	}
	links, err := a.Links(a.Main)
	if err != nil {
		return nil, err
	}
	w := &Workbook{archive: a, from1904: root.Get("workbookPr").Bool("date1904"), stale: root.Get("calcPr").Bool("fullCalcOnLoad")}
	for n := range root.Get("sheets").All("sheet") {
		if link := links.ByID[n.Link("id")]; link.Target != "" { // a sheet of macros has none
			w.Sheets = append(w.Sheets, Sheet{n.Attr("name"), link.Target, strings.HasSuffix(n.Attr("state"), "idden")})
		}
	}
	if err := w.readStyles(links.First("styles")); err != nil {
		return nil, err
	}
	return w, w.readShared(links.First("sharedStrings"))
}

func (w *Workbook) readStyles(part string) error {
	root, err := w.archive.Tree(part)
	formats := map[int]numberFormat{}
	for n := range root.Get("numFmts").All("numFmt") {
		formats[n.Int("numFmtId", 0)] = parseFormat(n.Attr("formatCode"))
	}
	for n := range root.Get("cellXfs").All("xf") {
		id := n.Int("numFmtId", 0)
		if formats[id] == nil {
			formats[id] = parseFormat(builtinFormat(id))
		}
		w.formats = append(w.formats, formats[id])
	}
	return err
}

func (w *Workbook) readShared(part string) error {
	if part == "" {
		return nil
	}
	stream, err := w.archive.Stream(part)
	for err == nil {
		var n *Node
		if n, err = stream.Next("si"); n == nil {
			break
		}
		w.shared = append(w.shared, RichText(n))
	}
	return err
}

// RichText returns the text of a cell or a note, without the guide to pronunciation that Japanese text carries.
func RichText(n *Node) string {
	var text strings.Builder
	text.WriteString(n.Get("t").Text())
	for run := range n.All("r") {
		text.WriteString(run.Get("t").Text())
	}
	return unescape(text.String())
}

// unescape reads _x000D_, which is how a workbook spells a character that XML does not allow.
func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		if rest := text[i:]; len(rest) >= 7 && rest[:2] == "_x" && rest[6] == '_' {
			if code, err := strconv.ParseUint(rest[2:6], 16, 16); err == nil {
				plain.WriteRune(rune(code))
				i += 6
				continue
			}
		}
		plain.WriteByte(text[i])
	}
	return strings.ReplaceAll(plain.String(), "\r\n", "\n")
}

// Rows reads a sheet a row at a time.
type Rows struct {
	book   *Workbook
	stream *Stream
	number int
}

// Rows opens a sheet.
func (w *Workbook) Rows(sheet Sheet) (*Rows, error) {
	stream, err := w.archive.Stream(sheet.Part)
	return &Rows{book: w, stream: stream}, err
}

// Next returns the next row that is not empty, and at the end one with no cells.
func (r *Rows) Next() (row Row, err error) {
	for len(row.Cells) == 0 {
		n, err := r.stream.Next("row")
		if n == nil {
			return Row{}, err
		}
		r.number = n.Int("r", r.number+1)
		row.Number = r.number
		column := -1
		for c := range n.All("c") {
			if column = columnOf(c.Attr("r"), column+1); column >= maxColumns {
				return Row{}, damaged(fmt.Errorf("row %d has more than %d cells", r.number, maxColumns))
			}
			text, err := r.book.shown(c)
			if err != nil {
				return Row{}, damaged(fmt.Errorf("row %d: %w", r.number, err))
			}
			if r.book.uncalculated(c) {
				text = "=" + c.Get("f").Text()
				if row.Uncalculated == "" {
					row.Uncalculated = columnName(column) + strconv.Itoa(r.number)
				}
			}
			if strings.TrimSpace(text) != "" {
				row.Cells = append(row.Cells, Cell{column, text})
			}
		}
	}
	slices.SortStableFunc(row.Cells, func(a, b Cell) int { return a.Column - b.Column })
	return row, nil
}

// columnOf reads the letters of a reference such as AB12. A cell without one follows the cell before it.
func columnOf(reference string, next int) int {
	column := 0
	for _, c := range reference {
		if c < 'A' || c > 'Z' || column > maxColumns {
			break
		}
		column = column*26 + int(c-'A') + 1
	}
	if column == 0 {
		return next
	}
	return column - 1
}

func columnName(column int) string {
	if column < 26 {
		return string(rune('A' + column))
	}
	return columnName(column/26-1) + columnName(column%26)
}

// uncalculated reports whether a program that cannot calculate wrote a formula. Such a one stores nothing, or 0 in a stale file.
func (w *Workbook) uncalculated(c *Node) bool {
	value := c.Get("v").Text()
	return c.Get("f") != nil && c.Get("is") == nil && (value == "" && (c.Attr("t") != "str" || c.Get("v") == nil) || value == "0" && w.stale && c.Attr("t") != "s")
}

func (w *Workbook) shown(c *Node) (string, error) {
	var format numberFormat
	if style := c.Int("s", 0); 0 <= style && style < len(w.formats) {
		format = w.formats[style]
	}
	value := c.Get("v").Text()
	switch kind := c.Attr("t"); {
	case kind == "inlineStr":
		return format.text(RichText(c.Get("is"))), nil
	case value == "", kind == "e":
		return value, nil
	case kind == "s":
		i, err := strconv.Atoi(strings.TrimSpace(value))
		if err != nil || i < 0 || i >= len(w.shared) {
			return "", fmt.Errorf("there is no text number %.20q", value)
		}
		return format.text(w.shared[i]), nil
	case kind == "str":
		return format.text(unescape(value)), nil
	case kind == "b" && (value == "0" || value == "false"):
		return "FALSE", nil
	case kind == "b":
		return "TRUE", nil
	case kind == "d":
		for _, layout := range []string{"2006-01-02T15:04:05", time.DateOnly} {
			if t, err := time.Parse(layout, strings.TrimSuffix(value, "Z")); err == nil && len(format) > 0 && format[0].isDate {
				return format.number(float64(t.UnixMilli()-dayZero(false).UnixMilli())/msPerDay, false), nil
			}
		}
		return value, nil
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
	if err != nil {
		return value, nil //nolint:nilerr // some programs store text without saying so
	}
	return format.number(number, w.from1904), nil
}
