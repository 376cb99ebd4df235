package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"praison/internal/llm/llmtest"
	"praison/internal/testenv"
)

// BenchmarkEval scores the same rows with praison and with promptfoo, on a model that answers at once and misses every tenth.
// Each starts with an empty cache, runs 8 rows at a time and writes its results as JSON.
func BenchmarkEval(b *testing.B) {
	const rows, score = 5000, 0.9
	promptfoo := testenv.Need(b, "promptfoo")
	model := llmtest.Start(b, func(request *llmtest.Request) llmtest.Reply {
		if strings.Contains(request.Last(), "parcel") && !strings.Contains(request.Last(), "7:") {
			return llmtest.Reply{Text: "shipping"}
		}
		return llmtest.Reply{Text: "billing"}
	})
	var table strings.Builder
	table.WriteString("text,label\n")
	for i := range rows {
		fmt.Fprintf(&table, []string{"Ticket %d: I was charged twice.,billing\n", "Ticket %d: My parcel is late.,shipping\n"}[i%2], i)
	}
	dir := folder(b, map[string]string{"rows.csv": table.String(),
		"r/agents.yaml": `
agents: {sorter: {instructions: Name the team., llm: ` + modelName + `}}
steps: [{agent: sorter, action: "{{text}}"}]`,
		"promptfooconfig.yaml": `
prompts: ["Name the team. {{text}}"]
providers: [{id: "openai:chat:` + modelName + `", config: {apiBaseUrl: "` + model.URL + `", apiKey: none}}]
defaultTest: {assert: [{type: equals, value: "{{label}}"}]}
tests: file://rows.csv`})
	measure := func(p process, scoreOf func(results gjson.Result) float64) (seconds, mb float64) {
		out, asked, began := filepath.Join(b.TempDir(), "out.json"), model.Stats().Requests, time.Now()
		p.argv = append(p.argv, out)
		mb, seconds = p.peakMB(b), time.Since(began).Seconds()
		results, err := os.ReadFile(out)
		if got := scoreOf(gjson.ParseBytes(results)); err != nil || got != score || model.Stats().Requests-asked != rows {
			b.Fatalf("%s scored %v after %d requests: %v", p.argv[0], got, model.Stats().Requests-asked, err)
		}
		return seconds, mb
	}
	ours, ourMB := measure(praison(b, dir, model.URL, "recipe", "eval", "./r", "--each", "rows.csv", "--expect", "output=label", "--out"),
		func(results gjson.Result) float64 { return results.Get("variants.0.score").Float() })
	// It is quickest without its database, its table and its progress bar.
	theirs, theirMB := measure(process{[]string{promptfoo, "eval", "-j", "8", "--no-write", "--no-share", "--no-table", "--no-progress-bar", "--output"}, dir,
		[]string{"HOME=" + b.TempDir(), "HTTPS_PROXY=" + refusingProxy(b), "NO_PROXY=127.0.0.1",
			"PROMPTFOO_DISABLE_TELEMETRY=1", "PROMPTFOO_DISABLE_UPDATE=1", "PROMPTFOO_DISABLE_SHARING=1", "PROMPTFOO_DISABLE_REMOTE_GENERATION=1",
			"PROMPTFOO_FAILED_TEST_EXIT_CODE=0"}},
		func(results gjson.Result) float64 { return results.Get("results.stats.successes").Float() / rows })
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours, "s")
	b.ReportMetric(theirs, "s-promptfoo")
	b.ReportMetric(ours/theirs, "time-ratio")
	b.ReportMetric(ourMB, "MB")
	b.ReportMetric(theirMB, "MB-promptfoo")
	b.ReportMetric(ourMB/theirMB, "memory-ratio")
}
