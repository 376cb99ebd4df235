package batch

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"praison/internal/recipe"

	"pgregory.net/rapid"
)

func TestInert(t *testing.T) {
	for _, formula := range []string{"=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " \r\n=1", "\x00=1", "＝1", "-inf", "-1+cmd|' /C calc'!A0"} {
		if got := inert(formula); got != "'"+formula {
			t.Errorf("%q becomes %q", formula, got)
		}
	}
	for _, text := range []string{"", "007", "-5", "+3.25", "-1,5", "-1e9", "a=b"} {
		if got := inert(text); got != text {
			t.Errorf("%q becomes %q", text, got)
		}
	}
}

// Whatever attempts wrote, and wherever they were killed, the file is known again; after a whole attempt it has just that one's lines.
func TestOutFileStaysKnown(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	path := filepath.Join(dir, "out")
	rapid.Check(t, func(t *rapid.T) {
		out, err := openOut(path, path, dir)
		if err != nil {
			t.Fatal(err)
		}
		defer out.Close()
		var want string
		for _, line := range rapid.SliceOf(rapid.SampledFrom([]string{"a\n", "a\nb\n", "long\n"})).Draw(t, "lines") {
			if _, err := out.Write([]byte(line)); err != nil {
				t.Fatal(err)
			}
			want += line
			if known, err := startOf(path, filepath.Join(dir, copyName(path))); !known {
				t.Fatalf("the file is not known after %q: %v", want, err)
			}
		}
		if rapid.Bool().Draw(t, "killed") {
			return
		}
		err = out.end()
		if got, _ := os.ReadFile(path); err != nil || string(got) != want {
			t.Fatalf("the file has %q, not %q: %v", got, want, err)
		}
	})
}

func TestRowsOfARewrittenFileAreAnError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.csv")
	if err := os.WriteFile(path, []byte("text\n"+strings.Repeat("a row\n", 200000)), 0o600); err != nil {
		t.Fatal(err)
	}
	s := &source{Options: &Options{Each: path}, recipe: &recipe.Recipe{}, name: path}
	defer s.Close()
	if err := errors.Join(s.open(t.Context()), os.WriteFile(path, []byte("text\nanother\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, row := range s.all {
		if row.Err == nil && row.Fields[0].Value.Text != "a row" {
			t.Fatalf("a torn row: %v", row.Fields)
		}
	}
	if err := s.err(); err == nil || !strings.Contains(err.Error(), "was changed") {
		t.Errorf("the rows ended with %v", err)
	}
}
