package guard

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"
)

// SecretsDigest changes when the secrets do. It is too short to tell them from, so it may be stored.
func (e *Env) SecretsDigest() uint32 {
	sum := sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(e.secrets())), "\x00")))
	return binary.BigEndian.Uint32(sum[:])
}

// Public returns a variable's value with no secret in it, so that it may be stored, and a new key is no new value.
func (e *Env) Public(name string) string {
	if e.vars[name] != "" && e.withholds(name) {
		return Mask
	}
	return MaskTokens(e.vars[name])
}
