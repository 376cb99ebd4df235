package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"praison/internal/ooxml"
)

// slides gives each slide with its title first, then its shapes, the speaker's notes and the comments.
func (o *office) slides(root *ooxml.Node) (doc Document) {
	deck, authors := o.links(o.archive.Main), map[string]string{}
	for kind, name := range map[string]string{"commentAuthors": "cmAuthor", "authors": "author"} {
		for n := range o.tree(deck.First(kind)).All(name) {
			authors[n.Attr("id")] = n.Attr("name")
		}
	}
	ids := slices.Collect(root.Get("sldIdLst").All("sldId"))
	for i, id := range ids {
		part := deck.ByID[id.Link("id")].Target
		tree := o.tree(part)
		s := slide{office: o, links: o.links(part)}
		s.shapes(tree.Get("cSld", "spTree"))
		if s.title != "" {
			s.blocks = slices.Insert(s.blocks, 0, "# "+s.title)
		}
		for shape := range o.tree(s.links.First("notesSlide")).All("sp") {
			if notes := s.paragraphs(shape.Get("txBody"), false); notes != "" && placeholder(shape).Attr("type") == "body" {
				s.add("Speaker notes: " + notes)
			}
		}
		for n := range o.tree(s.links.First("comments")).All("cm") {
			for _, n := range append([]*ooxml.Node{n}, slices.Collect(n.All("reply"))...) {
				if author := authors[n.Attr("authorId")]; o.fits(len(author)) {
					s.add(comment(author, n.Get("text").Text()+drawnText(n.Get("txBody"))))
				}
			}
		}
		label := fmt.Sprintf("[Slide %d of %d]", i+1, len(ids))
		if tree.Attr("show") != "" && !tree.Bool("show") {
			label += " (hidden)"
		}
		doc = append(doc, Section{Page: i + 1, Heading: s.title, Label: label, Text: strings.Join(s.blocks, "\n\n") + "\n"})
	}
	return doc
}

type slide struct {
	*office
	links  ooxml.Links
	title  string
	blocks []string
}

func (s *slide) add(block string) {
	if block = strings.TrimRight(block, "\n"); block != "" && s.fits(len(block)) {
		s.blocks = append(s.blocks, block)
	}
}

// placeholder returns the place in the slide's layout that a shape fills, or nil.
func placeholder(shape *ooxml.Node) *ooxml.Node { return shape.Get("nvSpPr", "nvPr", "ph") }

func (s *slide) shapes(group *ooxml.Node) {
	if group == nil {
		return
	}
	for _, n := range group.Children {
		switch kind := placeholder(n).Attr("type"); {
		case n.Name == "Fallback", kind == "sldNum":
		case (kind == "title" || kind == "ctrTitle") && s.title == "":
			s.title = drawnText(n)
		case n.Name == "sp":
			s.add(s.paragraphs(n.Get("txBody"), placeholder(n) != nil && (kind == "" || kind == "body" || kind == "obj")))
		case n.Name == "pic":
			s.add(image(n.Find("cNvPr")))
		case n.Name == "tbl":
			var rows [][]string
			for row := range n.All("tr") {
				var cells []string
				for cell := range row.All("tc") {
					cells = append(cells, drawnText(cell))
				}
				rows = append(rows, cells)
			}
			s.add(Table(rows))
		case n.Name == "graphicData":
			s.add(s.graphic(n, s.links))
			s.shapes(n)
		default:
			s.shapes(n)
		}
	}
}

// paragraphs writes a shape's text. With bulleted, its paragraphs are a list unless they say otherwise.
func (s *slide) paragraphs(body *ooxml.Node, bulleted bool) string {
	var lines []string
	var counts [listLevels]int
	for p := range body.All("p") {
		var text strings.Builder
		for _, run := range p.Children {
			switch run.Name {
			case "br":
				text.WriteByte(' ')
			case "AlternateContent", "m": // an equation
				for t := range run.All("t") {
					text.WriteString(t.Text())
				}
			default:
				text.WriteString(s.link(run.Get("t").Text(), s.links.ByID[run.Get("rPr", "hlinkClick").Link("id")]))
			}
		}
		line, style := strings.TrimSpace(text.String()), p.Get("pPr")
		if line == "" {
			continue
		}
		level := listLevel(style.Int("lvl", 0))
		clear(counts[level+1:])
		if numbering := style.Get("buAutoNum"); numbering != nil {
			counts[level] = cmp.Or(counts[level], numbering.Int("startAt", 1)) + 1
			line = fmt.Sprintf("%s%d. %s", indent(level), counts[level]-1, line)
		} else if counts[level] = 0; style.Get("buChar") != nil || bulleted && style.Get("buNone") == nil {
			line = indent(level) + "- " + line
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
