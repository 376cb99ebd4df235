//go:build unix

package files

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"praison/internal/guard"
	"praison/internal/testenv"
	"praison/internal/tools"
)

func project(t *testing.T) *desk {
	return newDesk(t, tree{
		".gitignore": "\ufeff*.log\r\n/build/\r\n", "a.go": "package a\n// TODO one\n", "a.log": "TODO", "build/x.go": "TODO",
		"src/b.go": "todo two\r\n", "src/deep/c.js": "x\nTODO three", "src/deep/c.log": "TODO", ".github/ci.yml": "on: push", "wide.txt": "\xff\xfeo\x00n\x00:\x00",
		".git/HEAD": "TODO", ".env": "TODO", "src/id_rsa": "TODO", "env-link": "->.env", "src/loop": "->..", "bin": "TODO\x00",
		"notes": "-----BEGIN PRIVATE KEY-----\nTODO\n", "notes-link": "->notes", "src/a-link.go": "->../a.go",
	})
}

func TestListAndGlob(t *testing.T) {
	d := project(t)
	d.gives("ls", args{"path": "src"}, "a-link.go (22 B)\nb.go (10 B)\ndeep/\nloop/")
	for pattern, want := range (tree{
		"*.go": "a.go\nsrc/a-link.go\nsrc/b.go", "./*.go": "a.go", "src/**/*.{js,log}": "src/deep/c.js", "*/b.*": "src/b.go", "src/deep/": "src/deep/c.js",
		d.top + "/src/b*": "src/b.go", "*.yml": ".github/ci.yml", "*env*": "No matches. What .gitignore names was not searched; set no_ignore to search it.",
		"build/*": "build/x.go", "missing/*": "No matches.",
	}) {
		d.gives("glob", args{"pattern": pattern}, want)
	}
	d.gives("glob", args{"pattern": "*.log", "path": "src", "no_ignore": true}, "src/deep/c.log")
	d.fails("glob", args{"pattern": "../*"}, "outside")
	d.fails("glob", args{"pattern": "[a"}, "not a valid glob")
	if got, err := Glob(t.Context(), d.run.Guard, "*.{go,log}"); err != nil || !slices.Equal(got, []string{"a.go", "a.log"}) {
		t.Errorf("Glob gave %q, %v", got, err)
	}
}

func TestGrep(t *testing.T) {
	d := project(t)
	d.gives("grep", args{"pattern": "TODO"}, "a.go:2:// TODO one\nsrc/a-link.go:2:// TODO one\nsrc/deep/c.js:2:TODO three")
	d.gives("grep", args{"pattern": "TODO t.*o$", "ignore_case": true}, "src/b.go:1:todo two")
	d.gives("grep", args{"pattern": "^on:"}, ".github/ci.yml:1:on: push\nwide.txt:1:on:")
	d.gives("grep", args{"pattern": "TODO", "path": "src", "glob": "!*.go", "context": 1}, "src/deep/c.js-1-x\nsrc/deep/c.js:2:TODO three")
	d.gives("grep", args{"pattern": "TODO", "glob": "*.log", "no_ignore": true, "files_only": true}, "a.log\nsrc/deep/c.log")
	d.fails("grep", args{"pattern": "TODO", "path": "notes"}, "hidden")
	d.fails("grep", args{"pattern": "TODO", "path": "bin"}, "binary")
	d.fails("grep", args{"pattern": "f("}, `put \ before`)
}

func TestSearchSkipsOwnFolders(t *testing.T) {
	d := newDesk(t, tree{"a/state/journal": "word", "a/f": "word"})
	d.run.Guard.Policy.OwnDirs = []string{d.top + "/a/state"}
	d.gives("grep", args{"pattern": "word", "no_ignore": true}, "a/f:1:word")
	d.gives("glob", args{"pattern": "**"}, "a/f")
	d.gives("ls", args{"path": "a"}, "f (4 B)")
}

func TestGrepNeverMeetsASecret(t *testing.T) {
	d := newDesk(t, tree{"f": "KEY=" + secret + "\n", "long": "hit" + strings.Repeat(".", maxRow-12) + secret, "far": strings.Repeat("é", 9000) + "needle"})
	d.gives("grep", args{"pattern": "KEY=sk"}, "No matches.")
	d.gives("grep", args{"pattern": "KEY="}, "f:1:KEY="+guard.Mask)
	if got := d.text("grep", args{"pattern": "hit"}); strings.Contains(got, "sk-") || !strings.HasSuffix(got, "…") {
		t.Errorf("got %q", got)
	}
	if got := d.text("grep", args{"pattern": "needle"}); !strings.HasSuffix(got, "éneedle") || len(got) > maxRow {
		t.Errorf("got %q", got)
	}
}

func TestLimitsKeepTheFirstResults(t *testing.T) {
	files, names := tree{}, []string{}
	for i := range maxNames + 300 {
		names = append(names, fmt.Sprintf("d%d/f%04d", i/600, i))
		files[names[i]] = "hit"
	}
	d := newDesk(t, files)
	d.gives("glob", args{"pattern": "f*"}, strings.Join(names[:maxNames], "\n")+"\n[The first 1000 of 1300 files. Narrow the pattern or the path.]")
	d.gives("grep", args{"pattern": "hit"}, strings.Join(names[:maxMatches], ":1:hit\n")+":1:hit\n[The first 200 matches; there are more. Narrow the pattern, path or glob.]")
}

func TestGrepContextAcrossChunks(t *testing.T) {
	d := newDesk(t, nil)
	rapid.Check(t, func(t *rapid.T) {
		d.t = t
		lines := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
			return rapid.SampledFrom([]string{"hit", "no", ""}).Draw(t, "word") + strings.Repeat("x", rapid.SampledFrom([]int{0, 0, 50_000, 140_000}).Draw(t, "length"))
		}), 1, 12).Draw(t, "lines")
		context := rapid.IntRange(0, 2).Draw(t, "context")
		d.put(tree{"f": strings.Join(lines, "\n") + "\n"})
		var want []string
		isHit, last := func(line string) bool { return strings.HasPrefix(line, "hit") }, -1
		for i, line := range lines {
			if !slices.ContainsFunc(lines[max(0, i-context):min(len(lines), i+context+1)], isHit) {
				continue
			}
			if context > 0 && last >= 0 && i > last+1 {
				want = append(want, "--")
			}
			mark := map[bool]string{true: ":", false: "-"}[isHit(line)]
			want, last = append(want, fmt.Sprint("f", mark, i+1, mark, tools.Clip(line, maxRow))), i
		}
		if want == nil {
			want = []string{"No matches."}
		}
		d.gives("grep", args{"pattern": "hit", "context": context}, strings.Join(want, "\n"))
	})
}

func agreesWithRegexp(t tester, pattern, text string) {
	re, err := regexp.Compile(pattern)
	if err != nil || pattern == "" || strings.Contains(pattern, "\n") {
		return
	}
	expr, err := compile(pattern, false)
	if err != nil {
		t.Fatalf("%q: %v", pattern, err)
	}
	var got, want []string
	for start, end := range expr.newMatcher().lines([]byte(text)) {
		got = append(got, text[start:end])
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"); re.MatchString(line) {
			want = append(want, line)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%q in %q: got %q, want %q", pattern, text, got, want)
	}
}

func TestMatcherAgreesWithRegexp(t *testing.T) {
	token := rapid.SampledFrom(strings.Fields(`ab ab ks AB é a . \w \s [^a] \b \B ^ $ * + ? {2} {0,1} | (ab|ks) (?i) (?i:ab) (a|bé)`))
	piece := rapid.SampledFrom([]string{"a", "b", "ab", "AB", "ks", "\u212a\u017f", "é", "É", " ", "\n", "\r\n", "\xff"})
	rapid.Check(t, func(t *rapid.T) {
		for range 30 {
			agreesWithRegexp(t, strings.Join(rapid.SliceOfN(token, 1, 5).Draw(t, "pattern"), ""), strings.Join(rapid.SliceOfN(piece, 0, 25).Draw(t, "text"), ""))
		}
	})
	var text strings.Builder // with more states than are kept
	for i := range 1 << 13 {
		fmt.Fprintf(&text, "%b\n", i*7919)
	}
	agreesWithRegexp(t, `1[01]{12}0$`, text.String())
}

func FuzzMatcher(f *testing.F) {
	f.Add(`(?i)\bfoo(bar|baz)+$`, "a FOObar\r\nfoo\n")
	f.Fuzz(func(t *testing.T, pattern, text string) { agreesWithRegexp(t, pattern, text) })
}

func TestIgnoresAgreeWithGit(t *testing.T) {
	testenv.Need(t, "git")
	files := tree{}
	for name := range strings.FieldsSeq("a.log b.txt #c {d} !e x/a.log x/b.txt x/y/a.log x/y/z/b.txt y/x/b.txt y/a.log z") {
		files[name] = "."
	}
	d := newDesk(t, files)
	git := func(args ...string) string {
		command := exec.Command("git", args...)
		command.Dir, command.Env = d.top, []string{"GIT_CONFIG_NOSYSTEM=1"}
		output, err := command.Output()
		d.must(err)
		return strings.TrimSpace(string(output))
	}
	git("init")
	rule := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", "", "!", "/", "!/", "**/"}).Draw(t, "start") +
			rapid.SampledFrom(strings.Fields(`* *.log b.txt x y z x/y x/* x/** x/**/b.txt */b.txt ?.txt [ab].* [!a].* #c \#c {d} {a,b}.log \!e [ ** *.*`)).Draw(t, "body") +
			rapid.SampledFrom([]string{"", "", "/", "  "}).Draw(t, "end")
	})
	rapid.Check(t, func(t *rapid.T) {
		d.t = t
		for _, name := range []string{".git/info/exclude", ".gitignore", "x/.gitignore"} {
			d.put(tree{name: strings.Join(rapid.SliceOfN(rule, 0, 3).Draw(t, name), "\n")})
		}
		got, _, _ := strings.Cut(d.text("glob", args{"pattern": "*"}), "No matches.")
		if want := git("ls-files", "--others", "--exclude-standard"); got != want {
			t.Fatalf("got\n%s\nwant\n%s", got, want)
		}
	})
}

func TestGrepSaysWhenItsGlobFitsNoFile(t *testing.T) {
	d := newDesk(t, tree{"a.js": "x"})
	d.gives("grep", args{"pattern": "x", "glob": "*.js,*.ts"}, "No matches.\n[No file fits the glob. Write one such as *.md or *.{js,ts}.]")
	d.gives("grep", args{"pattern": "y", "glob": "*.js"}, "No matches.")
}

func TestGrepCutsNoTokenInTwo(t *testing.T) {
	body := strings.Repeat("Qz7", 12)
	for gap := maxRow/2 - 50; gap < maxRow/2+10; gap += 3 {
		space := strings.Repeat(" ", gap)
		d := newDesk(t, tree{"min.js": space + "ghp_" + body + space + "hit" + space + "ghp_" + body + space})
		if got := d.text("grep", args{"pattern": "hit"}); strings.Contains(got, "Qz7") || !strings.Contains(got, "hit") {
			t.Fatalf("got %q", got)
		}
	}
}
