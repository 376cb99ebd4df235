package python

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"praison/internal/fault"
	"praison/internal/testenv"
)

func TestMentioningANameDoesNotTakeIt(t *testing.T) {
	const mentions = `"""Uses grep.
def grep(): in a string
"""
from glob import glob
from vendor import web_crawl, fetch as edit_file
from praisonaiagents.tools import read_file  # def ls():
class Client:
    def search_web(self, query): return 'write_file'
def mine(): pass
`
	site := folder(t, "vendor.py", "def web_crawl(): pass\ndef fetch(): pass\n")
	f := load(t, folder(t, "tools.py", mentions), func(o *Options) { o.Env = env("PYTHONPATH", site) })
	list, err := f.Open(t.Context(), []string{"delete_file", "read", "min"})
	must(t, err)
	equal(t, len(list)+len(f.processes.all), 0)

	others := []string{"grep", "glob", "read_file", "ls", "search_web", "write_file", "web_crawl"}
	list, err = f.Open(t.Context(), append(others, "edit_file"))
	must(t, err)
	equal(t, len(list), 1)
	equal(t, list[0].Name, "edit_file")

	broken := reload(t, folder(t, "tools.py", mentions)) // without the vendor's package
	list, err = broken.Open(t.Context(), others)
	must(t, err)
	equal(t, len(list), 0)
	_, err = broken.resolve("mine")
	equal(t, fault.StatusOf(err), fault.MissingDeps)
}

func TestCodeCoversAllThatAToolCanImport(t *testing.T) {
	testenv.Need(t, "python3")
	t.Parallel()
	files := []string{
		"tools.py", "import importlib\nimportlib.import_module('plug' + 'in')\ndef go():\n    import os, lib.late as l\n",
		"plugin.py", "", "lib/__init__.py", "", "lib/late.py", "from . import (\n  deep,\n)\n", "lib/deep.py", "",
		"unrelated.py", "",
	}
	code := func(edit ...string) string {
		tool, err := reload(t, folder(t, append(files, edit...)...)).resolve("go")
		must(t, err)
		return tool.Code
	}
	before := code()
	for pair := range slices.Chunk(files, 2) {
		if same := code(pair[0], pair[1]+"x = 1\n") == before; same != (pair[0] == "unrelated.py") {
			t.Errorf("after an edit of %s, the digest is the same: %v", pair[0], same)
		}
	}
}

func TestNamesKnownOnlyAtRunTime(t *testing.T) {
	site := folder(t, "vendor_tools.py", "def fetch(): return 'fetched'\n")
	f := load(t, folder(t, "tools.py", `from omnicoreagent import ToolRegistry
from vendor_tools import fetch
tools = ToolRegistry()
for unit in ("km", "mi"):
    tools.register_tool("to_" + unit)(lambda unit=unit: unit)
`), func(o *Options) { o.Env = env("PYTHONPATH", site, "VIRTUAL_ENV", "") })
	listing, err := f.List(t.Context())
	must(t, err)
	contains(t, listing.Unknown, "tools.py:2 fetch is imported from vendor_tools", "tools.py:4 this code can add tools")
	run := f.newRun()
	equal(t, f.call(run, "to_mi", `{}`), "mi")
	equal(t, f.call(run, "fetch", `{}`), "fetched")
}

func TestListingRunsNothing(t *testing.T) {
	mark := filepath.Join(folder(t), "ran")
	touch := fmt.Sprintf("open(%q, 'w')", mark)
	bomb := "a0 = [1, 1]\n"
	for i := range 60 {
		bomb += fmt.Sprintf("a%d = [a%d, a%d]\n", i+1, i, i)
	}
	dir := folder(t, "tools.py", strings.ReplaceAll(`
import helper, typing
from pathlib import Path
TOUCH
Path(`+fmt.Sprintf("%q", mark)+`).touch()
Alias = typing.List["""TOUCH"""]
@TOUCH
def tool(a: TOUCH, b: """TOUCH""", c: Alias, d=TOUCH): pass
class C(TOUCH):
    x = TOUCH
`+bomb+"def big(x=a60): pass\n", "TOUCH", touch),
		"helper.py", touch, "json.py", touch, "sitecustomize.py", touch, ".venv/bin/python", "#!/bin/sh\ntouch "+mark)
	f := load(t, dir, func(o *Options) { o.Env = env("PYTHONPATH", dir, "PATH", dir+"/.venv/bin") })
	listing, err := f.List(t.Context())
	must(t, err)
	equal(t, len(listing.Tools), 2)
	for _, path := range []string{mark, filepath.Join(dir, "__pycache__")} {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("listing made %s", path)
		}
	}
}

func TestFilesThatCannotLoad(t *testing.T) {
	const tool = "def go(): pass\n"
	for name, c := range map[string]struct {
		text   string
		status fault.Status
		want   string
		listed bool // a listing says so too
	}{
		"syntax":   {tool + "def broken(:\n", fault.Invalid, "tools.py:2: SyntaxError", true},
		"utf-16":   {"\xff\xfed\x00e\x00f\x00", fault.Invalid, "save it as UTF-8", true},
		"raises":   {tool + "1 / 0\n", fault.Invalid, "tools.py:2: ZeroDivisionError", false},
		"module":   {tool + "import not_there\n", fault.MissingDeps, "tools.py:2: No module named 'not_there'", false},
		"variable": {tool + "import os\nos.environ['SHOP_KEY']\n", fault.MissingDeps, "tools.py:3: the environment variable SHOP_KEY", false},
		"part":     {tool + "from praisonaiagents import DeepResearchAgent\n", fault.MissingDeps, "'praisonaiagents', which DeepResearchAgent needs", false},
		"class":    {"from crewai import Agent\ndef go():\n    Agent()\n", fault.MissingDeps, "tools.py:3: go: No module named 'crewai'", false},
		"built-in": {tool + "from praisonaiagents.tools import read_file\nread_file('a')\n", fault.Invalid, "tools.py:3: read_file cannot be called on import", false},
		"agent":    {"from praisonaiagents import Agent\n" + tool + "a = Agent(tools=[go])\nprint(a.start('hi'))\n", fault.Invalid, "tools.py:4: a.start() starts an agent", true},
		"main": {
			"import asyncio\nfrom omnicoreagent import OmniCoreAgent\n" + tool + "async def main():\n    a = OmniCoreAgent()\n    await a.run('hi')\nasyncio.run(main())\n",
			fault.Invalid, "tools.py:6: a.run() starts an agent", true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := load(t, folder(t, "tools.py", c.text), func(o *Options) { o.Env = env("VIRTUAL_ENV", "") })
			_, err := f.resolve("go")
			equal(t, fault.StatusOf(err), c.status)
			contains(t, err, c.want)
			if c.listed {
				_, err = f.List(t.Context())
				contains(t, err, c.want)
			}
		})
	}
}

func TestLazyImportsWarnForListedTools(t *testing.T) {
	f := load(t, folder(t, "tools.py", "\ufeffdef _client():\r\n    import json, absent_one\r\ndef listed(): _client()\r\ndef other():\r\n    import absent_two\r\n"))
	contains(t, f.call(f.newRun(), "listed", `{}`), "tools.py:2: No module named 'absent_one'")
	equal(t, f.told(), filepath.FromSlash("r/tools.py")+":2: listed imports absent_one when it is called, and that is not installed")
}

func TestNoImportFromTheCurrentFolder(t *testing.T) {
	f := load(t, folder(t, "tools.py", "import os\ndef where(): return os.getcwd()\ndef stranger():\n    import planted\n"),
		func(o *Options) { o.Env = env("PYTHONPATH", "."+string(os.PathListSeparator)) })
	must(t, os.WriteFile(filepath.Join(f.workspace, "planted.py"), nil, 0o600))
	run := f.newRun()
	equal(t, f.call(run, "where", `{}`), f.workspace)
	contains(t, f.call(run, "stranger", `{}`), "No module named 'planted'")
}

func TestInterpreterOrder(t *testing.T) {
	own, active := folder(t, ".venv/bin/python", "#!/bin/sh\n"), folder(t, "bin/python", "#!/bin/sh\n")
	for dir, want := range map[string]string{own: own + "/.venv/bin/python", active: active + "/bin/python"} {
		program, err := Interpreter(Options{Dir: dir, Env: env("VIRTUAL_ENV", active)})
		must(t, err)
		equal(t, program, want)
	}
	_, err := Interpreter(Options{Dir: folder(t, ".venv/pyvenv.cfg", ""), Env: env()})
	equal(t, fault.StatusOf(err), fault.MissingDeps)
}

func TestDamagedCacheIsReplaced(t *testing.T) {
	cache, dir := folder(t), folder(t, "tools.py", "def go(): return 'went'\n")
	cached := func(o *Options) { o.Cache = cache }
	f := load(t, dir, cached)
	equal(t, f.call(f.newRun(), "go", `{}`), "went")
	files, err := filepath.Glob(filepath.Join(cache, "python", "*"))
	must(t, err)
	equal(t, len(files), 1)
	must(t, os.Truncate(files[0], 1000))
	for range 2 {
		f = reload(t, dir, cached)
		equal(t, f.call(f.newRun(), "go", `{}`), "went")
	}
}
