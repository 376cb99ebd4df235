package python

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"praison/internal/fault"
	"praison/internal/testenv"
	"praison/internal/tools"
)

func canonical(t *testing.T, raw []byte) string {
	var value any
	must(t, json.Unmarshal(raw, &value))
	text, err := json.Marshal(value)
	must(t, err)
	return string(text)
}

// listsAsItLoads checks that reading a file tells what importing it does.
func listsAsItLoads(t *testing.T, f *fixture) {
	listing, err := f.List(t.Context())
	must(t, err)
	equal(t, len(listing.Unknown), 0)
	opened, err := f.Open(t.Context(), nil)
	must(t, err)
	equal(t, len(listing.Tools), len(opened))
	for _, tool := range opened {
		i := slices.IndexFunc(listing.Tools, func(listed *tools.Tool) bool { return listed.Name == tool.Name })
		if i < 0 {
			t.Fatalf("%s is not listed", tool.Name)
		}
		listed := listing.Tools[i]
		equal(t, listed.Description, tool.Description)
		equal(t, listed.Effects, tool.Effects)
		equal(t, listed.Pos, tool.Pos)
		equal(t, listed.Code, tool.Code)
		equal(t, canonical(t, listed.Schema()), canonical(t, tool.Schema()))
		text, _ := f.sources()
		for _, name := range append(tool.Also, tool.Name) {
			if !text.mention(name) {
				t.Errorf("the text of the file does not show %s", name)
			}
		}
	}
}

func TestStyles(t *testing.T) {
	f := load(t, "testdata/styles")
	listsAsItLoads(t, f)
	run := f.newRun()
	for _, c := range [][3]string{
		{"order", `{"items":[{"name":"tea","size":"l"}],"when":"2026-01-02"}`, `{"size":"LARGE","day":4,"rest":[null,"slow",3],"first":{"name":"tea","size":"l","tags":[]}}`},
		{"shapes", `{"pair":[1,2],"at":{"x":1},"by":{"a":"s"},"word":"w"}`, `["tuple",1.0,"SMALL",[1,3],null,1180591620717411303424,"é<"]`},
		{"later", `{"text":"{a"}`, `{a`},
		{"price", `{"name":"tea"}`, `2`},
		{"shout", `{"text":"a"}`, `A`},
		{"double", `{"n":"2"}`, `4`},
		{"triple", `{"n":2}`, `6`},
		{"times_three", `{"n":2}`, `6`},
		{"lookup", `{"order_id":7}`, `order 7`},
		{"Order Lookup", `{"order_id":"007"}`, `order 007`},
		{"weather", `{"city":"Oslo"}`, `sunny in Oslo`},
		{"WeatherTool", `{"city":"Oslo"}`, `sunny in Oslo`},
		{"time_now", `{}`, `noon`},
		{"half", `{"n":"3"}`, `1.5`},
		{"GreetTool", `{"who":"Al"}`, `hi Al`},
		{"greet_someone", `{"who":"Al"}`, `hi Al`},
		{"minus", `{"a":3,"b":1}`, `2`},
		{"echo", `{"text":"x"}`, `{"said":"x"}`},
		{"short", `{"output":"abc"}`, `[true,"ABC"]`},
		{"short", `{"output":"abcdefg"}`, `[false,"too long"]`},
		{"_private", `{}`, `error: no tool _private`},
		{"field", `{}`, `error: no tool field`},
	} {
		equal(t, f.call(run, c[0], c[1]), c[2])
	}
	order, err := f.resolve("order")
	must(t, err)
	equal(t, order.Description, "Place an order.\n\nReturns:\n    The receipt")
	equal(t, canonical(t, order.Schema()), canonical(t, []byte(`{"type":"object","required":["items","when"],"properties":{
		"items":{"type":"array","description":"What to order, one entry each","items":{"type":"object","required":["name"],"properties":{
			"name":{"type":"string"},"size":{"type":"string","enum":["s","l"],"default":"s"},"tags":{"type":"array","items":{"type":"string"}}}}},
		"when":{"type":"string","format":"date","description":"The day"},"note":{"type":"string"},
		"speed":{"type":"string","enum":["slow","fast"],"default":"slow"},"count":{"type":"integer","default":3}}}`)))
	if _, err := os.Stat("testdata/styles/__pycache__"); err == nil {
		t.Error("the recipe's folder has a __pycache__")
	}
}

func TestPydantic(t *testing.T) {
	f := load(t, "testdata/models")
	missing, err := Missing(t.Context(), f.options, []string{"pydantic>=2", "praisonaiagents", "json", "no-such-package"}, true)
	must(t, err)
	if len(missing) == 2 {
		testenv.Missing(t, "pydantic is not installed")
	}
	equal(t, missing[0], "no-such-package")
	listsAsItLoads(t, f)
	run := f.newRun()
	equal(t, f.call(run, "ship", `{"to":{"city":"A"}}`), `{"city":"A","floor":null}`)
	contains(t, f.call(run, "ship", `{"to":{"city":"A"},"boxes":0}`), "invalid arguments")
	equal(t, f.call(run, "find", `{"query":"x"}`), "found x 2")

	class, err := f.Class(t.Context(), "Report")
	must(t, err)
	checker, err := tools.NewChecker(class.Asked)
	must(t, err)
	contains(t, checker.Check([]byte(`{"title":"A","address":{}}`)), "city")
	_, objection, err := class.Build(t.Context(), run, `{"title":"a","address":{}}`)
	must(t, err)
	equal(t, objection, "title: Value error, needs a capital; address.city: Field required")
	_, err = f.Class(t.Context(), "Nothing")
	equal(t, fault.StatusOf(err), fault.Invalid)
}

func TestCrewModules(t *testing.T) {
	f := load(t, folder(t, "src/shop/__init__.py", "", "src/shop/rates.py", "RATE = 2\n", "src/shop/tools/custom_tool.py", `
from crewai.tools import BaseTool
from shop.rates import RATE
from .. import rates

class Convert(BaseTool):
    name: str = "Convert money"
    description: str = "Convert."
    def _run(self, amount: int):
        return amount * RATE * rates.RATE

class NeedsKey(Convert):
    name: str = "needs_key"
    key: str
    def __init__(self, key): pass
`), func(o *Options) {
		o.Label, o.Roots, o.Files = "crew", []string{"src"}, []string{"src/shop/tools/custom_tool.py"}
	})
	equal(t, f.call(f.newRun(), "Convert", `{"amount":3}`), "12")
	tool, err := f.resolve("Convert")
	must(t, err)
	equal(t, tool.Pos.String(), filepath.FromSlash("crew/src/shop/tools/custom_tool.py:6"))
	_, err = f.resolve("NeedsKey")
	contains(t, err, "NeedsKey", "'key'")
}

func TestBuiltinsUnderPraisonAINames(t *testing.T) {
	f := load(t, folder(t, "tools.py", `
from praisonaiagents.tools.web_crawl import web_crawl
from praisonaiagents.tools import read_file, list_files, web_crawl as crawl
from praisonaiagents.tools.file_tools import write_file
TOOLS = [read_file]

def files():
    return [
        write_file("d[1]/a.txt", "one\ntwo\nthree\n"), write_file("d[1]/deep/b.txt", ""), write_file("../out.txt", "x"),
        read_file("d[1]/a.txt", line_numbers=False), read_file(filepath="d[1]/a.txt", offset=2, limit=1),
        [(f["name"], f["size"]) for f in list_files("d[1]")], list(list_files("none")[0]),
        read_file("none").startswith("Error reading file none"), callable(crawl),
    ]
`), func(o *Options) { o.Env = env("VIRTUAL_ENV", "") })
	equal(t, f.call(f.newRun(), "files", `{}`), `[true,true,false,"one\ntwo\nthree\n",`+
		`"     2\ttwo\n... (showing lines 2-2 of 3; call again with offset=3 for more)",[["a.txt",14]],["error"],true,true]`)
	contains(t, f.told(), "--workspace")
	equal(t, f.call(f.newRun(), "read_file", `{}`), "error: no tool read_file") // the built-in itself is what resolves
}

func TestInstalledPackage(t *testing.T) {
	site := folder(t, "praisonai_tools/__init__.py", `
__all__ = ["add", "broken"]
def __getattr__(name):
    if name == "broken":
        import absent_dependency
    if name == "add":
        return lambda a=1, b=2: a + b
    raise AttributeError(name)
`)
	f := load(t, folder(t), func(o *Options) { o.Env = env("PYTHONPATH", site) })
	source := Installed(f.options)
	defer source.Close()
	listing, err := source.List(t.Context())
	must(t, err)
	equal(t, len(listing.Unknown), 1)
	registry := tools.NewRegistry(source)
	found, err := registry.Open(t.Context(), []string{"add", "typo"})
	must(t, err)
	equal(t, len(found), 1)
	result, err := f.newRun().Call(t.Context(), found["add"][0], []byte(`{"a":5}`))
	must(t, err)
	equal(t, result.Text, "7")
	_, err = registry.Open(t.Context(), []string{"broken"})
	equal(t, fault.StatusOf(err), fault.MissingDeps)
	contains(t, err, "absent_dependency")

	absent := Installed(Options{Dir: folder(t), Env: env()})
	defer absent.Close()
	list, err := absent.Open(t.Context(), []string{"tavily_search"})
	must(t, err)
	equal(t, len(list), 0)
}

func TestPatternsThatOnlyPythonReads(t *testing.T) {
	f := load(t, folder(t, "tools.py", `from types import SimpleNamespace as Rule
from typing import Annotated
def greet(name: Annotated[str, Rule(pattern=r"^(?!admin)\w+$")]): return name
`))
	run := f.newRun()
	equal(t, f.call(run, "greet", `{"name":"José"}`), "José")
	contains(t, f.call(run, "greet", `{"name":"admin"}`), "error: ", "does not match")
}

func TestAsyncGenerator(t *testing.T) {
	f := load(t, folder(t, "tools.py", "async def pages():\n    yield 1\n    yield 2\n"))
	equal(t, f.call(f.newRun(), "pages", `{}`), "[1,2]")
}

func TestDeclaringThatAToolOnlyReads(t *testing.T) {
	f := load(t, folder(t, "tools.py", `from crewai.tools import BaseTool, tool
def plain():
    """Look it up.

    :readonly:
    """
@tool("decorated")
def decorated():
    """Look it up.
    :readonly:
    """
class Documented(BaseTool):
    """:readonly:"""
    name: str = "documented"
    description: str = "Look it up."
    def _run(self): pass
class Hinted(BaseTool):
    name: str = "hinted"
    description: str = "Look it up."
    annotations: dict = {"readOnlyHint": True}
    def _run(self): pass
class Denied(Hinted):
    name: str = "denied"
    annotations: dict = {"readOnlyHint": "false"}
def get_only():
    """This is not :readonly: at all."""
`))
	listsAsItLoads(t, f)
	for name, reads := range map[string]bool{"plain": true, "decorated": true, "documented": true, "hinted": true, "denied": false, "get_only": false} {
		tool, err := f.resolve(name)
		must(t, err)
		if reads {
			equal(t, tool.Effects, tools.Reads)
			equal(t, tool.Description, "Look it up.")
		} else {
			equal(t, tool.Effects, tools.Changes)
		}
	}
}
