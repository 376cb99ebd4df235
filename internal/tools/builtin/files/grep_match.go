package files

import (
	"bytes"
	"encoding/binary"
	"iter"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"praison/internal/fault"
	"praison/internal/needle"
)

// The limits of the clues to a match. More or shorter ones cost more than they save.
const (
	maxClues = 8
	minClue  = 2
)

// expression is a compiled pattern. With package regexp, a pattern that has no fixed text takes five times
// as long as ripgrep (BenchmarkFileSearch), so lines are found by the texts that a match must hold,
// and checked by an automaton.
type expression struct {
	program *syntax.Prog
	clues   []needle.Needle // every match holds one of these; none if that is not known
	folded  bool            // the clues are in lower case, and hold for the text in lower case
}

func compile(pattern string, ignoreCase bool) (*expression, error) {
	flags := syntax.Perl
	if ignoreCase {
		flags |= syntax.FoldCase
	}
	tree, err := syntax.Parse(pattern, flags)
	if err != nil {
		return nil, fault.New(fault.Invalid, "%w", err).
			WithHint(`put \ before any of ( ) [ { * + ? that is plain text; there is no lookaround or backreference`)
	}
	if pattern == "" || strings.Contains(pattern, "\n") {
		return nil, fault.New(fault.Invalid, "the pattern must be one line of text").WithHint("lines are matched one at a time")
	}
	e := &expression{}
	clues := e.cluesOf(tree)
	for _, clue := range clues {
		if e.folded {
			clue = string(lowerASCII(nil, []byte(clue)))
		}
		e.clues = append(e.clues, needle.New(clue))
	}
	e.program, err = syntax.Compile(tree.Simplify())
	return e, err
}

// cluesOf returns texts of which each match of tree holds one, or nil.
func (e *expression) cluesOf(tree *syntax.Regexp) []string {
	var best []string
	switch tree.Op {
	case syntax.OpLiteral:
		folds := tree.Flags&syntax.FoldCase != 0
		e.folded = e.folded || folds
		for piece := range strings.FieldsFuncSeq(string(tree.Rune), func(r rune) bool {
			return r == utf8.RuneError || folds && r >= utf8.RuneSelf && unicode.SimpleFold(r) != r
		}) {
			best = better(best, []string{piece})
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat:
		for i := 0; i < len(tree.Sub) && (tree.Op != syntax.OpRepeat || tree.Min > 0); i++ {
			best = better(best, e.cluesOf(tree.Sub[i]))
		}
	case syntax.OpAlternate:
		for _, sub := range tree.Sub {
			clues := e.cluesOf(sub)
			if best = append(best, clues...); clues == nil || len(best) > maxClues {
				return nil
			}
		}
	}
	return best
}

// better chooses the clues whose shortest is longer.
func better(best, other []string) []string {
	shortest := func(clues []string) int {
		if clues == nil {
			return minClue - 1
		}
		return len(slices.MinFunc(clues, func(a, b string) int { return len(a) - len(b) }))
	}
	if shortest(other) > shortest(best) {
		return other
	}
	return best
}

// lowerASCII writes text into buf with A to Z in lower case, eight bytes at a time.
func lowerASCII(buf, text []byte) []byte {
	const ones = 0x0101010101010101
	buf = slices.Grow(buf[:0], len(text))[:len(text)]
	i := 0
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		low := word & (0x7f * ones)
		upper := (low + (0x80-'A')*ones) &^ (low + (0x7f-'Z')*ones) &^ word & (0x80 * ones)
		binary.LittleEndian.PutUint64(buf[i:], word|upper>>2)
	}
	for ; i < len(text); i++ {
		buf[i] = text[i]
		if 'A' <= text[i] && text[i] <= 'Z' {
			buf[i] += 'a' - 'A'
		}
	}
	return buf
}

// matcher finds an expression's lines, for one goroutine.
type matcher struct {
	*expression
	automaton *automaton
	lower     []byte
}

func (e *expression) newMatcher() *matcher {
	return &matcher{expression: e, automaton: newAutomaton(e.program)}
}

// lines yields the start and end of each line of text that matches, without its line end.
func (m *matcher) lines(text []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		clues, haystack := m.clues, text
		if m.folded && clues != nil {
			// The Kelvin sign and the long s are the only other letters that fold to ASCII ones.
			if bytes.Contains(text, []byte("\u212a")) || bytes.Contains(text, []byte("\u017f")) {
				clues = nil
			} else {
				m.lower = lowerASCII(m.lower, text)
				haystack = m.lower
			}
		}
		var after [maxClues]int // for each clue, one more than where it is next
		for start := 0; start < len(text); {
			if clues != nil {
				nearest := len(text)
				for i, clue := range clues {
					if after[i] <= start {
						if after[i] = start + 1 + clue.In(haystack[start:]); after[i] == start {
							after[i] = len(text) + 1
						}
					}
					nearest = min(nearest, after[i]-1)
				}
				if nearest == len(text) {
					return
				}
				start += bytes.LastIndexByte(text[start:nearest], '\n') + 1
			}
			line := text[start:]
			if end := bytes.IndexByte(line, '\n'); end >= 0 {
				line = line[:end]
			}
			next := start + len(line) + 1
			if line = bytes.TrimSuffix(line, []byte("\r")); m.automaton.firstEnd(line) >= 0 && !yield(start, start+len(line)) {
				return
			}
			start = next
		}
	}
}
