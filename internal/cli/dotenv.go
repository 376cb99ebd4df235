package cli

import (
	"os"
	"regexp"
	"slices"

	"praison/internal/dirtree"
	"praison/internal/fault"
)

// mentionDotEnv follows an error about a variable, if the user may have set it in the current folder's .env.
// That file is not read, since in CI the folder may be a stranger's checkout.
func (t *terminal) mentionDotEnv(err error) {
	if fault.StatusOf(err) != fault.MissingDeps || t.dotEnvDirs == nil || !regexp.MustCompile(`\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b`).MatchString(err.Error()) {
		return
	}
	here, dirErr := dirtree.Real(".")
	if info, statErr := os.Stat(".env"); statErr == nil && !info.IsDir() && dirErr == nil && !slices.Contains(t.dotEnvDirs, here) {
		t.say(yellow, "note: ", "the .env in this folder was not read, since only a recipe's own folder is trusted\n"+
			"  hint: if you trust it, load it first: set -a; . ./.env; set +a")
	}
}
