package guard

import (
	"bytes"
	"slices"

	"praison/internal/changes"
)

// HiddenContent is the Hidden of a patch for the user. No run can change a file that is hidden by its name.
func HiddenContent(_ string, content []byte) bool { return PrivateKey(content) }

// Patch returns what the run has changed so far, and the files that it leaves out because they are hidden.
// A binary file's bytes are packed where no mask can find a secret, so one that holds a secret is hidden too.
func (g *Guard) Patch(forModel bool) (patch []byte, hidden []string, err error) {
	return g.Policy.Changes.Patch(changes.PatchOptions{NoBinary: forModel, Hidden: func(path string, content []byte) bool {
		if g.Protection(path) == Hidden || PrivateKey(content) {
			return true
		}
		return !changes.IsText(content) && slices.ContainsFunc(g.Env.secrets(), func(secret string) bool { return bytes.Contains(content, []byte(secret)) })
	}})
}
