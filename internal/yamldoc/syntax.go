package yamldoc

import (
	"fmt"
	"regexp"
	"sort"
	"strings"

	"praison/internal/fault"
)

const quoteHint = "put quotes around a text that starts with a placeholder"

func (d *Doc) noBreakSpace(line int) *fault.Error {
	return d.errorAt(line, 0, "a no-break space follows the colon").WithHint("type a plain space there")
}

// holdsColon reports whether a line has a colon in a text without quotes: in a key's value, or in a sentence that stands where a key would.
func holdsColon(line string) bool {
	const text, colon = `[^\s"'{\[|>#&*][^"#]*`, `:(\s|$)`
	const inBraces = `[{,] *[\w.-]+: +[^\s"'{\[][^,"]*` // there a comma ends the value
	return regexp.MustCompile(`(^[ -]*([\w.-]+: +` + text + `|\w+ [^:"#]*)|` + inBraces + `)` + colon).MatchString(line)
}

// syntaxError places the parser's complaint on the line at fault, and names the usual cause.
func (d *Doc) syntaxError(cause error) *fault.Error {
	problem := strings.TrimPrefix(cause.Error(), "yaml: ")
	if strings.HasPrefix(problem, "exceeded max depth") || strings.Contains(problem, ": exceeded max depth") {
		return d.errorAt(0, 0, "values are nested deeper than the limit of %d", MaxDepth)
	}
	var line int
	if _, err := fmt.Sscanf(problem, "line %d:", &line); err == nil {
		_, problem, _ = strings.Cut(problem, ": ")
	}
	// The parser names the start of the enclosing block, or no line at all.
	// The line at fault ends the shortest part of the file that fails in the same way.
	from := max(min(line, len(d.lines))-1, 0)
	line = from + 1 + sort.Search(len(d.lines)-from-1, func(n int) bool {
		_, err := decode([]byte(strings.Join(d.lines[:from+n+1], "\n") + "\n"))
		return err != nil && err.Error() == cause.Error()
	})

	for _, at := range []int{line, max(line-1, 1)} { // such a line runs on into the next
		if strings.Contains(d.lines[at-1], ":\u00a0") {
			return d.noBreakSpace(at)
		}
	}
	err := d.errorAt(line, 0, "this is not valid YAML: %s", problem)
	text := err.Pos.Text
	switch indent := text[:len(text)-len(strings.TrimLeft(text, " \t\u00a0"))]; {
	case strings.Trim(indent, " ") != "":
		return err.WithHint("indent with plain spaces, not tabs or no-break spaces")
	case strings.HasPrefix(text, "```"):
		return err.WithHint("remove the Markdown fence around the file")
	case holdsColon(text):
		return err.WithHint(`put quotes around a text that holds ": ", since a colon inside a text starts a new key`)
	case strings.Contains(text, ": {{") || strings.Contains(text, "- {{"):
		return err.WithHint(quoteHint)
	case strings.Contains(problem, "mapping values are not allowed"):
		return err.WithHint(`put quotes around a text that holds ": ", and check the line's indentation`)
	case strings.Contains(problem, "escape"), strings.Contains(problem, "hexdecimal"):
		return err.WithHint("use single quotes around a text with backslashes")
	case strings.Contains(problem, "end of stream"):
		return err.WithHint("a quote is not closed")
	case strings.Contains(problem, "did not find expected ','") && strings.Contains(text, "?"):
		return err.WithHint(`between brackets, put quotes around a text that holds "?"`)
	case strings.Contains(problem, "did not find expected"):
		return err.WithHint("check the line's indentation, quotes and brackets")
	}
	return err
}
