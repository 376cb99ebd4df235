package plaintext

import "unicode/utf8"

// Boundary returns where the character at byte i of a text starts, or the text's length if i is past its end.
func Boundary(text string, i int) int {
	if i >= len(text) {
		return len(text)
	}
	for i > 0 && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}

// CommonPrefix returns the whole characters that two texts both start with.
func CommonPrefix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return a[:Boundary(a, n)]
}
