package lua

import (
	"strings"

	glua "github.com/yuin/gopher-lua"
)

// maxPatternDepth is how many captures and repetitions of one pattern may be open at once.
const maxPatternDepth = 200

// The ends of captures that span no text.
const (
	unfinished = -1
	position   = -2
)

type capture struct{ start, end int }

// matcher matches Lua patterns, and stops when its call does.
type matcher struct {
	*call
	L             *glua.LState
	text, pattern string
	anchored      bool

	start, end int // of the last match
	captures   []capture
}

// newMatcher takes the text and the pattern from the first two arguments.
func newMatcher(c *call, L *glua.LState) *matcher {
	m := &matcher{call: c, L: L, text: L.CheckString(1)}
	m.pattern, m.anchored = strings.CutPrefix(L.CheckString(2), "^")
	return m
}

func (m *matcher) search(from int) bool {
	for m.start = from; m.start <= len(m.text); m.start++ {
		m.captures = m.captures[:0]
		if m.matches(m.start, m.pattern, 0) {
			return true
		}
		if m.anchored {
			break
		}
	}
	return false
}

// values returns the captures, or the whole match if the pattern has none.
func (m *matcher) values() []glua.LValue {
	if len(m.captures) == 0 {
		return []glua.LValue{substring(m.text[m.start:m.end], m.text)}
	}
	values := make([]glua.LValue, len(m.captures))
	for i := range values {
		values[i] = m.value(i)
	}
	return values
}

func (m *matcher) value(i int) glua.LValue {
	switch {
	case i < 0 || i >= len(m.captures):
		m.L.RaiseError("invalid capture index %%%d", i+1)
	case m.captures[i].end == unfinished:
		m.malformed("unfinished capture")
	case m.captures[i].end == position:
		return glua.LNumber(m.captures[i].start + 1)
	}
	return substring(m.text[m.captures[i].start:m.captures[i].end], m.text)
}

func (m *matcher) malformed(why string) { m.L.RaiseError("malformed pattern (%s)", why) }

// matches reports whether the rest of the pattern matches at an offset, and sets m.end if so.
func (m *matcher) matches(at int, rest string, depth int) bool {
	if depth > maxPatternDepth {
		m.malformed("too complex")
	}
	for rest != "" {
		m.step(m.L)
		switch {
		case rest[0] == '(':
			return m.open(at, rest[1:], depth+1)
		case rest[0] == ')':
			return m.close(at, rest[1:], depth+1)
		case rest == "$":
			m.end = at
			return at == len(m.text)
		case len(rest) > 1 && rest[0] == '%' && strings.IndexByte("bf0123456789", rest[1]) >= 0:
			if at, rest = m.special(at, rest); at < 0 {
				return false
			}
			continue
		}
		var class string
		class, rest = m.cutClass(rest)
		if rest != "" && strings.IndexByte("*+?-", rest[0]) >= 0 {
			return m.repeat(at, class, rest[0], rest[1:], depth+1)
		}
		if !m.has(at, class) {
			return false
		}
		at++
	}
	m.end = at
	return true
}

func (m *matcher) repeat(at int, class string, how byte, rest string, depth int) bool {
	if how == '-' {
		for ; !m.matches(at, rest, depth); at++ {
			if !m.has(at, class) {
				return false
			}
		}
		return true
	}
	end := at
	for m.has(end, class) && (how != '?' || end == at) {
		m.step(m.L)
		end++
	}
	if how == '+' {
		at++
	}
	for ; end >= at; end-- {
		if m.matches(end, rest, depth) {
			return true
		}
	}
	return false
}

func (m *matcher) open(at int, rest string, depth int) bool {
	opened := capture{at, unfinished}
	if after, empty := strings.CutPrefix(rest, ")"); empty {
		opened.end, rest = position, after
	}
	m.captures = append(m.captures, opened)
	if m.matches(at, rest, depth) {
		return true
	}
	m.captures = m.captures[:len(m.captures)-1]
	return false
}

func (m *matcher) close(at int, rest string, depth int) bool {
	i := len(m.captures) - 1
	for i >= 0 && m.captures[i].end != unfinished {
		i--
	}
	if i < 0 {
		m.malformed("a ) closes nothing")
	}
	m.captures[i].end = at
	if m.matches(at, rest, depth) {
		return true
	}
	m.captures[i].end = unfinished
	return false
}

// special matches %b, %f or a back reference. It returns the offset after it, or -1, and the rest of the pattern.
func (m *matcher) special(at int, rest string) (int, string) {
	switch rest[1] {
	case 'b':
		if len(rest) < 4 {
			m.malformed("%b needs two characters")
		}
		return m.balanced(at, rest[2], rest[3]), rest[4:]
	case 'f':
		if !strings.HasPrefix(rest[2:], "[") {
			m.malformed("%f needs a [set]")
		}
		set, rest := m.cutClass(rest[2:])
		var before, after byte
		if at > 0 {
			before = m.text[at-1]
		}
		if at < len(m.text) {
			after = m.text[at]
		}
		if inSet(before, set) || !inSet(after, set) {
			at = -1
		}
		return at, rest
	}
	if earlier, ok := m.value(int(rest[1]) - '1').(glua.LString); ok && strings.HasPrefix(m.text[at:], string(earlier)) {
		return at + len(earlier), rest[2:]
	}
	return -1, ""
}

func (m *matcher) balanced(at int, opener, closer byte) int {
	if at == len(m.text) || m.text[at] != opener {
		return -1
	}
	for i, open := at+1, 1; i < len(m.text); i++ {
		m.step(m.L)
		switch m.text[i] {
		case closer:
			if open--; open == 0 {
				return i + 1
			}
		case opener:
			open++
		}
	}
	return -1
}

// cutClass splits off what stands for one character: itself, %x or a [set].
func (m *matcher) cutClass(pattern string) (class, rest string) {
	end := 1
	switch pattern[0] {
	case '%':
		if end = 2; len(pattern) < end {
			m.malformed("ends with %")
		}
	case '[':
		if strings.HasPrefix(pattern, "[^") {
			end++
		}
		for first := true; first || end >= len(pattern) || pattern[end] != ']'; first = false {
			if end >= len(pattern) {
				m.malformed("missing ]")
			}
			if pattern[end] == '%' {
				end++
			}
			end++
		}
		end++
	}
	return pattern[:end], pattern[end:]
}

// has reports whether the character at an offset belongs to a class.
func (m *matcher) has(at int, class string) bool {
	if at >= len(m.text) {
		return false
	}
	switch char := m.text[at]; class[0] {
	case '.':
		return true
	case '%':
		return inClass(char, class[1])
	case '[':
		return inSet(char, class)
	default:
		return char == class[0]
	}
}

func inSet(char byte, set string) bool {
	set, negated := strings.CutPrefix(set[1:len(set)-1], "^")
	for set != "" {
		found, size := char == set[0], 1
		if set[0] == '%' && len(set) > 1 {
			found, size = inClass(char, set[1]), 2
		} else if len(set) > 2 && set[1] == '-' {
			found, size = set[0] <= char && char <= set[2], 3
		}
		if found {
			return !negated
		}
		set = set[size:]
	}
	return negated
}

// inClass matches the letter after a %. A capital stands for the opposite of its class.
func inClass(char, letter byte) bool {
	const lower = 0x20
	alpha, digit := 'a' <= char|lower && char|lower <= 'z', '0' <= char && char <= '9'
	visible := ' ' < char && char < 0x7f
	var in bool
	switch letter | lower {
	case 'a':
		in = alpha
	case 'c':
		in = char < ' ' || char == 0x7f
	case 'd':
		in = digit
	case 'g':
		in = visible
	case 'l':
		in = alpha && char&lower != 0
	case 'p':
		in = visible && !alpha && !digit
	case 's':
		in = char == ' ' || '\t' <= char && char <= '\r'
	case 'u':
		in = alpha && char&lower == 0
	case 'w':
		in = alpha || digit
	case 'x':
		in = digit || 'a' <= char|lower && char|lower <= 'f'
	case 'z':
		in = char == 0
	default:
		return char == letter
	}
	return in == (letter&lower != 0)
}
