package pdfium

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// lineEndHyphen is what PDFium gives for a hyphen between letters at the end of a line. No line break follows it.
const lineEndHyphen = 2

const (
	cellGap    = 0.9  // of the text's height: a wider space than this is not one between words
	proseWidth = 12   // times the text's height: lines this long, three or more in a row, are running text
	maxLines   = 2000 // of a page, beyond which lines stay as PDFium gives them, since matching them takes quadratic time
)

// box is a rectangle of a page, on which y grows upwards.
type box struct{ left, bottom, right, top float32 }

func (b box) height() float32 { return b.top - b.bottom }

func (b box) with(o box) box {
	return box{min(b.left, o.left), min(b.bottom, o.bottom), max(b.right, o.right), max(b.top, o.top)}
}

// gap is the horizontal space between two boxes, and negative if they overlap.
func (b box) gap(o box) float32 { return max(b.left, o.left) - min(b.right, o.right) }

// apart reports whether the space between two boxes is too wide to be one between words.
func (b box) apart(o box) bool { return b.gap(o) > cellGap*max(b.height(), o.height()) }

// overlap is the height that two boxes share.
func (b box) overlap(o box) float32 { return min(b.top, o.top) - max(b.bottom, o.bottom) }

// level reports whether two boxes lie side by side.
func (b box) level(o box) bool { return b.overlap(o) > min(b.height(), o.height())/2 }

// turned gives the box on the page turned counterclockwise.
func (b box) turned(quarters int) box {
	for range quarters {
		b = box{-b.top, b.left, -b.bottom, b.right}
	}
	return b
}

type char struct {
	box
	r     rune
	turns int // by how many quarters it is not upright
}

// cell is text with no wide space in it.
type cell struct {
	box
	text []byte
}

type line struct {
	box
	cells       []cell
	prose       bool
	rightToLeft bool
}

// layOut writes a page's text in reading order, with the fields where they stand, and tables as Markdown.
func layOut(chars []char, fields []cell) string {
	lines := linesOf(chars)
	if len(lines)+len(fields) <= maxLines {
		markProse(lines)
		lines = joinRows(lines)
	}
	for _, field := range fields {
		lines = place(lines, field)
	}
	var text strings.Builder
	for len(lines) > 0 {
		n := max(tableLength(lines), 1)
		if table := tableOf(lines[:n]); table != "" {
			text.WriteString(table)
		} else {
			for _, l := range lines[:n] {
				text.WriteString(l.String() + "\n")
			}
		}
		lines = lines[n:]
	}
	return text.String()
}

func (l line) String() string {
	texts := make([]string, len(l.cells))
	for i, c := range l.cells {
		texts[i] = string(c.text)
	}
	if l.rightToLeft {
		slices.Reverse(texts)
	}
	return strings.Join(texts, " ")
}

// linesOf cuts characters into lines, and lines into cells. A word that a hyphen splits ends the first of its lines.
func linesOf(chars []char) (lines []line) {
	for len(chars) > 0 {
		end := lineLength(chars)
		l, last := lineOf(chars[:end]), len(lines)-1
		chars = chars[end:]
		if l.cells == nil {
			continue
		}
		if last >= 0 && l.continuesDown(lines[last]) {
			above := &lines[last]
			above.box, above.prose = above.with(l.box), true
			above.cells[0] = cell{above.box, append(above.cells[0].text, l.cells[0].text...)}
		} else {
			lines = append(lines, l)
		}
	}
	return lines
}

// lineLength returns how many characters the first line has. PDFium leaves out some breaks where it takes the text for vertical.
func lineLength(chars []char) int {
	var before *char
	split := false
	for i, c := range chars {
		switch {
		case c.r == '\n' || split && unicode.IsSpace(c.r):
			return i + 1
		case unicode.IsSpace(c.r), c.height() == 0, unicode.Is(unicode.Mn, c.r):
		case before != nil && !split && c.turns+before.turns == 0 && c.overlap(before.box) < min(c.height(), before.height())/4:
			return i
		default:
			before = &chars[i]
		}
		split = split || c.r == lineEndHyphen
	}
	return len(chars)
}

// continuesDown reports whether a line is the next character of vertical Chinese or Japanese.
func (l line) continuesDown(above line) bool {
	alone := func(l line) bool {
		r, size := utf8.DecodeRune(l.cells[0].text)
		return len(l.cells) == 1 && size == len(l.cells[0].text) && r >= 0x3000
	}
	return alone(l) && (above.prose || alone(above)) && l.gap(above.box) < 0 && l.bottom < above.bottom && above.bottom-l.top < 0.6*max(l.height(), above.right-above.left)
}

func lineOf(chars []char) (l line) {
	if slices.ContainsFunc(chars, func(c char) bool { return isRightToLeft(c.r) }) {
		return mixedLine(chars)
	}
	space, split := false, false
	for i, c := range chars {
		switch last := len(l.cells) - 1; {
		case unicode.IsSpace(c.r):
		case c.r == lineEndHyphen && last >= 0:
			split = true
			if i+1 == len(chars) || !unicode.IsLower(chars[i+1].r) {
				l.cells[last].text = append(l.cells[last].text, '-')
			}
		case c.r == lineEndHyphen:
		case split:
			l.cells[last].text = appendChar(l.cells[last].text, c.r)
		default:
			l.add(c, space)
		}
		space = unicode.IsSpace(c.r)
	}
	return l
}

func (l *line) add(c char, space bool) {
	if len(l.cells) == 0 {
		l.box = c.box
	}
	l.box = l.with(c.box)
	last := len(l.cells) - 1
	if last < 0 || l.cells[last].apart(c.box) && (last > 0 || !isMarker(l.cells[0].text)) {
		l.cells = append(l.cells, cell{c.box, appendChar(nil, c.r)})
		return
	}
	to := &l.cells[last]
	if space || to.apart(c.box) {
		to.text = append(to.text, ' ')
	}
	to.box, to.text = to.with(c.box), appendChar(to.text, c.r)
}

// isMarker reports whether text is the bullet or the number of an item in a list.
func isMarker(text []byte) bool {
	if len(text) > 5 {
		return false
	}
	r, size := utf8.DecodeLastRune(text)
	return r == '.' || r == ')' || size == len(text) && (strings.ContainsRune("•◦▪■●○·", r) || unicode.Is(unicode.Co, r))
}

// appendChar spells out ligatures and the joined forms of Arabic, and gives an ideograph for the radical that looks the same,
// so that a search finds the words.
func appendChar(text []byte, r rune) []byte {
	if 0xFB00 <= r && r <= 0xFDFF || 0xFE70 <= r && r <= 0xFEFC || 0x2F00 <= r && r <= 0x2FD5 {
		return append(text, norm.NFKC.String(string(r))...)
	}
	return utf8.AppendRune(text, r)
}

// markProse finds the columns of running text, whose lines must not be joined with those beside them.
func markProse(lines []line) {
	for i, l := range lines { // text that runs downwards
		lines[i].prose = l.prose || l.height() > 2*(l.right-l.left) && len(l.cells[0].text) > 4
	}
	for start, end := 0, 0; start < len(lines); start = end {
		long := 0
		for end = start; end < len(lines) && (end == start || lines[end].top < lines[end-1].top && lines[end].gap(lines[end-1].box) < 0); end++ {
			if l := lines[end]; len(l.cells) == 1 && l.right-l.left > proseWidth*l.height() {
				long++
			}
		}
		for i := start; i < end && long >= 3 && 2*long >= end-start; i++ {
			lines[i].prose = true
		}
	}
}

// joinRows puts together the lines that stand side by side but were drawn apart, as the cells of a table often are.
// Unless the page has columns of prose, the order in which it was drawn then gives way to the order from the top.
func joinRows(lines []line) (rows []line) {
	hasColumns := false
	for _, l := range lines {
		at := slices.IndexFunc(rows, func(row line) bool {
			if l.prose || row.prose {
				hasColumns = hasColumns || row.overlap(l.box) > 0 && row.gap(l.box) > 0
				return false
			}
			return row.level(l.box) && max(row.height(), l.height()) < 2*min(row.height(), l.height()) && !row.covers(l)
		})
		if at < 0 {
			rows = append(rows, l)
			continue
		}
		for _, c := range l.cells {
			rows[at].insert(c)
		}
	}
	if !hasColumns {
		slices.SortStableFunc(rows, func(a, b line) int { return cmp.Compare(b.top+b.bottom, a.top+a.bottom) })
	}
	return rows
}

// covers reports whether a cell of one line lies on a cell of another, or there are too many to tell.
func (l line) covers(other line) bool {
	return len(l.cells)+len(other.cells) > maxColumns || slices.ContainsFunc(l.cells, func(a cell) bool {
		return slices.ContainsFunc(other.cells, func(b cell) bool { return a.gap(b.box) < -a.height()/4 })
	})
}

// insert adds a cell at its place from the left. Cells that touch become one.
func (l *line) insert(c cell) {
	at := slices.IndexFunc(l.cells, func(other cell) bool { return other.left > c.left })
	if at < 0 {
		at = len(l.cells)
	}
	l.cells = slices.Insert(l.cells, at, c)
	l.left = min(l.left, c.left)
	l.right = max(l.right, c.right)
	for _, i := range []int{at + 1, at} {
		if 0 < i && i < len(l.cells) && l.cells[i-1].gap(l.cells[i].box) < l.height()/4 {
			l.join(i)
		}
	}
}

// join makes one cell of that at an index and the one before it.
func (l *line) join(i int) {
	before := &l.cells[i-1]
	before.box = before.with(l.cells[i].box)
	before.text = append(append(before.text, ' '), l.cells[i].text...)
	l.cells = slices.Delete(l.cells, i, i+1)
}

// place puts a field into the nearest line beside it, or else on its own under the nearest line above.
func place(lines []line, field cell) []line {
	beside, above := -1, -1
	if len(lines) > maxLines {
		return append(lines, line{box: field.box, cells: []cell{field}})
	}
	for i, l := range lines {
		if l.level(field.box) && (beside < 0 || l.gap(field.box) < lines[beside].gap(field.box)) {
			beside = i
		}
		if l.top > field.top && (above < 0 || l.top < lines[above].top) {
			above = i
		}
	}
	if beside < 0 {
		return slices.Insert(lines, above+1, line{box: field.box, cells: []cell{field}})
	}
	lines[beside].insert(field)
	return lines
}
