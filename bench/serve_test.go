package bench

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"praison/internal/llm/llmtest"
	"praison/internal/testenv"
)

const (
	serveKey = "a-key-for-the-benchmark"
	// servedRecipe is one step, in a form that both servers read.
	servedRecipe = `
name: orders
variables: {order: none}
agents:
  support: {name: support, role: Support, instructions: ` + instructions + `, llm: ` + modelName + `}
steps:
  - {agent: support, action: "Where is <{{order}}>?"}
`
)

// findOrder answers with the order that a request names, by which a caller knows its own result.
func findOrder(request *llmtest.Request) llmtest.Reply {
	_, order, _ := strings.Cut(request.Last(), "Where is <")
	order, _, _ = strings.Cut(order, ">")
	return llmtest.Reply{Text: "<" + order + ">"}
}

// recipeServer is a running server of servedRecipe.
type recipeServer struct {
	url, recipe string
	pid         int
	client      *http.Client
	orders      atomic.Int64
}

// startServer adds a free port to the process's arguments, and waits until it answers there.
func startServer(b *testing.B, p process, recipe string) *recipeServer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	address := listener.Addr().(*net.TCPAddr)
	listener.Close()
	log, err := os.Create(filepath.Join(b.TempDir(), "log"))
	if err != nil {
		b.Fatal(err)
	}
	defer log.Close()
	p.argv = append(p.argv, "--port", strconv.Itoa(address.Port))
	cmd := p.command()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	s := &recipeServer{url: "http://" + address.String(), recipe: recipe, pid: cmd.Process.Pid, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}}
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(20 * time.Millisecond) {
		if response, err := s.client.Get(s.url + "/health"); err == nil {
			response.Body.Close()
			return s
		}
	}
	output, _ := os.ReadFile(log.Name())
	b.Fatalf("the server did not start:\n%s", output)
	return nil
}

func startPraisonServer(b *testing.B, modelURL string, jobs int) *recipeServer {
	p := praison(b, folder(b, map[string]string{"orders/agents.yaml": servedRecipe}), modelURL, "recipe", "serve", "./orders", "--jobs", strconv.Itoa(jobs))
	p.env = append(p.env, "PRAISON_SERVE_KEY="+serveKey)
	return startServer(b, p, "orders")
}

// startPraisonAIServer starts it as it comes: one process, with no limit on the rate.
func startPraisonAIServer(b *testing.B, modelURL string) *recipeServer {
	p := pythonPeer(b, testenv.Need(b, "praisonai"), modelURL, 0, `
import sys
from praisonai.recipe.serve import serve
serve(host="127.0.0.1", port=int(sys.argv[-1]), config={"auth": "api-key", "api_key": "`+serveKey+`"})
`, "PRAISONAI_TELEMETRY_DISABLED=true")
	return startServer(b, p, folder(b, map[string]string{"agents.yaml": servedRecipe, "TEMPLATE.yaml": "name: orders\nversion: 1.0.0\nworkflow: agents.yaml\n"}))
}

// load has callers make runs between them, each of which must get its own result.
func (s *recipeServer) load(b *testing.B, callers, runs int) {
	run := func() error {
		order := fmt.Sprint("order-", s.orders.Add(1))
		request, err := http.NewRequest(http.MethodPost, s.url+"/v1/recipes/run", strings.NewReader(fmt.Sprintf(`{"recipe": %q, "input": {"order": %q}}`, s.recipe, order)))
		if err != nil {
			return err
		}
		request.Header.Set("X-API-Key", serveKey)
		response, err := s.client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if response.StatusCode != http.StatusOK || !strings.Contains(gjson.GetBytes(body, "output").String(), "<"+order+">") {
			return fmt.Errorf("%s got status %d: %s", order, response.StatusCode, body)
		}
		return err
	}
	var together sync.WaitGroup
	var taken atomic.Int64
	for range callers {
		together.Go(func() {
			for taken.Add(1) <= int64(runs) && !b.Failed() {
				if err := run(); err != nil {
					b.Error(err)
				}
			}
		})
	}
	if together.Wait(); b.Failed() {
		b.FailNow()
	}
}

// BenchmarkServeAtOnce holds 1,000 runs in the server: the model answers none until all have asked.
// It does so three times, since the first wave leaves little garbage.
func BenchmarkServeAtOnce(b *testing.B) {
	const runs, waves = 1000, 3
	var asked atomic.Int64
	var full [waves]chan struct{}
	for i := range full {
		full[i] = make(chan struct{})
	}
	model := llmtest.Start(b, func(request *llmtest.Request) llmtest.Reply {
		n := asked.Add(1)
		all := full[(n-1)/runs]
		if n%runs == 0 {
			close(all)
		}
		select {
		case <-all:
			return findOrder(request)
		case <-time.After(time.Minute):
			return llmtest.Reply{Status: http.StatusBadRequest, Text: "the runs were not all there at once"}
		}
	})
	server := startPraisonServer(b, model.URL, runs)
	for range waves {
		server.load(b, runs, runs)
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.pid))
	if err != nil {
		b.Skip("peak memory is read from /proc: ", err)
	}
	kb, _ := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	b.ReportMetric(kb/1024, "peak-MB")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkServeBesidePraisonAI counts the runs a second of 32 callers, with a model that answers at once.
func BenchmarkServeBesidePraisonAI(b *testing.B) {
	const callers, ourRuns, theirRuns = 32, 2000, 64
	model := llmtest.Start(b, findOrder)
	theirs, ours := startPraisonAIServer(b, model.URL), startPraisonServer(b, model.URL, callers)
	ms := race(b, 3, func() { ours.load(b, callers, ourRuns) }, func() { theirs.load(b, callers, theirRuns) })
	ourRate, theirRate := ourRuns*1000/ms[0], theirRuns*1000/ms[1]
	b.ReportMetric(ourRate, "runs/s")
	b.ReportMetric(theirRate, "PraisonAI-runs/s")
	b.ReportMetric(ourRate/theirRate, "x-PraisonAI")
}
