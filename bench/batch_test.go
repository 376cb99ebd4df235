package bench

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"praison/internal/llm/llmtest"
	"praison/internal/testenv"
)

const (
	batchJobs    = 100
	batchLatency = 100 * time.Millisecond
	batchAnswer  = "It has shipped."
)

func batchModel(b *testing.B, latency time.Duration) *llmtest.Server {
	return llmtest.Start(b, func(*llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: batchAnswer, Delay: latency} })
}

// batchOf returns the command that asks one question for each of some rows.
func batchOf(b *testing.B, modelURL string, rows int, args ...string) process {
	var table strings.Builder
	table.WriteString("id,question\n")
	for i := range rows {
		fmt.Fprintf(&table, "%d,Where is order %d? It was due last week.\n", i+1, i+1)
	}
	dir := folder(b, map[string]string{"rows.csv": table.String(), "r/agents.yaml": `
agents: {support: {instructions: ` + instructions + `, llm: ` + modelName + `}}
steps: [{agent: support, action: "{{question}}"}]`})
	return praison(b, dir, modelURL, append([]string{"recipe", "run", "./r", "--each", "rows.csv"}, args...)...)
}

// rowsPerSecond runs a process that prints the answer of each row.
func rowsPerSecond(b *testing.B, p process, rows int) float64 {
	start := time.Now()
	if answers := strings.Count(p.output(b), batchAnswer); answers != rows {
		b.Fatalf("%s gave %d answers for %d rows", p.argv[0], answers, rows)
	}
	b.ReportMetric(0, "ns/op")
	return float64(rows) / time.Since(start).Seconds()
}

// BenchmarkBatchRate holds a batch against the most that its jobs and the model's latency allow.
func BenchmarkBatchRate(b *testing.B) {
	const rows = 10_000
	rate := rowsPerSecond(b, batchOf(b, batchModel(b, batchLatency).URL, rows, "--jobs", strconv.Itoa(batchJobs)), rows)
	b.ReportMetric(rate, "rows/s")
	b.ReportMetric(rate*batchLatency.Seconds()/batchJobs, "of-limit")
}

// BenchmarkBatchMemory has a first row that ends last, so that every other result waits for it. Then it runs the batch again.
func BenchmarkBatchMemory(b *testing.B) {
	peaks := func(rows int) (first, again float64) {
		var model *llmtest.Server
		model = llmtest.Start(b, func(request *llmtest.Request) llmtest.Reply {
			for strings.Contains(request.Last(), "order 1?") && model.Stats().Requests < rows && b.Context().Err() == nil {
				time.Sleep(batchLatency)
			}
			return llmtest.Reply{Text: batchAnswer, Delay: batchLatency}
		})
		p := batchOf(b, model.URL, rows, "--jobs", strconv.Itoa(batchJobs), "--out", "out.jsonl")
		first, again = p.peakMB(b), p.peakMB(b)
		out, err := os.ReadFile(filepath.Join(p.dir, "out.jsonl"))
		if answers := strings.Count(string(out), batchAnswer); err != nil || answers != rows || model.Stats().Requests != rows {
			b.Fatalf("%d rows have %d answers after %d requests: %v", rows, answers, model.Stats().Requests, err)
		}
		return first, again
	}
	small, _ := peaks(10_000)
	large, again := peaks(100_000)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(small, "MB@10k")
	b.ReportMetric(large, "MB@100k")
	b.ReportMetric(again, "MB@100k-again")
	b.ReportMetric(large/small, "100k/10k")
}

// BenchmarkBatchPeers gives other runners the same rows. Each is timed from its start to its end, as its user would see it.
func BenchmarkBatchPeers(b *testing.B) {
	const rows = 1000
	for name, setUp := range map[string]func(b *testing.B, path, modelURL string) process{
		"aichat": func(b *testing.B, path, modelURL string) process {
			p := setUpAichat(b, path, modelURL, 0)
			p.argv = []string{"sh", "-c", fmt.Sprintf(`seq %d | xargs -P %d -I{} "$0" --prompt %q "Where is order {}? It was due last week."`,
				rows, batchJobs, instructions), path}
			return p
		},
		// CrewAI has no number of jobs: it uses the loop's threads, of which there would be a handful.
		"crewai": func(b *testing.B, path, modelURL string) process {
			return pythonPeer(b, path, modelURL, 0, fmt.Sprintf(`
import asyncio
from concurrent.futures import ThreadPoolExecutor
from crewai import LLM, Agent, Crew, Task

async def main() -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(%d))
    agent = Agent(role="Support", goal="Answer", backstory=INSTRUCTIONS, llm=LLM(model=MODEL, provider="openai"))
    crew = Crew(agents=[agent], tasks=[Task(description="{question}", expected_output="An answer", agent=agent)])
    rows = [{"question": f"Where is order {i}? It was due last week."} for i in range(%d)]
    for result in await crew.kickoff_for_each_async(rows):
        print(result)

asyncio.run(main())
`, batchJobs, rows), "CREWAI_DISABLE_TELEMETRY=true", "CREWAI_TRACING_ENABLED=false", "CREWAI_DISABLE_VERSION_CHECK=true")
		},
	} {
		b.Run(name, func(b *testing.B) {
			path, model := testenv.Need(b, name), batchModel(b, batchLatency)
			ours := rowsPerSecond(b, batchOf(b, model.URL, rows, "--jobs", strconv.Itoa(batchJobs)), rows)
			theirs := rowsPerSecond(b, setUp(b, path, model.URL), rows)
			b.ReportMetric(ours, "praison-rows/s")
			b.ReportMetric(theirs, "peer-rows/s")
			b.ReportMetric(ours/theirs, "x-faster")
		})
	}
}

// BenchmarkBatchTemporal runs a batch on one worker, and again on two.
func BenchmarkBatchTemporal(b *testing.B) {
	const rows = 400
	address, model, program := testenv.Temporal(b), batchModel(b, time.Second), filepath.Join(b.TempDir(), "praison-temporal")
	if err := testenv.Build(program, "temporal"); err != nil {
		b.Fatal(err)
	}
	client := batchOf(b, model.URL, rows, "--temporal", address, "--timeout", "5m")
	client.argv[0] = program
	var rates [2]float64
	for i := range rates {
		worker := process{[]string{program, "worker", "./r", "--temporal", address, "--jobs", "10"}, client.dir, client.env}.command()
		if err := worker.Start(); err != nil {
			b.Fatal(err)
		}
		b.Cleanup(func() {
			_ = worker.Process.Kill()
			_ = worker.Wait()
		})
		rates[i] = rowsPerSecond(b, client, rows)
	}
	b.ReportMetric(rates[0], "one-rows/s")
	b.ReportMetric(rates[1], "two-rows/s")
	b.ReportMetric(rates[1]/rates[0], "two/one")
}

// BenchmarkBatchUnchanged runs a batch over files again: with no change, and with one file in 500 edited.
// Its baseline reads and hashes each file once.
func BenchmarkBatchUnchanged(b *testing.B) {
	const count = 10_000
	files := map[string]string{"r/agents.yaml": `
agents: {support: {instructions: ` + instructions + `, llm: ` + modelName + `}}
steps: [{agent: support, action: "{{text}}"}]`}
	name := func(i int) string { return fmt.Sprintf("docs/%d/%d.md", i/100, i) }
	for i := range count {
		files[name(i)] = strings.Repeat(fmt.Sprintf("Where is order %d? It was due last week.\n", i), 25)
	}
	model, dir := batchModel(b, 0), folder(b, files)
	p := praison(b, dir, model.URL, "recipe", "run", "./r", "--each", "docs/**/*.md", "--out", "out.jsonl")
	times := race(b, 5, p.runner(b), func() {
		for i := range count {
			data, err := os.ReadFile(filepath.Join(dir, name(i)))
			if err != nil {
				b.Fatal(err)
			}
			sha256.Sum256(data)
		}
	})
	if requests := model.Stats().Requests; requests != count {
		b.Fatalf("%d unchanged files took %d requests", count, requests)
	}
	for i := 0; i < count; i += 500 {
		if err := os.WriteFile(filepath.Join(dir, name(i)), []byte("Edited."), 0o644); err != nil {
			b.Fatal(err)
		}
	}
	p.output(b)
	b.ReportMetric(times[0], "ms")
	b.ReportMetric(times[0]/times[1], "x-hashing")
	b.ReportMetric(float64(model.Stats().Requests-count)/(count/500), "calls/edit")
}
