package webpage

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"golang.org/x/net/html"

	"praison/internal/plaintext"
)

// spanColumns is how far to the right spans are honoured, so that a few bytes cannot ask for millions of cells.
const spanColumns = 64

// renderTable writes a table of data a row a line, and leaves one that lays out a page to be written as blocks.
// The converter's own plugin runs cells together when one holds a list, and its time grows with the square of the spans.
func renderTable(ctx converter.Context, w converter.Writer, table *html.Node) converter.RenderStatus {
	if hasRole(table, "presentation") || dom.ContainsNode(table, named("table", "pre", "h1", "h2")) {
		return converter.RenderTryNext
	}
	line := func(n *html.Node) string {
		var text bytes.Buffer
		ctx.RenderChildNodes(ctx, &text, n)
		return strings.ReplaceAll(plaintext.OneLine(text.String()), "|", `\|`)
	}
	var out strings.Builder
	out.WriteString("\n\n")
	if caption := dom.FindFirstNode(table, named("caption")); caption != nil {
		out.WriteString(line(caption) + "\n\n")
	}
	var takenUntil [spanColumns]int // the first row in which each column is free again
	headed := false
	for y, row := range dom.FindAllNodes(table, named("tr")) {
		var cells []string
		for _, cell := range dom.FindAllNodes(row, named("td", "th")) {
			for len(cells) < spanColumns && takenUntil[len(cells)] > y {
				cells = append(cells, "")
			}
			for x := len(cells); x < min(len(cells)+span(cell, "colspan"), spanColumns); x++ {
				takenUntil[x] = y + span(cell, "rowspan")
			}
			cells = append(cells, line(cell))
		}
		if strings.Join(cells, "") == "" {
			continue
		}
		out.WriteString("| " + strings.Join(cells, " | ") + " |\n")
		if !headed {
			out.WriteString(strings.Repeat("|---", len(cells)) + "|\n")
			headed = true
		}
	}
	_, _ = w.WriteString(out.String() + "\n") // it is a buffer
	return converter.RenderSuccess
}

func span(cell *html.Node, attribute string) int {
	n, _ := strconv.ParseUint(dom.GetAttributeOr(cell, attribute, ""), 10, 16) // what is no number counts as 1
	return max(int(n), 1)
}
