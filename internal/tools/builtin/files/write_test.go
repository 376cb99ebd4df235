//go:build unix

package files

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"praison/internal/guard"
)

func TestWriteKeepsModeLineEndsAndEncoding(t *testing.T) {
	d := newDesk(t, tree{"run.sh": "a\n", "dos": "a\r\n", "bom": "\ufeffa", "wide": "\xff\xfea\x00\r\x00\n\x00", "link": "->run.sh"})
	d.must(os.Chmod(filepath.Join(d.top, "run.sh"), 0o750))
	for _, path := range []string{"link", "dos", "bom", "wide", "new/dir/f"} {
		d.text("write_file", args{"path": path, "content": "b\n"})
		d.text("write_file", args{"path": path, "content": "c\n", "append": true})
		d.text("edit_file", args{"path": path, "old_string": "b\nc", "new_string": "é\nc"})
		d.text("insert_file", args{"path": path, "content": "d", "line": 1})
	}
	d.holds(tree{
		"run.sh": "é\nd\nc\n", "new/dir/f": "é\nd\nc\n", "dos": "é\r\nd\r\nc\r\n", "bom": "\ufeffé\nd\nc\n",
		"wide": "\xff\xfe\xe9\x00\r\x00\n\x00d\x00\r\x00\n\x00c\x00\r\x00\n\x00",
	})
	if info, _ := os.Stat(filepath.Join(d.top, "run.sh")); info.Mode() != 0o750 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestWhatCouldNotBeShownIsNotOverwritten(t *testing.T) {
	d := newDesk(t, tree{"latin": "caf\xe9 = 1\n", "utf8": "a"})
	d.fails("write_file", args{"path": "latin", "content": "caf\uFFFD = 2\n"}, "is not UTF-8")
	d.text("edit_file", args{"path": "latin", "old_string": "= 1", "new_string": "= 2"})
	d.text("write_file", args{"path": "utf8", "content": "\uFFFD"})
	d.holds(tree{"latin": "caf\xe9 = 2\n", "utf8": "\uFFFD"})
}

func TestUTF8IsNotMixedIntoAnotherEncoding(t *testing.T) {
	padding := strings.Repeat("x", chunkSize-1)
	files := tree{"latin": "caf\xe9 = 1\n", "late": padding + padding + "\xe9 = 1\n"}
	d := newDesk(t, files)
	for path := range files {
		d.fails("edit_file", args{"path": path, "old_string": "= 1", "new_string": "= é"}, "is not UTF-8")
		d.fails("insert_file", args{"path": path, "content": "é"}, "is not UTF-8")
		d.fails("write_file", args{"path": path, "content": "é", "append": true}, "is not UTF-8")
	}
	d.holds(files)
	for _, old := range []string{"ascii", padding + "漢", strings.Repeat("漢", chunkSize)} { // a chunk ends inside a character
		d.put(tree{"f": old})
		d.text("write_file", args{"path": "f", "content": "é", "append": true})
		d.holds(tree{"f": old + "é"})
	}
}

func TestAppendWritesInPlaceButNotThroughAHardLink(t *testing.T) {
	d := newDesk(t, tree{"log": "a\n", ".git/config": "x\n", "bin": "\x00"})
	writer, err := os.OpenFile(filepath.Join(d.top, "log"), os.O_WRONLY|os.O_APPEND, 0)
	d.must(err)
	defer writer.Close()
	d.must(os.Link(filepath.Join(d.top, ".git/config"), filepath.Join(d.top, "link")))
	d.text("write_file", args{"path": "log", "content": "b\n", "append": true})
	d.text("write_file", args{"path": "link", "content": "y\n", "append": true})
	d.fails("write_file", args{"path": "bin", "content": "y\n", "append": true}, "not a text file")
	_, err = writer.WriteString("c\n")
	d.must(err)
	d.holds(tree{"log": "a\nb\nc\n", ".git/config": "x\n", "link": "x\ny\n"})
}

func TestRefusedChangesLeaveTheFile(t *testing.T) {
	files := tree{"f": "x = 1\n\ty = 2\nx = 1\naaa\nKEY=" + secret + "\ntop-half\nlow-half\n", "bin": "x\x00", ".git/config": "x"}
	d := newDesk(t, files)
	for old, want := range (tree{
		"x = 1": "2 times in f (lines 1, 3)", "aa": "2 times", "z": "is not in f", "": "empty", "  y = 2": "differs in spaces",
		"KEY=" + guard.Mask: "stands for a secret", "KEY=sk-t": "read the file", "KEY=sk-x": "read the file",
	}) {
		d.fails("edit_file", args{"path": "f", "old_string": old, "new_string": "new"}, want)
	}
	d.fails("edit_file", args{"path": "f", "old_string": "aaa", "new_string": guard.Mask}, "was not written")
	d.fails("write_file", args{"path": "f", "content": d.text("read_file", args{"path": "f"})}, "was not written")
	d.fails("insert_file", args{"path": "f", "content": guard.Mask}, "was not written")
	d.fails("insert_file", args{"path": "f", "content": "x", "line": 6}, "inside a secret")
	d.fails("insert_file", args{"path": "f", "content": "x", "line": 8}, "has 7 lines")
	d.fails("insert_file", args{"path": "new/missing", "content": "x"}, "no such file")
	d.holds(tree{"new": ""})
	d.fails("edit_file", args{"path": "bin", "old_string": "x", "new_string": "y"}, "not a text file")
	d.fails("edit_file", args{"path": ".git/config", "old_string": "x", "new_string": "y"}, "read-only")
	d.fails("write_file", args{"path": "dir/", "content": "x"}, "names no file")
	d.holds(files)
}

func TestEditTouchesOnlyTheMatch(t *testing.T) {
	d := newDesk(t, tree{"f": "caf\xe9\r\nA\nA\r\nKEY=" + secret + "\r\nend"})
	d.gives("edit_file", args{"path": "f", "old_string": "A", "new_string": "B", "replace_all": true}, "Replaced 2 occurrences in f.")
	d.gives("edit_file", args{"path": "f", "old_string": "KEY=", "new_string": "TOKEN="}, "Edited f at line 4.")
	d.gives("insert_file", args{"path": "f", "content": "more\n"}, "Inserted 1 line after line 5 of f.")
	d.text("insert_file", args{"path": "f", "content": "top", "line": 0})
	d.holds(tree{"f": "top\r\ncaf\xe9\r\nB\nB\r\nTOKEN=" + secret + "\r\nend\r\nmore"})
}

func TestEditProperty(t *testing.T) {
	d := newDesk(t, nil)
	rapid.Check(t, func(t *rapid.T) {
		d.t = t
		text, old := rapid.StringMatching("[ab\n]{0,12}\n").Draw(t, "text"), rapid.StringMatching("[ab\n]{1,3}").Draw(t, "old")
		styled := strings.NewReplacer("\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")).Replace
		d.put(tree{"f": styled(text)})
		_, err := d.call("edit_file", args{"path": "f", "old_string": old, "new_string": "X\n"})
		once := strings.Contains(text, old) && strings.Index(text, old) == strings.LastIndex(text, old)
		if once != (err == nil) {
			t.Fatalf("got %v", err)
		}
		if once {
			text = strings.Replace(text, old, "X\n", 1)
		}
		d.holds(tree{"f": styled(text)})
	})
}

func TestOverlappingAppendsAreAllKept(t *testing.T) {
	d := newDesk(t, nil)
	var writers sync.WaitGroup
	for i := range 12 {
		writers.Go(func() {
			if _, err := d.call("write_file", args{"path": "log", "content": fmt.Sprintln(i), "append": true}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if got := d.text("read_file", args{"path": "log"}); strings.Count(got, "\n") != 12 {
		t.Errorf("got %q", got)
	}
}
