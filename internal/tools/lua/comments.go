package lua

import (
	"slices"
	"strings"

	"praison/internal/fault"
)

// comment is a run of comment lines, as LuaLS reads it.
type comment struct {
	text string // what comes before the tags, or between them after an empty line
	tags []tag
}

// tag is a line such as "---@param name string", with the lines that continue it.
type tag struct {
	name    string
	text    string
	pos     fault.Pos
	more    []string // further lines of its description
	choices []string // from lines such as `---| "fast" # no checks`
}

// commentAbove returns the comment that ends just before a line.
func (c *chunk) commentAbove(line int) comment {
	end := min(line-1, len(c.lines))
	start := end
	for start > 0 && isComment(c.lines[start-1]) && !closesBlock(c.lines[start-1]) {
		start--
	}
	if start > 0 && closesBlock(c.lines[start-1]) {
		for open := start - 1; open >= 0 && (open == start-1 || !closesBlock(c.lines[open])); open-- {
			if opensBlock(c.lines[open]) {
				return c.readComment(open, end)
			}
		}
	}
	for start > 0 && isComment(c.lines[start-1]) { // that ]] ended no block
		start--
	}
	return c.readComment(start, end)
}

func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "--") }

func opensBlock(line string) bool {
	rest, ok := strings.CutPrefix(strings.TrimSpace(line), "--[")
	return ok && strings.HasPrefix(strings.TrimLeft(rest, "="), "[")
}

func closesBlock(line string) bool {
	rest, ok := strings.CutSuffix(strings.TrimRight(line, " \t-"), "]")
	return ok && strings.HasSuffix(strings.TrimRight(rest, "="), "]")
}

// readComment reads the lines from index start to just before end.
func (c *chunk) readComment(start, end int) comment {
	var doc comment
	var prose []string
	inBlock, inTag := false, false
	for i := start; i < end; i++ {
		text := strings.TrimSpace(strings.ReplaceAll(c.lines[i], "\u00a0", " ")) // as pasted from a web page
		if opensBlock(text) {
			inBlock, text = true, strings.TrimLeft(text[len("--["):], "=")[1:]
		}
		if inBlock && closesBlock(text) {
			text = strings.TrimSuffix(strings.TrimRight(text, " \t-"), "]")
			inBlock = false
			text = strings.TrimRight(strings.TrimSuffix(strings.TrimRight(text, "="), "]"), "- ")
		}
		if isComment(text) {
			text = strings.TrimLeft(text, "-")
		}
		text = strings.TrimSpace(text)
		switch last := len(doc.tags) - 1; {
		case strings.HasPrefix(text, "@"):
			name, rest := cutWord(text[1:])
			doc.tags = append(doc.tags, tag{name: name, text: rest, pos: c.pos(i + 1)})
			inTag = true
		case inTag && strings.HasPrefix(text, "|"):
			doc.tags[last].choices = append(doc.tags[last].choices, strings.TrimLeft(text[1:], ">+ \t"))
		case inTag && text != "":
			doc.tags[last].more = append(doc.tags[last].more, text)
		default:
			prose, inTag = append(prose, text), false
		}
	}
	doc.text = strings.TrimSpace(strings.Join(prose, "\n"))
	return doc
}

// typeComments returns the comments that declare a class or an alias.
func (c *chunk) typeComments() []comment {
	var found []comment
	for start := 0; start < len(c.lines); start++ {
		end := start
		for end < len(c.lines) && isComment(c.lines[end]) {
			end++
		}
		if slices.ContainsFunc(c.lines[start:end], func(line string) bool {
			return strings.Contains(line, "@class") || strings.Contains(line, "@alias")
		}) {
			found = append(found, c.readComment(start, end))
		}
		start = end
	}
	return found
}

// cutWord splits text at its first space.
func cutWord(text string) (word, rest string) {
	if i := strings.IndexAny(text, " \t"); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}
