package tools

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"praison/internal/yamldoc"
)

// Readable returns arguments with each key once, as the tool will read them, and with nothing that a screen would not show.
func Readable(args json.RawMessage) string {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(args))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // they have passed the tool's schema
	var shown strings.Builder
	for _, r := range yamldoc.Encode(value) {
		if unicode.IsGraphic(r) {
			shown.WriteRune(r)
		} else {
			fmt.Fprintf(&shown, `\u%04x`, r)
		}
	}
	return shown.String()
}
