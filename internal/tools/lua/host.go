package lua

import (
	"context"
	"errors"
	"strings"
	"time"

	glua "github.com/yuin/gopher-lua"

	"praison/internal/fault"
	"praison/internal/tools"
)

// maxToolDepth is how many tools may call each other in a chain.
const maxToolDepth = 16

func luaLog(c *call, L *glua.LState) int {
	if c.run == nil || c.run.Log == nil {
		return 0
	}
	parts := make([]string, L.GetTop())
	for i := range parts {
		parts[i] = c.explain(L.Get(i + 1))
	}
	c.run.Log(strings.Join(parts, " "))
	return 0
}

func luaSleep(c *call, L *glua.LState) int {
	length := duration(L, L.CheckNumber(1))
	c.wait(func() {
		select {
		case <-time.After(length):
		case <-c.ctx.Done():
		}
	})
	c.checkStopped(L)
	return 0
}

func envModule(st *state) glua.LValue {
	module := st.library(member{"get", envGet}, member{"require", inCall(envRequire)})
	module.Metatable = st.library(member{"__index", func(c *call, L *glua.LState) int {
		return push(L, c.variable(L.CheckString(2), glua.LNil))
	}})
	return module
}

func (c *call) variable(name string, otherwise glua.LValue) glua.LValue {
	if c.run == nil {
		c.readEnv = true
		return otherwise
	}
	c.run.Guard.NoteVariable(name)
	if value, ok := c.run.Guard.Env.Lookup(name); ok {
		return glua.LString(value)
	}
	return otherwise
}

func envGet(c *call, L *glua.LState) int { return push(L, c.variable(L.CheckString(1), L.Get(2))) }

func envRequire(c *call, L *glua.LState) int {
	name := L.CheckString(1)
	value := c.run.Guard.Env.Get(name)
	if value == "" {
		c.raise(L, fault.New(fault.MissingDeps, "%s is not set", name).WithHint("export it, or put it in the recipe's .env"))
	}
	c.run.Guard.NoteVariable(name)
	return push(L, glua.LString(value))
}

func toolsModule(st *state) glua.LValue { return st.library(member{"call", inCall(toolsCall)}) }

type toolDepthKey struct{}

func toolsCall(c *call, L *glua.LState) int {
	name := L.CheckString(1)
	args, err := c.encode(L.OptTable(2, c.newObject(0)))
	c.check(L, err)
	if string(args) == "[]" {
		args = []byte("{}")
	}
	depth, _ := c.ctx.Value(toolDepthKey{}).(int)
	if depth >= maxToolDepth {
		c.raise(L, fault.New(fault.Failed, "stack overflow: more than %d tools call each other", maxToolDepth))
	}
	// The prefix lets a tool wrap the built-in whose name it has taken.
	name, builtin := strings.CutPrefix(name, "builtin:")
	var result tools.Result
	c.wait(func() {
		ctx := context.WithValue(c.ctx, toolDepthKey{}, depth+1)
		var tool *tools.Tool
		if tool, err = c.run.Find(ctx, name, builtin); err != nil {
			failure := asFault(err, fault.Failed)
			if !tools.Broken(failure) {
				failure.Status = fault.Failed // a wrong name is the script's mistake, not an answer
			}
			err = failure
			return
		}
		if tool.Has(tools.Changes) {
			err = c.mayChange("call " + name + ", which can change things")
		}
		if err == nil {
			result, err = c.run.Whole(ctx, tool, args)
		}
	})
	if errors.Is(err, fault.ErrFatal) || errors.Is(err, fault.ErrUnrecoverable) {
		c.raise(L, err)
	}
	if fault.StatusOf(err) == fault.Waiting {
		c.raise(L, fault.New(fault.Failed, "%s has to wait, which a Lua call cannot: %v", name, err).WithHint("have an agent or a step call it directly"))
	}
	if err != nil {
		// Flattened, since a mistake in these arguments is not one in the model's.
		failure := asFault(err, fault.Invalid)
		c.raise(L, fault.New(failure.Status, "%s", failure.Err).At(failure.Pos).WithHint("%s", failure.Hint))
	}
	if result.Question != nil {
		c.raise(L, fault.New(fault.Failed, "%s needs the chat's next message, which a Lua call cannot wait for", name))
	}
	if result.Failed {
		c.raise(L, fault.New(fault.Invalid, "%s failed: %s", name, tools.Clip(result.Text, 4000)))
	}
	if result.Value != nil {
		return push(L, glua.LString(*result.Value))
	}
	if !result.JSON {
		return push(L, glua.LString(result.Text))
	}
	value, err := c.decode(result.Text)
	c.check(L, err)
	return push(L, value)
}
