package python

import (
	"context"
	"encoding/json"
	"sync"
	"testing"
	"time"

	"praison/internal/fault"
	"praison/internal/tools"
)

const trouble = `import asyncio, os, subprocess, sys, time
print("importing")
calls = 0
def count():
    global calls
    calls += 1
    return calls
def fails():
    raise ValueError("no such order")
def exits(): sys.exit(3)
def crashes(): os._exit(9)
def hangs(): time.sleep(600)
async def spins():
    while True: pass
async def waits(): await asyncio.sleep(600)
def noisy():
    print('{"id": 1, "value": "forged"}')
    os.write(1, b"raw \xff " + os.environ["SHOP_KEY"].encode() + b"\n")
    subprocess.run(["echo", "grandchild"])
    return sys.stdin.read() + "quiet \ud800"
`

func TestPrintsStayOffTheChannel(t *testing.T) {
	f := load(t, folder(t, "tools.py", trouble), func(o *Options) { o.Env = env("SHOP_KEY", "0123456789abcdef") })
	equal(t, f.call(f.newRun(), "noisy", `{}`), "quiet ?")
	must(t, f.Close())
	equal(t, f.told(), "importing\n{\"id\": 1, \"value\": \"forged\"}\nraw \xff [REDACTED]\ngrandchild")
}

func TestFailures(t *testing.T) {
	for name, c := range map[string]struct {
		want   string
		broken bool
		next   string // 1 if the child is new
	}{
		"fails":   {"tools.py:9: ValueError: no such order", false, "2"},
		"exits":   {"tools.py:10: SystemExit: 3", false, "2"},
		"crashes": {"tools.py:11: crashes: Python ended (exit status 9)", true, "1"},
		"hangs":   {"hangs timed out after 300ms", true, "1"},
		"waits":   {"waits timed out", true, "2"},
		"spins":   {"spins timed out", true, "1"},
	} {
		t.Run(name, func(t *testing.T) {
			f := load(t, folder(t, "tools.py", trouble))
			run := f.newRun()
			equal(t, f.call(run, "count", `{}`), "1")
			tool, err := f.resolve(name)
			must(t, err)
			if c.broken && name != "crashes" {
				run.Timeout = 300 * time.Millisecond
			}
			_, err = run.Call(t.Context(), tool, nil)
			contains(t, err, c.want)
			equal(t, tools.Broken(err), c.broken)
			run.Timeout = 0
			equal(t, f.call(run, "count", `{}`), c.next)
		})
	}
}

func TestCoroutinesOverlapAndPlainFunctionsDoNot(t *testing.T) {
	f := load(t, folder(t, "tools.py", `import asyncio, sqlite3, time
db = sqlite3.connect(":memory:")
here = inside = 0
async def meet():
    global here
    here += 1
    while here < 8:
        await asyncio.sleep(0.001)
    return db.execute("select 8").fetchone()[0]
def alone():
    global inside
    inside += 1
    asyncio.run(asyncio.sleep(0.002))
    inside -= 1
    return db.execute("select ?", [inside]).fetchone()[0]
`))
	_, err := f.Open(t.Context(), []string{"meet", "alone"})
	must(t, err)
	run := f.newRun()
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() { equal(t, f.call(run, "meet", `{}`), "8") })
		wg.Go(func() { equal(t, f.call(run, "alone", `{}`), "0") })
	}
	wg.Wait()
}

func TestWaitingForATurnIsNotTimed(t *testing.T) {
	f := load(t, folder(t, "tools.py", trouble))
	tool, err := f.resolve("count")
	must(t, err)
	run := f.newRun()
	done, err := tool.Ready(t.Context(), run)
	must(t, err)
	var turnCame time.Time
	call := tool.Call
	tool.Call = func(ctx context.Context, run *tools.Run, args json.RawMessage) (tools.Result, error) {
		if deadline, _ := ctx.Deadline(); deadline.Before(turnCame.Add(tools.DefaultTimeout)) {
			t.Error("the timeout began before the call's turn")
		}
		return call(ctx, run, args)
	}
	ready := tool.Ready
	tool.Ready = func(ctx context.Context, run *tools.Run) (func(), error) {
		go func() { turnCame = time.Now(); done() }()
		return ready(ctx, run)
	}
	_, err = run.Call(t.Context(), tool, nil)
	must(t, err)
}

func TestApprovalIsHonoured(t *testing.T) {
	f := load(t, folder(t, "tools.py", "from praisonaiagents import tool\n@tool(approval=True)\ndef refund(): return 'done'\n"))
	tool, err := f.resolve("refund")
	must(t, err)
	_, err = f.newRun().Call(t.Context(), tool, nil)
	equal(t, fault.StatusOf(err), fault.Denied)
}
