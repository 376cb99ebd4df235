package lua

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	glua "github.com/yuin/gopher-lua"

	"praison/internal/fault"
	"praison/internal/tools"
)

// maxName is the longest tool name that providers accept.
const maxName = 64

// entry is a tool as one state has it.
type entry struct {
	name string
	fn   *glua.LFunction
	pos  fault.Pos

	// Set by tool{}, whose function takes one table.
	explicit    bool
	description string
	schema      glua.LValue
	timeout     time.Duration
	readOnly    bool
}

// declare runs the top-level code, and collects the tools that it leaves.
func (c *call) declare() error {
	main, err := c.source.chunk(File)
	if err != nil {
		return err
	}
	if _, thrown := c.protect(c.instance(main)); thrown != nil {
		return c.failure(thrown)
	}
	globals := c.root.G.Global
	for key, value := globals.Next(glua.LNil); key != glua.LNil; key, value = globals.Next(key) {
		name := key.String()
		fn, ok := value.(*glua.LFunction)
		if !ok || fn.IsG || strings.HasPrefix(name, "_") {
			continue
		}
		if other := c.entries[name]; other != nil && other.fn == fn {
			continue
		}
		pos := c.locate(fault.Pos{File: fn.Proto.SourceName, Line: fn.Proto.LineDefined})
		if err := c.add(&entry{name: name, fn: fn, pos: pos}); err != nil {
			return err
		}
	}
	c.ready = true
	return nil
}

// instance makes a chunk a function of this state.
func (st *state) instance(c *chunk) *glua.LFunction {
	st.chunks[c.name] = c
	return st.root.NewFunctionFromProto(c.proto)
}

func (st *state) add(e *entry) error {
	if other := st.entries[e.name]; other != nil {
		return fault.New(fault.Failed, "the tool %s is already declared at %s", e.name, other.pos).At(e.pos)
	}
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if e.name == "" || len(e.name) > maxName || strings.Trim(e.name, allowed) != "" {
		return fault.New(fault.Failed, "%q cannot name a tool", e.name).At(e.pos).
			WithHint("use up to %d letters, digits, _ and -", maxName)
	}
	st.entries[e.name] = e
	st.names = append(st.names, e.name)
	return nil
}

// declareTool is tool{...}.
func declareTool(c *call, L *glua.LState) int {
	if c.ready {
		L.RaiseError("tool{} works only in top-level code")
	}
	L.CheckTable(1)
	spec := c.options(L, 1, "name", "description", "input_schema", "run", "timeout", "readonly")
	fn, ok := spec.get("run").(*glua.LFunction)
	if !ok {
		L.RaiseError("tool{} needs run = function(args) ... end")
	}
	c.check(L, c.add(&entry{
		name: spec.text("name"), fn: fn, pos: c.locate(where(L, 1)), explicit: true,
		description: spec.text("description"), schema: spec.get("input_schema"), timeout: spec.seconds("timeout"),
		readOnly: bool(option[glua.LBool](spec, "readonly")),
	}))
	return 0
}

// describe returns what the model is told of a tool.
func (c *call) describe(e *entry, types *types) (*tools.Tool, error) {
	tool := &tools.Tool{Name: e.name, Pos: e.pos, Description: e.description, Timeout: e.timeout, Effects: tools.Changes}
	doc := types.commentAbove(e.pos)
	if e.readOnly || slices.ContainsFunc(doc.tags, func(t tag) bool { return t.name == "readonly" }) {
		tool.Effects = tools.Reads
	}
	if e.explicit {
		schema, err := c.encodeSchema(e.schema)
		if err != nil {
			return nil, fault.New(fault.Invalid, "the input_schema of %s: %w", e.name, err).At(e.pos)
		}
		tool.Schema = tools.Fixed(schema)
		_, err = tool.Checker()
		return tool, err
	}
	description, schema, err := types.function(e.name, doc, parameters(e.fn))
	tool.Description = description
	tool.Schema = sync.OnceValue(func() json.RawMessage {
		raw, _ := json.Marshal(schema) // it holds only strings, finite numbers and booleans
		return raw
	})
	return tool, err
}

func parameters(fn *glua.LFunction) []string {
	names := make([]string, fn.Proto.NumParameters)
	for i := range names {
		names[i] = fn.Proto.DbgLocals[i].Name
	}
	return names
}

// encodeSchema writes an input_schema, which is a table or JSON text, as JSON.
func (c *call) encodeSchema(schema glua.LValue) (json.RawMessage, error) {
	if schema == glua.LNil {
		schema = glua.LString(`{"type":"object"}`)
	}
	if text, ok := schema.(glua.LString); ok {
		var err error
		if schema, err = c.decode(string(text)); err != nil {
			return nil, err
		}
	}
	table, ok := schema.(*glua.LTable)
	if !ok {
		return nil, fmt.Errorf("it is a %s, not a table", schema.Type())
	}
	properties := table.RawGetString("properties")
	kind := table.RawGetString("type")
	if first, _ := table.Next(glua.LNil); kind == glua.LNil && (properties != glua.LNil || first == glua.LNil) {
		table.RawSetString("type", glua.LString("object"))
	} else if kind != glua.LString("object") {
		return nil, errors.New(`it must have type = "object", and the arguments under properties`)
	}
	if properties == glua.LNil {
		table.RawSetString("properties", c.newObject(0))
	}
	return (&encoder{call: c, schema: true}).run(table)
}

// invoke calls a tool with arguments that fit its schema.
func (c *call) invoke(name string, raw json.RawMessage) (tools.Result, error) {
	e := c.entries[name]
	if e == nil {
		return tools.Result{}, fault.New(fault.Failed, "%s was listed, but this run's top-level code did not declare it", name).
			At(fault.Pos{File: File}).WithHint("declare the same tools whatever the time and the environment")
	}
	decoded, err := c.decode(string(raw))
	fields, ok := decoded.(*glua.LTable)
	if !ok {
		return tools.Result{}, errors.Join(tools.ErrArguments, err)
	}
	args := []glua.LValue{fields}
	if !e.explicit {
		args = args[:0]
		for _, name := range parameters(e.fn) {
			args = append(args, fields.RawGetString(name))
		}
	}
	results, thrown := c.protect(e.fn, args...)
	if thrown != nil {
		return tools.Result{}, c.failure(thrown)
	}
	results = append(results, glua.LNil, glua.LNil)
	value, why := results[0], results[1]
	if glua.LVIsFalse(value) && why != glua.LNil {
		return tools.Result{}, errors.New(c.explain(why))
	}
	if text, ok := value.(glua.LString); ok {
		return tools.Result{Text: string(text)}, nil
	}
	text, err := c.encode(value)
	if err != nil {
		return tools.Result{}, fault.New(fault.Failed, "the result of %s: %w", name, err).At(e.pos)
	}
	return tools.Result{Text: string(text), JSON: true}, nil
}
