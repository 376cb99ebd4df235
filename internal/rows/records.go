package rows

import (
	"bufio"
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// line is a line of a file, without its end. One over MaxRow has lost its text.
type line struct {
	number int
	text   string
	long   bool
}

// lines yields lines that end in LF, CRLF or CR, and takes back those that were read too far.
type lines struct {
	in      *bufio.Reader // nil if there are only the lines in back
	ended   func(error)
	back    []line
	number  int
	afterCR bool
}

func (l *lines) next() (line, bool) {
	if len(l.back) > 0 {
		first := l.back[0]
		l.back = l.back[1:]
		return first, true
	}
	var text strings.Builder
	size := 0
	for l.in != nil {
		if _, err := l.in.Peek(1); err != nil {
			l.ended(err)
			l.in = nil
			if size == 0 {
				break
			}
		} else if !l.take(&text, &size) {
			continue
		}
		l.number++
		if size > MaxRow {
			return line{number: l.number, long: true}, true
		}
		// A file that was joined from several has a byte order mark at the start of each.
		return line{number: l.number, text: strings.TrimPrefix(text.String(), "\uFEFF")}, true
	}
	return line{}, false
}

// take moves what is buffered of a line into text, and reports whether that was its end.
func (l *lines) take(text *strings.Builder, size *int) bool {
	buffered, _ := l.in.Peek(l.in.Buffered())
	if l.afterCR && buffered[0] == '\n' {
		l.afterCR = false
		_, _ = l.in.Discard(1)
		return false
	}
	end := bytes.IndexAny(buffered, "\r\n")
	part, used := buffered, len(buffered)
	l.afterCR = end >= 0 && buffered[end] == '\r'
	if end >= 0 {
		part, used = buffered[:end], end+1
	}
	if *size += len(part); *size <= MaxRow {
		text.Write(part)
	}
	_, _ = l.in.Discard(used)
	return end >= 0
}

// record is the cells of a row of CSV, or why it has none.
type record struct {
	first, last int // its lines
	cells       []string
	problem     string
}

// width is the number of cells up to the last that is not blank.
func (r record) width() int {
	width := len(r.cells)
	for width > 0 && strings.TrimSpace(r.cells[width-1]) == "" {
		width--
	}
	return width
}

func (r record) blank() bool { return r.problem == "" && r.width() == 0 }

// dialect is how a file separates its cells.
type dialect struct {
	separator byte
	padded    bool // spaces follow each separator
	single    bool // there is one column, so a separator outside quotes is text
	most      int  // cells in a record of several lines
}

func tooLong() string { return fmt.Sprintf("this row is over the limit of %d MB", MaxRow>>20) }

// read returns the next record. Unlike encoding/csv it gives back the lines that a stray quote
// has swallowed, so that they are rows again.
func (d dialect) read(source *lines) (record, bool) {
	first, ok := source.next()
	r := record{first: first.number, last: first.number}
	if !ok || first.long {
		r.problem = tooLong()
		return r, ok
	}
	var more []line
	fail := func(problem string) (record, bool) {
		if more != nil {
			problem = "a quote on this line is not closed"
			source.back = slices.Concat(more, source.back)
		}
		return record{first: r.first, last: r.first, problem: problem}, true
	}
	for rest, size, separator := first.text, len(first.text), string(d.separator); ; {
		if d.padded && r.cells != nil {
			rest = strings.TrimLeft(rest, " ")
		}
		plain, after, found := strings.Cut(rest, separator)
		if d.single {
			// Separators at the end are empty cells if the header has some too, or if there is nothing else.
			plain, found = strings.TrimRight(rest, separator), false
			if plain != "" && d.most == 1 {
				plain = rest
			}
		}
		if quoted, ok := strings.CutPrefix(rest, `"`); ok {
			var cell strings.Builder
			opened := r.last
			for closed := unquote(&cell, &quoted); !closed; closed = unquote(&cell, &quoted) {
				next, ok := source.next()
				if ok {
					more = append(more, next)
				}
				if size += len(next.text) + 1; !ok || next.long || size > MaxRow || len(r.cells) >= d.most {
					return fail("a quote on this line is not closed")
				}
				cell.WriteByte('\n')
				quoted, r.last = next.text, next.number
			}
			tail, next, goesOn := strings.Cut(quoted, separator)
			switch {
			case strings.TrimSpace(tail) == "" && (!d.single || strings.Trim(next, separator) == ""):
				plain, after, found = cell.String(), next, goesOn
			case opened != r.last || d.separator != '\t' && !d.single: // programs that write TSV seldom quote
				return fail(`text follows a closing quote; a quote within quotes is written twice, as ""`)
			}
		}
		r.cells, rest = append(r.cells, plain), after
		if !found {
			return r, true
		}
		if len(r.cells) > MaxColumns {
			return fail(fmt.Sprintf("this row is over the limit of %d cells", MaxColumns))
		}
	}
}

// unquote moves text into cell up to the closing quote, and reports whether there was one.
func unquote(cell *strings.Builder, text *string) bool {
	for {
		before, after, found := strings.Cut(*text, `"`)
		cell.WriteString(before)
		var doubled bool
		if *text, doubled = strings.CutPrefix(after, `"`); !doubled {
			return found
		}
		cell.WriteByte('"')
	}
}
