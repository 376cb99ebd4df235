package recipetest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"
)

func TestMisfit(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a":1}`, `{"b":2,"a":1.0}`, ""},
		{`{"id":1042}`, `{"id":"1042"}`, ""},
		{`{"a.b":null}`, `{"a.b":null}`, ""},
		{`{"a":{"$contains":{"x":1}}}`, `{"a":[{"x":2},{"x":1,"y":0}]}`, ""},
		{`{"a":{"$contains":"ell"}}`, `{"a":"hello"}`, ""},
		{`{"a":{"$contains":"z"}}`, `{"a":"hello"}`, `has "hello" at a`},
		{`{"a":null}`, `{}`, "has no a"},
		{`{"a":false}`, `{"a":null}`, "has null at a"},
		{`{"a":"1"}`, `{"a":1}`, "has 1 at a"},
		{`{"a":[]}`, `{"a":[1]}`, "has [1] at a"},
		{`{"a":[]}`, `{"a":{}}`, "has {} at a"},
		{`{"a":[{"b":1}]}`, `{"a":[{"b":2}]}`, "has 2 at a.0.b"},
		{`{"id":9007199254740993}`, `{"id":9007199254740992}`, "has 9007199254740992 at id"},
	} {
		got, _, _ := strings.Cut(mismatch(gjson.Parse(c[0]), gjson.Parse(c[1]), ""), ", where")
		if got != c[2] {
			t.Errorf("%s against %s: got %q, want %q", c[1], c[0], got, c[2])
		}
	}
}

func TestDatabaseFromADump(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a.db")
	dump := "\uFEFFPRAGMA foreign_keys=OFF;\r\nBEGIN TRANSACTION;\nCREATE TABLE t(a);;\nINSERT INTO t VALUES('x;y');\nCOMMIT; -- the end"
	if err := writeDatabase("dump.sql", []byte(dump))(file); err != nil {
		t.Fatal(err)
	}
	conn, err := sqlite.OpenConn(file, sqlite.OpenReadOnly)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if got, err := sqlitex.ResultText(conn.Prep("SELECT a FROM t")); got != "x;y" {
		t.Errorf("got %q, %v", got, err)
	}
	other := filepath.Join(t.TempDir(), "other.db")
	for _, script := range []string{"ATTACH '" + other + "' AS o", "SELECT 1; /* open", "SELECT 1;\x00 SELECT 2", "SELEC 1"} {
		if writeDatabase("dump.sql", []byte(script))(file) == nil {
			t.Errorf("%q was accepted", script)
		}
	}
	if _, err := os.Stat(other); err == nil {
		t.Error("a script made a file outside the workspace")
	}
}
