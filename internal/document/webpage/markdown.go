package webpage

import (
	"net/url"
	"slices"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"golang.org/x/net/html"

	"praison/internal/plaintext"
)

// Parse reads HTML as a browser without JavaScript does, so that the content of <noscript> is markup.
func Parse(source string) (*html.Node, error) {
	return html.ParseWithOptions(strings.NewReader(source), html.ParseOptionEnableScripting(false))
}

// Title returns the document's title, if it has one.
func Title(doc *html.Node) string {
	if title := dom.FindFirstNode(doc, named("title")); title != nil {
		return plaintext.OneLine(dom.CollectText(title))
	}
	return ""
}

// Markdown renders a document that was found at address, and uses it up. Links are made absolute.
// Unless whole is set, it leaves out what the page itself marks as menu, header or footer.
func Markdown(doc *html.Node, address *url.URL, whole bool) (string, error) {
	if tag := dom.FindFirstNode(doc, named("base")); tag != nil {
		if u, err := address.Parse(dom.GetAttributeOr(tag, "href", "")); err == nil {
			address = u
		}
	}
	placeStreamed(doc)
	for _, n := range dom.AllNodes(doc) {
		reveal(n)
	}
	remove(dom.FindAllNodes(doc, unseen))
	if !whole {
		doc = content(doc)
	}
	for _, n := range slices.Backward(dom.AllNodes(doc)) { // children first
		joinText(n)
		simplify(n, address)
	}
	markdown, err := newConverter().ConvertNode(doc)
	return string(markdown), err
}

// newConverter escapes nothing: a model reads its output, and must see snake_case and a < b as they are.
func newConverter() *converter.Converter {
	conv := converter.NewConverter(
		converter.WithEscapeMode(converter.EscapeModeDisabled),
		converter.WithPlugins(
			base.NewBasePlugin(),
			commonmark.NewCommonmarkPlugin(
				commonmark.WithListEndComment(false),
				commonmark.WithLinkEmptyHrefBehavior(commonmark.LinkBehaviorSkip),
				commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip),
			),
			strikethrough.NewStrikethroughPlugin(),
		),
	)
	conv.Register.RendererFor("table", converter.TagTypeBlock, renderTable, converter.PriorityStandard)
	for _, tag := range []string{"td", "th", "caption", "summary", "legend"} {
		conv.Register.TagType(tag, converter.TagTypeBlock, converter.PriorityStandard)
	}
	unescape := strings.NewReplacer("&lt;", "<", "&gt;", ">")
	conv.Register.TextTransformer(func(_ converter.Context, text string) string { return unescape.Replace(text) }, converter.PriorityLate)
	return conv
}

func named(names ...string) func(*html.Node) bool {
	return func(n *html.Node) bool { return n.Type == html.ElementNode && slices.Contains(names, n.Data) }
}

func hasRole(n *html.Node, roles ...string) bool {
	return slices.Contains(roles, dom.GetAttributeOr(n, "role", ""))
}

func isMain(n *html.Node) bool { return named("main")(n) || hasRole(n, "main") }

func within(n *html.Node, match func(*html.Node) bool) bool {
	return n.Parent != nil && (match(n.Parent) || within(n.Parent, match))
}

func remove(nodes []*html.Node) {
	for _, n := range nodes {
		dom.RemoveNode(n)
	}
}

// unseen reports whether an element is no text. What is merely hidden stays, as in a closed tab.
func unseen(n *html.Node) bool {
	return n.Type == html.CommentNode || named("head", "meta", "link", "script", "style", "title", "noscript", "template",
		"iframe", "input", "textarea", "datalist")(n)
}

// content drops what surrounds a page's content, unless no text would be left.
// It returns the main element if there is just one and it holds most of the prose, or else the page.
func content(doc *html.Node) *html.Node {
	if hasText(doc, surrounds) {
		remove(dom.FindAllNodes(doc, surrounds))
	}
	if mains := dom.FindAllNodes(doc, isMain); len(mains) == 1 && 2*proseSize(mains[0]) > proseSize(doc) {
		return mains[0]
	}
	return doc
}

// proseSize counts the bytes of the text in n that is not in a link, as that of a menu is.
func proseSize(n *html.Node) (size int) {
	if n.Type == html.TextNode {
		return len(strings.TrimSpace(n.Data))
	}
	for child := range n.ChildNodes() {
		if child.Type != html.ElementNode || child.Data != "a" {
			size += proseSize(child)
		}
	}
	return size
}

func surrounds(n *html.Node) bool {
	if !named("header", "footer", "nav")(n) && !hasRole(n, "navigation", "banner", "contentinfo", "search") || dom.ContainsNode(n, isMain) {
		return false
	}
	if named("header", "footer")(n) {
		// Inside content, these hold its own title, author or notes.
		return !within(n, isMain) && !within(n, named("article", "section", "blockquote")) && !dom.ContainsNode(n, named("h1"))
	}
	return true
}

// hasText reports whether there is text in n, outside the elements that skip picks.
func hasText(n *html.Node, skip func(*html.Node) bool) bool {
	if n.Type == html.TextNode {
		return strings.TrimSpace(n.Data) != ""
	}
	for child := range n.ChildNodes() {
		if (skip == nil || !skip(child)) && hasText(child, skip) {
			return true
		}
	}
	return false
}

// simplify makes an element's link absolute, and drops what only costs tokens.
func simplify(n *html.Node, address *url.URL) {
	switch dom.NodeName(n) {
	case "a":
		href := strings.TrimSpace(dom.GetAttributeOr(n, "href", ""))
		label := dom.GetAttributeOr(n, "aria-label", dom.GetAttributeOr(n, "title", ""))
		n.Attr = nil
		if u, err := address.Parse(href); err == nil && href != "" && href[0] != '#' &&
			slices.Contains([]string{"http", "https", "mailto", "tel"}, u.Scheme) {
			n.Attr = []html.Attribute{{Key: "href", Val: u.String()}}
			if !hasText(n, nil) {
				n.AppendChild(&html.Node{Type: html.TextNode, Data: label})
			}
		}
	case "sup", "sub": // or ten to the sixth would read as 106
		if hasText(n, nil) {
			n.InsertBefore(&html.Node{Type: html.TextNode, Data: map[string]string{"sup": "^", "sub": "_"}[n.Data]}, n.FirstChild)
		}
	case "button":
		n.AppendChild(&html.Node{Type: html.TextNode, Data: " "})
	case "img":
		alt := strings.TrimSpace(dom.GetAttributeOr(n, "alt", ""))
		if alt != "" {
			alt = "(image: " + alt + ")"
		}
		n.Type, n.Data, n.DataAtom, n.Attr = html.TextNode, alt, 0, nil
	}
}

// joinText merges the neighbouring texts among n's children, which takes the converter quadratic time.
func joinText(n *html.Node) {
	isText := func(n *html.Node) bool { return n != nil && n.Type == html.TextNode }
	for child := range n.ChildNodes() {
		if isText(child) && isText(child.NextSibling) {
			var text strings.Builder
			for text.WriteString(child.Data); isText(child.NextSibling); n.RemoveChild(child.NextSibling) {
				text.WriteString(child.NextSibling.Data)
			}
			child.Data = text.String()
		}
	}
}
