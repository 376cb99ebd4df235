package guard

import (
	"os"
	"strings"
	"testing"
)

func TestScriptsOfALine(t *testing.T) {
	top := pathTree(t, "check.sh", "check.py", "src/a.py", "ci/run", "link->ci/run", "a [1].sh")
	if err := os.WriteFile(top+"/built", []byte("\x7fELF\x00"), 0o700); err != nil {
		t.Fatal(err)
	}
	g := New(Policy{Workspace: top}, NewEnv(nil), nil)
	for line, want := range map[string]string{
		"sh check.sh src/a.py":                      "./check.sh",
		"sh check.sh -c src/a.py":                   "./check.sh",
		"sh missing.sh":                             "./missing.sh",
		"bash -eo pipefail check.sh":                "./pipefail ./check.sh",
		"A=1 timeout 5s ./check.sh | tail":          "./check.sh",
		"uv run python3.12 -u check.py":             "./check.py",
		"(cd ci && ./run); . ./check.sh":            "./ci/run ./check.sh",
		`test "$(sh "$PWD/check.sh")" = 3`:          "./check.sh",
		"./link":                                    "./link ./ci/run",
		"sh 'a [1].sh'":                             `./a \[1\].sh`,
		"python -m pytest src/a.py; ruff src/a.py":  "",
		"bash -n check.sh; python src; sh ../other": "",
		"cc a.c -o built && ./built && ./unbuilt":   "",
		`sh -c "$CHECK"`:                            "",
	} {
		if got := strings.Join(g.Scripts(`sh -c "$CHECK"`, "", map[string]string{"CHECK": line}), " "); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
