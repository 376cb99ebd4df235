package plaintext

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestPiecesAreTheWholeTextWithinTheLimit(t *testing.T) {
	random, parts := rand.New(rand.NewPCG(1, 2)), []string{"字", "😀", "a", " ", "。", ". ", "\n", "\n\n"}
	for range 3000 {
		var text strings.Builder
		kinds, limit := 1+random.IntN(len(parts)), 32+random.IntN(100)
		for range random.IntN(200) {
			text.WriteString(parts[random.IntN(kinds)])
		}
		pieces := Pieces(text.String(), limit)
		if strings.Join(pieces, "") != text.String() {
			t.Fatalf("%q became %q", &text, pieces)
		}
		for _, piece := range pieces {
			if len(piece) > limit || !utf8.ValidString(piece) {
				t.Fatalf("%q, with a limit of %d", piece, limit)
			}
		}
	}
}
