package main

import (
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	_ "modernc.org/sqlite"
)

// sampleFolder is where the samples say that they were made.
const sampleFolder = "/srv/shop"

// TestFormats opens files as format 1 wrote them. Those under testdata/formats/shop are from the release 8cc10be,
// on the stand-in model, with only their folder's name changed. They are never written again: a new format gets new ones.
func TestFormats(t *testing.T) {
	runScripts(t, "formats", testscript.Params{
		Setup: func(env *testscript.Env) error { return os.CopyFS(env.WorkDir, os.DirFS("testdata/formats")) },
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"adopt":       scriptCommand(2, "adopt JOURNAL ID", func(ts *testscript.TestScript, args []string) { adopt(ts, args[0], args[1], "journal.jsonl") }),
			"adopt-batch": scriptCommand(4, "adopt-batch FOLDER RECIPE ROWS OUT", adoptBatch),
			"adopt-store": scriptCommand(1, "adopt-store FILE", adoptStore),
		},
	})
}

// TestReplay has the command "edit FILE OLD NEW", which replaces a text that must be there.
func TestReplay(t *testing.T) {
	edit := func(ts *testscript.TestScript, args []string) {
		before, after, found := strings.Cut(ts.ReadFile(args[0]), args[1])
		if !found {
			ts.Fatalf("%s has no %q", args[0], args[1])
		}
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(before+args[2]+after), 0o600))
	}
	runScripts(t, "replay", testscript.Params{
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"edit": scriptCommand(3, "edit FILE OLD NEW", edit)},
	})
}

func realPath(ts *testscript.TestScript, name string) string {
	path, err := filepath.EvalSymlinks(ts.MkAbs(name))
	ts.Check(err)
	return path
}

// adopt copies a sample into a run's folder, as if it had been made in the current folder.
func adopt(ts *testscript.TestScript, sample, id, name string) {
	dir := filepath.Join(ts.Getenv("PRAISON_HOME"), "runs", id)
	ts.Check(os.MkdirAll(dir, 0o700))
	text := strings.ReplaceAll(ts.ReadFile(sample), sampleFolder, filepath.ToSlash(realPath(ts, ".")))
	ts.Check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
}

// adoptBatch gives a batch's files the names that format 1 derives from their paths.
func adoptBatch(ts *testscript.TestScript, args []string) {
	digest := func(values ...any) string {
		hash := sha256.New()
		ts.Check(json.NewEncoder(hash).Encode(values))
		return hex.EncodeToString(hash.Sum(nil)[:12])
	}
	noShard := json.RawMessage(`{"Index":0,"Count":0}`)
	id := "20270102-101746-833b7o3r-" + digest(realPath(ts, args[1]), realPath(ts, "."), realPath(ts, args[2]), noShard)[:8]
	for _, name := range []string{"journal.jsonl", "batch.json"} {
		adopt(ts, filepath.Join(args[0], name), id, name)
	}
	adopt(ts, args[3], id, "out-"+digest(realPath(ts, args[3])))
	ts.Setenv("BATCH", id)
}

// adoptStore makes a sample the user's store, with the notes of recipes in the current folder.
func adoptStore(ts *testscript.TestScript, args []string) {
	path := filepath.Join(ts.Getenv("PRAISON_HOME"), "store.db")
	ts.Check(os.WriteFile(path, []byte(ts.ReadFile(args[0])), 0o600))
	db, err := sql.Open("sqlite", path)
	ts.Check(err)
	defer db.Close()
	for _, table := range []string{"shelves", "todos"} {
		_, err := db.Exec("UPDATE "+table+" SET scope = replace(scope, ?, ?)", sampleFolder, realPath(ts, "."))
		ts.Check(err)
	}
}
