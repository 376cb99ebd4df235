package markup

import (
	"bytes"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	extast "github.com/yuin/goldmark/v2/extension/ast"
)

// Style is a set of the ways in which text can look.
type Style uint8

// The styles.
const (
	Bold Style = 1 << iota
	Italic
	Struck
	Code
	Block // of code, on lines of its own
	Bare  // a URL, which the platform must find as it is
)

// Span is text of one style.
type Span struct {
	Text     string
	Style    Style
	Link     string // an http, https or mailto URL, with nothing in it that any platform reads as markup
	Language string // of a Block: letters and digits
}

const (
	// maxURL is the length of the smallest message.
	maxURL = 2000
	// maxLink leaves room for the link's text in the smallest message.
	maxLink = 1000
)

// flattener turns the tree of a document into spans.
type flattener struct {
	source []byte
	spans  []Span
}

func spansOf(markdown string) []Span {
	f := flattener{source: []byte(strings.ReplaceAll(strings.ToValidUTF8(markdown, "\uFFFD"), "\r\n", "\n"))}
	f.blocks(parse(f.source), "")
	return f.spans
}

// add appends text that has the style and link of like.
func (f *flattener) add(text string, like Span) {
	like.Text = text
	if text != "" {
		f.spans = append(f.spans, like)
	}
}

// start returns where a block begins in the source.
func (f *flattener) start(block ast.Node) int {
	at := block.Pos()
	if paragraph, ok := block.(*ast.Paragraph); ok { // whose own Pos is lost once its text is parsed
		at = paragraph.BaseBlock.Pos()
	}
	return min(max(at, 0), len(f.source))
}

// line returns the source from the start of a block to the end of that line.
func (f *flattener) line(block ast.Node) []byte {
	line, _, _ := bytes.Cut(f.source[f.start(block):], []byte("\n"))
	return line
}

func (f *flattener) blocks(parent ast.Node, indent string) {
	for node := range parent.Children() {
		if node != parent.FirstChild() {
			gap, before := "\n", f.source[:f.start(node)]
			if bytes.Count(before[len(bytes.TrimRight(before, " \t\n")):], []byte("\n")) > 1 {
				gap = "\n\n"
			}
			if node.Kind() != ast.KindCodeBlock && node.Kind() != extast.KindTable {
				gap += indent
			}
			f.add(gap, Span{})
		}
		if !node.HasChildren() && (node.Kind() == ast.KindHeading || node.Kind() == ast.KindListItem) { // an answer such as + or #
			f.add(string(f.line(node)), Span{})
			continue
		}
		switch node := node.(type) {
		case *ast.Paragraph:
			f.inlines(node, Span{}, indent)
		case *ast.Heading:
			f.inlines(node, Span{Style: Bold}, indent)
		case *ast.ThematicBreak:
			f.add("──────────", Span{})
		case *ast.CodeBlock:
			f.code(node)
		case *extast.Table:
			f.table(node)
		case *ast.ListItem:
			f.item(node, indent)
		default:
			f.blocks(node, indent)
		}
	}
}

// item keeps the number that was written, which may be a year or a rank.
func (f *flattener) item(item *ast.ListItem, indent string) {
	marker := "• "
	if list := item.Parent().(*ast.List); list.IsOrdered() {
		number, _, _ := bytes.Cut(f.line(item), []byte{list.Marker})
		marker = string(bytes.TrimSpace(number)) + string(list.Marker) + " "
	}
	f.add(marker, Span{})
	f.blocks(item, indent+"  ")
}

func (f *flattener) code(block *ast.CodeBlock) {
	code, info := strings.TrimSuffix(block.Value.Str(f.source), "\n"), block.Info.Str(f.source)
	if strings.ContainsFunc(info, func(c rune) bool { return c == ' ' || c >= utf8.RuneSelf }) { // the code starts on the fence's line
		code = info + "\n" + code
	}
	if len(info) > 20 || strings.ContainsFunc(info, func(c rune) bool { return !inWord(c) }) {
		info = ""
	}
	f.add(code, Span{Style: Block, Language: info})
}

// table aligns the columns in a block of code, since no platform has tables.
// It stays as written if it is too wide for that, or if a row has more cells than the header, which the parser drops.
func (f *flattener) table(table *extast.Table) {
	const maxRow = 200
	rows := []ast.Node{table.FirstChild()}
	if body := table.FirstChild().NextSibling(); body != nil {
		for row := range body.Children() {
			rows = append(rows, row)
		}
	}
	var aligned, written strings.Builder
	columns, fits := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0), true
	for _, row := range rows {
		line := strings.TrimSpace(string(f.line(row)))
		written.WriteString(line + "\n")
		separators := strings.Count(strings.TrimSuffix(strings.TrimPrefix(strings.ReplaceAll(line, `\|`, " "), "|"), "|"), "|")
		if fits = fits && len(line) <= maxRow && separators < row.ChildCount(); !fits {
			continue
		}
		var cells []string
		for cell := range row.Children() {
			cells = append(cells, f.plain(cell))
		}
		_, _ = columns.Write([]byte(strings.Join(cells, "\t") + "\n")) // a Builder takes everything
	}
	_ = columns.Flush()
	text := aligned.String()
	if !fits {
		text = written.String()
	}
	f.add(strings.TrimRight(text, " \n"), Span{Style: Block})
}

// plain returns a cell's text, with its links spelled out.
func (f *flattener) plain(cell ast.Node) (text string) {
	inner := flattener{source: f.source}
	inner.inlines(cell, Span{}, "")
	for _, span := range inner.spans {
		text += span.Text
		if span.Link != "" {
			text += " (" + span.Link + ")"
		}
	}
	return text
}

// inlines adds the children of a node, with the style and link of outer. As in a chat, a line break stays one.
func (f *flattener) inlines(parent ast.Node, outer Span, indent string) {
	styled := func(style Style) Span { return Span{Style: outer.Style | style, Link: outer.Link} }
	for node := range parent.Children() {
		switch node := node.(type) {
		case *ast.Text:
			f.text(node, outer, indent)
		case *ast.CodeSpan:
			f.add(node.Value.Value(f.source), Span{Style: Code, Link: outer.Link})
		case *ast.AutoLink:
			like := Span{Style: Bare}
			if outer.Link != "" {
				like = outer
			}
			f.add(node.Label.Str(f.source), like)
		case *ast.Link:
			f.link(node, node.Destination.Value(f.source), outer, indent)
		case *ast.Image:
			f.link(node, node.Destination.Value(f.source), outer, indent)
		case *ast.Strong:
			f.inlines(node, styled(Bold), indent)
		case *ast.Emphasis:
			f.inlines(node, styled(Italic), indent)
		case *extast.Strikethrough:
			f.inlines(node, styled(Struck), indent)
		}
	}
}

// text joins what the parser split at each mark that it tried, so that one style is written once.
func (f *flattener) text(node *ast.Text, like Span, indent string) {
	continues := func(n ast.Node) bool {
		text, ok := n.(*ast.Text)
		return ok && !text.SoftLineBreak() && !text.HardLineBreak()
	}
	if continues(node.PreviousSibling()) {
		return
	}
	var joined strings.Builder
	for more := true; more; {
		joined.WriteString(node.Value.Str(f.source))
		if node.HardLineBreak() && bytes.HasPrefix(f.source[node.Value.Index().Stop:], []byte(`\`)) {
			joined.WriteByte('\\')
		}
		if !continues(node) {
			defer f.add("\n"+indent, Span{})
			break
		}
		node, more = node.NextSibling().(*ast.Text)
	}
	f.add(unescape(joined.String()), like)
}

// unescape removes a backslash only from before markup, so that \\server\share and &amp; stay as they were written.
func unescape(text string) string {
	var plain strings.Builder
	for i := range len(text) {
		if text[i] != '\\' || i+1 == len(text) || !strings.ContainsRune("*_`~[]()#|<>!-+.", rune(text[i+1])) {
			plain.WriteByte(text[i])
		}
	}
	return plain.String()
}

// link leaves as text what is no web or mail address, such as tg://user or the arguments in handlers[0](event).
func (f *flattener) link(label ast.Node, target string, outer Span, indent string) {
	url := strings.NewReplacer("|", "%7C", "(", "%28", ")", "%29", `\`, "%5C").Replace(target)
	if urlAt(url+"/") == url+"/" && len(url) <= maxLink && strings.Count(url, "&") <= 50 && label.HasChildren() {
		f.inlines(label, Span{Style: outer.Style, Link: url}, indent)
		return
	}
	f.add("[", outer)
	f.inlines(label, outer, indent)
	f.add("]("+target+")", outer)
}
