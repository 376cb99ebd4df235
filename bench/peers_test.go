package bench

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"praison/internal/llm/llmtest"
)

// work is what the stand-in asks of a runner: some rounds of calls of one tool, and then the answer.
type work struct {
	name, title   string
	rounds, calls int
	wait          time.Duration // inside each call
}

func works() []work {
	return []work{
		{"W1", "One task", 0, 0, 0},
		{"W2", "50 rounds of one tool call", 50, 1, 0},
		{"W3", "8 calls of 200 ms in one reply", 1, 8, 200 * time.Millisecond},
	}
}

// figures are what one runner took for one work. A runner that did not do it all has only a shortfall.
type figures struct {
	runner    string
	ms, mb    float64
	bytes     int // of all its requests
	shortfall error
}

// outcome holds every runner's figures for a work, praison's first.
type outcome struct {
	work
	figures []figures
}

// BenchmarkPeers runs the same work on praison and on each peer that is on PATH. A peer's line has its own figures,
// praison's time in the same race, and praison's figures over the peer's (x-time, x-MB, x-bytes: less is better).
// If BENCH_CHART names a file, the figures are drawn there as SVG.
func BenchmarkPeers(b *testing.B) {
	var outcomes []outcome
	for _, w := range works() {
		b.Run(w.name, func(b *testing.B) { outcomes = append(outcomes, outcome{w, compare(b, w)}) })
	}
	if path := os.Getenv("BENCH_CHART"); path != "" && !b.Failed() {
		if !filepath.IsAbs(path) {
			path = filepath.Join("..", path) // from the project's root, where make runs
		}
		if err := os.WriteFile(path, chart(outcomes), 0o666); err != nil {
			b.Fatal(err)
		}
	}
}

// compare races praison against one peer at a time, because a quick peer needs many rounds, and a slow one allows few.
// The time that it returns for praison is from the race with the quickest peer.
func compare(b *testing.B, w work) []figures {
	ours := enter(b, w, peer{"praison", "", setUpPraison}, "")
	all := []figures{ours.measure(b)}
	if all[0].shortfall != nil {
		b.Fatal(all[0].shortfall)
	}
	all[0].ms = race(b, ours.rounds, ours.timed(b))[0]
	b.Run("praison", all[0].report)
	var quickest float64
	for _, p := range peers() {
		b.Run(p.name, func(b *testing.B) {
			path, err := exec.LookPath(p.program)
			if err != nil {
				b.Skip(err)
			}
			theirs := enter(b, w, p, path)
			f := theirs.measure(b)
			if f.shortfall != nil {
				all = append(all, f)
				b.Logf("%s is not timed: %v", p.name, f.shortfall)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(1, "incomplete")
				return
			}
			ms := race(b, theirs.rounds, ours.timed(b), theirs.timed(b))
			if f.ms = ms[1]; quickest == 0 || f.ms < quickest {
				quickest, all[0].ms = f.ms, ms[0]
			}
			all = append(all, f)
			f.report(b)
			b.ReportMetric(ms[0], "ms-praison")
			b.ReportMetric(ms[0]/f.ms, "x-time")
			b.ReportMetric(all[0].mb/f.mb, "x-MB")
			b.ReportMetric(float64(all[0].bytes)/float64(f.bytes), "x-bytes")
		})
	}
	return all
}

func (f figures) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(f.ms, "ms")
	b.ReportMetric(f.mb, "MB")
	b.ReportMetric(float64(f.bytes), "bytes")
}

// entrant is a runner that is set up for a work, with a stand-in of its own.
type entrant struct {
	name    string
	work    work
	process process
	model   *llmtest.Server
	last    atomic.Pointer[llmtest.Request]
	rounds  int // how many timed runs it can afford
}

func enter(b *testing.B, w work, p peer, path string) *entrant {
	e := &entrant{name: p.name, work: w}
	reply := llmtest.Rounds(w.rounds, w.calls, toolName, `{"order":"$N"}`)
	e.model = llmtest.New(func(request *llmtest.Request) llmtest.Reply {
		e.last.Store(request)
		return reply(request)
	})
	b.Cleanup(e.model.Close)
	e.process = p.setUp(b, path, e.model.URL, w.wait)
	// Nothing listens on port 1, so a runner that wants more than the stand-in gets a refusal at once.
	for _, name := range []string{"http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"} {
		e.process.env = append(e.process.env, name+"=http://127.0.0.1:1")
	}
	e.process.env = append(e.process.env, "no_proxy=127.0.0.1", "NO_PROXY=127.0.0.1", "DO_NOT_TRACK=1")
	return e
}

// run runs the entrant once, and says what it left undone.
func (e *entrant) run() error {
	e.last.Store(nil)
	output, err := e.process.command().CombinedOutput()
	if refused := e.model.Refused(); len(refused) > 0 {
		return fmt.Errorf("the stand-in refused its request: %s", refused[0])
	}
	if err == nil {
		err = e.work.check(e.last.Load(), string(output))
	}
	if err != nil {
		return fmt.Errorf("%w; its output ends with %q", err, output[max(0, len(output)-600):])
	}
	return nil
}

// check holds a run's last request and its output against the work.
func (w work) check(last *llmtest.Request, output string) error {
	if last == nil {
		return errors.New("it sent no request")
	}
	if prompt := last.Prompt(); !strings.Contains(prompt, instructions) || !strings.Contains(prompt, task) {
		return errors.New("it did not send the prompt")
	}
	results := 0
	for _, message := range last.Messages {
		if message.Role == "tool" && strings.Contains(message.Text, "order "+strings.TrimPrefix(message.CallID, "call_")+" has shipped") {
			results++
		}
	}
	switch {
	case results != w.rounds*w.calls:
		return fmt.Errorf("it returned the results of %d of %d calls", results, w.rounds*w.calls)
	case len(last.Tools) != 1 || last.Tools[0] != toolName:
		return fmt.Errorf("it offered the tools %q", last.Tools)
	case !strings.Contains(output, "done"):
		return errors.New("it did not print the answer")
	}
	return nil
}

// timed returns a function for race, which checks every run.
func (e *entrant) timed(b *testing.B) func() {
	return func() {
		if err := e.run(); err != nil {
			b.Fatalf("%s: %v", e.name, err)
		}
	}
}

// measure returns the figures that need no race. The first run fills the runner's caches.
func (e *entrant) measure(b *testing.B) figures {
	const budget, fewest, most = 5 * time.Second, 5, 201
	if err := e.run(); err != nil {
		return figures{runner: e.name, shortfall: err}
	}
	bytes, start := e.model.Stats().Bytes, time.Now()
	mb := e.process.peakMB(b)
	e.rounds = min(max(int(budget/time.Since(start)), fewest), most)
	return figures{runner: e.name, mb: mb, bytes: bytes}
}
