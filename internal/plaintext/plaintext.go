// Package plaintext reads text as people save it: with a byte order mark, as UTF-16, with any system's line ends.
// It also has OneLine and Count, for writing messages.
package plaintext

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"praison/internal/fault"
)

// Reader gives r without its byte order mark, and as UTF-8 if that says UTF-16. Bytes with no mark pass as they are.
func Reader(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// Decode is Reader for a whole file, which errors call name. Any other encoding is an error, since only a guess could tell which it is.
func Decode(name string, data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", fault.New(fault.Invalid, "%w", err).At(fault.Pos{File: name})
	}
	text := string(data)
	if isText(text) {
		return text, nil
	}
	line := 1 + slices.IndexFunc(strings.Split(UnixLines(text), "\n"), func(line string) bool { return !isText(line) })
	return "", fault.New(fault.Invalid, "this line is not UTF-8 text").At(fault.Pos{File: name, Line: line}).WithHint("save the file as UTF-8")
}

func isText(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }

// ReadAtMost reads all of something that name names, unless it is larger than limit bytes.
func ReadAtMost(r io.Reader, name string, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, fault.New(fault.Invalid, "%s is larger than the limit of %d MB", name, limit>>20)
	}
	return data, err
}

// UnixLines ends each line with LF, whether it ended with CRLF, CR or LF.
func UnixLines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// OneLine puts one space for each run of white space, and none at the ends.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Number writes a count in groups of three digits.
func Number(n int) string {
	text := fmt.Sprint(n)
	for at := len(text) - 3; at > 0 && text[at-1] != '-'; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

// Dollars writes an amount in cents, or to two digits if it is less.
func Dollars(amount float64) string {
	if amount <= 0 {
		return "$0"
	}
	return "$" + strconv.FormatFloat(amount, 'f', max(2, 1-int(math.Floor(math.Log10(amount)))), 64)
}

// Count writes a number with its noun, whose plural ends in s.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
