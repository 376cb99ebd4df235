// Package webpage turns HTML into Markdown, whether it was fetched, drawn by a browser or saved in a file.
package webpage

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"
)

// Decode gives a body as UTF-8, by the charset that its Content-Type, which may be empty, or its own tag names.
func Decode(body []byte, contentType string) (string, error) {
	encoding, name, certain := charset.DetermineEncoding(body, contentType)
	if !certain {
		// The library reads only the first kilobyte, where a browser starts again at a later declaration.
		encoding, name, _ = charset.DetermineEncoding(charsetTag(body), contentType)
	}
	// Text that is valid UTF-8 is that, whatever a tag says. Only ISO-2022-JP hides in plain ASCII.
	if certain || name == "iso-2022-jp" || !utf8.Valid(body) {
		var err error
		if body, err = encoding.NewDecoder().Bytes(body); err != nil {
			return "", err
		}
	}
	return strings.TrimPrefix(string(body), "\uFEFF"), nil
}

// charsetTag returns the first <meta> tag that names a charset, or else the whole body.
func charsetTag(body []byte) []byte {
	for tokens := html.NewTokenizer(bytes.NewReader(body)); tokens.Next() != html.ErrorToken; {
		if raw := tokens.Raw(); len(raw) > 5 && bytes.EqualFold(raw[:5], []byte("<meta")) && bytes.Contains(bytes.ToLower(raw), []byte("charset=")) {
			return raw
		}
	}
	return body
}
