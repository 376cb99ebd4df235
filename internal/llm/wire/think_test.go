package wire

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAThoughtIsLeftOutHoweverItIsSplit(t *testing.T) {
	check := rapid.Custom(func(t *rapid.T) [3]string {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{"<think>", "</think>", " ", "\n", "a", "<", "é"}))
		all := strings.Join(pieces.Draw(t, "pieces"), "")
		var text answerText
		var shown strings.Builder
		for chunk := range slices.Chunk([]rune(all), rapid.IntRange(1, 9).Draw(t, "size")) {
			shown.WriteString(text.add(string(chunk)))
		}
		return [3]string{all, text.String(), shown.String()}
	})
	for seed := range 300 {
		example := check.Example(seed)
		want := example[0]
		if rest, thinks := strings.CutPrefix(strings.TrimLeft(want, " \n"), "<think>"); thinks {
			_, want, _ = strings.Cut(rest, "</think>")
			want = strings.TrimLeft(want, " \n")
		}
		if example[1] != want || example[2] != want && strings.Trim(want, " \n<") != "" {
			t.Fatalf("%q gives %q and shows %q, not %q", example[0], example[1], example[2], want)
		}
	}
}

func TestAThoughtInBrackets(t *testing.T) {
	for all, want := range map[string]string{"[THINK]a </think>[/THINK]\nbilling": "billing", "[1, 2]": "[1, 2]", "[THIN] a": "[THIN] a"} {
		var text answerText
		for _, r := range all {
			text.add(string(r))
		}
		if text.String() != want {
			t.Errorf("%q gives %q", all, text.String())
		}
	}
}
