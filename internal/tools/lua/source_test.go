package lua

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"praison/internal/fault"
	"praison/internal/tools"
)

func TestLoadErrors(t *testing.T) {
	for code, want := range map[string]string{
		"\nfunction f(\n  return":      `:3: syntax error near "return"`,
		"function f()\n  return 1\n\n": ":2: syntax error at the end of the file",
		"x = 1 != 2":                   "Lua writes ~= and not",
		"x = 7 // 2":                   "this is Lua 5.1",
		"\nbreak":                      ":2: no loop to break",
		"x = " + strings.Repeat("-(", 6000) + "y" + strings.Repeat(")", 6000): "nests deeper",
		strings.Repeat(" ", maxSource+1):                                      "larger than 2 MiB",
		"\nlocal x = nil + 1":                                                 ":2: cannot perform add",
		"---@param x strnig\nfunction f(x) end":                               `:1: unknown type "strnig"; did you mean "string"?`,
		"---@param namr string\nfunction f(name) end":                         `:1: f has no parameter "namr"; did you mean "name"?`,
		"---@readonyl\nfunction f() end":                                      "did you mean @readonly?",
		"---@parm x string\nfunction f(x) end":                                ":1: unknown annotation @parm",
		"---@param x fun()\nfunction f(x) end":                                "make it local",
		"---@param x {a: string\nfunction f(x) end":                           `:1: the type lacks a "}"`,
		"tool { name = 'a', rum = print }":                                    `:1: unknown option "rum"; did you mean "run"?`,
		"tool { name = 'a b', run = print }":                                  `:1: "a b" cannot name a tool`,
		"tool { name = 'a' }":                                                 "needs run",
		"function a() end\ntool{name='a',run=print}":                          ":1: the tool a is already declared at tools.lua:2",
		"tool{name='a',run=log,input_schema={q={}}}":                          `must have type = "object"`,
		"tool{name='a',run=log,input_schema='{'}":                             "not JSON",
		"tool{name='a',run=log,input_schema={type='object',required=3}}":      "schema of a is not valid",
		"local h = 'Bearer ' .. env.get('SHOP_KEY')":                          "read them inside the tool",
		"\nfs.write('x', 'y')":                                                ":2: top-level code cannot wait or do I/O",
		"sql.open('x.db', {write=true}):exec('SELECT 1')":                     "top-level code cannot",
		"sh.run{'true'}":                                                      "top-level code cannot",
		"http.get('x')":                                                       "top-level code cannot",
		"tools.call('ls')":                                                    "top-level code cannot",
		"sleep(100)":                                                          "top-level code cannot",
	} {
		_, err := open(t, code)
		if fault.StatusOf(err) != fault.Invalid || !strings.HasPrefix(err.Error(), filepath.Join("demo", File)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gave %v; want %q", code, err, want)
		}
	}
}

func TestEndlessTopLevel(t *testing.T) {
	source := newRig(t, "\nwhile true do pcall(string.find, ('a'):rep(99), ('a*'):rep(20) .. 'b') end").source
	source.limit = 50 * time.Millisecond
	_, err := source.List(t.Context())
	if fault.StatusOf(err) != fault.Invalid || !strings.Contains(err.Error(), "did not load within 50ms") {
		t.Errorf("got %v", err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "--- Grüßen.\n---@param name string\nfunction greet(name)\n  return [[Grüß\ndich ]] .. name\nend\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	must(t, err)
	want := newRig(t, clean).tool("greet")
	for _, code := range []string{"\uFEFF" + clean, windows, wide} {
		r := newRig(t, code)
		if got := r.tool("greet"); got.Description != "Grüßen." || got.Code != want.Code || got.Pos != want.Pos {
			t.Errorf("%q gave %+v", code, got)
		}
		r.expect("greet", `{"name":"日本"}`, "Grüß\ndich 日本")
	}
}

func TestEscapes(t *testing.T) {
	newRig(t, `-- don't
function f() return "\x411\u{e9} \\x41 \"" .. [[ "\x41" ]] .. '\u{1F600}' end`).expect("f", "{}", `A1é \x41 " "\x41" 😀`)
}

func TestResultsAndErrors(t *testing.T) {
	r := newRig(t, `
function text() return '{"a"' end
function none() end
function no() return false end
function why() return nil, "no such order" end
function why_not() return false, { code = 4 } end
function raised() error("sold out") end
function raised_table() error({ code = 5 }) end
function crashed(x) return x.y.z end
function refused() return fs.read("../x") end
function passed_on() local _, err = pcall(refused); error("reading: " .. err) end
function handled() local _, err = pcall(refused); return nil, err end
function unwritable() return { f = print } end
function leaks() log("key", env.SHOP_KEY, { 1 }); print(nil); return env.SHOP_KEY end
---@param id integer
---@param tags? string[]
function echo(id, tags) return { id = id, tags = tags } end
tool { name = "same", run = function(args) return args end }
`)
	r.expect("text", "", `{"a"`)
	r.expect("none", "", "null")
	r.expect("no", "", "false")
	r.expect("echo", `{"id":"100","tags":[]}`, `{"id":100,"tags":[]}`)
	r.expect("echo", `{"id":9007199254740993,"tags":null}`, `{"id":"9007199254740993"}`)
	r.expect("same", `{"a":{},"b":9007199254740993,"c":null}`, `{"a":{},"b":9007199254740993,"c":null}`)
	r.expect("leaks", "", "[REDACTED]")
	if got := fmt.Sprint(r.logged); got != "[key sk-0123456789abcdef [1] nil]" { // the run's Log masks it
		t.Errorf("logged %s", got)
	}
	r.expectError("why", "", fault.Invalid, "no such order")
	r.expectError("why_not", "", fault.Invalid, `{"code":4}`)
	r.expectError("raised", "", fault.Invalid, "tools.lua:7: sold out")
	r.expectError("raised_table", "", fault.Invalid, `{"code":5}`)
	r.expectError("crashed", `{"x":"a"}`, fault.Failed, "tools.lua:9: attempt to index")
	r.expectError("refused", "", fault.Denied, "tools.lua:10: ../x is outside the workspace")
	r.expectError("passed_on", "", fault.Denied, "reading: tools.lua:10:")
	r.expectError("handled", "", fault.Invalid, "outside the workspace")
	r.expectError("unwritable", "", fault.Failed, "tools.lua:13: the result of unwritable")
}

func TestStateLastsOneRun(t *testing.T) {
	r := newRig(t, `
local n = 0
local ids = coroutine.wrap(function() for i = 1, 9 do coroutine.yield(i) end end)
local colour = env.get("COLOUR", "none")
function count() n = n + 1; return colour .. n .. ids() end
function fail() n = n + 1; error("x") end`)
	r.expect("count", "", "green11")
	r.expectError("fail", "", fault.Invalid, "x")
	r.expect("count", "", "green32")
	r.newRun(map[string]string{"COLOUR": "red"})
	r.expect("count", "", "red11")
}

func TestCodeCoversModulesThatCallsRequire(t *testing.T) {
	for code, covered := range map[string]bool{
		"function f() return require('lib').n end":      true,
		"function f(name) return require(name).n end":   true,
		"function f() return pcall(require, 'lib') end": true,
		"function f() return require('json') end":       false,
	} {
		a, b := newRig(t, code, "lib.lua", "return {n = 1}"), newRig(t, code, "lib.lua", "return {n = 2}")
		if (a.tool("f").Code != b.tool("f").Code) != covered {
			t.Errorf("%s: an edit of lib.lua counts: %v", code, !covered)
		}
	}
}

func TestReadOnly(t *testing.T) {
	r := newRig(t, `
local db = sql.open("a.db", { write = true })
function prepare() db:exec("CREATE TABLE t AS SELECT 1 AS n"); fs.write("a.txt", "a"); return "done" end
--- Run code.
---@readonly
function try(code) return load("local db = ... return " .. code)(db) end
tool { name = "field", readonly = true, run = print }
---@readonly
tool {
  name = "comment", run = print,
}
function other() return prepare() end`)
	for name, want := range map[string]tools.Effects{"try": tools.Reads, "field": tools.Reads, "comment": tools.Reads, "other": tools.Changes} {
		if got := r.tool(name).Effects; got != want {
			t.Errorf("%s has the effects %b", name, got)
		}
	}
	r.expect("other", "{}", "done")
	try := func(code string) string { return fmt.Sprintf(`{"code": %q}`, code) }
	r.expect("try", try(`fs.read("a.txt") .. db:one("SELECT n FROM t").n .. tools.call("glob", {pattern = "*.txt"})`), "a1a.txt")
	for _, code := range []string{`fs.write("a.txt", "b")`, `fs.append("a.txt", "b")`, `fs.move("a.txt", "b.txt")`, `fs.remove("a.txt")`,
		`http.post("http://localhost:1")`, `tools.call("other")`, `tools.call("delete_file", {path = "a.txt"})`} {
		r.expectError("try", try(code), fault.Denied, "try is declared @readonly")
	}
	r.expectError("try", try(`db:exec("DELETE FROM t")`), fault.Invalid, "not @readonly")
}

func TestAPackageReadsItsOwnFolder(t *testing.T) {
	r := newRig(t, `function make()
  local db = sql.open("made.db", { write = true })
  db:exec("PRAGMA journal_mode = WAL"); db:exec("CREATE TABLE t AS SELECT 7 AS n"); return "made"
end`)
	r.expect("make", "", "made")
	image, err := os.ReadFile(filepath.Join(r.workspace, "made.db"))
	must(t, err)
	r.source = New(fstest.MapFS{"own.db": {Data: image}, "d/note.txt": {Data: []byte("hi")}, File: {Data: []byte(`
local db = sql.open("own.db")
function f() return { db:one("SELECT n FROM t").n, fs.read("d/note.txt"), fs.list("d"), fs.glob("recipe:**/*.txt") } end
function change() return db:exec("DELETE FROM t") end
function out() return fs.read("recipe:../x") end`)}}, "pkg", tools.FromPackage)
	r.expect("f", "", `[7,"hi",["note.txt"],["recipe:d/note.txt"]]`)
	r.expectError("change", "", fault.Invalid, "reading only")
	r.expectError("out", "", fault.Denied, "outside")
}

func TestTimeoutsStopEverything(t *testing.T) {
	for _, body := range []string{
		`while true do end`,
		`while true do pcall(function() while true do end end) end`,
		`return pcall(sleep, 100)`,
		`local function again() return again() end again()`,
		`return coroutine.resume(coroutine.create(function() while true do end end))`,
		`return xpcall(error, function() while true do end end)`,
		`return pcall(string.find, ("a"):rep(99), ("a*"):rep(20) .. "b")`,
		`return sql.open("a.db", {write = true}):query(
			"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i = 1")`,
	} {
		r := newRig(t, "function stuck() "+body+" end function fine() return 'fine' end")
		ctx, cancel := context.WithTimeout(t.Context(), 40*time.Millisecond)
		_, err := r.tool("stuck").Call(ctx, r.run, []byte("{}")) // not through the pipeline, which would leave it behind
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s gave %v", body, err)
		}
		r.expect("fine", "", "fine")
	}
}

func TestRunaways(t *testing.T) {
	for body, want := range map[string]string{
		`local function f() return 1 + f() end f()`:                                                   "tools.lua:2: stack overflow",
		`local t = setmetatable({}, {__index = function(t, k) return t[k] + 1 end}) return t.x`:       "stack overflow",
		`local function f() local _, e = pcall(f); error(e, 0) end f()`:                               "stack overflow",
		`local function f() return coroutine.wrap(f)() + 1 end f()`:                                   "stack overflow",
		`return unpack({}, 1, 1e8)`:                                                                   "stack overflow",
		`local s = "x" while true do s = s .. s end`:                                                  "tools.lua:2: out of memory: a string",
		`local t = { [1999999] = 1 } while true do t[#t + 1] = 1 end`:                                 "tools.lua:2: out of memory: a list",
		`local t = { [1999999] = 1 } while true do table.insert(t, 1) end`:                            "tools.lua:2: out of memory: a list",
		`return ("x"):rep(1e12)`:                                                                      "tools.lua:2: out of memory",
		`local s = ("x"):rep(1e6) return (s:gsub(".", s))`:                                            "out of memory",
		`local s, t = ("x"):rep(1e6), {} for i = 1, 99 do t[i] = s end return table.concat(t)`:        "out of memory",
		`local s, t = ("x"):rep(1e6), {} while true do pcall(function() t[#t + 1] = s .. #t end) end`: "tools.lua:2: out of memory: Lua may use 512 MiB",
	} {
		r := newRig(t, "function wild()\n"+body+" end function fine() return 'fine' end")
		if _, err := r.call("wild", ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v; want %q", body, err, want)
		}
		r.expect("fine", "", "fine")
	}
}
