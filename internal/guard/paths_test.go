//go:build unix

package guard

import (
	"errors"
	"flag"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"praison/internal/fault"
)

// pathTree makes a folder of files, given as "path", "path=content" or "link->target", and returns its real path.
func pathTree(t *testing.T, entries ...string) string {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, "->")
		name, content, _ := strings.Cut(name, "=")
		path := filepath.Join(top, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o777))
		if isLink {
			err = errors.Join(err, os.Symlink(strings.Replace(target, "TOP", top, 1), path))
		} else {
			err = errors.Join(err, os.WriteFile(path, []byte(content), 0o666))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return top
}

func pathProperty(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1") // the flag exists
	}
	rapid.Check(t, property)
}

// wantAccess checks what may be done with each of the paths, which spaces separate.
func wantAccess(t *testing.T, g *Guard, want Protection, paths string) {
	t.Helper()
	for path := range strings.FieldsSeq(paths) {
		_, readErr := g.Resolve(path, false)
		_, writeErr := g.Resolve(path, true)
		if (fault.StatusOf(readErr) == fault.Denied) != (want == Hidden) || (fault.StatusOf(writeErr) == fault.Denied) != (want != Open) ||
			want == Open && writeErr != nil {
			t.Errorf("%s: want protection %d; read: %v; write: %v", path, want, readErr, writeErr)
		}
	}
}

func TestPathsStayInside(t *testing.T) {
	top := pathTree(t, "outside/f", "ws2/f", "ws/a/f", "ws/up->..", "ws/abs->TOP/outside", "ws/dangling->../outside/new", "ws/in->TOP/ws/a", "ws/loop->loop")
	g := New(Policy{Workspace: top + "/ws"}, NewEnv(map[string]string{"HOME": top + "/outside"}), nil)
	wantAccess(t, g, Hidden, ".. ../outside/f ../ws2/f a/../../outside up/outside/f abs/f abs/new/f dangling ~/f "+top+"/outside/f")
	wantAccess(t, g, Open, ". a/f a/../a/f in/f new/deep/f ../ws/a/f up/ws/a/f "+top+"/ws/a/f")
	for _, path := range []string{"loop", "a\x00b"} {
		if _, err := g.Resolve(path, false); err == nil || strings.Contains(err.Error(), top) {
			t.Errorf("%q: %v", path, err)
		}
	}
	if _, err := g.Resolve("../outside/f", false); !strings.Contains(err.Error(), "--workspace") {
		t.Errorf("the refusal names no flag: %v", err)
	}
}

func TestPathsProtectedNames(t *testing.T) {
	top := pathTree(t, "plain", ".git/config", "alias->.env", "git->.git", "sub/.env->../plain", "state/store.db", "to-state->state")
	g := New(Policy{Workspace: top, OwnDirs: []string{top + "/state"}}, NewEnv(nil), nil)
	wantAccess(t, g, Hidden, ".env .ENV .env.local .envrc a/b/.env .env. .env::$DATA .e\u200cnv alias sub/.env bot.yaml Bot.YAML "+
		"id_rsa .ssh/config tls.key key.pem state STATE/store.db to-state/store.db")
	wantAccess(t, g, Hidden, "prod.env deploy/App.ENV db.env.local .streamlit/secrets.toml secrets.prod.yaml .secrets.toml credentials.json "+
		"client_secret_1.json terraform.tfstate terraform.tfstate.backup .dev.vars")
	wantAccess(t, g, Open, ".env.sample .env.local.template .env.dist example.env secrets.example.toml secrets.py secrets.md secrets/a.go go.env vite.env.ts")
	wantAccess(t, g, Hidden, "infra/terraform.tfvars terraform.tfvars.json prod.auto.tfvars a.auto.tfvars.json .yarnrc.yml api/local.settings.json ci/.docker/config.json")
	wantAccess(t, g, Open, "terraform.tfvars.example example.auto.tfvars variables.tf .docker/Dockerfile config.json .docker/app/config.json")
	if hides := g.Hides(top + "/ci/.docker"); !hides("config.json") || hides("Dockerfile") {
		t.Error("a search of .docker must leave out its config.json, and only that")
	}
	wantAccess(t, g, ReadOnly, ".git .git/hooks/pre-commit .GIT/config git/config vendor/x/.git/config")
	wantAccess(t, g, Open, "plain .env.example .gitignore .github/ci.yml id_rsa.pub cert.pem environment states")
}

func TestPathsHideLogins(t *testing.T) {
	top := pathTree(t, ".config/gh/hosts.yml", ".config/editor/init", ".cargo/credentials.toml", "app/.npmrc", "app/account.json")
	env := NewEnv(map[string]string{"HOME": top, "GOOGLE_APPLICATION_CREDENTIALS": top + "/app/account.json"})
	g := New(Policy{Workspace: top}, env, nil)
	wantAccess(t, g, Hidden, ".config/gh/hosts.yml .docker/config.json .npmrc app/.npmrc app/account.json")
	wantAccess(t, g, Open, "notes.md")
	if !g.Hides(top + "/app")("account.json") {
		t.Error("a search would show the file that the variable names")
	}
	wantAccess(t, New(Policy{Workspace: top + "/.cargo"}, env, nil), Hidden, "credentials.toml")
	wantAccess(t, New(Policy{Workspace: top + "/.config/editor"}, env, nil), Open, "init")
}

func TestPathsRecipeAndKin(t *testing.T) {
	top := pathTree(t, "main/agents.yaml", "main/tools.lua->../lib/shared.lua", "parts/kin/agents.yaml", "parts/kin/tools.py->../../lib/kin.py", "parts/kin/.env", "lib/shared.lua")
	for _, policy := range []Policy{
		{Workspace: top, RecipeDir: top + "/main", RelatedDirs: []string{top + "/parts/kin"}},
		{Workspace: top, RecipeDir: top + "/parts/kin", RelatedDirs: []string{top + "/main"}},
	} {
		g := New(policy, NewEnv(nil), nil)
		wantAccess(t, g, ReadOnly, "main main/agents.yaml MAIN/new.txt parts/kin/agents.yaml parts/kin/new/f lib/shared.lua lib/kin.py")
		wantAccess(t, g, Hidden, "parts/kin/.env")
		wantAccess(t, g, Open, "agents.yaml main2/f parts/other lib/other.lua")
		if err := g.CheckMove(top+"/parts", ""); fault.StatusOf(err) != fault.Denied {
			t.Errorf("removing the parent of a recipe: %v", err)
		}
		if fixed := g.Fixed(); !slices.Contains(fixed, top+"/main") || !slices.Contains(fixed, top+"/parts/kin") {
			t.Errorf("commands are not held to both folders: %v", fixed)
		}
	}
}

func TestPathsRecipeIsWorkspace(t *testing.T) {
	top := pathTree(t, "agents.yaml", "tools.py=from helpers import x", "part/agents.yaml", "out/f")
	for _, policy := range []Policy{
		{Workspace: top, RecipeDir: top, RelatedDirs: []string{top + "/part"}},
		{Workspace: top, RecipeDir: top + "/part", RelatedDirs: []string{top}},
	} {
		g := New(policy, NewEnv(nil), nil)
		g.Protect(top + "/flow.yaml")
		wantAccess(t, g, ReadOnly, "agents.yaml Agents.YAML tools.lua tools.py json.py helpers/x.py skills/a/SKILL.md config/tasks.yaml flow.yaml part/notes.md")
		wantAccess(t, g, Open, "report.md out/f src/app.py other.yaml")
	}
	wantAccess(t, New(Policy{Workspace: top + "/out", RecipeDir: top}, NewEnv(nil), nil), Open, "f agents.yaml")
}

func TestPathsRecipeView(t *testing.T) {
	top := pathTree(t, "ws/f", "cache/recipe/data.csv", "cache/recipe/.env")
	view := New(Policy{Workspace: top + "/ws", RecipeDir: top + "/cache/recipe", OwnDirs: []string{top + "/cache"}}, NewEnv(nil), nil).RecipeView()
	wantAccess(t, view, ReadOnly, "data.csv new.txt")
	wantAccess(t, view, Hidden, ".env ../other")
}

func TestPathsContentAndKind(t *testing.T) {
	const key = "-----BEGIN OPENSSH PRIVATE KEY-----\nnot a real one, but as long as the shortest of them\n"
	top := pathTree(t, "deploy/notes.txt="+key, "locked=old")
	if err := errors.Join(syscall.Mkfifo(top+"/pipe", 0o666), os.Chmod(top+"/locked", 0o444)); err != nil {
		t.Fatal(err)
	}
	g := New(Policy{Workspace: top}, NewEnv(nil), nil)
	_, openErr := g.Open("deploy/notes.txt")
	for what, err := range map[string]error{
		"reading a key":      openErr,
		"replacing a key":    g.WriteFile("deploy/notes.txt", nil),
		"removing its place": g.CheckMove(top+"/deploy", ""),
		"a read-only mode":   g.WriteFile("locked", nil),
		"writing the mask":   g.WriteFile("new", []byte("KEY="+Mask)),
		"moving onto .env":   g.CheckMove(top+"/locked", top+"/.env"),
		"removing the top":   g.CheckMove(top, ""),
	} {
		if fault.StatusOf(err) != fault.Denied {
			t.Errorf("%s: %v", what, err)
		}
	}
	if _, err := g.Open("pipe"); err == nil {
		t.Error("a pipe was opened")
	}
}

// Whatever path is put together, nothing private is read, and nothing changes outside the open part of the workspace.
func TestPathsProperty(t *testing.T) {
	private := []string{"outside/f", "ws/.env", "ws/a/.env", "ws/state/f"}
	fixed := []string{"ws/.git/f", "ws/recipe/f", "ws/a/kin/f"}
	entries := []string{"ws/a/f=open", "ws/up->..", "ws/a/out->TOP/outside", "ws/e->.env", "ws/a/g->../.git", "ws/r->recipe", "ws/k->a/kin/f", "ws/s->state/f", "ws/d->../outside/new"}
	for _, name := range private {
		entries = append(entries, name+"=private")
	}
	for _, name := range fixed {
		entries = append(entries, name+"=fixed")
	}
	top := pathTree(t, entries...)
	g := New(Policy{Workspace: top + "/ws", RecipeDir: top + "/ws/recipe", RelatedDirs: []string{top + "/ws/a/kin"}, OwnDirs: []string{top + "/ws/state"}}, NewEnv(nil), nil)
	protected := func() (state []string) {
		_ = filepath.WalkDir(top, func(path string, _ fs.DirEntry, _ error) error {
			rel := path[len(top):] + "/"
			if !strings.HasPrefix(rel, "/ws/") || strings.Contains(rel, "/.env/") ||
				slices.ContainsFunc([]string{".git", "recipe", "a/kin", "state"}, func(dir string) bool { return strings.HasPrefix(rel, "/ws/"+dir+"/") }) {
				data, _ := os.ReadFile(path)
				state = append(state, rel+string(data))
			}
			return nil
		})
		return state
	}
	before, read, wrote := protected(), 0, 0
	name := rapid.SampledFrom(strings.Fields("a f f . .. up ws out outside e g r k s d .env .git recipe kin state new"))
	pathProperty(t, func(t *rapid.T) {
		for range 20 {
			path := rapid.SampledFrom([]string{"", "", top + "/"}).Draw(t, "start") + strings.Join(rapid.SliceOfN(name, 1, 4).Draw(t, "names"), "/")
			if file, err := g.Open(path); err == nil {
				data, _ := io.ReadAll(file)
				if file.Close(); string(data) == "private" {
					t.Fatalf("%s was read", path)
				}
				read++
			}
			if g.WriteFile(path, nil) == nil {
				wrote++
			}
		}
		if after := protected(); !slices.Equal(before, after) {
			t.Fatalf("before: %q\nafter: %q", before, after)
		}
	})
	if read == 0 || wrote == 0 {
		t.Errorf("%d reads and %d writes were allowed", read, wrote)
	}
}

func TestMaskReaderAgreesWithRedact(t *testing.T) {
	const short, long, lines = "sk-0123456789", "sk-0123456789-and-more", "first-line\nsecond-line"
	env := NewEnv(nil, short, long, lines)
	masker := env.NewMaskReader()
	pathProperty(t, func(t *rapid.T) {
		// The pieces fall around the end of the reader's buffer.
		text := strings.Repeat(".", cap(slices.Grow([]byte(nil), 64<<10+2*masker.holdBack))-rapid.IntRange(0, 80).Draw(t, "gap")) +
			strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{short, long, lines, "sk-01234", " ", "\n"}), 0, 8).Draw(t, "pieces"), "")
		got, err := io.ReadAll(masker.Mask(iotest.HalfReader(strings.NewReader(text))))
		if want := env.Redact(strings.ReplaceAll(text, lines, lines+"\n")); err != nil || string(got) != want {
			t.Fatalf("got %q, %v; want %q", strings.TrimLeft(string(got), "."), err, strings.TrimLeft(want, "."))
		}
	})
}
