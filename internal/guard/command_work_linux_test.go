package guard

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"praison/internal/changes"
	"praison/internal/guard/proc"
	"praison/internal/guard/sandbox"
	"praison/internal/testenv"
)

// outside runs a line as the user would, in the workspace.
func (b *box) outside(line string) string {
	b.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Missing(b.T, "git")
	}
	shell := exec.Command("/bin/sh", "-ec", line)
	shell.Dir, shell.Env = b.work, []string{"PATH=/usr/bin:/bin", "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.com"}
	output, err := shell.CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v\n%s", line, err, output)
	}
	return string(output)
}

func (b *box) keepsChanges(limit int64) *changes.Log {
	b.Policy.Changes = new(changes.Logs).Get(b.TempDir(), b.work, limit)
	return b.Policy.Changes
}

func (b *box) undo() {
	b.Helper()
	if _, err := b.Policy.Changes.Finish(); err != nil {
		b.Fatal(err)
	}
	if _, err := b.Policy.Changes.Revert(false); err != nil {
		b.Fatal(err)
	}
}

func TestSandboxChangesAreUndone(t *testing.T) {
	inEachMode(t, func(b *box, _ sandbox.Mode, _ int) {
		const listing = `find . -printf '%p %y %m %l\n' | sort; find . -type f | sort | xargs cksum`
		b.outside(`mkdir -p d/e shut; for f in a b c d/e/f g h i shut/j; do echo $f > $f; done; chmod 555 shut; ln -s a link
			head -c 2000000 /dev/zero > big; cp big cut; mkdir "$PWD/../outside"; echo ` + hiddenText + ` > ../outside/f`)
		b.Cleanup(func() { _ = os.Chmod(filepath.Join(b.work, "shut"), 0o755) })
		before, log := b.outside(listing), b.keepsChanges(3e6)
		b.works(`echo x > a; echo x >> b; sed -i s/c/x/ c; mv d moved; mkdir d; ln -s "$ROOT/outside" d/e; truncate -s 0 g; ln h hard; echo x > hard
			chmod 700 i shut; rm shut/j link; chmod 555 shut; mkfifo pipe; echo x >> big; mv notes.md /tmp/ 2>/dev/null || true
			perl -e 'open F, ">>cut"; truncate F, 1'`, "")
		if outcome := b.sh("rm big"); outcome.ExitCode == 0 || !strings.Contains(outcome.Note, "undo_mb") {
			b.Errorf("past the limit: %+v", outcome)
		}
		if patch, _, err := log.Patch(changes.PatchOptions{Hidden: HiddenContent}); err != nil || strings.Contains(string(patch), hiddenText) {
			b.Errorf("%v\n%s", err, patch)
		}
		b.undo()
		if after := b.outside(listing); after != before {
			b.Errorf("before:\n%s\nafter:\n%s", before, after)
		}
	})
}

func TestSandboxCopiesATreeWithHiddenFiles(t *testing.T) {
	inEachMode(t, func(b *box, _ sandbox.Mode, _ int) {
		b.write("work/.env", hiddenText)
		b.write("work/.ssh/id", hiddenText)
		b.write("work/sub/key.txt", madeUpKey)
		b.works(`cp -r . $TMPDIR/r; cp -a . $TMPDIR/a; tar c . | tar xC $HOME; cp -r sub sub2; ! grep -r `+hiddenText+` $TMPDIR sub2 $HOME/.env || exit 1; cat $TMPDIR/?/notes.md`, "notes\nnotes\n")
		b.works("for i in {1..3000}; do : > file-with-a-long-name-$i; done; ls -A | wc -l; find . -name .env", "3003\n")
		b.refuses("cat .env\ncat sub/key.txt")
	})
}

func TestSandboxWithGit(t *testing.T) {
	inEachMode(t, func(b *box, _ sandbox.Mode, abi int) {
		const state = "git status --short; git for-each-ref; git symbolic-ref HEAD; git ls-files -sv; git fsck --no-dangling"
		b.write("work/.env.test", hiddenText)
		b.outside("git init -q; git add .; git commit -qm first; git pack-refs --all; echo own >> .env.test")
		if abi == oldLandlock { // the other form of index needs no runs of its own
			b.outside("git update-index --index-version 4")
		}
		b.write("work/.env", hiddenText)
		before := b.outside(state)
		b.Policy.Git = true
		b.keepsChanges(1e6)
		b.works(`git checkout -qb topic; echo new > new; git add -A; git commit -qm second; echo more >> new; git commit -qam third
			git branch other; git tag v1; echo again >> new; git commit -qm fourth new; git log --format=%s`, "fourth\nthird\nsecond\nfirst")
		if got := b.outside("git ls-files -v; git status --short; git fsck --no-dangling"); got != "H .env.test\nH new\nH notes.md\n M .env.test\n?? .env\n" {
			b.Error(got)
		}
		b.works(`echo stashed >> new; git stash -q; git diff --exit-code; git stash pop -q; tail -1 new`, "stashed")
		b.refuses(`
			echo x >> .git/config
			echo x > .git/hooks/pre-commit
			echo x > .git/commondir
			echo x > .git/config.worktree
			echo x > .git/info/attributes
			echo x > .git/objects/info/alternates
			echo x > HEAD
			ln -s ../config .git/refs/link
			ln .git/config .git/refs/hard
			mv .git/config .git/refs/moved
			mkdir .git/refs/.git
			mkdir .git/modules
			git clone -q . .git/x
			mv .git other
			echo x > .env.test`)
		b.works("mkdir nested; ! git init -q nested || exit 1; ! git checkout -f HEAD~3 -- .env || exit 1", "")
		b.undo()
		if after := b.outside(state); after != before {
			b.Errorf("before:\n%s\nafter:\n%s", before, after)
		}
	})
}

func TestSandboxWithGitInAWorktree(t *testing.T) {
	inEachMode(t, func(b *box, _ sandbox.Mode, _ int) {
		b.outside("git init -q; git add .; git commit -qm first; git worktree add -q ../tree")
		b.Policy.Git, b.Policy.Workspace = true, filepath.Join(b.root, "tree")
		b.works("echo x > new; git add new; git commit -qm second; git log --format=%s", "second\nfirst")
		b.refuses("echo x > ../work/.git/worktrees/tree/commondir\necho x > ../work/.git/worktrees/tree/gitdir\necho x > .git")
	})
}

func TestSandboxBuildCacheCannotBeForged(t *testing.T) {
	inEachMode(t, func(b *box, mode sandbox.Mode, _ int) {
		for _, caches := range []string{"caches", "work/state/praison/builds"} {
			b.Policy.BuildCaches = filepath.Join(b.root, caches)
			var g *Guard
			newRun := func() {
				run := New(b.Policy, b.Env, b.user)
				run.commands.available = b.commands.available
				run.commands.noNamespaces.Store(mode == sandbox.Landlock)
				b.OnClose(run.Close)
				g = run
			}
			run := func(command Command, line, want string) {
				b.Helper()
				command.Argv = proc.Shell("cd $XDG_CACHE_HOME; " + line)
				if outcome, err := g.Exec(b.Context(), command); err != nil || outcome.Stdout != want {
					b.Errorf("%s: want %q, got %+v, %v", line, want, outcome, err)
				}
			}
			const read, genuine = "cat small; wc -c < large; ls; ls ~ | grep planted", "true\n9000\nlarge\nsmall\n"
			const forge = `kept=$(dirname $(readlink large)); echo x > large; echo x > $kept/small; echo x > $kept/new; rm $kept/large
				echo forged > small; touch new ~/planted; cat small`
			newRun()
			run(Command{BeforeAgents: true}, "echo true > small; head -c 9000 /dev/zero > large", "")
			kept := (&box{root: b.Policy.BuildCaches}).snapshot()
			run(Command{}, forge, "forged\n")
			for range 2 {
				run(Command{Check: true}, read+"; "+forge, genuine+"forged\n")
			}
			if !maps.Equal(kept, (&box{root: b.Policy.BuildCaches}).snapshot()) {
				b.Error("the kept cache changed")
			}
			newRun()
			run(Command{}, read, genuine)
		}
	})
}

func TestBuildCachesAreBounded(t *testing.T) {
	all := t.TempDir()
	for i := range maxCaches + 3 {
		cache := newBuildCache(all, strings.Repeat("w", i))
		file, err := os.Create(filepath.Join(cache.open(true), "file"))
		size := int64(1)
		if i == maxCaches+2 {
			size += maxCacheBytes
		}
		if err = errors.Join(err, file.Truncate(size), file.Close(), cache.close()); err != nil {
			t.Fatal(err)
		}
	}
	if left, _ := os.ReadDir(all); len(left) != maxCaches || treeSize(all) != maxCaches {
		t.Errorf("%d caches of %d bytes are left", len(left), treeSize(all))
	}
}
