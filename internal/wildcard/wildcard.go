// Package wildcard matches paths against wildcards, and against the rules of .gitignore files.
package wildcard

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Pattern is a glob, with the commonest forms made quick: it is tried on every file of a walk.
type Pattern struct {
	text   string
	byName bool   // it is held against a path's last name, so it matches at any depth
	suffix string // what every match ends with
	plain  bool   // the suffix is all of it
	ending bool   // it is * and the suffix
}

// New returns the wildcard of a valid glob. With byName it matches at any depth.
func New(text string, byName bool) Pattern {
	if rest, ok := strings.CutPrefix(text, "**/"); ok && !strings.Contains(rest, "/") {
		text, byName = rest, true
	}
	// A leading slash is no part of the suffix, because **/ also matches nothing.
	suffix := text[strings.LastIndexAny(text, `*?[]{}\`)+1:]
	return Pattern{text, byName, strings.TrimPrefix(suffix, "/"), suffix == text, byName && text == "*"+suffix}
}

// ByName reports whether the pattern matches at any depth.
func (w *Pattern) ByName() bool { return w.byName }

// Matches tries a path with slashes, whose last name is name.
func (w *Pattern) Matches(rel, name string) bool {
	if w.byName {
		rel = name
	}
	if w.plain {
		return rel == w.text
	}
	return strings.HasSuffix(rel, w.suffix) && (w.ending || doublestar.MatchUnvalidated(w.text, rel))
}

// Ignores is the rules of one .gitignore, over those of the folders above it. The nil value ignores nothing.
type Ignores struct {
	parent *Ignores
	prefix string // the folder's path in the workspace, with a last slash; empty at the top
	rules  []ignoreRule
}

type ignoreRule struct {
	Pattern
	keep        bool // it starts with !
	foldersOnly bool
}

// With adds the rules of a .gitignore in the folder at prefix.
func (ig *Ignores) With(prefix, text string) *Ignores {
	added := &Ignores{parent: ig, prefix: prefix}
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if trimmed := strings.TrimRight(line, " "); strings.HasSuffix(trimmed, `\`) && trimmed != line {
			line = trimmed + " "
		} else {
			line = trimmed
		}
		if line == "" || line[0] == '#' {
			continue
		}
		var rule ignoreRule
		line, rule.keep = strings.CutPrefix(line, "!")
		line, rule.foldersOnly = strings.CutSuffix(line, "/")
		byName := !strings.Contains(line, "/")
		// Git has no braces, and its dir/** is what is inside, without dir itself.
		line = strings.NewReplacer(`\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`).Replace(strings.TrimPrefix(line, "/"))
		if path.Base(line) == "**" {
			line += "/*"
		}
		if doublestar.ValidatePattern(line) { // for Git, too, a broken one matches nothing
			rule.Pattern = New(line, byName)
			added.rules = append(added.rules, rule)
		}
	}
	return added
}

// Ignored judges an entry by its path in the workspace. The last rule that matches decides.
func (ig *Ignores) Ignored(rel, name string, isFolder bool) bool {
	for ; ig != nil; ig = ig.parent {
		for i := len(ig.rules) - 1; i >= 0; i-- {
			if rule := &ig.rules[i]; (isFolder || !rule.foldersOnly) && rule.Matches(rel[len(ig.prefix):], name) {
				return !rule.keep
			}
		}
	}
	return false
}
