package main

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/llm/llmtest"
)

const payRecipe = `
agents:
  clerk: {instructions: Settle bills., tools: [pay, paid, read_file, delegate_task]}
steps:
  - {name: bills, tool: read_file, args: {path: bills.txt}}
  - {name: first, agent: clerk, action: "Settle <first> on {{now}}"}
  - parallel:
      - {name: left, agent: clerk, action: "Hand down <left>"}
      - name: right
        loop: {over: [a, b, c], parallel: true}
        steps:
          - {name: one, agent: clerk, action: "Settle <{{item}}1>"}
          - {name: two, agent: clerk, action: "Settle <{{item}}2>"}
  - name: again
    loop: {over: [x, y]}
    steps: [{name: three, agent: clerk, action: "Settle <{{item}}>"}]
  - {name: sum, agent: clerk, action: "Sum up {{bills_output}} {{first_output}} {{left_output}} {{right_output}} {{again_output}}"}
`

const payTools = `
function pay(bill)
  fs.append("ledger.txt", bill .. "\n")
  sleep(0.001)
  return "settled"
end

function paid(bill)
  for line in fs.lines("ledger.txt") do
    if line == bill then return "settled" end
  end
  return "open"
end
`

// clerk is a model that pays each bill, and looks in the ledger when it is told that a call's outcome is unknown.
// Each reply's count of input tokens is its serial number, by which a journal shows which requests it has the answer to.
type clerk struct {
	t        *testing.T
	mu       sync.Mutex
	asked    []string
	recorded map[string]bool
}

func (c *clerk) reply(request *llmtest.Request) llmtest.Reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recorded[request.Prompt()] {
		c.t.Errorf("a recorded reply was fetched again:\n%s", request.Prompt())
	}
	c.asked = append(c.asked, request.Prompt())
	reply := llmtest.Reply{Delay: time.Millisecond, Usage: &llmtest.Usage{Input: len(c.asked), Output: 1}}
	task, last := request.Messages[1].Text, request.Last()
	bill := strings.Trim(regexp.MustCompile(`<\w+>`).FindString(task), "<>")
	args := fmt.Sprintf(`{"bill":%q}`, bill)
	switch first := request.Round() == 0; {
	case strings.HasPrefix(task, "Sum up"):
		reply.Text = task
	case strings.HasPrefix(task, "Hand down") && first:
		reply.Calls = []llmtest.Call{{Name: "delegate_task", Args: `{"task":"Settle <` + bill + `>"}`}}
	case strings.HasPrefix(task, "Hand down"):
		reply.Text = last
	case strings.Contains(last, "outcome is unknown"):
		reply.Calls = []llmtest.Call{{Name: "paid", Args: args}}
	case strings.HasPrefix(last, "settled"):
		reply.Text = bill + " is settled"
	default:
		reply.Calls = []llmtest.Call{{Name: "pay", Args: args}, {Name: "read_file", Args: `{"path":"bills.txt"}`}}
	}
	return reply
}

// payRun is one run of the recipe, in a folder and with a model of its own.
type payRun struct {
	clerk
	dir, url string
}

func newPayRun(t *testing.T) *payRun {
	r := &payRun{clerk: clerk{t: t, recorded: map[string]bool{}}, dir: t.TempDir()}
	r.url = llmtest.Start(t, r.reply).URL
	if err := os.MkdirAll(filepath.Join(r.dir, "work", "r"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"r/agents.yaml": payRecipe, "r/tools.lua": payTools, "bills.txt": "ten bills", "ledger.txt": ""} {
		if err := os.WriteFile(filepath.Join(r.dir, "work", name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

// events reads the newest journal, and tells the model which of its replies are there.
func (r *payRun) events() []journal.Event {
	runs := journal.Runs(filepath.Join(r.dir, "home", "runs"))
	ids, _ := runs.IDs()
	if len(ids) == 0 {
		return nil
	}
	events, err := journal.ReadFile(runs.Path(ids[0]))
	if err != nil {
		r.t.Fatal(err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range events {
		if reply, _ := journal.Payload[llm.Reply](event); event.Type == journal.ModelReply {
			r.recorded[r.asked[reply.Usage.Input-1]] = true
		}
	}
	return events
}

// command begins the run, or goes on with it.
func (r *payRun) command(flags ...string) *exec.Cmd {
	if events := r.events(); slices.ContainsFunc(events, func(e journal.Event) bool { return e.Type == journal.RunInput }) {
		flags = append(flags, "--resume", events[0].Text)
	}
	cmd := exec.Command(binary(r.t), append([]string{"recipe", "run", "./r"}, flags...)...)
	cmd.Dir, cmd.Env = filepath.Join(r.dir, "work"), []string{"PRAISON_HOME=" + filepath.Join(r.dir, "home"), "OPENAI_BASE_URL=" + r.url}
	return cmd
}

// kill runs an attempt and kills it a little after one of its events. It reports whether the run had not ended by then.
func (r *payRun) kill(event int, later time.Duration) bool {
	cmd := r.command("--events", "-")
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		r.t.Fatal(err)
	}
	for lines := bufio.NewScanner(stdout); event > 0 && lines.Scan(); event-- {
	}
	time.Sleep(later)
	_ = cmd.Process.Kill() // it may have ended
	_ = cmd.Wait()
	events := r.events()
	return events[len(events)-1].Type != journal.RunEnd
}

// finish runs an attempt to its end, checks that nothing was done twice, and returns the output.
func (r *payRun) finish() string {
	var stderr bytes.Buffer
	cmd := r.command()
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("%v\n%s", err, &stderr)
	}
	ledger, err := os.ReadFile(filepath.Join(r.dir, "work", "ledger.txt"))
	if paid := slices.Sorted(strings.FieldsSeq(string(ledger))); strings.Join(paid, " ") != "a1 a2 b1 b2 c1 c2 first left x y" {
		r.t.Errorf("the bills paid are %v (%v)", paid, err)
	}
	ended := map[journal.Addr]bool{}
	for _, event := range r.events() {
		if ended[event.Addr] && event.Type != journal.Notice {
			r.t.Errorf("%s at %+v, which had ended", event.Type, event.Addr)
		}
		if event.Type == journal.ModelReply || event.Type == journal.ToolEnd {
			ended[event.Addr] = true
		}
	}
	return string(output)
}

func TestKilledAnywhereARunResumes(t *testing.T) {
	t.Parallel()
	const points = 100
	whole := newPayRun(t)
	want, events := whole.finish(), len(whole.events())
	if strings.Count(want, "is settled") != 7 {
		t.Fatalf("the output is %q", want)
	}
	random, kills, unknown := rand.New(rand.NewPCG(7, 7)), 0, 0
	for trial := 0; kills < points && !t.Failed(); trial++ {
		if trial == 5*points {
			t.Fatalf("only %d kills came before a run's end", kills)
		}
		r := newPayRun(t)
		for attempt := range 1 + random.IntN(2) { // a resume is killed too, and has fewer events
			if r.kill(1+random.IntN(events>>attempt), time.Duration(random.IntN(500))*time.Microsecond) {
				kills++
			}
		}
		if got := r.finish(); got != want {
			t.Errorf("trial %d printed %q, not %q", trial, got, want)
		}
		if slices.ContainsFunc(r.events(), func(e journal.Event) bool { return e.Name == "paid" }) {
			unknown++
		}
	}
	if unknown == 0 {
		t.Error("no kill came during a call")
	}
	t.Logf("%d kills among %d events; %d runs had a call with an unknown outcome", kills, events, unknown)
}
