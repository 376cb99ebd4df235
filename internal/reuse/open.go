package reuse

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"praison/internal/dirtree"
	"praison/internal/fault"
	"praison/internal/guard/sandbox"
)

const elsewhere = "give --cache-dir a folder of its own, outside the repository or ignored by it"

func (s *Store) open() error {
	for _, dir := range []string{s.parent, s.dir} { // either may be a link
		if err := refuseTracked(dir); err != nil {
			return err
		}
	}
	if _, err := os.Stat(s.dir); err == nil {
		return nil
	}
	err := os.MkdirAll(s.dir, 0o700)
	if err == nil {
		err = os.WriteFile(filepath.Join(s.dir, ".gitignore"), []byte("*\n"), 0o600)
	}
	if err != nil {
		return fault.New(fault.Invalid, "the reply cache cannot be made: %w", err).WithHint("--cache-dir names another folder for it")
	}
	return nil
}

// refuseTracked refuses a folder with a file that Git tracks, since a pull request could commit a forged reply.
func refuseTracked(dir string) error {
	resolved, err := dirtree.Real(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fault.New(fault.Invalid, "the reply cache %s cannot be used: %w", dir, err).WithHint("--cache-dir names another folder for it")
	}
	repo, ok := sandbox.FindRepository(resolved)
	if !ok {
		return nil
	}
	inside, _ := dirtree.Below(repo.Top, resolved)
	// The repository is named, because Git's own search would stop at committed files that look like a bare one.
	git := exec.Command("git", "--git-dir", repo.Dir, "--work-tree", repo.Top, "-c", "core.fsmonitor=false",
		"ls-files", "-z", "--", ":(literal,icase)"+filepath.ToSlash(inside))
	git.Dir, git.Env = repo.Top, slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") })
	listed, err := git.Output()
	if err != nil {
		return fault.New(fault.Invalid, "the reply cache %s is in a repository, and Git cannot say whether it tracks a file there: %w", dir, err).WithHint(elsewhere)
	}
	if file, _, found := bytes.Cut(listed, []byte{0}); found {
		return fault.New(fault.Invalid, "the reply cache %s is refused, since Git tracks %s in it, and a commit could forge a reply", dir, file).WithHint(elsewhere)
	}
	return nil
}
