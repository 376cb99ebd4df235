package packages

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"praison/internal/atomicfile"
	"praison/internal/fault"
	"praison/internal/guard"
)

// checkoutVersion changes with the way that a commit becomes files, so that no older checkout is used.
const checkoutVersion = "2 "

// Checkout returns a folder under cacheDir that holds the files of URL[//FOLDER][@REF]. Its last element is the
// repository's or the folder's name. Its content never changes, so any number of processes may share the cache.
//
// A commit is fetched once. A branch or a tag may have moved, so the server is asked each time, unless cachedOnly
// is set: then no connection is opened and nothing is written, and the answer is the checkout that it last led to.
func Checkout(ctx context.Context, cacheDir, ref string, env *guard.Env, cachedOnly bool) (dir string, err error) {
	from, err := parseRemote(ref)
	if err != nil {
		return "", err
	}
	if cacheDir, err = filepath.Abs(cacheDir); err != nil {
		return "", err
	}
	c := cache{filepath.Join(cacheDir, hash(checkoutVersion+from.shown())), from}
	commit := c.known()
	switch fixed := isHex(from.ref) && len(from.ref) >= 7 && strings.HasPrefix(commit, strings.ToLower(from.ref)); {
	case fixed, cachedOnly && commit != "":
	case cachedOnly:
		return "", fault.New(fault.NotFound, "%s has not been fetched, and looking at a recipe opens no connection", Shown(ref)).
			WithHint("git clone it and name that folder, or run it once")
	default:
		if commit, err = c.refresh(ctx, env, commit); err != nil {
			return "", env.RedactError(err)
		}
	}
	return from.inside(c.files(commit))
}

// inside returns the remote's folder within the files of its repository.
func (r remote) inside(top string) (string, error) {
	dir := filepath.Join(top, filepath.FromSlash(r.folder))
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fault.New(fault.NotFound, "%s has no folder %s", r.shown(), r.folder)
	}
	return dir, nil
}

// cache is the checkouts of one repository: COMMIT/NAME holds files, and ref-HASH says which commit a ref last was.
type cache struct {
	dir  string
	from remote
}

func hash(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }

func (c cache) refFile() string { return filepath.Join(c.dir, "ref-"+hash(c.from.ref)) }

func (c cache) files(commit string) string {
	name := remote{url: c.from.url, folder: "."}.name()
	if checkName(name) != nil {
		name = "repository"
	}
	return filepath.Join(c.dir, commit, name)
}

func (c cache) has(commit string) bool {
	_, err := os.Stat(c.files(commit))
	return isCommit(commit) && err == nil
}

// known returns the commit that the ref is or last was, if its files are there.
func (c cache) known() string {
	commit := strings.ToLower(c.from.ref)
	if !isCommit(commit) {
		last, _ := os.ReadFile(c.refFile()) // without it, the server is asked
		commit = string(last)
	}
	if c.has(commit) {
		return commit
	}
	return ""
}

// refresh makes sure that the cache holds what the ref is now, and returns that commit.
func (c cache) refresh(ctx context.Context, env *guard.Env, last string) (string, error) {
	stage, err := staging(c.dir)
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(stage)
	if last != "" {
		now, err := c.current(ctx, git{stage, env})
		if err != nil {
			return "", fault.Within("cannot tell whether "+cmp.Or(c.from.ref, "HEAD")+" has moved from "+last, c.from.failure(err))
		}
		if now == last {
			return last, nil
		}
	}
	work := filepath.Join(stage, filepath.Base(c.files("")))
	if err := os.Mkdir(work, 0o777); err != nil {
		return "", err
	}
	commit, err := git{work, env}.export(ctx, c.from)
	if err != nil {
		return "", err
	}
	// If another process was first, its files are the same.
	if err := os.Rename(stage, filepath.Join(c.dir, commit)); err != nil && !c.has(commit) {
		return "", err
	}
	return commit, atomicfile.Write(c.refFile(), []byte(commit), 0o666)
}

// current asks the server for the ref's commit, and gives "" if it has no such ref. As in git, a tag wins over a branch.
func (c cache) current(ctx context.Context, g git) (string, error) {
	ref := cmp.Or(c.from.ref, "HEAD")
	listing, err := g.run(ctx, "ls-remote", "--", c.from.url, ref, ref+"^{}")
	commits := map[string]string{}
	for line := range strings.Lines(listing) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		commits[name] = commit
	}
	return cmp.Or(commits[ref+"^{}"], commits[ref], commits["refs/tags/"+ref+"^{}"], commits["refs/tags/"+ref], commits["refs/heads/"+ref]), err
}
