package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"praison/internal/changes"
	"praison/internal/fault"
	"praison/internal/guard/sandbox"
	"praison/internal/trace"
)

// DefaultMaxOutput is how many bytes of each of a command's streams are kept, unless the Command says.
const DefaultMaxOutput = 64 << 20

// maxArgument is Linux's limit on one argument or variable.
const maxArgument = 128 << 10

type commandState struct {
	// available stands in for sandbox.Available, so that tests can be another kernel.
	available    func() (abi int, err error)
	noNamespaces atomic.Bool // the system has refused them
	unconfined   atomic.Bool // a command has run without the sandbox

	once    sync.Once
	scratch *commandScratch
	err     error
}

// Command is a process that a tool asks for.
type Command struct {
	Argv      []string          // proc.Shell makes it of a line for the shell
	Dir       string            // within the workspace; default: its root
	Env       map[string]string // added to those of the run's variables that commands get
	ByRecipe  bool              // the recipe's author wrote Argv, so the command also gets the variables that it names, unless they are secret
	Stdin     string
	Timeout   time.Duration // 0 leaves it to the context
	MaxOutput int           // bytes kept of each stream, as head and tail; 0 is DefaultMaxOutput

	// BeforeAgents is set for the author's run step while no agent of the run has begun, so no model has had a hand in it.
	BeforeAgents bool
	// Check is set for a step's check, which must find nothing that an earlier command left in $HOME.
	Check bool
}

// Outcome is how a command ended. Its output is already masked.
type Outcome struct {
	ExitCode int    `json:"exit_code"`
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	Cut      bool   `json:"cut,omitempty"`  // a stream outgrew MaxOutput
	Note     string `json:"note,omitempty"` // what was kept from the command, if that seems to have mattered

	StdoutSize, StderrSize int `json:"-"` // the bytes that the command wrote
}

// ErrTimedOut is in the error of a command that outlasted its Timeout.
var ErrTimedOut = errors.New("the command timed out")

// Exec runs a command in the sandbox. When it ends, so does all that it started. An exit status is no error.
// With ErrTimedOut, the Outcome holds the output so far.
func (g *Guard) Exec(ctx context.Context, command Command) (Outcome, error) {
	if err := command.check(); err != nil {
		return Outcome{}, err
	}
	dir, err := g.commandDir(command.Dir)
	if err != nil {
		return Outcome{}, err
	}
	abi, missing := g.kernel()
	if missing != nil && !g.Policy.NoSandbox {
		if err := g.approve(ctx, command, missing); err != nil {
			return Outcome{}, err
		}
	}
	if command.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, command.Timeout, fault.New(fault.Failed, "%w after %s", ErrTimedOut, command.Timeout))
		defer cancel()
	}
	for name, value := range trace.Current(ctx).Fields() {
		given := command.Env
		command.Env = map[string]string{strings.ToUpper(name): value}
		maps.Copy(command.Env, given)
	}
	limit := cmp.Or(command.MaxOutput, DefaultMaxOutput)
	stdout, stderr := newCapture(g.Env, limit), newCapture(g.Env, limit)
	process := sandbox.Process{Argv: command.Argv, Dir: dir, Input: command.Stdin, Output: stdout, Errors: stderr}
	confined := missing == nil && !g.Policy.NoSandbox
	var exit sandbox.Exit
	keeper := &originalsKeeper{edit: g.Policy.Changes.Begin()}
	if confined {
		exit, err = g.runConfined(ctx, process, command, abi, keeper)
		g.endEdit(keeper.edit)
	} else {
		Unguarded(ctx)
		g.commands.unconfined.Store(true)
		process.Env = g.commandEnv(folders{}, dir, command)
		exit, err = sandbox.Run(ctx, process, sandbox.Confinement{Mode: sandbox.None})
	}
	outcome := Outcome{
		ExitCode: exit.Code, Stdout: stdout.String(), Stderr: stderr.String(),
		Cut: stdout.cut() || stderr.cut(), StdoutSize: stdout.total, StderrSize: stderr.total,
	}
	var notes []string
	if names := g.withheld(command); names != nil {
		notes = append(notes, "commands do not get $"+strings.Join(names, ", $")+"; permissions.env in the recipe passes a variable on")
	}
	if keeper.refusal != nil {
		notes = append(notes, keeper.refusal.Error())
	} else if cause := g.explain(exit, outcome.Stderr); confined && exit.Code != 0 && cause != "" {
		notes = append(notes, cause)
	}
	if outcome.Note = strings.Join(notes, "; "); outcome.Note != "" {
		g.User.Notify(outcome.Note)
	}
	return outcome, err
}

func (c Command) check() error {
	if len(c.Argv) == 0 {
		return errors.New("the command is empty")
	}
	texts := slices.Clone(c.Argv)
	for name, value := range c.Env {
		if name == "" || strings.Contains(name, "=") {
			return fmt.Errorf("%q is not a name for an environment variable", name)
		}
		texts = append(texts, name, value)
	}
	for _, text := range texts {
		if strings.ContainsRune(text, 0) {
			return errors.New("a command and its environment cannot hold a NUL character")
		}
		if len(text) >= maxArgument {
			return fmt.Errorf("a command or a variable is at most %d KiB long; pass long text as its input", maxArgument>>10)
		}
	}
	// In a command it would most likely be written over the secret. Input and variables carry other steps' output, so they may hold it.
	if slices.ContainsFunc(c.Argv, func(text string) bool { return strings.Contains(text, Mask) }) {
		return fault.New(fault.Denied, "the command holds %s, which stands for a secret and is not its value", Mask).
			WithHint("permissions.env gives commands a secret variable, to be used by its name")
	}
	return nil
}

func (g *Guard) commandDir(typed string) (string, error) {
	dir, err := g.Resolve(typed, false)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(dir)
	if err == nil && !info.IsDir() {
		err = errors.New("not a folder")
	}
	return dir, PathError(typed, err)
}

func (g *Guard) kernel() (abi int, err error) {
	if g.commands.available != nil {
		return g.commands.available()
	}
	return sandbox.Available()
}

// runConfined tries namespaces until they are refused, which only trying can show.
func (g *Guard) runConfined(ctx context.Context, process sandbox.Process, command Command, abi int, keeper *originalsKeeper) (sandbox.Exit, error) {
	scratch, err := g.commandScratch()
	if err != nil {
		return sandbox.Exit{}, err
	}
	own := scratch.folders(command)
	process.Env = g.commandEnv(own, process.Dir, command)
	how := sandbox.Confinement{Mode: sandbox.Namespaces, Network: g.Policy.Network, ABI: abi}
	if dir := g.Policy.Changes.Dir(); dir != "" {
		how.Keep, how.Stopped = keeper.keep, filepath.Join(dir, changes.StoppedFile)
	}
	how.View = func() (sandbox.View, error) {
		v, err := scratch.view(own)
		v.Rules = append(slices.Clip(v.Rules), g.protected.patterns())
		return v, err
	}
	for {
		if g.commands.noNamespaces.Load() {
			how.Mode = sandbox.Landlock
		}
		exit, err := sandbox.Run(ctx, process, how)
		switch {
		case errors.Is(err, sandbox.ErrSetup):
			return exit, fault.New(fault.Failed, "%w", err).WithHint("--no-sandbox runs commands without it")
		case !errors.Is(err, sandbox.ErrNamespaces):
			return exit, err
		}
		if !g.commands.noNamespaces.Swap(true) {
			g.User.Notify(landlockNotice)
		}
	}
}

const landlockNotice = "this system refuses namespaces, so commands run under Landlock and seccomp alone: " +
	"they have no loopback network of their own, and $TMPDIR in place of /tmp"

// CheckCommands returns a refusal if this run could not run any command. It starts no process.
func (g *Guard) CheckCommands() error {
	if g.Policy.NoSandbox {
		return nil
	}
	if _, missing := g.kernel(); missing == nil {
		return g.checkWorkspace()
	} else if !g.User.Present() {
		return nobodyToApprove(missing)
	}
	return nil
}

func nobodyToApprove(missing error) error {
	return fault.New(fault.Denied, "commands have no sandbox here (%v), and nobody is there to approve them", missing).
		WithHint("run at a terminal, or allow them all with --no-sandbox")
}

// approve shows the user all that decides what a command does, quoted so that none of it can pose as the question.
func (g *Guard) approve(ctx context.Context, command Command, missing error) error {
	var action strings.Builder
	action.WriteString("run without a sandbox:")
	for _, word := range slices.Concat(assignments(command.Env), command.Argv) {
		if quoted := strconv.Quote(word); word == "" || strings.Contains(word, " ") || quoted != `"`+word+`"` {
			word = quoted
		}
		action.WriteString(" " + word)
	}
	if command.Dir != "" {
		fmt.Fprintf(&action, ", in %q", command.Dir)
	}
	if command.Stdin != "" {
		fmt.Fprintf(&action, ", with the input %q", command.Stdin)
	}
	switch allowed, err := g.User.Approve(ctx, g.Env.Redact(action.String())); {
	case errors.Is(err, ErrNobody):
		return nobodyToApprove(missing)
	case err != nil:
		return err
	case !allowed:
		return fault.New(fault.Denied, "the user did not approve the command").WithHint("--no-sandbox runs commands without asking")
	}
	return nil
}

// RanUnconfined reports whether a command of the run has run without the sandbox, where its changes are not seen.
func (g *Guard) RanUnconfined() bool { return g.commands.unconfined.Load() }
