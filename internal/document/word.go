package document

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"praison/internal/ooxml"
	"praison/internal/plaintext"
)

// word is a Word file that is being read, as it would be with all tracked changes accepted.
type word struct {
	*office
	links   ooxml.Links // of the part that is being written
	styles  map[string]*ooxml.Node
	lists   lists
	notes   map[string]note // the footnotes, endnotes and comments that nothing has cited yet
	cited   int
	pending []string // what follows the paragraph or table that is being written: its notes and text boxes
	unread  string
}

type note struct {
	*ooxml.Node
	links ooxml.Links
}

func (o *office) word(root *ooxml.Node) Document {
	links := o.links(o.archive.Main)
	w := &word{office: o, links: links, styles: map[string]*ooxml.Node{}, notes: map[string]note{}}
	for style := range o.tree(links.First("styles")).All("style") {
		w.styles[style.Attr("styleId")] = style
	}
	w.lists = readLists(o.tree(links.First("numbering")), w.styles)
	for _, kind := range []string{"footnote", "endnote", "comment"} {
		if part := links.First(kind + "s"); part != "" {
			links := o.links(part)
			for n := range o.tree(part).All(kind) {
				w.notes[kind+n.Attr("id")] = note{n, links}
			}
		}
	}
	text := w.blocks(root.Get("body"))
	var margins []string
	for _, link := range links.All {
		if title := map[string]string{"header": "Header", "footer": "Footer"}[link.Kind]; title != "" {
			if line := w.line(note{o.tree(link.Target), o.links(link.Target)}); line != "" {
				margins = append(margins, fmt.Sprintf("\n[%s: %s]\n", title, line))
			}
		}
	}
	slices.Sort(margins)
	slices.Reverse(margins) // headers first
	doc := byHeading(text + "\n" + strings.Join(slices.Compact(margins), ""))
	doc[0].Unread = w.unread
	return doc
}

// line writes the content of another part as one line.
func (w *word) line(n note) string {
	defer func(own ooxml.Links) { w.links = own }(w.links)
	w.links = n.links
	return plaintext.OneLine(w.blocks(n.Node))
}

// blocks writes the paragraphs and tables in n, with an empty line between all but the items of a list.
func (w *word) blocks(n *ooxml.Node) string {
	outer := w.pending
	w.pending = nil
	defer func() { w.pending = outer }()
	var text, carried strings.Builder
	inList := false
	write := func(block string, item bool) {
		if block = strings.TrimRight(block, "\n"); block == "" {
			return
		}
		if text.Len() > 0 && item && inList {
			text.WriteString("\n")
		} else if text.Len() > 0 {
			text.WriteString("\n\n")
		}
		text.WriteString(block)
		inList = item
	}
	var visit func(*ooxml.Node)
	visit = func(parent *ooxml.Node) {
		for _, n := range parent.Children {
			switch {
			case n.Name == "p" && isDeleted(n.Get("pPr", "rPr")): // its end is deleted, so the next one goes on with it
				w.inline(&carried, n)
				continue
			case n.Name == "p":
				w.inline(&carried, n)
				write(w.paragraph(n.Get("pPr"), strings.TrimSpace(carried.String())))
				carried.Reset()
			case n.Name == "tbl":
				write(w.table(n), false)
			case n.Name == "altChunk":
				w.unread = "it holds another file that Word has yet to merge; open it in Word and save it"
			case !isLeftOut(n):
				visit(n)
			}
			for _, block := range w.pending {
				write(block, false)
			}
			w.pending = nil
		}
	}
	if n != nil {
		visit(n)
	}
	write(carried.String(), false)
	return text.String()
}

func isDeleted(properties *ooxml.Node) bool {
	return properties.Get("del") != nil || properties.Get("moveFrom") != nil
}

func isLeftOut(n *ooxml.Node) bool {
	hidden := n.Get("rPr", "vanish")
	return n.Name == "del" || n.Name == "moveFrom" || n.Name == "Fallback" || n.Name == "rt" || strings.HasSuffix(n.Name, "Pr") ||
		n.Name == "r" && hidden != nil && (hidden.Attr("val") == "" || hidden.Bool("val"))
}

// paragraph puts the marks of a heading or a list before a paragraph's text.
func (w *word) paragraph(properties *ooxml.Node, text string) (block string, item bool) {
	outline, level := properties.Get("outlineLvl").Int("val", -1), properties.Get("numPr", "ilvl").Int("val", -1)
	list := properties.Get("numPr", "numId").Attr("val")
	style := w.styles[properties.Get("pStyle").Attr("val")]
	for range 16 { // styles can be based on each other in a ring
		name := strings.ToLower(style.Get("name").Attr("val"))
		if number, err := strconv.Atoi(strings.TrimPrefix(name, "heading ")); outline < 0 && (name == "title" || err == nil && name[0] == 'h') {
			outline = max(number-1, 0)
		} else if outline < 0 {
			outline = style.Get("pPr", "outlineLvl").Int("val", -1)
		}
		if level < 0 {
			level = style.Get("pPr", "numPr", "ilvl").Int("val", -1)
		}
		list = cmp.Or(list, style.Get("pPr", "numPr", "numId").Attr("val"))
		if style = w.styles[style.Get("basedOn").Attr("val")]; style == nil {
			break
		}
	}
	level = listLevel(level)
	marker := w.lists.next(list, level)
	switch {
	case text == "" || !w.fits(len(marker)):
		return "", false
	case 0 <= outline && outline < 9: // 9 is body text
		return strings.Repeat("#", min(outline+1, 6)) + " " + plaintext.OneLine(marker+" "+text), false
	case marker != "":
		return indent(level) + marker + " " + text, true
	}
	return text, false
}

func (w *word) table(n *ooxml.Node) string {
	const maxSpan = 63 // as many columns as Word allows
	var rows [][]string
	for row := range n.All("tr") {
		if isDeleted(row.Get("trPr")) {
			continue
		}
		cells := make([]string, min(max(row.Get("trPr", "gridBefore").Int("val", 0), 0), maxSpan))
		for cell := range row.All("tc") {
			if span := min(max(cell.Get("tcPr", "gridSpan").Int("val", 1), 1), maxSpan); cell.Get("tcPr", "cellDel") == nil && w.fits(len("|  ")*span) {
				cells = append(append(cells, w.blocks(cell)), make([]string, span-1)...)
			}
		}
		rows = append(rows, cells)
	}
	return Table(rows)
}

// inline writes the text within a paragraph.
func (w *word) inline(text *strings.Builder, parent *ooxml.Node) {
	inner := func(n *ooxml.Node) string {
		var text strings.Builder
		if n != nil {
			w.inline(&text, n)
		}
		return text.String()
	}
	for _, n := range parent.Children {
		if isLeftOut(n) {
			continue
		}
		switch n.Name {
		case "t":
			if w.fits(len(n.Text())) {
				text.WriteString(n.Text())
			}
		case "r":
			run := inner(n)
			if n.Get("rPr", "vertAlign").Attr("val") == "superscript" && run != "" && strings.Trim(run, "-−0123456789") == "" {
				run = "^" + run // or ten to the sixth would read as 106
			}
			text.WriteString(run)
		case "tab", "ptab":
			text.WriteByte('\t')
		case "br", "cr":
			text.WriteByte('\n')
		case "noBreakHyphen":
			text.WriteByte('-')
		case "checkBox":
			state := cmp.Or(n.Get("checked"), n.Get("default"))
			text.WriteString(map[bool]string{true: "[x]", false: "[ ]"}[state != nil && (state.Attr("val") == "" || state.Bool("val"))])
		case "hyperlink":
			text.WriteString(w.link(inner(n), w.links.ByID[n.Link("id")]))
		case "footnoteReference", "endnoteReference", "commentReference":
			text.WriteString(w.cite(strings.TrimSuffix(n.Name, "Reference"), n.Attr("id")))
		case "txbxContent":
			box := w.blocks(n)
			w.pending = append(w.pending, box)
		case "inline", "anchor":
			if data := n.Get("graphic", "graphicData"); data.Get("pic") != nil {
				text.WriteString(image(n.Get("docPr")))
			} else {
				w.pending = append(w.pending, w.graphic(data, w.links))
				w.inline(text, n)
			}
		case "f": // the rest are parts of equations
			text.WriteString("(" + inner(n.Get("num")) + ")/(" + inner(n.Get("den")) + ")")
		case "sup", "sub":
			if script := inner(n); script != "" {
				text.WriteString(map[string]string{"sup": "^(", "sub": "_("}[n.Name] + script + ")")
			}
		case "rad":
			text.WriteString(inner(n.Get("deg")) + "√(" + inner(n.Get("e")) + ")")
		case "d":
			text.WriteString(cmp.Or(n.Get("dPr", "begChr").Attr("val"), "(") + inner(n) + cmp.Or(n.Get("dPr", "endChr").Attr("val"), ")"))
		case "nary":
			text.WriteString(cmp.Or(n.Get("naryPr", "chr").Attr("val"), "∫") + inner(n))
		default:
			w.inline(text, n)
		}
	}
}

// cite returns the mark of a note, and has the note follow its paragraph, where a search finds the two together.
func (w *word) cite(kind, id string) (mark string) {
	n, ok := w.notes[kind+id]
	if !ok {
		return ""
	}
	delete(w.notes, kind+id)
	if kind == "comment" {
		text := w.line(n)
		w.pending = append(w.pending, comment(n.Attr("author"), text))
		return ""
	}
	w.cited++
	mark = fmt.Sprintf("[^%d]", w.cited)
	text := w.line(n)
	w.pending = append(w.pending, mark+": "+text)
	return mark
}
