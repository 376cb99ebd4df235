package document_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"praison/internal/document"
	"praison/internal/document/documenttest"
	"praison/internal/document/pdfium"
)

func TestMain(m *testing.M) {
	pdfium.Reexec()
	m.Run()
}

type reader struct {
	*document.Reader
	t *testing.T
}

func newReader(t *testing.T) reader {
	r := reader{document.NewReader(documenttest.Cache(t)), t}
	t.Cleanup(r.Close)
	return r
}

func (r reader) read(name, data string) document.Document {
	r.t.Helper()
	doc, err := r.Read(r.t.Context(), name, []byte(data))
	if err != nil {
		r.t.Fatal(err)
	}
	return doc
}

func (r reader) gives(name, data, want string) document.Document {
	r.t.Helper()
	doc := r.read(name, data)
	if doc.String() != want {
		r.t.Errorf("%s gives\n%s\nand not\n%s", name, doc, want)
	}
	return doc
}

func (r reader) fails(name, data, want string) {
	r.t.Helper()
	if doc, err := r.Read(r.t.Context(), name, []byte(data)); err == nil || !strings.HasPrefix(err.Error(), name) || !strings.Contains(err.Error(), want) {
		r.t.Errorf("%s gives %.200q, %v; want an error with %q", name, doc, err, want)
	}
}

func TestSectionsHaveTheirHeadings(t *testing.T) {
	const text = "Intro\n# Leave\n## Illness\n```sh\n# no heading\n```\n#tag\n## Travel\n# Pay\nMonthly"
	var headings []string
	for _, s := range newReader(t).gives("a.md", text, text) {
		headings = append(headings, s.Heading)
	}
	if want := []string{"", "Leave", "Leave > Illness", "Leave > Travel", "Pay"}; !slices.Equal(headings, want) {
		t.Errorf("got %q", headings)
	}
}

func TestKindsOfFile(t *testing.T) {
	r := newReader(t)
	r.gives("a.py", "\uFEFF# note\r\nx = '%PDF-'", "# note\r\nx = '%PDF-'")
	r.gives("a.HTML", "<meta charset=windows-1252><h1>Caf\xe9</h1><script>x()</script>", "# Café\n")
	r.gives("-", documenttest.Word("From a pipe"), "From a pipe\n")
	r.fails("a.txt", "caf\xe9", "not UTF-8")
	r.fails("a.doc", "\xD0\xCF\x11\xE0\x00", "save it as .docx")
	r.fails("a.docx", "\xD0\xCF\x11\xE0\x00", "needs a password")
	r.fails("a.docx", documenttest.Word("cut")[:100], "damaged")
	r.fails("a.pdf", "\x00\x00", "not a PDF")
	if _, err := r.Read(t.Context(), "a.jar", []byte("PK\x03\x04\x00")); !errors.Is(err, document.ErrBinary) {
		t.Errorf("an archive gives %v", err)
	}
	for name, want := range map[string]bool{"a/b.DOCX": true, "b.odt": true, "a/~$b.docx": false, "b.zip": false} {
		if document.Is(name, []byte("PK\x03\x04\x00")) != want {
			t.Errorf("Is(%s) is not %v", name, want)
		}
	}
}
