package lua

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	glua "github.com/yuin/gopher-lua"
)

// stringLibrary replaces the functions that gopher-lua gets wrong, or lets run or grow without bound.
func stringLibrary(st *state) glua.LValue {
	metatable := st.root.GetMetatable(glua.LString(""))
	library := stock(st, glua.OpenString) // it makes itself the metatable
	library.RawSetString("__index", glua.LNil)
	library.RawSetString("gfind", glua.LNil)
	st.root.SetField(metatable, "__index", library)
	st.root.SetMetatable(glua.LString(""), metatable)
	st.fill(library,
		member{"byte", stringByte}, member{"upper", changeCase(unicode.ToUpper)}, member{"lower", changeCase(unicode.ToLower)},
		member{"sub", stringSub}, member{"find", stringFind}, member{"match", stringMatch}, member{"gmatch", stringGmatch},
		member{"gsub", stringGsub}, member{"rep", stringRep}, member{"format", stringFormat})
	takesNumbers(library, "char")
	takesNumbers(library, "byte", 2, 3)
	takesNumbers(library, "sub", 2, 3)
	takesNumbers(library, "rep", 2)
	takesNumbers(library, "find", 3)
	takesNumbers(library, "match", 3)
	takesNumbers(library, "gsub", 4)
	return library
}

func stringSub(_ *call, L *glua.LState) int {
	text, last := L.CheckString(1), L.OptInt(3, -1)
	L.CheckInt(2)
	if last < 0 {
		last += len(text) + 1
	}
	last = min(max(last, 0), len(text))
	return push(L, substring(text[min(startAt(L, 2, text), last):last], text))
}

func stringByte(_ *call, L *glua.LState) int {
	text, first := L.CheckString(1), L.OptInt(2, 1)
	last := L.OptInt(3, first)
	if last < 0 {
		last += len(text) + 1
	}
	count := 0
	for i := startAt(L, 2, text); i < min(last, len(text)); i++ {
		count += push(L, glua.LNumber(text[i]))
	}
	return count
}

// changeCase leaves the bytes of a split character as they are, so that s:sub(1, 1):upper() .. s:sub(2) is still text.
func changeCase(change func(rune) rune) host {
	return func(_ *call, L *glua.LState) int {
		text := L.CheckString(1)
		changed := make([]byte, 0, len(text))
		for i, char := range text {
			if other := change(char); other != char {
				changed = utf8.AppendRune(changed, other)
			} else {
				_, size := utf8.DecodeRuneInString(text[i:])
				changed = append(changed, text[i:i+size]...)
			}
		}
		return push(L, glua.LString(changed))
	}
}

// capped builds a string of at most maxString bytes.
type capped struct {
	L    *glua.LState
	text strings.Builder
}

func (b *capped) add(text string) {
	checkSize(b.L, float64(b.text.Len()+len(text)))
	b.text.WriteString(text)
}

func (b *capped) value() glua.LValue { return glua.LString(b.text.String()) }

func checkSize(L *glua.LState, size float64) {
	if size > maxString {
		L.RaiseError("out of memory: a string may hold %d MiB", maxString>>20)
	}
}

func stringRep(_ *call, L *glua.LState) int {
	separator := L.OptString(3, "")
	unit, count := L.CheckString(1)+separator, L.CheckNumber(2)
	if !(count >= 1) || unit == "" {
		return push(L, glua.LString(""))
	}
	checkSize(L, float64(len(unit))*float64(count))
	return push(L, glua.LString(strings.TrimSuffix(strings.Repeat(unit, int(count)), separator)))
}

func stringFormat(_ *call, L *glua.LState) int {
	format, out := L.CheckString(1), capped{L: L}
	for arg := 2; ; {
		plain, rest, found := strings.Cut(format, "%")
		out.add(plain)
		if !found {
			return push(L, out.value())
		}
		tail := strings.TrimLeft(rest, "-+ #.0123456789")
		flags := rest[:len(rest)-len(tail)]
		width, precision, _ := strings.Cut(strings.TrimLeft(flags, "-+ #0"), ".")
		if tail == "" || len(width) > 3 || len(precision) > 6 {
			L.RaiseError("invalid format %q", "%"+flags)
		}
		format = tail[1:]
		if tail[0] == '%' {
			out.add("%")
			continue
		}
		out.add(formatOne(L, arg, "%"+flags, tail[0]))
		arg++
	}
}

func formatOne(L *glua.LState, arg int, flags string, verb byte) string {
	switch verb {
	case 'd', 'i', 'u':
		if digits, ok := L.Get(arg).(glua.LString); ok && len(digits) > 15 && strings.Trim(string(digits), "-0123456789") == "" {
			return fmt.Sprintf(flags+"s", string(digits)) // a big integer stays exact
		}
		return fmt.Sprintf(flags+"d", int64(checkNumber(L, arg)))
	case 'o', 'x', 'X':
		return fmt.Sprintf(flags+string(verb), uint64(int64(checkNumber(L, arg))))
	case 'c':
		return string([]byte{byte(L.CheckInt(arg))})
	case 'e', 'E', 'f', 'g', 'G':
		if !strings.Contains(flags, ".") {
			flags += ".6"
		}
		return fmt.Sprintf(flags+string(verb), checkNumber(L, arg))
	case 's':
		return fmt.Sprintf(flags+"s", show(L, L.CheckAny(arg)))
	case 'q':
		return `"` + strings.NewReplacer(`"`, `\"`, `\`, `\\`, "\n", "\\\n", "\r", `\r`, "\x00", `\000`).Replace(L.CheckString(arg)) + `"`
	}
	L.RaiseError("invalid format %q", flags+string(verb))
	return ""
}

// startAt reads the optional position that a search starts from, as an offset.
func startAt(L *glua.LState, n int, text string) int {
	start := L.OptInt(n, 1)
	if start < 0 {
		start += len(text) + 1
	}
	return min(max(start-1, 0), len(text))
}

func stringFind(c *call, L *glua.LState) int {
	m := newMatcher(c, L)
	from := startAt(L, 3, m.text)
	if pattern := L.CheckString(2); L.ToBool(4) || !strings.ContainsAny(pattern, "^$*+?.([%-") {
		if i := strings.Index(m.text[from:], pattern); i >= 0 {
			return push(L, glua.LNumber(from+i+1), glua.LNumber(from+i+len(pattern)))
		}
	} else if m.search(from) {
		push(L, glua.LNumber(m.start+1), glua.LNumber(m.end))
		if len(m.captures) == 0 {
			return 2
		}
		return 2 + push(L, m.values()...)
	}
	return push(L, glua.LNil)
}

func stringMatch(c *call, L *glua.LState) int {
	if m := newMatcher(c, L); m.search(startAt(L, 3, m.text)) {
		return push(L, m.values()...)
	}
	return push(L, glua.LNil)
}

func stringGmatch(c *call, L *glua.LState) int {
	m, from := newMatcher(c, L), 0
	m.pattern, m.anchored = L.CheckString(2), false // here ^ is an ordinary character
	return push(L, c.function(func(c *call, L *glua.LState) int {
		m.call, m.L = c, L
		if !m.search(from) {
			return push(L, glua.LNil)
		}
		from = max(m.end, m.start+1)
		return push(L, m.values()...)
	}))
}

func stringGsub(c *call, L *glua.LState) int {
	m, out := newMatcher(c, L), capped{L: L}
	L.CheckTypes(3, glua.LTString, glua.LTNumber, glua.LTTable, glua.LTFunction)
	with, limit := L.Get(3), L.OptInt(4, len(m.text)+1)
	if m.anchored {
		limit = min(limit, 1)
	}
	count, copied := 0, 0
	for from := 0; count < limit && m.search(from); from = max(m.end, m.start+1) {
		out.add(m.text[copied:m.start])
		if glua.LVCanConvToString(with) {
			m.expand(&out, textOf(with))
		} else {
			out.add(replacement(L, with, m.text[m.start:m.end], m.values()))
		}
		count, copied = count+1, m.end
	}
	out.add(m.text[copied:])
	return push(L, out.value(), glua.LNumber(count))
}

// replacement asks a table or a function what to put in place of a match. Nil or false keeps the match.
func replacement(L *glua.LState, with glua.LValue, match string, captures []glua.LValue) string {
	var value glua.LValue
	if with.Type() == glua.LTTable {
		value = L.GetTable(with, captures[0])
	} else {
		value = apply(L, with, captures...)
	}
	if glua.LVIsFalse(value) {
		return match
	}
	if !glua.LVCanConvToString(value) {
		L.RaiseError("invalid replacement value (a %s)", value.Type())
	}
	return textOf(value)
}

// expand writes a replacement in which %1 is a capture and %0 the whole match.
func (m *matcher) expand(out *capped, template string) {
	for {
		plain, rest, found := strings.Cut(template, "%")
		out.add(plain)
		if !found {
			return
		}
		m.step(m.L)
		switch {
		case rest == "":
			m.L.RaiseError("the replacement ends with %s", "%")
		case rest[0] == '0', rest[0] == '1' && len(m.captures) == 0:
			out.add(m.text[m.start:m.end])
		case '1' <= rest[0] && rest[0] <= '9':
			out.add(m.value(int(rest[0] - '1')).String())
		default:
			out.add(rest[:1])
		}
		template = rest[1:]
	}
}
