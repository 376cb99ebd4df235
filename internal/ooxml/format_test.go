package ooxml

import (
	"testing"
	"unicode/utf8"
)

func TestNumberFormats(t *testing.T) {
	const money, phone = `"$"#,##0.00_);[Red]("$"#,##0.00)`, `[<=9999999]###-####;(###) ###-####`
	for _, c := range []struct {
		format string
		n      float64
		want   string
	}{
		{"General", 1234567890123, "1234567890123"}, {"General", -0.1 - 0.2, "-0.3"}, {`General" kg"`, 5, "5 kg"}, {"@", 7, "7"},
		{"0.00", 1.005, "1.01"}, {"0.00", -0.001, "0.00"}, {"0.0#", 2, "2.0"}, {"#.00", 0.5, ".50"}, {"0.0%", 0.075, "7.5%"},
		{"00000", 501, "00501"}, {"000-00-0000", 12345678, "012-34-5678"}, {phone, 5551234, "555-1234"}, {phone, 2125551234, "(212) 555-1234"},
		{"#,##0", -1234567.5, "-1,234,568"}, {`0.0,,"M"`, 1250000, "1.3M"}, {money, -1234.5, "($1,234.50)"}, {"#,##0.00 [$€-407]", 1234.5, "1,234.50 €"},
		{`0;-0;"none"`, 0, "none"}, {";;;", 5, ""}, {builtinFormat(7), 3, "$3.00"},
		{"0.00E+00", 99999, "1.00E+05"}, {"##0.0E+0", 0.075, "75.0E-3"}, {"# ?/?", 1.5, "1 1/2"}, {"# ??/??", 3.14159, "3 14/99"}, {"# ?/8", 0.5, "4/8"},
		{"yyyy-mm-dd", 45351, "2024-02-29"}, {"yyyy-mm-dd", 1, "1900-01-01"}, {`[$-409]dddd, d\ mmm yy;@`, 45000, "Wednesday, 15 Mar 23"},
		{"m/d/yy h:mm AM/PM", 45351.75, "2/29/24 6:00 PM"}, {`yyyy"年"m"月"d"日"`, 45000, "2023年3月15日"},
		{"[h]:mm", 1.5, "36:00"}, {"mm:ss.0", 61.25 / 86400, "01:01.3"}, {"dd.mm.yyyy", 1e9, "1000000000"},
	} {
		if got := parseFormat(c.format).number(c.n, false); got != c.want {
			t.Errorf("%v as %s is %q, not %q", c.n, c.format, got, c.want)
		}
	}
}

func FuzzNumberFormat(f *testing.F) {
	f.Add(`[>1]#,##0.0#,"k"_);[h]:mm:ss.00 AM/PM;# ?/16;0.0E+0%;@*x`, 1234.5)
	f.Fuzz(func(t *testing.T, code string, n float64) {
		format := parseFormat(code)
		if text := format.number(n, false) + format.text("a"); !utf8.ValidString(text) {
			t.Errorf("%q is not UTF-8", text)
		}
	})
}
