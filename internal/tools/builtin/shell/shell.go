// Package shell is the built-in tool that runs a command line. The guard confines it.
package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"
	"unicode/utf8"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/guard/proc"
	"praison/internal/tools"
)

// maxTimeout is the most that a call may ask for, unless the recipe's tool_timeout sets the limit.
const maxTimeout = time.Hour

// timedOut is the exit status of a step's command that ran out of time, as timeout(1) has it.
const timedOut = 124

// frame is the room that a result keeps for its own words.
const frame = 200

// Tools returns execute_command.
func Tools() []*tools.Tool {
	shell := "a shell command"
	if runtime.GOOS == "windows" {
		shell = "a cmd.exe command"
	}
	tool := tools.Define("execute_command",
		"Run "+shell+" in the workspace and return its exit status, stdout and stderr. "+
			"Each call starts a new shell, with no terminal; what it leaves running is stopped. "+
			"Long output loses its middle. Put temporary files in $TMPDIR.",
		tools.Command|tools.Changes, execute)
	tool.Timeout = -1 // the command has its own, which starts after any approval and keeps the output so far
	return []*tools.Tool{tool}
}

type arguments struct {
	Command string            `json:"command" jsonschema:"The command line, such as: git diff --stat"`
	Cwd     string            `json:"cwd,omitempty" jsonschema:"The folder to run in, relative to the workspace"`
	Env     map[string]string `json:"env,omitempty" jsonschema:"Environment variables to add"`
	Stdin   string            `json:"stdin,omitempty" jsonschema:"Text for the command's standard input"`
	Timeout float64           `json:"timeout,omitempty" jsonschema:"Seconds after which it is stopped; 120 by default"`
}

func execute(ctx context.Context, run *tools.Run, args arguments) (tools.Result, error) {
	if strings.TrimSpace(args.Command) == "" {
		return tools.Result{}, errors.New("command is empty")
	}
	if args.Timeout < 0 {
		return tools.Result{}, errors.New("timeout is negative")
	}
	timeout, hint := timeLimit(run.Timeout, args.Timeout)
	command := guard.Command{Argv: proc.Shell(args.Command), Dir: args.Cwd, Env: args.Env, Stdin: args.Stdin, Timeout: timeout}
	room := tools.DefaultMaxOutput
	forModel := tools.ForModel(ctx)
	command.ByRecipe = !forModel
	if forModel {
		command.MaxOutput = 2 * room
	}
	step, isStep := tools.StepCommandOf(ctx)
	command.BeforeAgents, command.Check = step.BeforeAgents, step.Check
	outcome, err := run.Guard.Exec(ctx, command)
	if isStep && errors.Is(err, guard.ErrTimedOut) { // tests that hang have failed, and what they printed says where
		outcome.ExitCode = timedOut
		outcome.Stderr = fmt.Sprintf("%s\n%v and was stopped; %s\n", outcome.Stderr, err, hint)
		err = nil
	}
	if forModel { // before the cut, which could leave half a token that has no shape
		outcome.Stdout, outcome.Stderr = run.Conceal(outcome.Stdout), run.Conceal(outcome.Stderr)
	}
	if forModel { // before the cut, which could leave a part of a token that has no shape
		outcome.Stdout, outcome.Stderr = run.Conceal(outcome.Stdout), run.Conceal(outcome.Stderr)
	}
	if errors.Is(err, guard.ErrTimedOut) {
		return tools.Result{}, fault.New(fault.Failed, "%w and was stopped; %s%s", err, hint, streams(outcome, room))
	}
	if err != nil {
		return tools.Result{}, err
	}
	result := tools.Result{Text: fmt.Sprintf("exit status: %d", outcome.ExitCode), Failed: outcome.ExitCode != 0}
	if outcome.Note != "" {
		result.Text += "\nsandbox: " + outcome.Note
	}
	if !forModel {
		if outcome.Cut {
			result.Incomplete = fmt.Sprintf("the output is over the limit of %d MiB; send it to a file", guard.DefaultMaxOutput>>20)
			return result, nil
		}
		if outcome.ExitCode == 0 && !utf8.ValidString(outcome.Stdout) {
			result.Incomplete = "the command's stdout is not UTF-8; pipe it through iconv or base64, or send it to a file"
		}
		result.Value = &outcome.Stdout
		if isStep {
			result.Exit = &tools.Exit{Code: outcome.ExitCode, Stderr: outcome.Stderr}
		}
		room += 2 * len(outcome.Stderr) // a script reads stderr from the text, so none of it may be left out
	}
	result.Text += streams(outcome, room-len(result.Text))
	return result, nil
}

// timeLimit returns how long a command may run, and how to get longer.
func timeLimit(recipe time.Duration, seconds float64) (time.Duration, string) {
	most := maxTimeout
	if recipe > 0 {
		most = recipe
	}
	limit := cmp.Or(time.Duration(min(seconds, most.Seconds())*float64(time.Second)), recipe, tools.DefaultTimeout)
	if limit >= most {
		return most, "the recipe's tool_timeout sets this limit"
	}
	return limit, "a larger timeout argument gives it longer"
}

// streams shows stdout and stderr in about room bytes. Each gets half, and what the other does not need.
func streams(outcome guard.Outcome, room int) string {
	room = max(room-frame, frame)
	var text string
	for _, stream := range [...]struct {
		name, text  string
		size, other int
	}{
		{"stdout", outcome.Stdout, outcome.StdoutSize, len(outcome.Stderr)},
		{"stderr", outcome.Stderr, outcome.StderrSize, len(outcome.Stdout)},
	} {
		if stream.text != "" {
			shown := guard.HeadAndTail(stream.text, stream.size, max(room/2, room-stream.other))
			text += "\n" + stream.name + ":\n" + strings.TrimSuffix(shown, "\n")
		}
	}
	return text
}
