package wire

import (
	"strings"
	"unicode"
)

// answerText gathers a reply's text, and leaves out a thought at its start however the chunks split it.
type answerText struct {
	all     strings.Builder
	state   int
	at      int    // where the answer starts or, until that is known, where to look next
	closing string // the tag that ends the thought
}

const (
	beforeText = iota
	inThought
	afterThought
	inAnswer
)

// add returns the part of the answer that delta brings to light.
func (t *answerText) add(delta string) string {
	t.all.WriteString(delta)
	if t.state == inAnswer {
		return delta
	}
	all := t.all.String()
	for {
		rest := all[t.at:]
		if t.state == inThought {
			end := strings.Index(rest, t.closing)
			if end < 0 {
				t.at = max(t.at, len(all)-len(t.closing))
				return ""
			}
			t.state, t.at = afterThought, t.at+end+len(t.closing)
			continue
		}
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		t.at = len(all) - len(rest)
		opening, closing := "<think>", "</think>"
		if strings.HasPrefix(rest, "[") {
			opening, closing = "[THINK]", "[/THINK]" // Mistral's
		}
		switch {
		case t.state == beforeText && strings.HasPrefix(rest, opening):
			t.state, t.closing = inThought, closing
			continue
		case rest == "" || t.state == beforeText && strings.HasPrefix(opening, rest):
			return ""
		case t.state == beforeText:
			t.at = 0 // an answer keeps its indentation
		}
		t.state = inAnswer
		return all[t.at:]
	}
}

func (t *answerText) String() string {
	switch t.state {
	case beforeText:
		return t.all.String()
	case inAnswer:
		return t.all.String()[t.at:]
	}
	return ""
}
