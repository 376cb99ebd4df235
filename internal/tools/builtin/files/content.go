package files

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"praison/internal/document"
	"praison/internal/tools"
)

// headSize is how much of a file's start decides what kind it is.
const headSize = 8 << 10

// MaxImage is the size in bytes of the largest image that is sent to a model.
const MaxImage = 20 << 20

// ImageType returns the MIME type of the image that data starts, or "" if it is none that models take:
// PNG, JPEG, GIF or WebP.
func ImageType(data []byte) string {
	if mime := http.DetectContentType(data); tools.IsImage(mime) {
		return mime
	}
	return ""
}

// isText reports whether a file that starts with head is text. As for Git, a NUL says that it is not.
func isText(head []byte) bool {
	if charset := charsetOf(head); charset != nil {
		head, _ = charset.NewDecoder().Bytes(head[:min(len(head), headSize)]) // it replaces what it cannot decode
	}
	return bytes.IndexByte(head[:min(len(head), headSize)], 0) < 0 && !document.Is("", head)
}

// charsetOf returns the encoding that a byte order mark names, or nil without one.
// Its decoder drops the mark and its encoder writes it.
func charsetOf(head []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(head, []byte("\ufeff")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

// decoded returns the text of a file whose start, head, is also the start of what r gives.
func decoded(head []byte, r io.Reader) io.Reader {
	if charset := charsetOf(head); charset != nil {
		return charset.NewDecoder().Reader(r)
	}
	return r
}

func readHead(file io.ReaderAt) ([]byte, error) {
	head := make([]byte, headSize)
	n, err := file.ReadAt(head, 0)
	if err == io.EOF {
		err = nil
	}
	return head[:n], err
}

// binaryType names the kind of a file that is not text.
func binaryType(head []byte) string {
	if mime := http.DetectContentType(head); !strings.HasPrefix(mime, "text/") {
		return mime
	}
	return "application/octet-stream"
}

// lineEnd returns the line end that most lines of text have, or "" if it has none.
func lineEnd(text []byte) string {
	switch lines := bytes.Count(text, []byte("\n")); {
	case lines == 0:
		return ""
	case 2*bytes.Count(text, []byte("\r\n")) > lines:
		return "\r\n"
	}
	return "\n"
}

// withLineEnd gives every line of text that end. An empty end leaves it as it is.
func withLineEnd(text, end string) string {
	if end == "" {
		return text
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", end)
}
