package journal

import (
	"bytes"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// Encode writes a value as one line of JSON, with <, > and & left readable.
func Encode(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// Marshal is Encode for a value that is known to have a JSON form.
func Marshal(value any) []byte {
	var line bytes.Buffer
	if err := Encode(&line, value); err != nil {
		panic(err) // the values are of our own types, or JSON that was decoded once
	}
	return line.Bytes()
}

// Line returns the event as a line of JSON, as it was when it was emitted.
func (e Event) Line() []byte {
	if e.line == nil {
		return Marshal(e)
	}
	return e.line
}

// scalars finds the strings and the numbers of JSON.
var scalars = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[-0-9][-+.eE0-9]*`) })

// unescapeOnce takes one level of JSON's escapes off backslashes and quotes.
var unescapeOnce = sync.OnceValue(func() *strings.Replacer { return strings.NewReplacer(`\\`, `\`, `\"`, `"`) })

// masked returns the event with every text in it passed through mask. A number that mask changes becomes a text.
func (e Event) masked(mask func(string) string) Event {
	e.line = e.Line()
	line := string(e.line)
	hasSecret := mask(line) != line
	if !hasSecret && strings.Contains(line, `\\`) {
		// A call's arguments are JSON within a string, so what they hold is escaped twice.
		once := unescapeOnce().Replace(line)
		hasSecret = mask(once) != once
	}
	if !hasSecret {
		return e
	}
	masked := Event{line: scalars().ReplaceAllFunc(e.line, func(scalar []byte) []byte {
		text := gjson.ParseBytes(scalar).String()
		if scalar[0] != '"' {
			text = string(scalar)
		}
		if hidden := mask(text); hidden != text {
			return JSON(hidden)
		}
		return scalar
	})}
	_ = masked.UnmarshalJSON(masked.line) // a field whose number was masked stays zero
	return masked
}

// JSON is Marshal without the line's end, for a value that goes inside another text.
func JSON(value any) []byte { return bytes.TrimSpace(Marshal(value)) }
