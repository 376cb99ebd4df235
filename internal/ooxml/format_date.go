package ooxml

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

const (
	msPerDay = 24 * 60 * 60 * 1000
	lastDay  = 2958465 // the end of the year 9999
)

func dayZero(from1904 bool) time.Time {
	if from1904 {
		return time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
}

// date shows a number of days as a date, a time of day or a length of time.
func (s section) date(days float64, from1904 bool) string {
	isLength := slices.ContainsFunc(s.tokens, func(t token) bool { return strings.HasPrefix(t.code, "[") })
	if math.Abs(days) >= lastDay+1 {
		return general(days)
	}
	var text strings.Builder
	if days < 0 && isLength {
		text.WriteByte('-')
		days = -days
	}
	step := math.Pow10(3 - min(countDigits(s.tokens), 3)) // in milliseconds, by the decimals that the seconds have
	ms := int64(math.Round(days*msPerDay/step) * step)
	t := time.UnixMilli(dayZero(from1904).UnixMilli() + ms).UTC()
	if !from1904 && 1 <= days && days < 60 { // Excel counts a 29 February 1900
		t = t.AddDate(0, 0, 1)
	}
	hour, decimals := t.Hour(), fmt.Sprintf("%03d", t.Nanosecond()/1e6)
	if s.index("am/pm") >= 0 || s.index("a/p") >= 0 {
		hour = (hour+11)%12 + 1
	}
	for i, token := range s.tokens {
		code := token.code
		number := func(n int64) { fmt.Fprintf(&text, "%0*d", min(len(strings.TrimPrefix(code, "[")), 2), n) }
		layout := func(layouts ...string) { text.WriteString(t.Format(layouts[min(len(code), len(layouts))-1])) }
		switch {
		case code == "am/pm":
			layout("PM")
		case code == "a/p":
			text.WriteString(t.Format("PM")[:1])
		case token.isDigit() && decimals != "":
			text.WriteString(decimals[:1])
			decimals = decimals[1:]
		case code == "" || token.text != "":
			text.WriteString(token.text)
		case code[0] == '[':
			number(ms / map[byte]int64{'h': 3600_000, 'm': 60_000, 's': 1000}[code[1]])
		case code[0] == 'y':
			layout("06", "06", "2006")
		case code[0] == 'd':
			layout("2", "02", "Mon", "Monday")
		case code[0] == 'h':
			number(int64(hour))
		case code[0] == 's':
			number(int64(t.Second()))
		case code[0] == 'm' && len(code) <= 2 && s.isMinute(i):
			number(int64(t.Minute()))
		case code == "mmmmm":
			text.WriteString(t.Format("Jan")[:1])
		case code[0] == 'm':
			layout("1", "01", "Jan", "January")
		}
	}
	return strings.TrimSpace(text.String())
}

// isMinute reports whether the m at an index follows hours or precedes seconds. Any other is the month.
func (s section) isMinute(at int) bool {
	neighbour := func(step int) byte {
		for i := at + step; 0 <= i && i < len(s.tokens); i += step {
			if t := s.tokens[i]; t.code != "" && t.text == "" {
				return strings.TrimPrefix(t.code, "[")[0]
			}
		}
		return 0
	}
	return neighbour(-1) == 'h' || neighbour(1) == 's'
}
