package guard

import (
	"fmt"
	"path/filepath"
	"strings"

	"praison/internal/guard/sandbox"
)

// maxExplained is how much of the end of a failed command's stderr is searched for the cause.
const maxExplained = 4096

// explain says what the sandbox kept from a command that failed, since the program itself sees only an errno.
func (g *Guard) explain(exit sandbox.Exit, stderr string) string {
	stderr = strings.ToLower(stderr[max(0, len(stderr)-maxExplained):])
	switch {
	case !g.Policy.Network && containsAny(stderr, "network is unreachable", "could not resolve", "name resolution",
		"eai_again", "enetunreach", "couldn't connect to server", "socket: permission denied", "dial udp"):
		return "commands have no network; --allow-network or permissions.network gives it"
	case !containsAny(stderr, "permission denied", "eacces"):
		return ""
	case exit.Refused == "" || !strings.Contains(stderr, strings.ToLower(filepath.Base(exit.Refused))):
		note := "commands may not open hidden files such as .env, move their folders, or reach outside the project"
		if g.commands.noNamespaces.Load() {
			note += "; here a new program may run only from the next command on"
		}
		return note + "; --no-sandbox allows it"
	case inGitFolder(exit.Refused) && !g.Policy.Git:
		return fmt.Sprintf("commands may not change %q, which is protected; permissions.git lets them add, commit, stash and branch", g.Rel(exit.Refused))
	case g.protects(exit.Refused):
		return fmt.Sprintf("commands may not change %q, since the step's protect names it", g.Rel(exit.Refused))
	case sandbox.Within(g.Policy.Workspace, exit.Refused):
		return fmt.Sprintf("commands may not change %q, which is protected; only --no-sandbox allows it", g.Rel(exit.Refused))
	}
	return fmt.Sprintf("commands write only in the workspace and $TMPDIR, not to %q; --workspace or --no-sandbox allows more", exit.Refused)
}
