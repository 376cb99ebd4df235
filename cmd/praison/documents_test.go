package main

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"praison/internal/document/documenttest"
)

// TestDocuments gives each script a folder "docs" of documents, which is also served at $SITE.
func TestDocuments(t *testing.T) {
	typed := documenttest.Text(50, 700, "Notice is ninety days") + documenttest.Text(50, 686, "key sk-test-0123456789abcdef")
	files := map[string]string{
		"typed.pdf": documenttest.PDF(typed), "scan.pdf": documenttest.PDF(append([]string{typed}, slices.Repeat([]string{documenttest.Scan}, 11)...)...),
		"cut.pdf": "%PDF-1.7\n", "old.doc": "\xD0\xCF\x11\xE0\x00", "photo.bin": "\x00ninety", "page.html": "<h1>Ninety</h1>",
		"terms.docx":   documenttest.Word("Terms", "Pay in ninety days"),
		"tickets.xlsx": documenttest.Workbook("Open\nId,Text\n007,ninety\n8,two", "Done\nId,Text\n9,three"),
	}
	runScripts(t, "documents", testscript.Params{Setup: func(env *testscript.Env) error {
		dir := filepath.Join(env.WorkDir, "docs")
		site := httptest.NewServer(http.FileServer(http.Dir(dir)))
		env.Defer(site.Close)
		env.Setenv("SITE", site.URL)
		err := errors.Join(os.Mkdir(dir, 0o755), os.Symlink(documenttest.Cache(t), filepath.Join(env.Getenv("PRAISON_HOME"), "cache")))
		for name, data := range files {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(data), 0o644))
		}
		return err
	}})
}
