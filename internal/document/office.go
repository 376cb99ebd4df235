package document

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"praison/internal/ooxml"
	"praison/internal/plaintext"
)

// office is an Office file that is being read. It keeps the first error, after which its parts are empty.
type office struct {
	ctx     context.Context
	archive *ooxml.Archive
	size    int // of the text so far
	err     error
}

func readOffice(ctx context.Context, name string, data []byte) (Document, error) {
	archive, err := ooxml.Open(data)
	if err != nil && !Is(name, data) {
		return nil, ErrBinary
	} else if err != nil {
		return nil, err
	}
	o := &office{ctx: ctx, archive: archive}
	var doc Document
	switch root := o.tree(archive.Main); {
	case root.Get("body") != nil:
		doc = o.word(root)
	case root.Get("sheets") != nil:
		doc = o.sheets()
	case root != nil && root.Name == "presentation":
		doc = o.slides(root)
	default:
		o.ok(errors.New("it is not a Word, Excel or PowerPoint file"))
	}
	if o.err != nil {
		return nil, o.err
	}
	return doc, nil
}

// ok notes an error, and reports whether there has been none.
func (o *office) ok(err error) bool {
	if o.err == nil {
		o.err = err
	}
	if o.err == nil {
		o.err = o.ctx.Err()
	}
	return o.err == nil
}

// fits counts text against the limit, which a small file can reach by referring to one long text many times.
func (o *office) fits(size int) bool {
	if o.size += size; o.size > MaxText {
		return o.ok(fmt.Errorf("it holds more than %d MiB of text; split it", MaxText>>20))
	}
	return o.err == nil
}

func (o *office) tree(part string) *ooxml.Node {
	if !o.ok(nil) {
		return nil
	}
	root, err := o.archive.Tree(part)
	o.ok(err)
	return root
}

func (o *office) links(part string) ooxml.Links {
	links, err := o.archive.Links(part)
	o.ok(err)
	return links
}

// link writes text that leads to a URL.
func (o *office) link(text string, to ooxml.Link) string {
	if to.Kind != "hyperlink" || strings.TrimSpace(text) == "" || text == to.Target || !o.fits(len(to.Target)) {
		return text
	}
	return "[" + text + "](" + to.Target + ")"
}

// comment writes a remark in the margin as a line.
func comment(author, text string) string {
	if author != "" {
		author = " by " + author
	}
	return fmt.Sprintf("[Comment%s: %s]", author, plaintext.OneLine(text))
}

// image stands for a picture, with the description that its properties give.
func image(properties *ooxml.Node) string {
	if description := plaintext.OneLine(properties.Attr("descr")); description != "" {
		return "(image: " + description + ")"
	}
	return "(image)"
}

// drawnText returns the paragraphs of a shape, a chart's title or a diagram as one line.
func drawnText(n *ooxml.Node) string {
	var text strings.Builder
	for p := range n.All("p") {
		for _, run := range p.Children {
			text.WriteString(run.Get("t").Text())
			if run.Name == "br" {
				text.WriteByte(' ')
			}
		}
		text.WriteByte(' ')
	}
	return plaintext.OneLine(text.String())
}

// graphic returns the text of a chart or a diagram, which lies in a part of its own, or "" for any other graphic.
func (o *office) graphic(data *ooxml.Node, links ooxml.Links) (text string) {
	if chart := data.Get("chart"); chart != nil {
		text = o.chart(o.tree(links.ByID[chart.Link("id")].Target).Get("chart"))
	}
	for point := range o.tree(links.ByID[data.Get("relIds").Link("dm")].Target).All("pt") {
		if line := drawnText(point); line != "" {
			text += "- " + line + "\n"
		}
	}
	return strings.TrimSuffix(text, "\n")
}

// chart writes a chart's numbers as a table, with a column for each series.
func (o *office) chart(chart *ooxml.Node) string {
	header, points := []string{""}, map[int][]string{}
	for series := range chart.All("ser") {
		header = append(header, series.Get("tx").Find("v").Text())
		for name, column := range map[string]int{"cat": 0, "xVal": 0, "val": len(header) - 1, "yVal": len(header) - 1} {
			for point := range series.Get(name).All("pt") {
				i := point.Int("idx", 0)
				missing := max(column+1-len(points[i]), 0)
				if !o.fits(len("|  ") * missing) {
					return ""
				}
				if points[i] = append(points[i], make([]string, missing)...); points[i][column] == "" {
					points[i][column] = point.Get("v").Text()
				}
			}
		}
	}
	rows := [][]string{header}
	for _, i := range slices.Sorted(maps.Keys(points)) {
		rows = append(rows, points[i])
	}
	title := "(chart)"
	if text := drawnText(chart.Get("title")); text != "" {
		title = "(chart: " + text + ")"
	}
	if len(points) == 0 {
		return title
	}
	return title + "\n" + Table(rows)
}
