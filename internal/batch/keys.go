package batch

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"runtime"
	"slices"
	"strings"

	"praison/internal/journal"
	"praison/internal/rows"
	"praison/internal/runner"
	"praison/internal/toolbox"
)

// key names a row by its values, and not by its place, so that rows may be added, removed or sorted.
type key [12]byte

func (k key) String() string { return hex.EncodeToString(k[:]) }

func (k key) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, k[:]), nil }

func (k *key) UnmarshalText(text []byte) error {
	_, err := hex.Decode(k[:], text[:min(len(text), 2*len(k))])
	return err
}

// keys names the rows of one attempt. Equal rows are told apart by how many came before.
type keys map[[8]byte]uint32

func (seen keys) of(fields []rows.Field) key {
	sorted := slices.SortedFunc(slices.Values(fields), func(a, b rows.Field) int { return strings.Compare(a.Name, b.Name) })
	content := sha256.Sum256([]byte(rows.Object(sorted).Text))
	seen[[8]byte(content[:])]++
	sum := sha256.Sum256(binary.BigEndian.AppendUint32(content[:], seen[[8]byte(content[:])]))
	return key(sum[:])
}

// basis digests what every step of every row may depend on: the models, and the values that all rows share.
// When it changes, nothing of an earlier attempt is used.
func (b *Batch) basis() string {
	parts := []any{b.Input.Text}
	for _, name := range slices.Sorted(maps.Keys(b.Input.Vars)) {
		parts = append(parts, name, b.Input.Vars[name].Text)
	}
	for _, image := range b.Input.Images {
		parts = append(parts, image.Data)
	}
	for _, spec := range toolbox.ModelsOf(b.recipe.WithIncluded()...) {
		parts = append(parts, b.engine.Setup().Models.Spec(spec).Model)
	}
	return journal.Hash(parts...)
}

// fileKey stands for an output file's name, as the system compares names.
func fileKey(name string) key {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		name = strings.ToLower(name)
	}
	sum := sha256.Sum256([]byte(name))
	return key(sum[:])
}

// fingerprint changes with all that shapes a result, apart from the variables: the recipe, and the models that its agents get.
func fingerprint(o *runner.Opened) string {
	parts := []any{o.Program.Fingerprint()}
	for _, r := range o.Recipe.WithIncluded() {
		for _, agent := range r.Agents {
			parts = append(parts, o.Models.Spec(agent.LLM).Model)
		}
	}
	return journal.Hash(parts...)
}
