package cli

import (
	"os"
	"testing"
)

func TestCommandSplitAcrossWrites(t *testing.T) {
	if stdout, err := os.Stdout.Stat(); err == nil && stdout.Mode().IsRegular() {
		t.Skip("a file gets the exact text")
	}
	const text, want = "a\n::add-mask::b\nc ##[error]d", "a\n\\::add-mask::b\nc ##\\[error]d"
	for cut := range len(text) {
		var log actionsLog
		got := string(log.guard([]byte(text[:cut]))) + string(log.guard([]byte(text[cut:]))) + string(log.flush())
		if got != want {
			t.Errorf("cut at %d: got %q", cut, got)
		}
	}
}
