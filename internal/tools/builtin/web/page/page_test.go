package page

import (
	"slices"
	"strings"
	"testing"
)

func TestLinks(t *testing.T) {
	got := Links(`[https://a.test/](https://a.test/) (http://b.test/x_(y)) http {"u":"https:\/\/c.test\/?a\u0026b"} <http://[::1]:8/>`)
	want := []string{"https://a.test/", "http://b.test/x_(y)", "https://c.test/?a&b", "http://[::1]:8/"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAddress(t *testing.T) {
	for given, want := range map[string]string{
		" a.test/x?u=http://b ": "https://a.test/x?u=http://b",
		"a.test:8443":           "https://a.test:8443",
		"localhost:8080/x":      "http://localhost:8080/x",
		"file:///tmp/x":         "file:///tmp/x",
		"mailto:a@a.test":       "mailto:a@a.test",
		"javascript:go()":       "javascript:go()",
	} {
		if got := Address(given); got != want {
			t.Errorf("%q: got %q", given, got)
		}
	}
}

func FuzzLinks(f *testing.F) {
	f.Add(`[x](https://b.test/(a)) "http://c]" http:\/\/d`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, link := range Links(text) {
			if !strings.HasPrefix(link, "http") || strings.ContainsAny(link, " \n\"") {
				t.Errorf("%q is no link", link)
			}
		}
	})
}
