package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"praison/internal/llm/llmtest"
)

// BenchmarkWave sends rows of 2 KB as one wave, and compares its time and peak memory with those of the same rows live.
func BenchmarkWave(b *testing.B) {
	for _, rows := range []int{2000, 20_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			var table strings.Builder
			table.WriteString("text\n")
			for row := range rows {
				table.WriteString(prose(fmt.Sprint(row), 2048) + "\n")
			}
			dir := folder(b, map[string]string{"rows.csv": table.String(), "r/agents.yaml": `
agents: {grader: {instructions: You grade answers.}}
steps: [{agent: grader, action: "Grade {{text}}"}]`})
			server := llmtest.Start(b, llmtest.Always(llmtest.Reply{Text: "pass"}))
			measure := func(args ...string) (megabytes, seconds float64) {
				p := praison(b, dir, server.URL, append([]string{"recipe", "run", "./r", "--each", "rows.csv", "--model", "anthropic/claude-sonnet-5"}, args...)...)
				p.env = append(p.env, "ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_API_KEY=stand-in")
				began := time.Now()
				return p.peakMB(b), time.Since(began).Seconds()
			}
			liveMB, liveSeconds := measure("--out", "live.jsonl")
			waveMB, waveSeconds := measure("--out", "wave.jsonl", "--defer")
			if sizes := server.Batches(); !slices.Equal(sizes, []int{rows}) {
				b.Fatalf("the waves have %v requests", sizes)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(waveMB, "MB")
			b.ReportMetric(waveMB/liveMB, "x-live-memory")
			b.ReportMetric(waveSeconds/liveSeconds, "x-live-time")
		})
	}
}
