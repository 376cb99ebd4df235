package batch

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"runtime"
	"slices"
	"strings"

	"praison/internal/journal"
	"praison/internal/rows"
	"praison/internal/runner"
)

// key names a row by all that its result follows from, and not by its place, so that rows may be added, removed or sorted.
type key [12]byte

func (k key) String() string { return hex.EncodeToString(k[:]) }

func (k key) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, k[:]), nil }

func (k *key) UnmarshalText(text []byte) error {
	_, err := hex.Decode(k[:], text[:min(len(text), 2*len(k))])
	return err
}

// keys names the rows of one attempt. Equal rows are told apart by how many came before.
type keys struct {
	shared string // what all rows have in common
	seen   map[[8]byte]uint32
}

func newKeys(shared string) *keys { return &keys{shared, map[[8]byte]uint32{}} }

func (k *keys) of(fields []rows.Field) key {
	sorted := slices.SortedFunc(slices.Values(fields), func(a, b rows.Field) int { return strings.Compare(a.Name, b.Name) })
	content := sha256.Sum256([]byte(k.shared + rows.Object(sorted).Text))
	k.seen[[8]byte(content[:])]++
	sum := sha256.Sum256(binary.BigEndian.AppendUint32(content[:], k.seen[[8]byte(content[:])]))
	return key(sum[:])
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
	for _, r := range o.Recipe.Family() {
		for _, agent := range r.Agents {
			parts = append(parts, o.Models.Spec(agent.LLM).Model)
		}
	}
	return journal.Hash(parts...)
}
