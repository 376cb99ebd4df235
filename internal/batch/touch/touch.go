// Package touch notes what a batch's row reads and changes, and looks at those things again in a later attempt.
// The batch keeps the notes in its journal, and decides from them which rows are stale.
package touch

import (
	"cmp"
	"strings"

	"praison/internal/flow"
	"praison/internal/guard"
	"praison/internal/journal"
)

// Kind says what a row did.
type Kind string

// The kinds. The first six can be looked at again.
const (
	Read     Kind = "read"   // a file, or the lack of one
	Given    Kind = "given"  // the file that is the row
	Searched Kind = "search" // a listing, a search or a glob of sources
	Called   Kind = "tool"   // a custom tool that another one called
	Variable Kind = "env"    // a variable of the environment
	Exists   Kind = "exists" // never noted: it asks only whether a file is there
	Wrote    Kind = "wrote"
	Kept     Kind = "kept"   // the row has replaced its own file, so what it was given is kept
	Effect   Kind = "effect" // something that is not safe to repeat
	Unseen   Kind = "unseen" // something whose reads cannot be seen
)

// The hashes of what has no content.
const (
	Missing    = "missing"
	folder     = "folder"
	unreadable = "unreadable"
)

// Touch is the data of a journal.Touch event.
type Touch struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name,omitempty"` // a path from Root, a tool, or what was done
	Root string `json:"root,omitempty"` // empty for the workspace
	Real string `json:"real,omitempty"` // where a symlink leads
	At   int64  `json:"at,omitempty"`   // in nanoseconds since 1970: before a read, and after a write

	Hash     string `json:"hash,omitempty"`  // of the content; a file that was appended to, or a database, has none
	Stamp    string `json:"stamp,omitempty"` // while the file has this stamp, it has that content
	Database bool   `json:"database,omitempty"`
	Created  string `json:"created,omitempty"` // the topmost part of the path that a write created
	Used     bool   `json:"used,omitempty"`    // the row's file is its text or its image

	Text   string            `json:"text,omitempty"` // that is kept
	Images []flow.Attachment `json:"images,omitempty"`

	Search guard.Search      `json:"search,omitzero"`
	Found  map[string]string `json:"found,omitempty"` // as files.Survey gives it
}

// Probe is what is needed to look at a touch again. Touches with equal probes need one look.
type Probe struct {
	Kind       Kind
	Root, Name string       `json:",omitempty"`
	Stamp      string       `json:",omitempty"` // if the file still has it, its content is not read
	StampOnly  bool         `json:",omitempty"`
	Database   bool         `json:",omitempty"`
	Search     guard.Search `json:",omitzero"`
}

// Probe returns how to look at the touch again.
func (t *Touch) Probe() Probe {
	return Probe{t.Kind, t.Root, t.Name, t.Stamp, t.Hash == "", t.Database, t.Search}
}

// Same reports whether a look found what the touch had.
func (t *Touch) Same(now *Touch) bool {
	return t.Stamp != "" && t.Stamp == now.Stamp || t.Hash != "" && t.Hash == now.Hash
}

// Path returns the file that was touched, with symlinks followed.
func (t *Touch) Path() string { return cmp.Or(t.Real, t.Name) }

// Shown returns a path from the touch's root as the user knows it.
func (t *Touch) Shown(path string) string {
	if t.Root == "" {
		return path
	}
	return strings.TrimSuffix(t.Root, "/") + "/" + path
}

// Lists reports whether the touch is a search that shows no content.
func (t *Touch) Lists() bool {
	return t.Kind == Searched && t.Search.Kind != guard.FindText && t.Search.Kind != guard.Sources
}

// SetFound gives a search its results.
func (t *Touch) SetFound(found map[string]string) { t.Found, t.Hash = found, journal.Hash(found) }
