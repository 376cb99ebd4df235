package plaintext

import (
	"strings"
	"unicode/utf8"
)

// Pieces cuts a text into pieces of about equal size and at most limit bytes, which is 32 or more. It cuts between
// paragraphs if it can, else between lines, sentences or words. Joined, the pieces are the text.
func Pieces(text string, limit int) []string {
	var pieces []string
	for len(text) > limit {
		even := len(text) / ((len(text) + limit - 1) / limit)
		at := cut(text, even*3/4, min(limit, even*5/4))
		pieces, text = append(pieces, text[:at]), text[at:]
	}
	return append(pieces, text)
}

// cut returns the best place for a cut between two offsets.
func cut(text string, from, to int) int {
	for _, mark := range []string{"\n\n", "\n", ". ", "。", " "} {
		if i := strings.LastIndex(text[from:to], mark); i >= 0 {
			return from + i + len(mark)
		}
	}
	for to > from && !utf8.RuneStart(text[to]) {
		to--
	}
	return to
}
