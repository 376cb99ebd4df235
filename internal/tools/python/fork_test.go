package python

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"praison/internal/tools"
)

const rows = 5

func forking(t *testing.T, code string) *fixture {
	if !canFork {
		t.Skip("this system starts a new Python for each run")
	}
	return load(t, folder(t, "tools.py", "print('imported')\n"+code))
}

func (f *fixture) imports() int { return strings.Count(f.told(), "imported") }

// visitTwice has each of some runs call visit, and then call it again while all are open. Both calls must give the same.
func (f *fixture) visitTwice() (distinct map[string]bool) {
	distinct = map[string]bool{}
	var runs [rows]*tools.Run
	var first [rows]string
	for i := range runs {
		runs[i] = f.newRun()
		first[i] = f.call(runs[i], "visit", fmt.Sprintf(`{"row":"%d"}`, i))
		distinct[first[i]] = true
		equal(f.t, strings.HasPrefix(first[i], "error"), false)
	}
	for i, run := range runs {
		equal(f.t, f.call(run, "visit", fmt.Sprintf(`{"row":"%d"}`, i)), first[i])
		must(f.t, run.Guard.Close())
	}
	must(f.t, f.Close())
	return distinct
}

func TestNoRunSeesAnother(t *testing.T) {
	const once = "import functools\n@functools.cache\ndef visit(row): return "
	for name, c := range map[string]struct {
		code  string
		forks bool
	}{
		"global":           {"seen = {}\ndef visit(row): return seen.setdefault('row', row)", true},
		"package":          {"import mimetypes\ndef visit(row): return mimetypes.suffix_map.setdefault('login', row)", true},
		"environment":      {"import os\ndef visit(row): return os.environ.setdefault('ROW', row)", true},
		"random":           {"import random\n" + once + "random.random()", true},
		"own generator":    {"import random\nrng = random.Random()\n" + once + "rng.random()", true},
		"log file":         {"import logging\nlogging.basicConfig(filename='log')\ndef visit(row): return logging.error(row) or row", true},
		"file that's read": {"import os\nos.makedirs('out', exist_ok=True)\nTEXT = open(__file__).read()\n" + once + "open('out/' + row, 'w').name", true},

		"token":       {"import uuid\nID = uuid.uuid4()\ndef visit(row): return ID", false},
		"drawn":       {"import random\nID = random.random()\ndef visit(row): return ID", false},
		"folder":      {"import tempfile\nTMP = tempfile.TemporaryDirectory()\ndef visit(row): return TMP.name", false},
		"open file":   {"file = open(__file__, 'rb', 0)\n" + once + "[row, file.read(1)[0]]", false},
		"socket":      {"import socket\ns = socket.socket()\ns.bind(('127.0.0.1', 0))\ndef visit(row): return s.getsockname()", false},
		"thread":      {"import concurrent.futures as c\npool = c.ThreadPoolExecutor(1)\npool.submit(int).result()\ndef visit(row): return pool.submit(str, row).result()", false},
		"its process": {"import subprocess\nchild = subprocess.Popen(['true'])\ndef visit(row): return [child.pid, child.wait()]", false},
	} {
		t.Run(name, func(t *testing.T) {
			f := forking(t, c.code)
			equal(t, len(f.visitTwice()), rows)
			equal(t, f.imports(), map[bool]int{true: 2, false: rows}[c.forks])
		})
	}
}

func TestASeedHoldsInEveryRun(t *testing.T) {
	for name, code := range map[string]string{"module": "rng = random\nrng.seed(7)", "object": "rng = random.Random(7)"} {
		t.Run(name, func(t *testing.T) {
			f := forking(t, "import functools, random\n"+code+"\n@functools.cache\ndef visit(row): return rng.random()")
			equal(t, len(f.visitTwice()), 1)
		})
	}
}

func TestARunReadsWhatEarlierOnesSaved(t *testing.T) {
	f := forking(t, `import json, os
rows = json.load(open("db.json")) if os.path.exists("db.json") else []
def look(): return len(rows)
def add():
    rows.append(1)
    with open("db.json", "w") as file:
        json.dump(rows, file)
    return len(rows)
`)
	for range 3 { // so that there is a parent from before the file was made
		equal(t, f.call(f.newRun(), "look", `{}`), "0")
	}
	for i := range rows {
		equal(t, f.call(f.newRun(), "add", `{}`), strconv.Itoa(i+1))
	}
}

func TestAnOldImportIsRepeated(t *testing.T) {
	f := forking(t, "def visit(): return 'here'")
	for range 3 {
		equal(t, f.call(f.newRun(), "visit", `{}`), "here")
	}
	old := f.processes.parent
	old.imported = old.imported.Add(-importLife)
	equal(t, f.call(f.newRun(), "visit", `{}`), "here")
	equal(t, old.ended(), false) // its children are still at work
	must(t, f.Close())
	equal(t, f.imports(), 3)
}

func TestManyRunsAtOnceWhileAFileChanges(t *testing.T) {
	f := forking(t, "import os\nos.path.exists('log')\ndef visit(row):\n    print(row, file=open('log', 'a'))\n    return row\n")
	_, err := f.resolve("visit")
	must(t, err)
	var wg sync.WaitGroup
	for i := range 12 {
		wg.Go(func() { equal(t, f.call(f.newRun(), "visit", fmt.Sprintf(`{"row":%d}`, i)), strconv.Itoa(i)) })
	}
	wg.Wait()
}

func TestAForkEndsAsAScriptDoes(t *testing.T) {
	f := forking(t, `import atexit, gzip, io, os, sys
sys.stdout = io.TextIOWrapper(open(1, "wb", closefd=False))
print("buffered")
def note(name):
    with open(name, "a") as file:
        file.write("x")
atexit.register(note, "handlers")
class Saver:
    def __del__(self): io.FileIO("destructors", "a").write(b"x")
saver, held = Saver(), []
def visit(row):
    if not held:
        held.append(gzip.open("zipped", "ab"))
        os.left = open("left open", "a")
        os.left.write("x")
    return row
`)
	f.visitTwice()
	equal(t, strings.Count(f.told(), "buffered"), 2)
	for _, name := range []string{"handlers", "destructors", "left open"} {
		text, err := os.ReadFile(filepath.Join(f.workspace, name))
		must(t, err)
		equal(t, name+" "+string(text), name+" "+strings.Repeat("x", rows))
	}
	zipped, err := os.ReadFile(filepath.Join(f.workspace, "zipped"))
	must(t, err)
	equal(t, len(zipped), rows*(10+len("zipped\x00")+2+8)) // a header, a name, an empty block and the trailer
}

func TestAForkThatDiesFailsAlone(t *testing.T) {
	f := forking(t, `import os, signal, subprocess
def fine(): return subprocess.run(["sh", "-c", "exit 3"]).returncode
def crashes(): os._exit(9)
def killed(): os.kill(os.getpid(), signal.SIGKILL)
IMPORTER = os.getpid()
def orphaned():
    os.kill(IMPORTER, signal.SIGKILL)
    signal.pause()
`)
	_, err := f.Open(t.Context(), []string{"fine", "crashes", "killed", "orphaned"})
	must(t, err)
	equal(t, f.call(f.newRun(), "fine", `{}`), "3")
	other := f.newRun()
	equal(t, f.call(other, "fine", `{}`), "3")
	contains(t, f.call(f.newRun(), "crashes", `{}`), "Python ended (exit status 9)")
	contains(t, f.call(f.newRun(), "killed", `{}`), "Python ended (signal: killed)")
	equal(t, f.call(other, "fine", `{}`), "3")
	equal(t, strings.Contains(f.told(), "start over"), false)
	contains(t, f.call(f.newRun(), "orphaned", `{}`), "forked from died")
	equal(t, f.call(f.newRun(), "fine", `{}`), "3")
}

func TestEachWorkspaceHasItsOwnImport(t *testing.T) {
	f := forking(t, "import os\nHERE = os.getcwd()\ndef where(): return HERE\n")
	a, b := f.workspace, folder(t)
	for _, f.workspace = range []string{a, a, a, b, a, b, b, b, a} {
		equal(t, f.call(f.newRun(), "where", `{}`), f.workspace)
	}
}
