package flow

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"praison/internal/agent"
	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/recipe"
	"praison/internal/template"
	"praison/internal/tools"
)

// CommandTool is the built-in that runs a recipe.Command, also where the recipe has a tool of the same name.
const CommandTool = "execute_command"

// exit is how a command ended, and the output of a run step with allow_failure.
type exit struct {
	OK     bool   `json:"ok"`
	Code   int    `json:"exit_code"`
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
}

// exitError is the failure of a command that ran.
type exitError struct {
	error
	exit exit
}

// run runs a step's command.
func (w *walker) run(ctx context.Context, s *scope, at string, step *recipe.Step) (template.Value, error) {
	trusted := !w.modelBegan.Load() && !w.Untrusted && w.agents.Tools.Chat == nil
	ctx = tools.WithStepCommand(journal.At(ctx, journal.Addr{Step: at, Call: 1}), tools.StepCommand{BeforeAgents: trusted})
	called, err := w.command(ctx, s.lookup(w.vars), step.Run, false)
	if err != nil {
		return template.Value{}, err
	}
	ended := exitOf(called.Result)
	switch {
	case !ended.OK:
		return template.Value{}, exitError{errors.New("the command failed: " + headAndTail(called.Text, maxQuoted)), ended}
	case step.AllowFailure:
		return object(ended), nil
	}
	return template.Value{Text: strings.TrimRight(ended.Stdout, "\r\n")}, nil
}

// command runs a command at the context's address. An exit status is no error.
func (w *walker) command(ctx context.Context, lookup template.Lookup, command *recipe.Command, repeatable bool) (agent.CallEnd, error) {
	var errs []error
	fill := func(text template.Text) string {
		filled, err := text.Render(lookup)
		errs = append(errs, err)
		return filled
	}
	env := map[string]string{}
	for name, text := range command.Env {
		env[name] = fill(text)
	}
	args, err := json.Marshal(struct {
		Command string            `json:"command"`
		Cwd     string            `json:"cwd,omitempty"`
		Env     map[string]string `json:"env,omitempty"`
		Stdin   string            `json:"stdin,omitempty"`
		Timeout float64           `json:"timeout,omitempty"`
	}{command.Line, fill(command.Cwd), env, fill(command.Stdin), command.Timeout.Seconds()})
	if err := errors.Join(append(errs, err)...); err != nil {
		return agent.CallEnd{}, failed(err)
	}
	tool, err := w.agents.Tools.Find(ctx, CommandTool, true)
	if err != nil {
		return agent.CallEnd{}, err
	}
	return w.call(ctx, agent.ToolCall{Tool: tool, Args: string(args), Whole: true, Repeatable: repeatable})
}

// call makes a call that no model asked for. Any end but an answer is an error.
func (w *walker) call(ctx context.Context, call agent.ToolCall) (agent.CallEnd, error) {
	called, err := w.agents.Call(ctx, call)
	switch {
	case err != nil:
	case called.Status == agent.Unknown:
		err = fault.New(fault.Failed, "%w", unrecoverable{errors.New("the run was stopped during this call of " + call.Tool.Name + ", so its outcome is unknown")}).
			WithHint("if it is safe to repeat, resume with --from '%s'", journal.Where(ctx).Step)
	case called.Status != agent.Answered:
		err = fault.Within(call.Tool.Name, called.Err())
	}
	return called, err
}

// exitOf reads a command's result. One that a test case wrote has only a text.
func exitOf(result tools.Result) exit {
	ended := exit{OK: !result.Failed, Stdout: result.Text}
	if result.Value != nil {
		ended.Stdout = *result.Value
	}
	if result.Exit != nil {
		ended.Code, ended.Stderr = result.Exit.Code, result.Exit.Stderr
	} else if result.Failed {
		ended.Code = 1
	}
	return ended
}

// headAndTail shortens a command's report. Tokens are masked first, since half of one has no shape.
func headAndTail(report string, limit int) string {
	if len(report) > limit {
		report = guard.MaskTokens(report)
	}
	return guard.HeadAndTail(report, 0, limit)
}
