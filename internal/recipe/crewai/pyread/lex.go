package pyread

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxNesting bounds brackets, blocks and f-strings within each other. Python's own limit is 200.
const maxNesting = 200

type tokenKind int

const (
	tEnd tokenKind = iota
	tName
	tNumber
	tString
	tOperator
	tNewline
	tIndent
	tDedent
)

type token struct {
	kind  tokenKind
	text  string
	line  int
	parts []*node // of a string: its texts and, in an f-string, the expressions between them
}

// failure ends the reading of a file. It is raised as a panic, and never leaves the package as one.
type failure struct {
	line int
	why  string
}

func fail(line int, format string, args ...any) { panic(failure{line, fmt.Sprintf(format, args...)}) }

// attempt runs f, and returns the failure that ended it, if any.
func attempt(f func()) (failed *failure) {
	defer func() {
		switch raised := recover().(type) {
		case nil:
		case failure:
			failed = &raised
		default:
			panic(raised)
		}
	}()
	f()
	return nil
}

// lexer splits source whose lines end in \n.
type lexer struct {
	rest    string
	line    int
	nesting int // of f-strings
}

// file returns the tokens of a whole file.
func (l *lexer) file() []token {
	var tokens []token
	indents := []int{0}
	for l.rest != "" {
		code := strings.TrimLeft(l.rest, " \t\f")
		indent := l.rest[:len(l.rest)-len(code)]
		width, first := len(indent)+7*strings.Count(indent, "\t"), l.line
		line := l.until(func(depth int) bool { return depth == 0 && l.rest[0] == '\n' })
		l.skip(min(1, len(l.rest)))
		if len(line) == 0 {
			continue
		}
		if width > indents[len(indents)-1] {
			indents, tokens = append(indents, width), append(tokens, token{kind: tIndent, line: first})
		}
		for width < indents[len(indents)-1] {
			indents, tokens = indents[:len(indents)-1], append(tokens, token{kind: tDedent, line: first})
		}
		if width != indents[len(indents)-1] {
			fail(first, "this line's indentation matches no line above it")
		}
		tokens = append(append(tokens, line...), token{kind: tNewline, line: line[len(line)-1].line})
	}
	for range indents[1:] {
		tokens = append(tokens, token{kind: tDedent, line: l.line})
	}
	return tokens
}

func (l *lexer) skip(n int) (skipped string) {
	skipped, l.rest = l.rest[:n], l.rest[n:]
	l.line += strings.Count(skipped, "\n")
	return skipped
}

// span is the length of the run of characters that the rest starts with.
func (l *lexer) span(in func(rune) bool) int {
	return len(l.rest) - len(strings.TrimLeftFunc(l.rest, in))
}

func isWord(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// until reads tokens up to the end of the source, or until stop, which is told the depth of brackets.
func (l *lexer) until(stop func(depth int) bool) (tokens []token) {
	for depth := 0; l.rest != "" && !stop(depth); {
		next, word := token{line: l.line}, l.span(isWord)
		switch c := l.rest[0]; {
		case strings.IndexByte(" \t\f\n", c) >= 0:
			l.skip(1)
			continue
		case strings.HasPrefix(l.rest, "\\\n"):
			l.skip(2)
			continue
		case c == '#':
			l.skip(l.span(func(r rune) bool { return r != '\n' }))
			continue
		case word <= 2 && word < len(l.rest) && strings.IndexByte(`"'`, l.rest[word]) >= 0 && strings.Trim(l.rest[:word], "rRbBuUfFtT") == "":
			next.kind, next.parts = tString, l.string(strings.ToLower(l.skip(word)))
		case isDigit(l.rest) || c == '.' && isDigit(l.rest[1:]):
			previous := ' '
			next.kind, next.text = tNumber, l.skip(l.span(func(r rune) bool {
				exponent := (r == '-' || r == '+') && unicode.ToLower(previous) == 'e'
				previous = r
				return isWord(r) || r == '.' || exponent
			}))
		case word > 0:
			next.kind, next.text = tName, l.skip(word)
		default:
			next.kind, next.text = tOperator, l.skip(l.operator())
			depth += strings.Count("([{", next.text) - strings.Count(")]}", next.text)
		}
		tokens = append(tokens, next)
	}
	return tokens
}

func isDigit(s string) bool { return s != "" && '0' <= s[0] && s[0] <= '9' }

// operator returns the length of the operator that the rest starts with.
func (l *lexer) operator() int {
	size := 1
	if c := l.rest[:1]; !strings.Contains("()[]{},:;.=+-*/%@&|^~<>!", c) {
		r, _ := utf8.DecodeRuneInString(l.rest)
		fail(l.line, "%q cannot stand here", r)
	} else if strings.HasPrefix(l.rest, "...") {
		return 3
	} else if strings.HasPrefix(l.rest, "->") {
		return 2
	} else if strings.Contains("*/<>", c) && strings.HasPrefix(l.rest[1:], c) {
		size = 2
	}
	if strings.HasPrefix(l.rest[size:], "=") && !strings.Contains("()[]{},;.~", l.rest[:1]) {
		size++
	}
	return size
}

// string reads a literal from its opening quote.
func (l *lexer) string(prefix string) (parts []*node) {
	first, quote := l.line, l.rest[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(l.rest, triple) {
		quote = triple
	}
	l.skip(len(quote))
	formatted := strings.ContainsAny(prefix, "ft")
	var text strings.Builder
	flush := func() {
		parts = append(parts, &node{kind: nText, text: text.String(), line: first})
		text.Reset()
	}
	for !strings.HasPrefix(l.rest, quote) {
		switch {
		case l.rest == "" || l.rest[0] == '\n' && len(quote) == 1:
			fail(first, "this string has no end")
		case l.rest[0] == '\\' && len(l.rest) > 1 && (!formatted || l.rest[1] != '{' && l.rest[1] != '}'):
			text.WriteString(l.escape(strings.Contains(prefix, "r")))
		case formatted && (strings.HasPrefix(l.rest, "{{") || strings.HasPrefix(l.rest, "}}")):
			text.WriteString(l.skip(2)[:1])
		case formatted && l.rest[0] == '{':
			flush()
			parts = append(parts, l.field())
		default:
			text.WriteString(l.skip(1))
		}
	}
	l.skip(len(quote))
	flush()
	return parts
}

func (l *lexer) escape(raw bool) string {
	switch c := l.rest[1]; {
	case raw:
	case c == '\n':
		return l.skip(2)[:0]
	case c == '"' || c == '\'':
		return l.skip(2)[1:]
	case c == 'N' && strings.HasPrefix(l.rest[2:], "{"):
		return l.skip(l.span(func(r rune) bool { return r != '}' }))
	default:
		if r, _, tail, err := strconv.UnquoteChar(l.rest, 0); err == nil {
			l.skip(len(l.rest) - len(tail))
			return string(r)
		}
	}
	return l.skip(2)
}

// field reads the {expression} of an f-string. With a conversion or a format, its value is not known.
func (l *lexer) field() *node {
	if l.nesting++; l.nesting > maxNesting {
		fail(l.line, "strings are nested deeper than the limit of %d", maxNesting)
	}
	defer func() { l.nesting-- }()
	l.skip(1)
	tokens := l.until(func(depth int) bool {
		return depth == 0 && strings.IndexByte("}:!", l.rest[0]) >= 0 && !strings.HasPrefix(l.rest, "!=")
	})
	value, plain := &node{kind: nOther, line: l.line}, strings.HasPrefix(l.rest, "}")
	if plain && len(tokens) > 0 && tokens[len(tokens)-1].text != "=" {
		value = (&parser{tokens: tokens, depth: l.nesting}).list()
	}
	for depth := 1; depth > 0 && l.rest != ""; {
		c := l.skip(1)
		depth += strings.Count(c, "{") - strings.Count(c, "}")
	}
	return value
}
