package lua

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// decimalEscapes rewrites \x1b and \u{e9} in quoted strings as Lua 5.1 spells them. It would read them as x1b and u{e9}.
func decimalEscapes(code string) string {
	if !strings.Contains(code, `\x`) && !strings.Contains(code, `\u{`) {
		return code
	}
	const long, comment, quoted = `(?:--)?(?:\[\[.*?\]\]|\[=+\[.*?\]=+\])`, `--[^\n]*`, `"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`
	escape := regexp.MustCompile(`\\\\|\\x[[:xdigit:]]{2}|\\u\{[[:xdigit:]]{1,6}\}`)
	return regexp.MustCompile(`(?s)`+long+"|"+comment+"|"+quoted).ReplaceAllStringFunc(code, func(token string) string {
		if token[0] != '"' && token[0] != '\'' {
			return token
		}
		return escape.ReplaceAllStringFunc(token, func(found string) (decimal string) {
			number, err := strconv.ParseUint(strings.Trim(found[2:], "{}"), 16, 24)
			if err != nil { // an escaped backslash
				return found
			}
			value := []byte{byte(number)}
			if found[1] == 'u' {
				value = utf8.AppendRune(nil, rune(number))
			}
			for _, b := range value {
				decimal += fmt.Sprintf(`\%03d`, b)
			}
			return decimal
		})
	})
}
