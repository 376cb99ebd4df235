package main

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"praison/internal/llm/llmtest"
	"praison/internal/testenv"
)

// shell runs a script in dir, with the arguments as $1 and on, and returns what it printed. The script must succeed.
func shell(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.Command(testenv.Need(t, "bash"), append([]string{"-eo", "pipefail", "-c", script, "bash"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// clone commits the source as it stands to a new repository, and returns a clone of that one's URL and the commit.
func clone(t *testing.T) (checkout, commit string) {
	testenv.Need(t, "git")
	testenv.Need(t, "make")
	origin, checkout := t.TempDir(), t.TempDir()
	return checkout, shell(t, "../..", `
		git init -q --bare "$1"
		git --git-dir "$1" --work-tree . add -A
		git --git-dir "$1" --work-tree . -c user.name=test -c user.email=test@example.com commit -qm source
		git clone -q "file://$1" "$2"
		printf %s "$(git -C "$2" rev-parse --short=12 HEAD)"`, origin, checkout)
}

// standsAlone deletes the checkout, and holds that the program still runs a ready recipe, with the recipe's own
// tools and sample data, in an empty folder.
func standsAlone(t *testing.T, program, checkout, commit string) {
	t.Helper()
	if err := os.RemoveAll(checkout); err != nil {
		t.Fatal(err)
	}
	model := llmtest.Start(t, func(request *llmtest.Request) llmtest.Reply {
		if request.Round() == 0 {
			return llmtest.Reply{Calls: []llmtest.Call{{Name: "lookup_order", Args: `{"order_id":"1042"}`}}}
		}
		return llmtest.Reply{Text: request.Last()}
	})
	output := shell(t, t.TempDir(), `
		"$1" version
		env -i HOME="$2" OPENAI_BASE_URL="$3" "$1" recipe run order-support --var question="Where is order 1042?" -q`,
		program, t.TempDir(), model.URL)
	mustHave(t, output, "commit "+commit, `"status":"shipped"`)
}

func mustHave(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func readYAML(t *testing.T, path string, into any) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err == nil {
		err = yaml.Unmarshal(data, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestMakeInstall(t *testing.T) {
	t.Parallel()
	checkout, commit := clone(t)
	prefix := t.TempDir()
	shell(t, checkout, `make install PREFIX="$1"`, prefix)
	standsAlone(t, filepath.Join(prefix, "bin", "praison"), checkout, commit)
}

func TestArchive(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it runs a Linux archive")
	}
	t.Parallel()
	testenv.Need(t, "goreleaser")
	testenv.Need(t, "dpkg-deb")
	checkout, commit := clone(t)

	// Only the plain binary for this machine, whose packages are in the build cache, and no compression, which is slow.
	var config map[string]any
	readYAML(t, "../../.goreleaser.yaml", &config)
	first := func(list string) map[string]any {
		config[list] = config[list].([]any)[:1]
		return config[list].([]any)[0].(map[string]any)
	}
	build := first("builds")
	build["goos"], build["goarch"] = []string{runtime.GOOS}, []string{runtime.GOARCH}
	first("archives")["formats"] = []string{"tar"}
	first("nfpms")["deb"] = map[string]string{"compression": "none"}
	narrowed, err := yaml.Marshal(config)
	if err != nil {
		t.Fatal(err)
	}

	out := t.TempDir()
	listing := shell(t, checkout, `
		goreleaser release --snapshot --config - <<<"$2" >"$1/log" 2>&1 || { cat "$1/log"; exit 1; }
		cd dist
		sha256sum --check checksums.txt
		tar -xvf praison_*.tar -C "$1" --strip-components 1
		dpkg-deb --extract praison_*.deb "$1/deb"
		cd "$1"
		cmp praison deb/usr/bin/praison
		./praison version
		find deb -type f -size +0`, out, string(narrowed))
	mustHave(t, listing, ".tar: OK", ".deb: OK", "/docs/install.md", "/completions/praison.ps1", "praison 0.0.0-SNAPSHOT-",
		"/share/doc/praison/docs/guides/cut-the-bill.md\n", "/share/doc/praison/docs/reference/tools.md\n",
		"bash-completion/completions/praison\n", "vendor-completions/_praison\n", "vendor_completions.d/praison.fish\n")

	program, err := elf.Open(filepath.Join(out, "praison"))
	if err != nil {
		t.Fatal(err)
	}
	defer program.Close()
	if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the binary is not static")
	}
	standsAlone(t, filepath.Join(out, "praison"), checkout, commit)
}
