package sandbox

import (
	"bytes"
	"strings"
	"testing"
)

func FuzzIndex(f *testing.F) {
	f.Add([]byte("DIRC\x00\x00\x00\x04\x00\x00\x00\x02" + strings.Repeat("\x00", 63) + "name\x00" + strings.Repeat("\x00", 62) + "\x01s\x00"))
	f.Fuzz(func(t *testing.T, index []byte) {
		if marked, changed := skipWorktree(index, 20, []string{"name"}, true); (changed == nil) != bytes.Equal(marked, index) {
			t.Errorf("%q has the changes %q", marked, changed)
		}
		if entries := ParseIndex(index, 20); len(entries)*62 > len(index) {
			t.Errorf("%d entries in %d bytes", len(entries), len(index))
		}
	})
}
