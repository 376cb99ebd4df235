package recipetest

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"zombiezen.com/go/sqlite"

	"praison/internal/fault"
	"praison/internal/plaintext"
	"praison/internal/yamldoc"
)

// fixture is something that is in the workspace before the run.
type fixture struct {
	name  string
	pos   fault.Pos
	write func(target string) error
}

func (r reader) fixtures(files yamldoc.Node) []fixture {
	var all []fixture
	for _, entry := range files.Entries() {
		all = append(all, fixture{workspacePath(entry), entry.KeyPos(), r.content(entry)})
	}
	return all
}

// workspacePath returns the key of an entry as a path below the workspace.
func workspacePath(entry yamldoc.Node) string {
	name, err := filepath.Localize(path.Clean(slashed(entry.Key())))
	if err != nil {
		_ = entry.Errorf("%s is not a path inside the workspace", entry.Key()).At(entry.KeyPos())
	}
	return name
}

func (r reader) content(n yamldoc.Node) func(target string) error {
	if !n.IsMap() {
		return writeFile([]byte(n.Text()))
	}
	f := n.Fields()
	from, value, script, scriptFile := f.Get("from"), f.Get("json"), f.Get("sql"), f.Get("sql_from")
	f.Done("a file")
	switch oneOf(f, from, value, script, scriptFile) {
	case "from":
		return r.copy(from)
	case "json":
		return writeFile(append(value.JSON(), '\n'))
	case "sql_from":
		data, _ := r.read(scriptFile)
		return writeDatabase(scriptFile.Text(), data)
	}
	return writeDatabase("sql", []byte(script.Text()))
}

// oneOf returns the key of the only choice that is given. The choices are the keys that f was last asked for.
func oneOf(f *yamldoc.Fields, choices ...yamldoc.Node) (key string) {
	given := 0
	for _, choice := range choices {
		if choice.Exists() {
			given, key = given+1, choice.Key()
		}
	}
	if given != 1 {
		_ = f.Errorf("exactly one of these is needed here: %s", strings.Join(f.Known()[len(f.Known())-len(choices):], ", "))
	}
	return key
}

func (r reader) copy(from yamldoc.Node) func(target string) error {
	name, ok := r.fixturePath(from)
	if !ok {
		return nil
	}
	if info, err := fs.Stat(r.recipe.Folder.FS, name); err != nil || !info.IsDir() {
		data, _ := r.read(from)
		return writeFile(data)
	}
	return func(target string) error {
		folder, err := fs.Sub(r.recipe.Folder.FS, name)
		if err != nil {
			return err
		}
		return os.CopyFS(target, folder)
	}
}

func writeFile(data []byte) func(target string) error {
	return func(target string) error { return os.WriteFile(target, data, 0o666) }
}

func writeDatabase(name string, script []byte) func(target string) error {
	return func(target string) error {
		text, err := plaintext.Decode(name, script)
		if err != nil {
			return err
		}
		conn, err := sqlite.OpenConn(target, sqlite.OpenReadWrite, sqlite.OpenCreate)
		if err != nil {
			return err
		}
		conn.Limit(sqlite.LimitAttached, 0)
		return errors.Join(runScript(conn, text), conn.Close())
	}
}

// runScript runs statements in turn. Unlike sqlitex.ExecuteScript it opens no savepoint, within which a dump could not BEGIN.
func runScript(conn *sqlite.Conn, script string) error {
	if strings.ContainsRune(script, 0) {
		return errors.New("the script holds a NUL character")
	}
	// A last statement of our own, because SQLite prepares nothing from a closing comment.
	for script = "PRAGMA synchronous = OFF;" + script + "\n;SELECT 1"; script != ""; {
		stmt, rest, err := conn.PrepareTransient(script)
		if err != nil {
			return err
		}
		if stmt.ColumnCount() == 0 && rest == 0 { // our own statement was swallowed
			return errors.Join(errors.New("a comment is not closed"), stmt.Finalize())
		}
		_, err = stmt.Step()
		if finalErr := stmt.Finalize(); err != nil || finalErr != nil {
			return cmp.Or(err, finalErr)
		}
		script = script[len(script)-rest:]
	}
	return nil
}

// writeFiles puts the scene's files in a workspace.
func (s *Scene) writeFiles(workspace string) error {
	for _, file := range s.files {
		target := filepath.Join(workspace, file.name)
		err := os.MkdirAll(filepath.Dir(target), 0o777)
		if err == nil {
			err = file.write(target)
		}
		if err != nil {
			return fault.New(fault.Invalid, "%s could not be made: %w", file.name, err).At(file.pos)
		}
	}
	return nil
}
