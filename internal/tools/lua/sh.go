package lua

import (
	"strings"

	glua "github.com/yuin/gopher-lua"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/tools"
)

func shModule(st *state) glua.LValue { return st.library(member{"run", inCall(shRun)}) }

func shRun(c *call, L *glua.LState) int {
	if list, ok := L.Get(1).(*glua.LTable); !ok || list.Len() == 0 {
		c.raise(L, fault.New(fault.Failed, "sh.run takes a list of arguments, so that no value is read as shell code").
			WithHint(`write sh.run({"git", "log", path})`))
	}
	opts := c.options(L, 2, "dir", "env", "stdin", "timeout")
	command := guard.Command{
		Argv: words(L, "the command", L.Get(1)), Dir: opts.text("dir"), Stdin: opts.text("stdin"),
		Timeout: opts.seconds("timeout"), MaxOutput: maxString, Env: map[string]string{}, ByRecipe: true,
	}
	for name, values := range opts.texts("env") {
		command.Env[name] = strings.Join(values, " ")
	}
	// The variables stay out of a recording, which must match without the secrets among them.
	request := struct {
		Argv  []string `json:"argv"`
		Dir   string   `json:"dir,omitempty"`
		Stdin string   `json:"stdin,omitempty"`
	}{command.Argv, command.Dir, command.Stdin}
	var outcome guard.Outcome
	var err error
	c.wait(func() {
		outcome, err = tools.Outside(c.ctx, c.run, "sh.run", tools.Command, request, func() (guard.Outcome, error) {
			return c.run.Guard.Exec(c.ctx, command)
		})
	})
	c.check(L, err)
	if outcome.Cut {
		c.raise(L, fault.New(fault.Failed, "%s wrote more than %d MiB", command.Argv[0], maxString>>20))
	}
	result := c.newObject(4)
	result.RawSetString("ok", glua.LBool(outcome.ExitCode == 0))
	result.RawSetString("code", glua.LNumber(outcome.ExitCode))
	result.RawSetString("stdout", glua.LString(outcome.Stdout))
	result.RawSetString("stderr", glua.LString(outcome.Stderr))
	if outcome.Note != "" {
		result.RawSetString("note", glua.LString(outcome.Note))
	}
	return push(L, result)
}
