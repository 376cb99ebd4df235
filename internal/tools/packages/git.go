package packages

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/guard/proc"
)

// gitTimeout bounds one git command, since a server that stalls would otherwise hold a script for ever.
const gitTimeout = 10 * time.Minute

// git runs the user's git, with their credentials, in a repository of ours.
type git struct {
	dir string
	env *guard.Env
}

// environment keeps git from prompting, and from acting on a repository whose hook started this process.
func (g git) environment() []string {
	local := []string{
		"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES",
		"GIT_COMMON_DIR", "GIT_NAMESPACE", "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE", "GIT_PREFIX", "GIT_QUARANTINE_PATH",
	}
	list := slices.DeleteFunc(g.env.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(local, name)
	})
	list = append(list, "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "GCM_INTERACTIVE=never", "LC_ALL=C",
		"GIT_ALLOW_PROTOCOL="+strings.Join(schemes(), ":"),
		// ssh asks this program and not the terminal, and gets no answer.
		"SSH_ASKPASS=false", "SSH_ASKPASS_REQUIRE=force")
	return list
}

func (g git) run(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, gitTimeout, fault.New(fault.Failed, "git did not finish within %s", gitTimeout))
	defer cancel()
	// Git writes links as plain files, so that none can lead its own writes out of the checkout.
	settings := []string{"-c", "core.hooksPath=" + g.dir + "/.git/no-hooks", "-c", "core.symlinks=false",
		"-c", "core.autocrlf=false", "-c", "core.fsmonitor=false", "-c", "maintenance.auto=false", "-c", "gc.auto=0"}
	cmd := exec.Command("git", append(settings, args...)...)
	var stdout, stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = g.dir, g.environment(), &stdout, &stderr, time.Second
	tree, err := proc.Start(cmd)
	if errors.Is(err, exec.ErrNotFound) {
		return "", fault.New(fault.MissingDeps, "git is not installed").WithHint("install it, or download the folder and name that")
	}
	if err != nil {
		return "", err
	}
	defer tree.Kill()
	defer context.AfterFunc(ctx, tree.Kill)()
	switch err := cmd.Wait(); {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay): // a credential helper may stay behind
		return "", &gitError{complaint(stderr.String(), err)}
	}
	return strings.TrimSpace(stdout.String()), nil
}

// gitError is what git said when it failed.
type gitError struct{ message string }

func (e *gitError) Error() string { return e.message }

// complaint keeps git's lines up to the first fatal one. Advice follows that.
func complaint(stderr string, exit error) string {
	var lines []string
	for line := range strings.Lines(stderr) {
		line, fatal := strings.CutPrefix(strings.TrimSpace(line), "fatal: ")
		if line != "" {
			lines = append(lines, line)
		}
		if fatal {
			break
		}
	}
	if lines == nil {
		return exit.Error()
	}
	return strings.Join(lines, "; ")
}

// export fills the empty folder g.dir with the files of a revision, and returns its commit.
func (g git) export(ctx context.Context, from remote) (commit string, err error) {
	if _, err := g.run(ctx, "init", "--quiet", "--template="); err != nil {
		return "", err
	}
	want := "FETCH_HEAD"
	_, err = g.run(ctx, "fetch", "--quiet", "--no-tags", "--depth=1", "--", from.url, cmp.Or(from.ref, "HEAD"))
	if _, refused := errors.AsType[*gitError](err); refused && (isHex(from.ref) || strings.Contains(err.Error(), "shallow")) {
		// Only history resolves a short commit, and some servers give nothing else.
		want = cmp.Or(from.ref, "FETCH_HEAD")
		_, err = g.run(ctx, "fetch", "--quiet", "--update-head-ok", "--", from.url, "HEAD", "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
	}
	if err != nil {
		return "", from.failure(err)
	}
	if commit, err = g.run(ctx, "rev-parse", "--verify", want+"^{commit}"); err != nil {
		return "", from.failure(err)
	}
	if _, err = g.run(ctx, "read-tree", "--reset", "-u", commit); err != nil {
		return "", from.failure(err)
	}
	index, err := g.run(ctx, "ls-files", "--stage", "-z")
	if err != nil {
		return "", err
	}
	if err := os.RemoveAll(filepath.Join(g.dir, ".git")); err != nil {
		return "", err
	}
	return commit, makeLinks(g.dir, index)
}

// makeLinks turns the files that stand for the index's links into links. One that leads out of dir or nowhere is left out.
func makeLinks(dir, index string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var links []string
	for entry := range strings.SplitSeq(index, "\x00") {
		if mode, name, _ := strings.Cut(entry, "\t"); strings.HasPrefix(mode, "120000 ") {
			target, err := root.ReadFile(name)
			if err = cmp.Or(err, root.Remove(name)); err != nil {
				return err
			}
			if root.Symlink(string(target), name) == nil { // Windows may not let this user make one
				links = append(links, name)
			}
		}
	}
	// All are judged before any is removed, since a link may lead through another.
	for _, name := range slices.DeleteFunc(links, func(name string) bool { _, err := root.Stat(name); return err == nil }) {
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
