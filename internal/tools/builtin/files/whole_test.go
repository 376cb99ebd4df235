//go:build unix

package files

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAStepGetsEveryResult(t *testing.T) {
	long := strings.Repeat("x", 2*maxRow) + " hit " + strings.Repeat("y", 2*maxRow)
	big := strings.Repeat("a line\n", maxRead/4)
	files := tree{"long": long, "big": big, "empty": ""}
	for i := range maxNames + 100 {
		files[fmt.Sprintf("many/%04d.md", i)] = "word\n"
	}
	d := newDesk(t, files)
	d.asStep = true
	for _, c := range []struct {
		tool string
		with args
	}{
		{"glob", args{"pattern": "*.md"}}, {"ls", args{"path": "many"}},
		{"grep", args{"pattern": "word"}}, {"grep", args{"pattern": "word", "files_only": true}},
	} {
		if got := d.text(c.tool, c.with); strings.Count(got, "\n")+1 != maxNames+100 || strings.Contains(got, "[") {
			t.Errorf("%s %v ends with %q", c.tool, c.with, got[len(got)-100:])
		}
	}
	d.gives("grep", args{"pattern": "hit"}, "long:1:"+long)
	d.gives("read_file", args{"path": "big"}, big)
	d.gives("read_file", args{"path": "empty"}, "")
	d.gives("grep", args{"pattern": "absent", "glob": "*.none"}, "")
	d.gives("glob", args{"pattern": "absent"}, "")
}

func TestAStepFailsOnWhatItCannotHaveWhole(t *testing.T) {
	d := newDesk(t, tree{"zip": "PK\x03\x04\x00", "latin": "caf\xe9", "gif": "GIF89a\x00", "huge": strings.Repeat("x", headSize)})
	d.must(os.Truncate(filepath.Join(d.top, "huge"), maxWhole+1))
	d.asStep = true
	for path, want := range (tree{"zip": "is a binary file", "latin": "is not UTF-8", "gif": "is an image", "huge": "over the limit of 64 MiB"}) {
		d.fails("read_file", args{"path": path}, want)
	}
	d.fails("grep", args{"pattern": "caf", "path": "latin"}, "latin:1 is not UTF-8")
	d.gives("grep", args{"pattern": "caf", "path": "latin", "files_only": true}, "latin")
	d.fails("grep", args{"pattern": "absent"}, "1 path could not be read (huge: line 1, with its context, is over the limit")
	d.asStep = false
	d.gives("grep", args{"pattern": "absent"}, "No matches.\n[1 path could not be read (huge: line 1, with its context, is over the limit of 64 MiB).]")
}

func TestAStepFailsOnAFolderThatItCannotRead(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root reads every folder")
	}
	d := newDesk(t, tree{"open/a": "x", "shut/b": "TODO"})
	d.must(os.Chmod(filepath.Join(d.top, "shut"), 0))
	t.Cleanup(func() { d.must(os.Chmod(filepath.Join(d.top, "shut"), 0o700)) })
	d.asStep = true
	d.fails("grep", args{"pattern": "TODO"}, "shut: permission denied")
	d.fails("glob", args{"pattern": "*"}, "shut: permission denied")
}
