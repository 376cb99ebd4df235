package template

import (
	"iter"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// parts splits the text into plain text and placeholders. Plain text has no Name, and is its own Raw.
func (t Text) parts() iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		source, done := t.Source, 0
		for at := 0; t.Syntax != Plain; {
			next := strings.IndexAny(source[at:], "{<")
			if next < 0 {
				break
			}
			at += next
			ref, size := t.partAt(at)
			if size == 0 {
				at++
				continue
			}
			ref.Offset = at
			if at > done && !yield(Ref{Raw: source[done:at], Offset: done}) || !yield(ref) {
				return
			}
			at += size
			done = at
		}
		if done < len(source) {
			yield(Ref{Raw: source[done:], Offset: done})
		}
	}
}

// partAt reads the placeholder or escape at an offset. Its size is 0 if there is none.
func (t Text) partAt(at int) (ref Ref, size int) {
	s := t.Source[at:]
	var closer string
	switch {
	case strings.HasPrefix(s, "{{"):
		closer = "}}"
	case strings.HasPrefix(s, "<<"):
		closer = ">>"
	case s[0] == '{':
		if n := nameLength(s[1:]); n > 0 && strings.HasPrefix(s[1+n:], "}") {
			return Ref{Name: s[1 : 1+n], Raw: s[:n+2], Optional: t.Syntax != Strict}, n + 2
		}
		return Ref{}, 0
	default:
		return Ref{}, 0
	}

	inner := skipSpaces(s[2:])
	ref, rest := ParseRef(inner)
	escape := ref.Name == "" && closer == "}}" && inner != "" && (inner[0] == '"' || inner[0] == '\'')
	if escape {
		ref.Raw, rest, _ = strings.Cut(inner[1:], inner[:1])
	}
	if ref.Name != "" && closer == "}}" {
		ref.Filters, rest = parseFilters(rest)
	}
	tail := skipSpaces(rest)
	if ref.Name == "" && !escape || !strings.HasPrefix(tail, closer) {
		return Ref{}, 0
	}
	size = len(s) - len(tail) + 2
	before, after := len(inner) < len(s)-2, len(tail) < len(rest)
	dollar := closer == "}}" && at > 0 && t.Source[at-1] == '$'
	switch {
	case dollar && (before || escape): // ${{ secrets.X }}
		return Ref{Raw: s[:size]}, size
	case escape:
		return ref, size
	}
	// "costs ${{price}}" and "cat <<EOF >> log" could be either, so the variables decide.
	ref.Raw, ref.Optional = s[:size], dollar || closer == ">>" && before != after
	return ref, size
}

// parseFilters reads "| trim | upper" from the start of s, up to the closing braces.
func parseFilters(s string) (filters []string, rest string) {
	const longest = 200 // so that a text of many unclosed braces is read in linear time
	list, _, closed := strings.Cut(s[:min(len(s), longest)], "}}")
	names, piped := strings.CutPrefix(skipSpaces(list), "|")
	if !closed || !piped || nameLength(skipSpaces(names)) == 0 {
		return nil, s
	}
	for name := range strings.SplitSeq(names, "|") {
		filters = append(filters, strings.TrimSpace(name))
	}
	return filters, s[len(list):]
}

// Expressions lists the Jinja code that the text would pass on as it is, such as {{ name.strip() }} and {% if name %},
// each with the first variable that it reads.
func (t Text) Expressions() (found []Ref) {
	for part := range t.parts() {
		plain := part.Name == "" && strings.HasPrefix(t.Source[part.Offset:], part.Raw) && !strings.HasSuffix(t.Source[:part.Offset], "$")
		if !plain || !strings.Contains(part.Raw, "{{") && !strings.Contains(part.Raw, "{%") {
			continue
		}
		code := regexp.MustCompile(`\$?\{\{-? *(\w+)[\w.]*(?:(?:[[(]| *[+*~]| (?:if|or) ).*?| *-)\}\}|\{%-? *(?:if(?: not)?|for \w+ in) (\w+).*?%\}`)
		for _, match := range code.FindAllStringSubmatch(part.Raw, -1) {
			if match[0][0] != '$' {
				found = append(found, Ref{Name: match[1] + match[2], Raw: match[0]})
			}
		}
	}
	return found
}

// ParseRef reads a name and its path, such as rows.0.title or rows[0].title, from the start of s.
// The Name is empty if s does not start with one.
func ParseRef(s string) (ref Ref, rest string) {
	n := nameLength(s)
	ref.Name, rest = s[:n], s[n:]
	for n > 0 && rest != "" {
		key := rest[1 : 1+wordLength(rest[1:])]
		tail := rest[1+len(key):]
		closed := false
		if rest[0] == '[' {
			tail, closed = strings.CutPrefix(tail, "]")
		}
		if key == "" || rest[0] != '.' && !closed {
			break
		}
		ref.Path, rest = append(ref.Path, key), tail
	}
	return ref, rest
}

// IsName reports whether a placeholder can name s.
func IsName(s string) bool { return s != "" && nameLength(s) == len(s) }

func nameLength(s string) int {
	if first, _ := utf8.DecodeRuneInString(s); first != '_' && !unicode.IsLetter(first) {
		return 0
	}
	return wordLength(s)
}

func wordLength(s string) int {
	return len(s) - len(strings.TrimLeftFunc(s, func(r rune) bool {
		return r == '_' || r == '-' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
	}))
}

func skipSpaces(s string) string { return strings.TrimLeft(s, " \t\u00a0") }
