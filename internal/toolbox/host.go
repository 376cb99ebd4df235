// Package toolbox says which tool a name means in a recipe, and under which rules it runs.
// It owns what tools need between runs, and starts nothing until a tool is asked for.
package toolbox

import (
	"maps"

	"praison/internal/changes"
	"praison/internal/document"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/store"
	"praison/internal/tools"
	"praison/internal/tools/builtin"
)

// Access is what the user allows tools.
type Access struct {
	Workspace string // as it was given; empty is the current folder
	Hosts     []string
	Network   bool
	NoSandbox bool
	UndoBytes int64 // how much a run keeps of the originals of what it changes; 0 is nothing
}

// Console is whoever started the process.
type Console interface {
	guard.User
	// Log shows a line that a tool's author wrote for people.
	Log(line string)
	// Detail shows a line to a user who asked for more, such as a server's chatter.
	Detail(line string)
	// Hide has the secrets of env masked in all that is shown from now on, errors included.
	Hide(env *guard.Env)
}

// Host is what the toolboxes of a process share.
type Host struct {
	Access    // its Workspace is absolute, with links resolved
	Environ   map[string]string
	OwnDirs   []string // praison's own folders, which tools may not see
	Cache     string
	Packages  string // the folder of installed tool packages
	Logins    string // the folder of MCP servers' tokens
	Runs      journal.Runs
	Changes   changes.Logs
	LLM       llm.Config // its keys are secrets
	User      Console
	Store     *store.Store
	Documents *document.Reader
	Builtins  *builtin.Source
	Servers   tools.Source // if set, stands in for every recipe's MCP servers
}

// Beneath returns the variables of over, with those of under that it lacks.
func Beneath(over, under map[string]string) map[string]string {
	if len(under) == 0 {
		return over
	}
	merged := maps.Clone(under)
	maps.Copy(merged, over)
	return merged
}
