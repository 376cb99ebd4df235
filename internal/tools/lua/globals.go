package lua

import (
	"errors"
	"io/fs"
	"strings"

	glua "github.com/yuin/gopher-lua"

	"praison/internal/fault"
)

// openGlobals sets up the base library. Other libraries and the host modules are built when a script first names them.
func (st *state) openGlobals() {
	globals := stock(st, glua.OpenBase)
	for _, name := range [...]string{"_printregs", "module", "newproxy", "_GOPHER_LUA_VERSION"} {
		globals.RawSetString(name, glua.LNil)
	}
	st.fill(globals,
		member{"error", luaError}, member{"assert", luaAssert}, member{"pcall", luaPcall}, member{"xpcall", luaXpcall},
		member{"tonumber", luaTonumber}, member{"tostring", luaTostring},
		member{"load", luaLoad}, member{"loadstring", luaLoad}, member{"require", luaRequire},
		member{"dofile", absent("dofile", "use require")}, member{"loadfile", absent("loadfile", "use require")},
		member{"print", luaLog}, member{"log", luaLog}, member{"sleep", inCall(luaSleep)}, member{"tool", declareTool},
	)
	next := st.root.NewFunction(luaNext)
	globals.RawSetString("next", next)
	st.fill(globals, member{"rawset", luaRawset}, member{"pairs", func(_ *call, L *glua.LState) int {
		return push(L, next, L.CheckTable(1), glua.LNil)
	}})
	takesNumbers(globals, "unpack", 2, 3)
	globals.Metatable = st.library(member{"__index", func(c *call, L *glua.LState) int {
		return push(L, c.builtin(L.Get(2).String()))
	}})
	globals.Metatable.(*glua.LTable).RawSetString("__metatable", glua.LFalse)
	st.root.SetMetatable(glua.LString(""), st.library(append(arithmetic(), member{"__index", func(c *call, L *glua.LState) int {
		return push(L, L.GetTable(c.builtin("string"), L.Get(2))) // the library then takes this function's place
	}})...))
}

// stock opens one of gopher-lua's own libraries.
func stock(st *state, open glua.LGFunction) *glua.LTable {
	open(st.root)
	defer st.root.SetTop(0)
	return st.root.CheckTable(st.root.GetTop())
}

// builder returns what builds a library or a host module, or nil for any other name.
func builder(name string) func(*state) glua.LValue {
	switch name {
	case "string":
		return stringLibrary
	case "table":
		return tableLibrary
	case "math":
		return mathLibrary
	case "os":
		return osLibrary
	case "io":
		return ioLibrary
	case "coroutine":
		return coroutineLibrary
	case "debug":
		return debugLibrary
	case "json":
		return jsonModule
	case "http":
		return httpModule
	case "fs":
		return fsModule
	case "sh":
		return shModule
	case "sql":
		return sqlModule
	case "env":
		return envModule
	case "md":
		return markdownModule
	case "re":
		return reModule
	case "tools":
		return toolsModule
	}
	return nil
}

// builtin returns a library or a host module, or nil. It becomes a global unless the script has taken its name.
func (st *state) builtin(name string) glua.LValue {
	build := builder(name)
	if build == nil {
		return glua.LNil
	}
	globals := st.root.G.Global
	own := globals.RawGetString(name)
	if st.modules[name] == nil {
		globals.RawSetString(name, glua.LNil) // stock would add to what it finds there
		st.modules[name] = build(st)
	}
	if own == glua.LNil {
		own = st.modules[name]
	}
	globals.RawSetString(name, own)
	return st.modules[name]
}

// absent stands for a standard function that would get past the guard.
func absent(name, instead string) host {
	return func(c *call, L *glua.LState) int {
		c.raise(L, fault.New(fault.Failed, "%s is not available", name).WithHint("%s", instead))
		return 0
	}
}

func luaPcall(c *call, L *glua.LState) int {
	results, thrown := c.protect(L.CheckAny(1), arguments(L, 2)...)
	if thrown == nil {
		return push(L, glua.LTrue) + push(L, results...)
	}
	if c.ctx.Err() != nil {
		L.Error(thrown, 0) // a timeout cannot be caught
	}
	return push(L, glua.LFalse, thrown)
}

func luaXpcall(c *call, L *glua.LState) int {
	handler := L.CheckFunction(2)
	L.Remove(2)
	n := luaPcall(c, L)
	if L.Get(-n) == glua.LFalse {
		L.Insert(handler, L.GetTop())
		L.Call(1, 1)
	}
	return n
}

// luaLoad is load(text, name, mode, environment).
func luaLoad(_ *call, L *glua.LState) int {
	compiled, err := compile(L.OptString(2, "(load)"), L.CheckString(1))
	if err != nil {
		return push(L, glua.LNil, glua.LString(err.Error()))
	}
	fn := L.NewFunctionFromProto(compiled.proto)
	fn.Env = L.OptTable(4, fn.Env)
	return push(L, fn)
}

func luaRequire(c *call, L *glua.LState) int {
	name := L.CheckString(1)
	if module := c.builtin(name); module != glua.LNil {
		return push(L, module)
	}
	found, err := c.source.module(name)
	c.check(L, err)
	switch module := c.modules[found.name]; module {
	case nil:
	case glua.LNil:
		L.RaiseError("the module %q requires itself", name)
	default:
		return push(L, module)
	}
	// A module's top level may not wait either, so no other call can find it half loaded.
	ready := c.ready
	c.modules[found.name], c.ready = glua.LNil, false
	results, thrown := c.protect(c.instance(found), glua.LString(name))
	c.ready = ready
	if thrown != nil {
		delete(c.modules, found.name)
		L.Error(thrown, 0)
	}
	c.modules[found.name] = glua.LTrue
	if len(results) > 0 && results[0] != glua.LNil {
		c.modules[found.name] = results[0]
	}
	return push(L, c.modules[found.name])
}

// module finds a.b as a/b.lua or a/b/init.lua.
func (s *Source) module(name string) (*chunk, error) {
	path := strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(name, "./"), ".lua"), ".", "/")
	if !fs.ValidPath(path) || strings.ContainsAny(path, `\:`) {
		return nil, fault.New(fault.Failed, "the module %q is outside the folder of %s", name, File)
	}
	for _, file := range [...]string{path + ".lua", path + "/init.lua"} {
		if found, err := s.chunk(file); !errors.Is(err, fs.ErrNotExist) {
			return found, err
		}
	}
	return nil, fault.New(fault.Failed, "there is no module %q", name).WithHint("put %s.lua beside %s", path, File)
}
