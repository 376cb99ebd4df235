package guard

import (
	"context"
	"errors"
	"path/filepath"

	"praison/internal/guard/proc"
	"praison/internal/guard/sandbox"
)

// Reexec takes over the process if it was started as a sandbox's first stage, and otherwise returns at once.
// main calls it before anything else.
func Reexec() { sandbox.Main(unpackRules) }

// packRules gives the first stage what it needs to judge paths as this guard does.
func (g *Guard) packRules(git []string) [][]string {
	return [][]string{{g.Policy.Workspace, g.Policy.RecipeDir}, g.Policy.RelatedDirs, g.Policy.Python, g.Policy.OwnDirs, g.paths.extra, git}
}

func unpackRules(packed [][]string) sandbox.Rules {
	g := New(Policy{Workspace: packed[0][0], RecipeDir: packed[0][1], RelatedDirs: packed[1], Python: packed[2], OwnDirs: packed[3]}, nil, nil)
	g.Protect(packed[4]...)
	g.protected = &Protected{globs: packed[len(packed)-1]} // runConfined adds them for each command
	return stageRules{g, packed[5]}
}

type stageRules struct {
	*Guard
	git []string // View.Git
}

func (r stageRules) Readable(path string) bool { return r.Protection(path) != Hidden }
func (r stageRules) Writable(path string) bool {
	if rel, inGit := gitPart(r.git, path); inGit {
		return gitData(rel) && judgeNames(fold(rel)).level == Open
	}
	// With its own HEAD spoilt, Git would take the workspace for a bare repository, and obey the config there.
	if r.git != nil && fold(path) == fold(filepath.Join(r.Policy.Workspace, "HEAD")) {
		return false
	}
	return r.Protection(path) == Open && !r.protects(path)
}

// Linkable asks after the files that are protected because of the folder that they are in.
func (r stageRules) Linkable(path string) bool {
	return !sandbox.WithinAny(r.git, path) &&
		r.Writable(filepath.Join(path, "__init__.py")) && r.Writable(filepath.Join(path, "agents.yaml")) && !r.leadsToProtected(path, false)
}

// Sandbox is how this machine confines commands.
type Sandbox struct {
	Mode     sandbox.Mode `json:"mode"`
	Landlock int          `json:"landlock,omitempty"` // the kernel's version of it
	Detail   string       `json:"detail"`             // one line for people
}

// ProbeSandbox finds out how this machine confines commands, by running one that does nothing.
func ProbeSandbox(ctx context.Context) Sandbox {
	abi, err := sandbox.Available()
	if err != nil {
		return noSandbox(err)
	}
	scratch, err := sandbox.NewScratch()
	if err != nil {
		return Sandbox{sandbox.None, abi, "commands fail without --no-sandbox: " + err.Error()}
	}
	defer func() { _ = scratch.Remove() }() // it is empty
	g := New(Policy{Workspace: string(scratch)}, NewEnv(nil), Nobody{})
	outcome, err := g.Exec(ctx, Command{Argv: proc.Shell(":")})
	if err == nil && outcome.ExitCode != 0 {
		err = errors.New(outcome.Stderr)
	}
	switch err = errors.Join(err, g.Close()); {
	case err != nil:
		return Sandbox{sandbox.None, abi, "commands fail: " + err.Error()}
	case g.commands.noNamespaces.Load():
		return Sandbox{sandbox.Landlock, abi, landlockNotice}
	}
	return Sandbox{sandbox.Namespaces, abi, "commands run under Landlock and seccomp, in namespaces of their own"}
}

func noSandbox(why error) Sandbox {
	return Sandbox{Mode: sandbox.None, Detail: "no sandbox (" + why.Error() + "): each command needs approval, or --no-sandbox"}
}
