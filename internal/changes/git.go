package changes

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"

	"praison/internal/dirtree"
	"praison/internal/guard/sandbox"
	"praison/internal/wildcard"
)

// maxIgnoreFile is how much of a .gitignore is read.
const maxIgnoreFile = 1 << 20

// inGit returns what follows .git in a path, with slashes, and whether it lies in such a folder.
func inGit(abs string) (string, bool) {
	_, rest, found := strings.Cut(filepath.ToSlash(abs), "/.git/")
	return rest, found
}

func isIndex(abs string) bool  { return gitArea(abs) == "index" }
func isObject(abs string) bool { return gitArea(abs) == "objects" }

// gitArea says which part of a repository, a worktree's or a submodule's too, a path belongs to.
func gitArea(abs string) string {
	rest, _ := inGit(abs)
	for part := range strings.SplitSeq(rest, "/") {
		switch part {
		case "index", "objects", "refs", "logs":
			return part
		}
	}
	return ""
}

// ignorer tells which files Git ignores. It runs no Git, which would obey the config of a stranger's checkout.
type ignorer struct {
	top     string
	repo    sandbox.Repository
	read    func(abs string) []byte
	rules   map[string]*wildcard.Ignores // of each folder, by its path below top with a last slash
	tracked map[string]bool
}

func newIgnorer(workspace string, read func(string) []byte) *ignorer {
	ig := &ignorer{top: workspace, read: read, rules: map[string]*wildcard.Ignores{}}
	if repo, ok := sandbox.FindRepository(workspace); ok {
		ig.top, ig.repo = repo.Top, repo
	}
	return ig
}

// rulesBefore judges by the .gitignore files as the run found them, so that a model cannot have a file go unkept.
func (l *Log) rulesBefore() *ignorer {
	if l.original == nil {
		l.original = newIgnorer(string(l.Workspace), func(abs string) []byte {
			e := l.entries[abs]
			if e == nil {
				return readStart(abs)
			}
			var text bytes.Buffer
			if e.Before.Kind != file || e.Before.unkept() || e.Before.Size > maxIgnoreFile || l.copyOut(&text, abs, e.Before) != nil {
				return nil
			}
			return text.Bytes()
		})
	}
	return l.original
}

// readStart reads a file of rules. One that cannot be read has none.
func readStart(abs string) []byte {
	source, err := dirtree.OpenDirect(abs)
	if err != nil {
		return nil
	}
	defer source.Close()
	text, _ := io.ReadAll(io.NewSectionReader(source, 0, maxIgnoreFile))
	return text
}

func (ig *ignorer) ignored(abs string) bool {
	rel, inside := dirtree.Below(ig.top, abs)
	if _, own := inGit(abs); own || !inside {
		return false
	}
	rel = filepath.ToSlash(rel)
	var rules *wildcard.Ignores
	prefix := ""
	for part := range strings.SplitSeq(rel, "/") {
		rules = ig.rulesIn(prefix, rules)
		if rules.Ignored(prefix+part, part, prefix+part != rel) {
			return !ig.isTracked(rel)
		}
		prefix += part + "/"
	}
	return false
}

func (ig *ignorer) rulesIn(prefix string, above *wildcard.Ignores) *wildcard.Ignores {
	if ig.rules[prefix] == nil {
		text := func(abs string) string { return strings.TrimPrefix(string(ig.read(abs)), "\ufeff") }
		if prefix == "" && ig.repo.Common != "" {
			above = above.With("", text(filepath.Join(ig.repo.Common, "info", "exclude")))
		}
		ig.rules[prefix] = above.With(prefix, text(filepath.Join(ig.top, prefix, ".gitignore")))
	}
	return ig.rules[prefix]
}

func (ig *ignorer) isTracked(rel string) bool {
	if ig.tracked == nil && ig.repo.Dir != "" {
		ig.tracked = map[string]bool{}
		index, _ := os.ReadFile(filepath.Join(ig.repo.Dir, "index")) // a new repository has none
		for _, staged := range sandbox.ParseIndex(index, sandbox.IDSize(ig.repo.Dir)) {
			ig.tracked[staged.Path] = true
		}
	}
	return ig.tracked[rel]
}
