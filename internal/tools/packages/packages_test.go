package packages

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
}

func holds(t *testing.T, dir, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(dir, name)); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

func fails(t *testing.T, err error, status fault.Status, want string) {
	t.Helper()
	if fault.StatusOf(err) != status || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v (%s); want %q (%s)", err, fault.StatusOf(err), want, status)
	}
}

// repository is a local git repository named shop.
type repository struct {
	*testing.T
	dir, url string
	env      *guard.Env
}

func newRepository(t *testing.T) repository {
	testenv.Need(t, "git")
	dir := filepath.Join(t.TempDir(), "shop.git")
	must(t, os.Mkdir(dir, 0o777))
	r := repository{t, dir, "file://" + filepath.ToSlash(dir), guard.NewEnv(map[string]string{
		"PATH": os.Getenv("PATH"), "HOME": t.TempDir(), "GIT_CONFIG_NOSYSTEM": "1",
	})}
	r.git("init", "-b", "main")
	return r
}

func (r repository) git(args ...string) string {
	r.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = r.dir, r.env.Environ()
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (r repository) commit(name, text string) string {
	write(r.T, r.dir, name, text)
	r.git("add", ".")
	r.git("commit", "-m", text)
	return r.git("rev-parse", "HEAD")
}

func TestRemotes(t *testing.T) {
	for text, want := range map[string]remote{
		"https://example.com/a/b":                    {"https://example.com/a/b", ".", ""},
		"git+https://u:p@example.com/a/b.git@feat/x": {"https://u:p@example.com/a/b.git", ".", "feat/x"},
		"git@example.com:a/b.git//recipes/one@v1.2":  {"git@example.com:a/b.git", "recipes/one", "v1.2"},
		"ssh://git@example.com:22/a/b@release@2":     {"ssh://git@example.com:22/a/b", ".", "release@2"},
	} {
		if got, err := parseRemote(text); err != nil || got != want {
			t.Errorf("%s gave %+v, %v", text, got, err)
		}
	}
	for _, folder := range []string{"", "a@b", "./a@b:c", `C:\a@b`, "ext::sh -c x", "recipes/one"} {
		if IsGit(folder) {
			t.Errorf("%q is taken for a git URL", folder)
		}
	}
	for _, text := range []string{
		"file:///a@--upload-pack=x", "file:///a@", "file:///a@main:refs/heads/x", "file:///a//../b", "-oX@host:a", "ssh://-oX/a", "https://", "file:///a\n",
	} {
		if _, err := parseRemote(text); fault.StatusOf(err) != fault.Invalid {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestCheckout(t *testing.T) {
	r, cache := newRepository(t), t.TempDir()
	first := r.commit("sub/a", "one")
	r.git("tag", "-a", "-m", "v1", "v1")
	r.commit("sub/a", "two")
	checkout := func(suffix string, cachedOnly bool) string {
		t.Helper()
		dir, err := Checkout(t.Context(), cache, r.url+suffix, r.env, cachedOnly)
		must(t, err)
		return dir
	}
	_, err := Checkout(t.Context(), cache, r.url, r.env, true)
	fails(t, err, fault.NotFound, "has not been fetched")
	if entries, _ := os.ReadDir(cache); len(entries) > 0 {
		t.Error("looking wrote to the cache")
	}
	for _, ref := range []string{first[:8], "v1", "v1", first} {
		holds(t, checkout("//sub@"+ref, false), "a", "one")
	}
	old := checkout("@main", false)
	if filepath.Base(old) != "shop" {
		t.Errorf("the checkout is named %s", old)
	}
	r.commit("sub/a", "three")
	holds(t, checkout("@main", true), "sub/a", "two")
	holds(t, checkout("@main", false), "sub/a", "three")
	holds(t, old, "sub/a", "two")
	for suffix, want := range map[string]string{"@nope": "no branch, tag or commit", "@abcdef12": "no branch", "//nope": "no folder", "x": "no repository"} {
		_, err = Checkout(t.Context(), cache, r.url+suffix, r.env, false)
		fails(t, err, fault.NotFound, want)
	}

	must(t, os.RemoveAll(r.dir))
	holds(t, checkout("@"+first, false), "sub/a", "one")
	holds(t, checkout("@"+first[:8], false), "sub/a", "one")
	_, err = Checkout(t.Context(), cache, r.url+"@main", r.env, false)
	fails(t, err, fault.NotFound, "cannot tell whether main has moved")
}

func TestCheckoutsShareTheCache(t *testing.T) {
	r, cache := newRepository(t), t.TempDir()
	r.commit("a", "one")
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			dir, err := Checkout(t.Context(), cache, r.url, r.env, false)
			if err != nil {
				t.Error(err)
			}
			holds(t, dir, "a", "one")
		})
	}
	wg.Wait()
}

func TestOnlyLinksWithinTheRepositoryAreKept(t *testing.T) {
	r, outside := newRepository(t), t.TempDir()
	write(t, outside, "private", "secret")
	for name, target := range map[string]string{
		"file": "sub/a", "folder": "sub", "chain": "folder/a", "self": ".",
		"absolute": filepath.Join(outside, "private"), "up": "..", "around": "self/..", "dangling": "none", "loop": "loop",
	} {
		must(t, os.Symlink(target, filepath.Join(r.dir, name)))
	}
	r.commit("sub/a", "one")
	dir, err := Checkout(t.Context(), t.TempDir(), r.url, r.env, false)
	must(t, err)
	for _, name := range []string{"file", "folder/a", "chain"} {
		holds(t, dir, name, "one")
	}
	for _, name := range []string{"absolute", "up", "around", "dangling", "loop"} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			t.Errorf("the link %s is there", name)
		}
	}
}

func TestAServerThatWantsAPassword(t *testing.T) {
	r := newRepository(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	for _, login := range []string{"", "me:hunter2@", "hunter2@"} {
		_, err := Checkout(t.Context(), t.TempDir(), "http://"+login+server.Listener.Addr().String()+"/a", r.env, false)
		if fails(t, err, fault.Failed, "works without asking"); strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error holds the password: %v", err)
		}
	}
}

func TestAServerOfPlainFiles(t *testing.T) {
	r := newRepository(t)
	r.commit("a", "one")
	r.git("tag", "v1")
	r.commit("a", "two")
	r.git("update-server-info")
	server := httptest.NewServer(http.FileServer(http.Dir(r.dir)))
	defer server.Close()
	for suffix, want := range map[string]string{"": "two", "@v1": "one"} {
		dir, err := Checkout(t.Context(), t.TempDir(), server.URL+"/.git"+suffix, r.env, false)
		must(t, err)
		holds(t, dir, "a", want)
	}
}

func TestAddAndRemove(t *testing.T) {
	r, dir := newRepository(t), filepath.Join(t.TempDir(), "packages")
	if none, err := Installed(dir); none != nil || err != nil {
		t.Errorf("got %v, %v", none, err)
	}
	var verdict error
	add := func(source, name string) (Package, error) {
		return Add(t.Context(), dir, Request{Source: source, Name: name, Env: r.env, Check: func(Package) error { return verdict }})
	}
	r.commit("README", "nothing yet")
	_, err := add(r.url, "")
	fails(t, err, fault.Invalid, "has no tools.lua")
	first := r.commit("tools.lua", "one")
	pkg, err := add(r.url, "")
	must(t, err)
	if want := (Package{"shop", filepath.Join(dir, "shop", "files"), r.url, first}); pkg != want {
		t.Errorf("got %+v", pkg)
	}
	r.commit("tools.lua", "two")
	verdict = errors.New("it does not load")
	_, err = add(r.url+"@main", "")
	fails(t, err, fault.Failed, "does not load")
	holds(t, pkg.Dir, "tools.lua", "one")
	verdict = nil
	_, err = add(r.url+"@main", "")
	must(t, err)
	holds(t, pkg.Dir, "tools.lua", "two")

	_, err = add(r.dir, "shop")
	fails(t, err, fault.Invalid, "already installed")
	_, err = add(r.dir, "../up")
	fails(t, err, fault.Invalid, "cannot name a package")
	write(t, r.dir, ".env", "KEY=1")
	local, err := add(r.dir, "local")
	must(t, err)
	if entries, _ := os.ReadDir(local.Dir); len(entries) != 2 {
		t.Errorf("copied %v", entries)
	}
	write(t, filepath.Dir(r.dir), "outside", "private")
	must(t, os.Symlink("../outside", filepath.Join(r.dir, "link")))
	_, err = add(r.dir, "local")
	fails(t, err, fault.Invalid, "link to a file inside")

	write(t, dir, "shop/"+manifestFile, `{"version": 99}`)
	_, err = Installed(dir)
	fails(t, err, fault.Invalid, "praison tools remove shop")
	fails(t, Remove(t.Context(), dir, "shpo"), fault.Invalid, `did you mean "shop"`)
	must(t, Remove(t.Context(), dir, "shop"))
	if left, err := Installed(dir); err != nil || len(left) != 1 || left[0] != local {
		t.Errorf("got %v, %v", left, err)
	}
}
