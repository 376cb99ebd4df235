package ooxml

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// maxFormat is as long as Excel lets a number format be.
const maxFormat = 255

// builtinFormat returns the code of a format that files know by number. Where that depends on the reader's country,
// as for the short date, it is the ISO form, in which day and month cannot be confused. Excel writes out any other currency than dollars.
func builtinFormat(id int) string {
	switch {
	case id == 14, 27 <= id && id <= 31, id == 36, 50 <= id && id <= 58:
		return "yyyy-mm-dd"
	case 32 <= id && id <= 35:
		return "h:mm:ss"
	}
	return map[int]string{1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 5: "$#,##0;($#,##0)", 6: "$#,##0;($#,##0)",
		7: "$#,##0.00;($#,##0.00)", 8: "$#,##0.00;($#,##0.00)", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?", 13: "# ??/??",
		15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: "yyyy-mm-dd h:mm",
		37: "#,##0;(#,##0)", 38: "#,##0;(#,##0)", 39: "#,##0.00;(#,##0.00)", 40: "#,##0.00;(#,##0.00)",
		41: "#,##0;(#,##0);-", 42: "$#,##0;$(#,##0);$-", 43: "#,##0.00;(#,##0.00);-", 44: "$#,##0.00;$(#,##0.00);$-",
		45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 48: "##0.0E+0"}[id]
}

// numberFormat is a format's sections: for positive numbers, negative ones, zero and text, unless they have conditions.
type numberFormat []section

type section struct {
	tokens    []token
	isDate    bool
	operator  string // of its condition, if it has one
	threshold float64
}

// token is either text to show, or a code: one of 0 # ? . , % / @, "general", "e+", "e-", or a part of a date, in lower case.
type token struct{ code, text string }

func (t token) isDigit() bool { return t.code == "0" || t.code == "#" || t.code == "?" }

func (s section) index(code string) int {
	return slices.IndexFunc(s.tokens, func(t token) bool { return t.code == code })
}

func parseFormat(code string) numberFormat {
	format := numberFormat{{}}
	rest := []rune(code)
	if code == "" || len(rest) > maxFormat {
		return numberFormat{{tokens: []token{{code: "general"}}}}
	}
	for len(rest) > 0 {
		s, c, lower := &format[len(format)-1], unicode.ToLower(rest[0]), strings.ToLower(string(rest))
		t, size := token{text: string(rest[0])}, 1
		enclosed := func(end rune) string {
			length := slices.Index(append(rest[1:len(rest):len(rest)], end), end)
			size = min(length+2, len(rest))
			return string(rest[1 : 1+length])
		}
		switch {
		case c == ';':
			format, rest = append(format, section{}), rest[1:]
			continue
		case c == '"':
			t.text = enclosed('"')
		case c == '[':
			t = s.bracket(enclosed(']'))
		case c == '\\' && len(rest) > 1:
			t.text, size = string(rest[1]), 2
		case (c == '_' || c == '*') && len(rest) > 1: // padding
			t.text, size = "", 2
		case strings.HasPrefix(lower, "general"):
			t, size = token{code: "general"}, len("general")
		case strings.HasPrefix(lower, "am/pm"):
			t, size = token{code: "am/pm"}, len("am/pm")
		case strings.HasPrefix(lower, "a/p"):
			t, size = token{code: "a/p"}, len("a/p")
		case strings.HasPrefix(lower, "e+"), strings.HasPrefix(lower, "e-"):
			t, size = token{code: lower[:2], text: t.text}, 2
		case strings.ContainsRune("ymdhs", c):
			size = len(lower) - len(strings.TrimLeft(lower, string(c)))
			t, s.isDate = token{code: lower[:size]}, true
		case strings.ContainsRune("0#?.,%/@", c):
			t.code = t.text
		}
		s.tokens, rest = append(s.tokens, t), rest[size:]
	}
	return format
}

// bracket reads a currency, a length of time, a condition or a colour.
func (s *section) bracket(inside string) token {
	lower := strings.ToLower(inside)
	if currency, ok := strings.CutPrefix(inside, "$"); ok {
		currency, _, _ = strings.Cut(currency, "-")
		return token{text: currency}
	}
	if lower != "" && strings.Trim(lower, "hms") == "" {
		s.isDate = true
		return token{code: "[" + lower}
	}
	if number := strings.TrimLeft(inside, "<>="); number != inside {
		s.operator = inside[:len(inside)-len(number)]
		s.threshold, _ = strconv.ParseFloat(number, 64) // what is no number is 0
	}
	return token{}
}

func (s section) accepts(n float64) bool {
	return n < s.threshold && strings.Contains(s.operator, "<") || n > s.threshold && strings.Contains(s.operator, ">") ||
		n == s.threshold && strings.Contains(s.operator, "=") || s.operator == ""
}

// text shows a cell's text.
func (f numberFormat) text(value string) string {
	if len(f) == 0 || value == "" {
		return value
	}
	last := f[len(f)-1]
	at := last.index("@")
	if at < 0 {
		return value
	}
	return strings.TrimLeft(literal(last.tokens[:at]), " ") + value + strings.TrimRight(literal(last.tokens[at+1:]), " ")
}

func literal(tokens []token) string {
	var text strings.Builder
	for _, t := range tokens {
		text.WriteString(t.text)
	}
	return text.String()
}

// number shows a cell's number.
func (f numberFormat) number(n float64, from1904 bool) string {
	if len(f) > 0 && f[len(f)-1].index("@") >= 0 {
		f = f[:len(f)-1]
	}
	if len(f) == 0 || math.IsNaN(n) || math.IsInf(n, 0) {
		return general(n)
	}
	s, signed := f[0], n < 0
	switch {
	case f[0].operator != "":
		i := slices.IndexFunc(f, func(s section) bool { return s.accepts(n) })
		if i < 0 {
			return general(n)
		}
		s = f[i]
		signed = signed && !(strings.HasPrefix(s.operator, "<") && s.threshold <= 0) // a section for negative numbers has its own sign
	case n < 0 && len(f) > 1:
		s, signed = f[1], false
	case n == 0 && len(f) > 2:
		s = f[2]
	}
	var text string
	switch at := s.index("general"); {
	case s.isDate:
		return s.date(n, from1904)
	case at >= 0:
		text = literal(s.tokens[:at]) + general(math.Abs(n)) + literal(s.tokens[at+1:])
	default:
		text = s.digits(math.Abs(n))
	}
	if text = strings.Join(strings.Fields(text), " "); signed && strings.ContainsAny(text, "123456789") {
		return "-" + text
	}
	return text
}

// general shows the 15 digits that a spreadsheet keeps, however narrow the column is.
func general(n float64) string {
	n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'e', 14, 64), 64)
	if size := math.Abs(n); size >= 1e21 || size != 0 && size < 1e-9 {
		return strconv.FormatFloat(n, 'E', -1, 64)
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}
