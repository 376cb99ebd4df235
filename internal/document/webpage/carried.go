package webpage

import (
	"slices"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
)

// placeStreamed does what the scripts of a page that React streamed would do. React sends a late part at the end,
// hidden, with an id such as S:3. It belongs in the place of <template id="P:3">, or of <template id="B:3">
// and the "Loading" that follows it.
func placeStreamed(doc *html.Node) {
	places := map[string]*html.Node{}
	for _, n := range dom.FindAllNodes(doc, named("template")) {
		places[dom.GetAttributeOr(n, "id", "")] = n
	}
	for _, part := range dom.AllNodes(doc) {
		prefix, number, streamed := strings.Cut(dom.GetAttributeOr(part, "id", ""), "S:")
		if !streamed {
			continue
		}
		for _, kind := range [...]string{"B:", "P:"} {
			place := places[prefix+kind+number]
			if place == nil || place.Parent == nil || within(place, func(n *html.Node) bool { return n == part }) {
				continue
			}
			if kind == "B:" {
				removeFallback(place)
			}
			replaceWithChildren(place, part)
			break
		}
	}
}

// removeFallback removes what follows a boundary's template, up to the comment that closes the boundary.
func removeFallback(template *html.Node) {
	for depth := 0; template.NextSibling != nil; {
		n := template.NextSibling
		dom.RemoveNode(n)
		switch {
		case n.Type != html.CommentNode:
		case strings.HasPrefix(n.Data, "$"):
			depth++
		case n.Data == "/$" && depth == 0:
			return
		case n.Data == "/$":
			depth--
		}
	}
}

// replaceWithChildren removes place, and moves the children of from to where it stood.
func replaceWithChildren(place, from *html.Node) {
	for child := from.FirstChild; child != nil; child = from.FirstChild {
		from.RemoveChild(child)
		place.Parent.InsertBefore(child, place)
	}
	dom.RemoveNode(place)
}

// maxNotice is the size in bytes of the longest "Please enable JavaScript".
const maxNotice = 300

// reveal turns an element that holds text, but that the converter would drop, into one that it keeps.
func reveal(n *html.Node) {
	rename := func(name string) { n.Data, n.DataAtom, n.Namespace = name, 0, "" }
	space := func() { n.AppendChild(&html.Node{Type: html.TextNode, Data: " "}) }
	switch dom.NodeName(n) {
	case "template":
		if _, shadow := dom.GetAttribute(n, "shadowrootmode"); shadow {
			rename("div")
		}
	case "noscript":
		// One with no text holds a tracker. A short one about JavaScript must not pass for the page.
		text := strings.ToLower(strings.TrimSpace(dom.CollectText(n)))
		if text != "" && (len(text) > maxNotice || !strings.Contains(text, "javascript")) {
			rename("div")
		}
	case "select":
		rename("div")
	case "option", "text": // of a list, or of a drawing
		space()
	case "textarea":
		if hasText(n, nil) {
			rename("pre")
		}
	case "svg":
		remove(dom.FindAllNodes(n, named("title", "desc", "defs", "symbol")))
		rename("span")
	case "iframe":
		if source := dom.GetAttributeOr(n, "src", ""); source != "" {
			remove(slices.Collect(n.ChildNodes()))
			n.AppendChild(&html.Node{Type: html.TextNode, Data: "(frame) " + dom.GetAttributeOr(n, "title", "")})
			n.Attr = []html.Attribute{{Key: "href", Val: source}}
			rename("a")
		}
	}
}

// ScriptData returns the JSON that a page holds for its scripts and for search engines, as Markdown.
func ScriptData(doc *html.Node) string {
	var blocks []string
	for _, script := range dom.FindAllNodes(doc, named("script")) {
		kind := dom.GetAttributeOr(script, "type", "")
		if data := strings.TrimSpace(dom.CollectText(script)); data != "" && (kind == "application/json" || kind == "application/ld+json") {
			blocks = append(blocks, "```json\n"+data+"\n```")
		}
	}
	return strings.Join(blocks, "\n\n")
}
