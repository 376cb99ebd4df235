package guard

import (
	"path/filepath"
	"slices"
	"strings"

	"praison/internal/dirtree"
	"praison/internal/guard/sandbox"
)

// gitPart returns what is left of a path below the first of Git's folders that holds it, with slashes.
func gitPart(dirs []string, abs string) (string, bool) {
	for _, dir := range dirs {
		if rel, inside := dirtree.Below(dir, abs); inside {
			return filepath.ToSlash(rel), true
		}
	}
	return "", false
}

// gitData reports whether a path in Git's folder holds only data. Nearly every other file there can make Git run a program
// or read another folder, so the list is of what is known to be safe.
func gitData(rel string) bool {
	name, rest, _ := strings.Cut(rel, "/")
	switch name {
	case "objects":
		return !strings.Contains(fold(rest), "alternates")
	case "refs", "logs", "reftable":
		return true
	}
	switch name = strings.TrimSuffix(name, ".lock"); {
	case rest != "":
		return false
	case slices.Contains([]string{"index", "packed-refs", "packed-refs.new", "HEAD", "AUTO_MERGE", "MERGE_MODE", "MERGE_RR"}, name):
		return true
	}
	return slices.ContainsFunc([]string{"index.stash.", "next-index-", "sharedindex"}, func(start string) bool { return strings.HasPrefix(name, start) }) ||
		strings.HasSuffix(name, "_HEAD") || strings.HasSuffix(name, "_MSG") || strings.HasSuffix(name, "_EDITMSG")
}

// gitSettings is the commands' ~/.gitconfig, which the repository's own config overrides.
func gitSettings(v sandbox.View) string {
	// In a container the checkout often has another owner. Whatever its config makes Git run is confined too.
	settings := "[safe]\n\tdirectory = *\n"
	if v.Git != nil {
		settings += "[user]\n\tname = praison\n\temail = praison@localhost\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n"
	}
	return settings
}
