// Package markup turns the Markdown that models write into messages that fit a chat platform.
// goldmark parses it, and each platform's dialect writes it again.
package markup

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	extast "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"
)

// parse leaves out HTML and link definitions, since both would hide text such as List<T> from the reader.
func parse(source []byte) ast.Node {
	return parser.New(parser.WithDefaultParsers(false), parser.WithExtensions(extension.NewTableParser()),
		parser.WithBlockParsers(
			util.Prioritized(parser.NewThematicBreakParser(), 1),
			util.Prioritized[parser.BlockParser](shallow{parser.NewListParser()}, 2),
			util.Prioritized(parser.NewListItemParser(), 3),
			util.Prioritized(parser.NewCodeBlockParser(), 4),
			util.Prioritized(parser.NewATXHeadingParser(), 5),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 6),
			util.Prioritized(parser.NewParagraphParser(), 7)),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 1),
			util.Prioritized(parser.NewLinkParser(), 2),
			util.Prioritized[parser.InlineParser](bareURL{}, 3),
			util.Prioritized[parser.InlineParser](emphasis('*'), 4),
			util.Prioritized[parser.InlineParser](emphasis('_'), 4),
			util.Prioritized[parser.InlineParser](emphasis('~'), 4)),
	).Parse(source)
}

// shallow leaves lists that are nested more than 16 deep as text, since parsing time grows with the square of the depth.
type shallow struct{ parser.BlockParser }

func (s shallow) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for node := parent; node != nil; node = node.Parent() {
		if node.Kind() == ast.KindListItem {
			depth++
		}
	}
	if depth >= 16 {
		return nil, parser.NoChildren
	}
	return s.BlockParser.Open(parent, reader, pc)
}

// emphasis parses one mark. CommonMark's own rule would drop the marks in 2*3*4 and __init__.
type emphasis byte

func (e emphasis) Trigger() []byte                           { return []byte{byte(e)} }
func (e emphasis) IsDelimiter(c byte) bool                   { return c == byte(e) }
func (e emphasis) CanOpenCloser(a, b *parser.Delimiter) bool { return a.Char == b.Char }

func (e emphasis) OnMatch(marks int) ast.Node {
	switch {
	case e == '~':
		return extast.NewStrikethrough()
	case marks == 2:
		return ast.NewStrong()
	}
	return ast.NewEmphasis()
}

func (e emphasis) Parse(_ ast.Node, block text.Reader, pc parser.Context) ast.Node {
	line, segment := block.PeekLine()
	rest := bytes.TrimLeft(line, string(e))
	marks, before := len(line)-len(rest), block.PrecedingCharacter()
	after, _ := utf8.DecodeRune(rest)
	value := text.NewSingleLineValueFromSegment(segment.WithStop(segment.Start+marks), block.Decoder())
	block.Advance(marks)
	if marks > 3 || e == '_' && marks != 1 || e == '~' && marks != 2 {
		return ast.NewText(value)
	}
	node := parser.NewDelimiter(!inWord(before) && !unicode.IsSpace(after), !unicode.IsSpace(before) && !inWord(after), marks, byte(e), e)
	node.Value = value
	pc.PushDelimiter(node)
	return node
}

// inWord counts only ASCII, since Chinese has no space around an emphasis.
func inWord(c rune) bool { return c < utf8.RuneSelf && (unicode.IsLetter(c) || unicode.IsDigit(c)) }

// bareURL parses a URL from the colon after its scheme. goldmark's own parser misses one after a quote, and localhost.
type bareURL struct{}

func (bareURL) Trigger() []byte { return []byte{':'} }

func (bareURL) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	previous, ok := parent.LastChild().(*ast.Text)
	line, segment := block.PeekLine()
	if !ok || previous.Value.Index().Stop != segment.Start {
		return nil
	}
	written := previous.Value.Bytes(block.Source())
	scheme := string(written[len(bytes.TrimRightFunc(written, inWord)):])
	if !isScheme(scheme) || scheme != "mailto" && !bytes.HasPrefix(line, []byte("://")) {
		return nil
	}
	address := string(line[:min(len(line), maxURL)])
	if pc.IsInLinkLabel() {
		address, _, _ = strings.Cut(address, "]")
	}
	url := urlAt(scheme + address)
	if url == "" {
		return nil
	}
	previous.Value = previous.Value.WithStop(segment.Start - len(scheme))
	block.Advance(len(url) - len(scheme))
	value := text.NewSingleLineValueFromString(url, text.IdentityDecoder)
	return ast.NewAutoLink(value, value)
}

func isScheme(word string) bool { return word == "https" || word == "http" || word == "mailto" }

// urlAt returns the URL that a text starts with, less the punctuation of the sentence around it.
func urlAt(text string) string {
	depth := 0
	if end := strings.IndexFunc(text, func(c rune) bool {
		switch c {
		case '(':
			depth++
		case ')':
			depth--
		}
		return depth < 0 || unicode.IsSpace(c) || unicode.IsControl(c) || c == utf8.RuneError || strings.ContainsRune("<>\"`", c)
	}); end >= 0 {
		text = text[:end]
	}
	text = strings.TrimRight(text, ".,;:!?*")
	if scheme, rest, _ := strings.Cut(text, ":"); !isScheme(scheme) || rest == "" || scheme != "mailto" && !strings.HasPrefix(rest, "//") {
		return ""
	}
	return text
}
