package catalog

import (
	"strings"
	"testing"
)

func TestEveryRowReadsBack(t *testing.T) {
	for line := range strings.Lines(table) {
		name, row, _ := strings.Cut(strings.TrimSpace(line), " ")
		if m, found := Find(name); name != "#" && (!found || m.Row() != row || m.Long > 0 && m.Input > 0 && m.LongInput*m.LongOutput == 0) {
			t.Errorf("%s is %q, and was read as %+v", name, row, m)
		}
	}
}

func TestFind(t *testing.T) {
	model, _ := Find("openai/gpt-4o")
	same, _ := Find("openai/gpt-4o-2031-01-01")
	own, _ := Find("openai/gpt-4o-2024-05-13")
	if _, found := Find("openai/gpt-4o-"); found || model.Window == 0 || same != model || own.Input <= model.Input {
		t.Errorf("found %v; the model %+v; a new snapshot %+v; one with its own price %+v", found, model, same, own)
	}
}
