package knowledge

import (
	"path"
	"strings"

	"praison/internal/document"
	"praison/internal/plaintext"
	"praison/internal/store"
	"praison/internal/tools"
)

const (
	passageBytes = 2400
	// maxRepeated is the longest heading or table header that each passage under it repeats.
	maxRepeated = 400
)

// passages cuts a document into pieces that can be cited: none runs over a page's end or a heading.
// Secrets are masked before the cuts, which could leave half of one that no mask fits.
func passages(name string, doc document.Document, conceal func(string) string) (all []store.Passage) {
	for i, section := range doc {
		text, header := strings.ReplaceAll(conceal(section.Text), "\r\n", "\n"), ""
		if section.Heading != "" && strings.HasPrefix(text, "#") {
			_, text, _ = strings.Cut(text, "\n")
		}
		text = strings.TrimSpace(text)
		hasParts := i+1 < len(doc) && strings.HasPrefix(doc[i+1].Heading, section.Heading+" > ")
		if text == "" && (section.Heading == "" || hasParts) {
			continue
		}
		heading := tools.Clip(conceal(section.Heading), maxRepeated)
		for n, piece := range plaintext.Pieces(text, passageBytes) {
			if isCSV := isSeparated(name); n == 0 && isCSV {
				header = piece[:strings.IndexByte(piece, '\n')+1]
			} else if len(header) <= maxRepeated && (isCSV || strings.HasPrefix(piece, "|")) {
				piece = header + piece
			}
			if !isSeparated(name) {
				header = openTable(piece)
			}
			if piece = strings.TrimSpace(piece); piece != "" || n == 0 {
				all = append(all, store.Passage{Page: section.Page, Heading: heading, Text: piece})
			}
		}
	}
	return all
}

func isSeparated(name string) bool {
	return strings.EqualFold(path.Ext(name), ".csv") || strings.EqualFold(path.Ext(name), ".tsv")
}

// openTable returns the two header lines of the Markdown table in which a text ends, or "".
func openTable(text string) (header string) {
	previous := ""
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "|") {
			header = ""
		} else if strings.Contains(line, "-") && strings.Trim(line, "|-: \n") == "" {
			header = previous + line
		}
		previous = line
	}
	return header
}
