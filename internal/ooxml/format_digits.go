package ooxml

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// digits shows a number that is not negative as a decimal, with an exponent, or as a fraction.
func (s section) digits(n float64) string {
	var tokens []token
	grouped := false
	for i, t := range s.tokens {
		switch afterDigit := len(tokens) > 0 && tokens[len(tokens)-1].isDigit(); {
		case t.code == "," && afterDigit && i+1 < len(s.tokens) && s.tokens[i+1].isDigit():
			grouped = true
			continue
		case t.code == "," && afterDigit:
			n /= 1000
			continue
		case t.code == "%":
			n *= 100
		}
		tokens = append(tokens, t)
	}
	s.tokens = tokens
	if math.IsInf(n, 0) {
		return general(n)
	}
	if at := max(s.index("e+"), s.index("e-")); at >= 0 {
		return scientific(n, tokens[:at], tokens[at], tokens[at+1:])
	}
	if at := s.index("/"); at > 0 && tokens[at-1].isDigit() {
		return fraction(n, tokens[:at], tokens[at+1:])
	}
	return decimal(n, tokens, grouped)
}

func countDigits(tokens []token) (count int) {
	for _, t := range tokens {
		if t.isDigit() {
			count++
		}
	}
	return count
}

// cutAtPoint returns the tokens before the decimal point, and the rest.
func cutAtPoint(tokens []token) (whole, rest []token) {
	if at := (section{tokens: tokens}).index("."); at >= 0 {
		return tokens[:at], tokens[at:]
	}
	return tokens, nil
}

// rounded rounds as a spreadsheet does: first to 15 digits, and then halves upwards, so that 1.005 is 1.01.
func rounded(n float64, places int) (whole, decimals string) {
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(n, 'e', 14, 64))
	whole, decimals, _ = strings.Cut(exact.FloatString(places), ".")
	return strings.TrimLeft(whole, "0"), decimals
}

func decimal(n float64, tokens []token, grouped bool) string {
	before, after := cutAtPoint(tokens)
	whole, decimals := rounded(n, countDigits(after))
	text := integer(whole, before, grouped)
	if countDigits(before) == 0 && after != nil {
		text += whole
	}
	for _, t := range after {
		if !t.isDigit() {
			text += t.text
			continue
		}
		if t.code == "0" || strings.Trim(decimals, "0") != "" {
			text += decimals[:1]
		}
		decimals = decimals[1:]
	}
	return text
}

// integer fills the places from the right. The first takes all digits that are left.
func integer(digits string, tokens []token, grouped bool) string {
	var backwards []string
	first, written := slices.IndexFunc(tokens, token.isDigit), 0
	write := func(digit string) {
		if grouped && written > 0 && written%3 == 0 {
			digit += ","
		}
		backwards, written = append(backwards, digit), written+1
	}
	for i, t := range slices.Backward(tokens) {
		if !t.isDigit() {
			backwards = append(backwards, t.text)
		} else if digits == "" && t.code == "0" {
			write("0")
		}
		for more := t.isDigit(); more && digits != ""; more = i == first {
			write(digits[len(digits)-1:])
			digits = digits[:len(digits)-1]
		}
	}
	slices.Reverse(backwards)
	return strings.Join(backwards, "")
}

func scientific(n float64, mantissa []token, mark token, power []token) string {
	before, after := cutAtPoint(mantissa)
	step, exponent := max(countDigits(before), 1), 0
	if n > 1e-300 {
		exponent = step * int(math.Floor(math.Log10(n)/float64(step)))
		if whole, _ := rounded(n/math.Pow10(exponent), countDigits(after)); len(whole) > step && exponent+step <= 308 {
			exponent += step
		}
	}
	sign := ""
	if exponent < 0 {
		sign = "-"
	} else if mark.code == "e+" {
		sign = "+"
	}
	return decimal(n/math.Pow10(exponent), mantissa, false) + mark.text + sign + integer(strconv.Itoa(max(exponent, -exponent)), power, false)
}

func fraction(n float64, before, after []token) string {
	start := len(before) // of the numerator
	for start > 0 && before[start-1].isDigit() {
		start--
	}
	end := 0 // of the denominator
	for end < len(after) && (after[end].isDigit() || len(after[end].text) == 1 && '1' <= after[end].text[0] && after[end].text[0] <= '9') {
		end++
	}
	whole := 0.0
	if countDigits(before[:start]) > 0 {
		whole, n = math.Modf(n)
	}
	denominator, _ := strconv.ParseFloat(literal(after[:end]), 64)
	if denominator == 0 { // the format leaves it open, up to its number of digits
		miss := func(d float64) float64 { return math.Abs(math.Round(n*d)/d - n) }
		denominator = 1
		for d := 2.0; d < math.Pow10(min(end, 4)); d++ {
			if miss(d) < miss(denominator)-1e-12 {
				denominator = d
			}
		}
	}
	numerator := math.Round(n * denominator)
	if numerator == denominator && countDigits(before[:start]) > 0 {
		whole, numerator = whole+1, 0
	}
	text := decimal(whole, before[:start], false)
	if numerator > 0 {
		text += general(numerator) + "/" + general(denominator)
	} else if whole == 0 && !strings.Contains(text, "0") {
		text += "0"
	}
	return text + literal(after[end:])
}
