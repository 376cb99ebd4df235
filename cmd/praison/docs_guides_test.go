package main

import (
	"cmp"
	"context"
	"flag"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"

	"praison/internal/llm/llmtest"
	"praison/internal/testenv"
)

var (
	updateGuides = flag.Bool("update-guides", false, "write what the commands print into the guides and the README's picture")
	installed    = flag.String("installed", "", "follow the guides with the praison in this `folder`, not with a new build")
)

// shownHome is the folder in which the guides' reader works.
const shownHome = "/home/you"

func isGuide(p page) bool {
	return p.name == "docs/getting-started.md" || path.Dir(p.name) == "docs/guides"
}

// reader follows a guide in one shell, from an empty folder. The model's replies are in testdata/manual/GUIDE.yaml.
type reader struct {
	home   string
	shell  *interp.Runner
	screen lockedBuffer // stdout and stderr
}

func newReader(t *testing.T, guide string) *reader {
	testenv.Need(t, "git")
	testenv.Need(t, "python3")
	source, err := os.ReadFile("testdata/manual/" + strings.TrimSuffix(path.Base(guide), ".md") + ".yaml")
	if err != nil {
		t.Fatal(err)
	}
	replies, err := llmtest.Script(source)
	if err != nil {
		t.Fatal(err)
	}
	model := llmtest.Start(t, replies)
	model.StartBilling()
	programs := *installed
	if programs == "" {
		programs = filepath.Dir(binary(t))
	}
	r := &reader{home: t.TempDir()}
	env := expand.ListEnviron("PATH="+programs+string(os.PathListSeparator)+os.Getenv("PATH"), "PYENV_ROOT="+os.Getenv("PYENV_ROOT"),
		"HOME="+t.TempDir(), "PRAISON_HOME="+t.TempDir(), "OPENAI_BASE_URL="+model.URL, "ANTHROPIC_BASE_URL="+model.URL, "ANTHROPIC_API_KEY=k",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com")
	r.shell, err = interp.New(interp.Dir(r.home), interp.Env(env), interp.Params("-o", "pipefail"), interp.StdIO(nil, &r.screen, &r.screen),
		interp.ExecHandlers(func(next interp.ExecHandlerFunc) interp.ExecHandlerFunc {
			return func(ctx context.Context, args []string) error {
				if args[0] == "make" { // it needs a clone, and install_test.go runs it in one
					return (&desk{}).command(ctx, args, next)
				}
				return next(ctx, args)
			}
		}))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// followGuide does what a guide says. A block after a line that ends in "`NAME`:" is saved as that file. The commands of
// an sh block must succeed. Those of a console block must also print what it shows, and may fail only before `echo $?`.
func followGuide(t *testing.T, p page) {
	r, file := newReader(t, p.name), filepath.Join(checkoutRoot, p.name)
	source := (&desk{dir: checkoutRoot}).read(t, p.name)
	if strings.Contains(source, "pytest") {
		testenv.Need(t, "pytest")
	}
	lines := strings.SplitAfter(source, "\n")
	var done strings.Builder // the page up to line next, with new output
	next := 0
	for _, block := range p.blocks {
		switch name := regexp.MustCompile("`([^` ]+)`:\n$").FindStringSubmatch(lines[block.line-3]); {
		case block.language == "console":
			printed := r.transcript(t, block.text)
			if steady(printed) == steady(block.text) {
				continue
			}
			if !*updateGuides {
				t.Errorf("%s:%d shows\n%s\nbut the commands print\n%s\nIf that is right, run this test with -update-guides.", p.name, block.line, block.text, printed)
			}
			done.WriteString(strings.Join(lines[next:block.line], "") + printed)
			next = block.line + strings.Count(block.text, "\n")
		case block.language == "sh" && name == nil:
			for _, command := range parseShell(t, block.text).Stmts {
				r.enter(t, block.text[command.Pos().Offset():command.End().Offset()], false)
			}
		case name != nil:
			(&desk{dir: r.shell.Dir}).write(t, name[1], block.text)
		case block.language != "text":
			t.Errorf("%s:%d is neither commands nor a file that the line before it names", p.name, block.line)
		}
	}
	if *updateGuides && next > 0 {
		if err := os.WriteFile(file, []byte(done.String()+strings.Join(lines[next:], "")), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

// transcript enters the commands of a console block, and returns the block as it then stands on the screen.
func (r *reader) transcript(t *testing.T, block string) (screen string) {
	commands := regexp.MustCompile(`(?m)^\$ (?:.*\\\n)*.*\n`).FindAllString(block, -1)
	for i, command := range commands {
		screen += command + r.enter(t, command[2:], slices.Index(commands[i:], "$ echo $?\n") == 1)
	}
	return screen
}

// enter runs one command and returns what it printed.
func (r *reader) enter(t *testing.T, command string, mayFail bool) string {
	t.Helper()
	r.screen.text.Reset()
	var err error
	for _, statement := range parseShell(t, command).Stmts { // a whole file would end the shell
		err = cmp.Or(err, r.shell.Run(t.Context(), statement))
	}
	if err != nil && !mayFail {
		t.Fatalf("%s\n%s%v", command, r.screen.text.String(), err)
	}
	return regexp.MustCompile(`(?m)[ \t]+$`).ReplaceAllString(strings.ReplaceAll(r.screen.text.String(), r.home, shownHome), "")
}

// steady masks what differs from run to run: ids, times, and the columns that they shift.
func steady(screen string) string {
	screen = regexp.MustCompile(`\d{8}-\d{6}-\w{8}(-\w{8})?|\d{4}-\d\d-\d\d \d\d:\d\d(:\d\d)?|\b(\d+m)?[\d.]+[mµ]?s\b`).ReplaceAllString(screen, "…")
	return regexp.MustCompile(`(\S) +`).ReplaceAllString(screen, "$1 ")
}
