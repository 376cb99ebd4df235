package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"text/tabwriter"
	"time"
	"unicode"

	"golang.org/x/term"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/plaintext"
	"praison/internal/tools"
)

// The styles of text on stderr, as ANSI numbers them.
const (
	dim    = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
)

// terminal is stdout and stderr. Nothing reaches stderr, or a stdout that is a terminal, with control characters in it.
// It is safe for concurrent use.
type terminal struct {
	quiet, verbose bool
	interactive    bool // someone can answer questions
	animated       bool // stderr can redraw a line
	colored        bool
	stdoutShown    bool        // stdout is a terminal
	actions        *actionsLog // set on GitHub Actions

	secrets atomic.Pointer[guard.Env] // of the process, and of each recipe that was opened

	dotEnvDirs []string // the folders whose .env was read, or would have been

	limit context.Context // ends when the command's time is up; nil without a limit

	mu             sync.Mutex
	stdout, stderr io.Writer
	warned         map[string]bool
	live           *liveLine
	held           []byte // lines for stderr that wait for company
	asking         sync.Mutex
	typed          func() <-chan string
}

func newTerminal(environ map[string]string) *terminal {
	shown := term.IsTerminal(int(os.Stderr.Fd()))
	t := &terminal{stdout: os.Stdout, stderr: os.Stderr, warned: map[string]bool{}, typed: sync.OnceValue(typedLines),
		animated:    shown && environ["TERM"] != "dumb",
		interactive: shown && term.IsTerminal(int(os.Stdin.Fd())) && environ["CI"] == "",
		stdoutShown: term.IsTerminal(int(os.Stdout.Fd()))}
	t.secrets.Store(guard.NewEnv(environ))
	t.colored = t.animated && environ["NO_COLOR"] == ""
	if environ["GITHUB_ACTIONS"] == "true" {
		t.actions = &actionsLog{}
	}
	return t
}

// harmless removes what could move a terminal's cursor, change its state or reorder its text.
func harmless(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.IsControl(r) || r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069' {
			return -1
		}
		return r
	}, text)
}

// oneLine is the start of a text, with its white space folded.
func oneLine(text string, limit int) string {
	return tools.Clip(plaintext.OneLine(guard.MaskTokens(tools.Clip(text, 8*limit))), limit)
}

// Write writes to stdout: exactly, unless that is a terminal or the log of GitHub Actions.
func (t *terminal) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.release()
	out := data
	if t.stdoutShown {
		t.erase()
		out = []byte(harmless(string(data)))
	}
	if t.actions != nil {
		out = t.actions.guard(out)
	}
	if _, err := t.stdout.Write(out); err != nil {
		return 0, fault.Within("the output could not be written", err)
	}
	return len(data), nil
}

// print writes text to stdout, and ends its last line.
func (t *terminal) print(text string) error {
	_, err := io.WriteString(t, strings.TrimSuffix(text, "\n")+"\n")
	return err
}

// printJSON writes a command's report to stdout: on one line, or indented for a terminal.
func (c *cli) printJSON(report any) error {
	c.reported = true
	encoder := json.NewEncoder(c)
	encoder.SetEscapeHTML(false)
	if c.stdoutShown {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(report)
}

// report writes a command's report to stdout: as JSON, or as text whose tabs align into columns.
func (c *cli) report(value any, text func(w io.Writer)) error {
	if c.json {
		return c.printJSON(value)
	}
	var page bytes.Buffer
	columns := tabwriter.NewWriter(&page, 0, 0, 2, ' ', 0)
	text(columns)
	if err := columns.Flush(); err != nil {
		return err
	}
	_, err := io.WriteString(c, harmless(page.String()))
	return err
}

// say writes a line to stderr: a label in a style, then text with its secrets masked.
func (t *terminal) say(style, label, text string) {
	t.show(t.line(style, label, t.secrets.Load().Conceal(text)))
}

func (t *terminal) show(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.erase()
	t.held = append(t.held, line...)
	t.release()
	t.draw()
}

// saySoon is say for lines that may come in a flood. Without a terminal, those of one moment go out in one write.
func (t *terminal) saySoon(style, label, text string) {
	const moment = 50 * time.Millisecond
	if t.animated {
		t.say(style, label, text)
		return
	}
	line := t.line(style, label, t.secrets.Load().Conceal(text))
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.held) == 0 {
		time.AfterFunc(moment, func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.release()
		})
	}
	t.held = append(t.held, line...)
}

// release writes the lines that are held. The caller holds mu.
func (t *terminal) release() {
	if len(t.held) > 0 {
		_, _ = t.stderr.Write(t.held) // there is nowhere to report its failure
		t.held = t.held[:0]
	}
}

func (t *terminal) line(style, label, text string) string {
	label, text = harmless(label), harmless(text)
	if t.actions != nil {
		label, text = "", defuse(label+text)
	}
	if t.colored && style != "" && label != "" {
		label = "\x1b[" + style + "m" + label + "\x1b[0m"
	}
	return label + text + "\n"
}

// note is say for progress, which -q leaves out.
func (t *terminal) note(style, label, text string) {
	if !t.quiet {
		t.say(style, label, text)
	}
}

// Hide implements toolbox.Console.
func (t *terminal) Hide(env *guard.Env) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.secrets.Store(guard.JoinSecrets(t.secrets.Load(), env))
}

// Log implements toolbox.Console.
func (t *terminal) Log(line string) { t.note(dim, "  log: ", indent(line, "       ")) }

// Detail implements toolbox.Console.
func (t *terminal) Detail(line string) {
	if t.verbose {
		t.Log(line)
	}
}

// indent puts a prefix before each line of a text but the first.
func indent(text, prefix string) string {
	return strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+prefix)
}

// Notify implements guard.User.
func (t *terminal) Notify(message string) {
	t.mu.Lock()
	again := t.warned[message]
	t.warned[message] = true
	t.mu.Unlock()
	if !again {
		t.say(yellow, "warning: ", indent(message, "  "))
	}
}

// maxShown is how many errors are shown one by one.
const maxShown = 100

func (t *terminal) showError(err error) {
	all := fault.Split(err)
	for _, each := range all[:min(len(all), maxShown)] {
		if fault.StatusOf(each) == fault.Waiting { // nothing went wrong
			t.say(yellow, "paused: ", explain(each))
		} else {
			t.say(red, "error: ", explain(each))
		}
	}
	if len(all) > maxShown {
		t.say(red, "error: ", fmt.Sprintf("and %d more", len(all)-maxShown))
	}
	t.mentionDotEnv(err)
}

// explain gives an error's place and cause, the line itself, and the hint.
func explain(err error) string {
	e, ok := fault.Outermost(err)
	if !ok {
		return indent(err.Error(), "  ")
	}
	text := indent(e.Err.Error(), "  ")
	if e.Pos.File != "" {
		text = e.Pos.String() + ": " + text
	}
	if snippet := strings.TrimSpace(e.Pos.Text); snippet != "" {
		text += fmt.Sprintf("\n  %4d | %s", e.Pos.Line, tools.Clip(snippet, 160))
	}
	if e.Hint != "" {
		text += "\n  hint: " + indent(e.Hint, "    ")
	}
	return text
}
