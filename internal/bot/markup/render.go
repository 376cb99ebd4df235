package markup

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf16"

	"praison/internal/plaintext"
)

// Dialect writes a span so that it stands on its own, with its text escaped.
type Dialect func(Span) string

// Render returns the messages that show a text. None is blank, and none is longer than limit,
// counted in UTF-16 units and with its markup, which is the strictest way in which a platform counts.
func Render(markdown string, limit int, write Dialect) []string {
	var parts []string
	var part strings.Builder
	room, blank := limit, true
	flush := func() {
		if !blank {
			parts = append(parts, strings.TrimRightFunc(strings.TrimLeft(part.String(), "\n"), unicode.IsSpace))
		}
		part.Reset()
		room, blank = limit, true
	}
	for _, span := range spansOf(markdown) {
		for rest := span.Text; rest != ""; {
			written := func(end int) string {
				if span.Text = rest[:end]; strings.TrimSpace(span.Text) == "" {
					return span.Text
				}
				return write(span)
			}
			end := fit(rest, room, written)
			if end < len(rest) {
				// What has room in a message of its own is not torn apart, unless that would leave this one half empty.
				end = breakAt(rest, end, blank)
				if !blank && room < limit/2 && fit(rest, limit, written) == len(rest) {
					end = 0
				}
			}
			text := written(end)
			part.WriteString(text)
			room, blank = room-Units(text), blank && strings.TrimSpace(text) == ""
			if rest = rest[end:]; rest != "" {
				flush()
			}
		}
	}
	flush()
	return parts
}

// fit returns how many bytes of text, once written, take no more than room.
func fit(text string, room int, written func(end int) string) int {
	whole := func(end int) int { return plaintext.Boundary(text, end) }
	most := min(len(text), 4*room)
	if most == len(text) && Units(written(most)) <= room {
		return most
	}
	return whole(sort.Search(most, func(end int) bool { return Units(written(whole(end+1))) > room }))
}

// breakAt moves a cut back to the end of a paragraph, a line or a word. A word is cut only if the message has nothing else.
func breakAt(text string, end int, must bool) int {
	for _, gap := range []string{"\n\n", "\n", " "} {
		if i := strings.LastIndex(text[:end], gap); i > 0 && i >= end/2 {
			return i + len(gap)
		}
	}
	if must || end > 100 {
		return end
	}
	return 0
}

// Units is the length of a text in UTF-16.
func Units(text string) (n int) {
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}
