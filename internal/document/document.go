// Package document turns a file's bytes into Markdown: PDF, Word, Excel, PowerPoint, HTML and plain text.
// It is the one way from a file to text, for tools, variables, rows and search.
package document

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"praison/internal/document/webpage"
	"praison/internal/fault"
	"praison/internal/plaintext"
)

// The limits of a document, in bytes.
const (
	MaxSize = 512 << 20
	MaxText = 64 << 20
)

// Version changes whenever the same bytes would give other sections, so that what is made from them can be made again.
const Version = 1

// ErrBinary is in the error for a file that is neither text nor any kind of document, such as a program or a photo.
var ErrBinary = errors.New("it is neither text nor a document")

// Document is a file's sections, in order.
type Document []Section

// Section is a page, a slide or a sheet, or else a heading with the text up to the next one.
type Section struct {
	Page    int    `json:"page,omitempty"`    // of a PDF or of slides, from 1
	Heading string `json:"heading,omitempty"` // a heading after those above it ("Leave > Illness"), a slide's title, or a sheet's name
	Label   string `json:"label,omitempty"`   // the line that stands before Text in the whole document: "[Page 2 of 9]"
	Text    string `json:"text,omitempty"`

	// Picture marks a page that shows more than Text has, as a scan does. Reader.Draw gives it as an image.
	Picture bool `json:"picture,omitempty"`
	// Unread says why content is missing from Text: "page 2 is a picture with no text". No caller may pass over it in silence.
	Unread string `json:"unread,omitempty"`
}

// String returns the whole text, with the labels.
func (d Document) String() string {
	var text strings.Builder
	for _, s := range d {
		if s.Label != "" {
			text.WriteString(s.Label + "\n")
		}
		text.WriteString(s.Text)
	}
	return text.String()
}

// Unread says what the text lacks, or returns "" if it is whole.
func (d Document) Unread() string {
	parts := slices.DeleteFunc(slices.Clone(d), func(s Section) bool { return s.Unread == "" })
	switch len(parts) {
	case 0:
		return ""
	case 1:
		return parts[0].Unread
	}
	return fmt.Sprintf("%s (and %d more)", parts[0].Unread, len(parts)-1)
}

// Is reports whether a file that starts with head is a document, whose text only Read can give, as opposed to plain
// text, HTML or other data. A kind that Read refuses, such as .doc, is one too, so that a search names it.
func Is(name string, head []byte) bool {
	if isPDF(name, head) {
		return true
	}
	// Office keeps the name of whoever has report.docx open in ~$report.docx.
	if bytes.IndexByte(head, 0) < 0 || strings.HasPrefix(path.Base(name), "~$") {
		return false
	}
	switch extension(name) {
	case ".pdf", ".docx", ".docm", ".dotx", ".xlsx", ".xlsm", ".xltx", ".pptx", ".pptm", ".ppsx", ".potx":
		return true
	}
	return saveAs(name) != ""
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// isPDF allows other bytes before the mark, as viewers do, only where the name says PDF too.
func isPDF(name string, head []byte) bool {
	at := bytes.Index(head[:min(len(head), 8<<10)], []byte("%PDF-"))
	return at == 0 || at > 0 && extension(name) == ".pdf"
}

// saveAs returns the format to convert a kind of document to that cannot be read, or "" for any other file.
func saveAs(name string) string {
	switch extension(name) {
	case ".doc", ".odt", ".pages", ".epub":
		return ".docx or PDF"
	case ".xls", ".xlsb", ".ods", ".numbers":
		return ".xlsx"
	case ".ppt", ".odp":
		return ".pptx or PDF"
	}
	return ""
}

// Read returns the text of a file, whose name it uses for the extension and in errors. HTML becomes Markdown, and
// other text stays as it is. Secrets are not masked. It may be called from many goroutines.
func (r *Reader) Read(ctx context.Context, name string, data []byte) (Document, error) {
	doc, err := r.read(ctx, name, data)
	return doc, named(ctx, name, err)
}

func (r *Reader) read(ctx context.Context, name string, data []byte) (Document, error) {
	switch ext := extension(name); {
	case len(data) > MaxSize:
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", MaxSize>>20)
	case isPDF(name, data):
		return r.readPDF(ctx, data)
	case ext == ".pdf" && (Is(name, data) || !utf8.Valid(data)):
		return nil, errors.New("it is not a PDF, or its start is damaged")
	case Is(name, data) && saveAs(name) != "":
		return nil, fault.New(fault.Invalid, "%s files cannot be read", ext).WithHint("save it as %s", saveAs(name))
	case Is(name, data) || bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return readOffice(ctx, name, data)
	case ext == ".html" || ext == ".htm" || ext == ".xhtml":
		text, err := readHTML(data)
		return byHeading(text), err
	}
	text, err := plaintext.Decode(name, data)
	switch ext := extension(name); {
	case err != nil && slices.Contains(data, 0):
		return nil, ErrBinary
	case err != nil:
		return nil, err
	case ext == ".md" || ext == ".markdown" || ext == ".mdx":
		return byHeading(text), nil
	}
	return Document{{Text: text}}, nil
}

// named puts the file's name into an error that lacks it.
func named(ctx context.Context, name string, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if f, ok := errors.AsType[*fault.Error](err); err == nil || ok && f.Pos.File != "" {
		return err
	}
	return fault.New(fault.Invalid, "%s: %w", name, err)
}

func readHTML(data []byte) (string, error) {
	source, err := webpage.Decode(data, "")
	if err != nil {
		return "", err
	}
	root, err := webpage.Parse(source)
	if err != nil {
		return "", err
	}
	text, err := webpage.Markdown(root, &url.URL{}, true)
	return text + "\n", err
}

// MaxPictures is how many pages of one file Whole gives as images.
const MaxPictures = 100

// Picture is a page as a JPEG image.
type Picture struct {
	Page int
	JPEG []byte
}

// Whole is Read for a caller that hands a model all of a file at once: the text, and the pages that only an image can show.
// A part that neither holds is an error.
func (r *Reader) Whole(ctx context.Context, name string, data []byte) (string, []Picture, error) {
	doc, err := r.Read(ctx, name, data)
	if err != nil {
		return "", nil, err
	}
	var pages []int
	for _, s := range doc {
		if s.Picture {
			pages = append(pages, s.Page)
		} else if s.Unread != "" {
			return "", nil, fault.New(fault.Invalid, "%s: %s", name, s.Unread)
		}
	}
	if len(pages) > MaxPictures {
		return "", nil, fault.New(fault.Invalid, "%s has %d pages that are pictures, and the limit is %d", name, len(pages), MaxPictures).
			WithHint("split it, or run OCR on it first")
	}
	pictures, err := r.Draw(ctx, name, data, pages)
	return doc.String(), pictures, err
}
