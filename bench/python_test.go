package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"praison/internal/llm/llmtest"
	"praison/internal/testenv"
)

// BenchmarkPythonOverLua compares what 50 rounds on a Python tool cost over Lua with their budget:
// one start of the interpreter, and 1 ms a call. The goal is a ratio of at most 1.
func BenchmarkPythonOverLua(b *testing.B) {
	const rounds = 50
	const agents = `
roles:
  adder:
    role: Adder
    goal: Add
    backstory: Exact
    max_iter: 100
    tools: [add]
    tasks: {sum: {description: Add, expected_output: A sum}}
`
	interpreter := process{argv: []string{testenv.Need(b, "python3"), "-c", "pass"}}
	dir := folder(b, map[string]string{
		"py/agents.yaml": agents, "py/tools.py": "total = 0\ndef add(n: int) -> int:\n    'Add.'\n    global total\n    total += n\n    return total\n",
		"lua/agents.yaml": agents, "lua/tools.lua": "local total = 0\n--- Add.\n---@param n integer\nfunction add(n) total = total + n; return total end\n",
	})
	model := llmtest.Start(b, llmtest.Rounds(rounds, 1, "add", `{"n":1}`))
	python := praison(b, dir, model.URL, "recipe", "run", "./py", "--json")
	if result := python.output(b); !strings.Contains(strings.ReplaceAll(result, " ", ""), `"tool_calls":50,"tool_errors":0`) {
		b.Fatalf("the calls did not all work: %s", result)
	}
	ms := race(b, 15, python.runner(b), praison(b, dir, model.URL, "recipe", "run", "./lua", "--json").runner(b), interpreter.runner(b))
	b.ReportMetric(ms[0]-ms[1], "ms-over-lua")
	b.ReportMetric((ms[0]-ms[1])/(ms[2]+rounds), "x-budget")
}

// BenchmarkPythonBatchMemory measures the proportional set size of praison and all its processes, while each of 100 rows
// has called a Python tool that keeps state and is waiting for the model. The goal is under 500 MB where Python can fork.
func BenchmarkPythonBatchMemory(b *testing.B) {
	if runtime.GOOS != "linux" {
		b.Skip("it reads /proc")
	}
	testenv.Need(b, "python3")
	const tool = "seen = []\ndef note(n: int) -> int:\n    'Note.'\n    seen.append(n)\n    return len(seen)\n"
	for name, imports := range map[string]string{
		"plain":      "",
		"pydantic":   "from pydantic import BaseModel\nclass Order(BaseModel):\n    id: int\n",
		"unforkable": "held = open(__file__)\n",
	} {
		b.Run(name, func(b *testing.B) {
			var waiting atomic.Int32
			var megabytes float64
			measured, ask := make(chan struct{}), llmtest.Rounds(1, 1, "note", `{"n":1}`)
			model := llmtest.Start(b, func(request *llmtest.Request) llmtest.Reply {
				if request.Last() != "1" {
					return ask(request)
				}
				if waiting.Add(1) == batchJobs {
					megabytes = descendantsMB(os.Getpid())
					close(measured)
				}
				select {
				case <-measured:
				case <-b.Context().Done():
				}
				return llmtest.Reply{Text: batchAnswer}
			})
			p := batchOf(b, model.URL, batchJobs, "--jobs", strconv.Itoa(batchJobs), "--timeout", "2m")
			p.argv[slices.Index(p.argv, "./r")] = folder(b, map[string]string{"tools.py": imports + tool,
				"agents.yaml": "agents: {clerk: {instructions: Help, tools: [note]}}\nsteps: [{agent: clerk, action: '{{question}}'}]"})
			rowsPerSecond(b, p, batchJobs)
			b.ReportMetric(megabytes, "MB-pss")
		})
	}
}

// descendantsMB adds up the proportional set size of all the processes under one.
func descendantsMB(pid int) (total float64) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // a thread may have ended
		for field := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(field)
			memory, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", child))
			_, size, _ := strings.Cut(string(memory), "\nPss:")
			var kb float64
			_, _ = fmt.Sscan(size, &kb)
			total += kb/1024 + descendantsMB(child)
		}
	}
	return total
}
