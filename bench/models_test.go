package bench

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"praison/internal/llm/llmtest"
)

func modelRun(b *testing.B, script llmtest.Func) (process, *llmtest.Server) {
	dir := folder(b, map[string]string{
		"r/agents.yaml": "roles:\n  a:\n    tools: [page]\n    max_iter: 1000\n    tasks:\n      t: {description: Read the pages}\n",
		"r/tools.lua":   "---@param n integer\nfunction page(n)\n  return n .. string.rep('A line of a page, \"quoted\" too.\\n', 128)\nend\n",
	})
	server := llmtest.Start(b, script)
	return praison(b, dir, server.URL, "recipe", "run", "./r"), server
}

// BenchmarkLongConversation reports the time for a byte of the requests in a 200-round run with 4 KB results,
// over that in a 20-round one, and the connections that a run opens.
func BenchmarkLongConversation(b *testing.B) {
	const samples = 5
	short, shortServer := modelRun(b, llmtest.Rounds(20, 1, "page", `{"n":$N}`))
	long, longServer := modelRun(b, llmtest.Rounds(200, 1, "page", `{"n":$N}`))
	times := race(b, samples, short.runner(b), long.runner(b))
	stats := longServer.Stats()
	b.ReportMetric(times[1]/float64(stats.Bytes)/(times[0]/float64(shortServer.Stats().Bytes)), "x-per-byte")
	b.ReportMetric(float64(stats.Connections)/(samples+1), "connections")
	b.ReportMetric(times[1], "ms-200-rounds")
	b.ReportMetric(long.peakMB(b), "MB")
}

// BenchmarkLongStream reports the time for a chunk in a stream of 100,000 over that in one of 10,000,
// with the time of a one-chunk run taken off both. Linear is 1.
func BenchmarkLongStream(b *testing.B) {
	const chunk = `data: {"id":"chatcmpl-0","object":"chat.completion.chunk","created":1,"model":"m",` +
		`"choices":[{"index":0,"delta":{%s},"logprobs":null,"finish_reason":%s}]}` + "\n\n"
	var runs []func()
	for _, chunks := range []int{1, 10_000, 100_000} {
		run, _ := modelRun(b, llmtest.Always(llmtest.Reply{
			Body: strings.Repeat(fmt.Sprintf(chunk, `"content":"word "`, "null"), chunks) + fmt.Sprintf(chunk, "", `"stop"`) + "data: [DONE]\n\n",
		}))
		if got := strings.Count(run.output(b), "word"); got != chunks {
			b.Fatalf("%d of %d chunks were printed", got, chunks)
		}
		runs = append(runs, run.runner(b))
	}
	times := race(b, 9, runs...)
	b.ReportMetric((times[2]-times[0])/(times[1]-times[0])/10, "x-per-chunk")
	b.ReportMetric(times[2], "ms-100k-chunks")
}

// BenchmarkStrayRefusals reports the time of a batch of which 5% of the requests get a 429 at random,
// over that of one where they get a 503.
func BenchmarkStrayRefusals(b *testing.B) {
	const rows = 2000
	var runs []func()
	for _, status := range []int{503, 429} {
		var mu sync.Mutex
		random := rand.New(rand.NewPCG(1, 1))
		server := llmtest.Start(b, func(*llmtest.Request) llmtest.Reply {
			mu.Lock()
			defer mu.Unlock()
			if random.IntN(20) == 0 {
				return llmtest.Reply{Status: status}
			}
			return llmtest.Reply{Text: batchAnswer, Delay: 50 * time.Millisecond}
		})
		runs = append(runs, func() { rowsPerSecond(b, batchOf(b, server.URL, rows, "--jobs", "50"), rows) })
	}
	times := race(b, 3, runs...)
	b.ReportMetric(times[1]/times[0], "x-503")
	b.ReportMetric(times[1], "ms-429")
}
