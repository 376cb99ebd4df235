package document

import (
	"slices"
	"strings"

	"praison/internal/plaintext"
)

// byHeading cuts Markdown before each line that starts with #, outside blocks of code.
func byHeading(text string) Document {
	var doc Document
	var titles [6]string
	var heading, fence string
	start, at := 0, 0
	for line := range strings.Lines(text) {
		marks, title, _ := strings.Cut(line, " ")
		switch trimmed := strings.TrimSpace(line); {
		case fence != "":
			if strings.HasPrefix(trimmed, fence) && strings.Trim(trimmed, fence[:1]) == "" {
				fence = ""
			}
		case strings.HasPrefix(trimmed, "```") && !strings.Contains(strings.TrimLeft(trimmed, "`"), "`"), strings.HasPrefix(trimmed, "~~~"):
			fence = trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, trimmed[:1]))]
		case marks != "" && len(marks) <= len(titles) && strings.Trim(marks, "#") == "":
			if at > start {
				doc = append(doc, Section{Heading: heading, Text: text[start:at]})
			}
			clear(titles[len(marks):])
			titles[len(marks)-1] = strings.TrimSpace(title)
			start = at
			heading = strings.Join(slices.DeleteFunc(slices.Clone(titles[:]), func(t string) bool { return t == "" }), " > ")
		}
		at += len(line)
	}
	return append(doc, Section{Heading: heading, Text: text[start:]})
}

// Table writes rows as a Markdown table, with the first as its header. Each row is one line, so that grep finds it whole.
func Table(rows [][]string) string {
	width := 0
	for _, row := range rows {
		width = max(width, len(row))
	}
	var text strings.Builder
	for i, row := range rows {
		for _, cell := range row {
			text.WriteString("| " + strings.ReplaceAll(plaintext.OneLine(cell), "|", `\|`) + " ")
		}
		if i == 0 { // only the header must have every cell
			text.WriteString(strings.Repeat("|  ", width-len(row)) + "|\n" + strings.Repeat("|---", width))
		}
		text.WriteString("|\n")
	}
	return text.String()
}
