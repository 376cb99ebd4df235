package bench

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"praison/internal/guard"
	"praison/internal/testenv"
)

// BenchmarkCacheStart reports what a million other entries add to a run that is answered from the cache.
// They are names of a few files, since only their number could matter and a million files would take 4 GB.
func BenchmarkCacheStart(b *testing.B) {
	const entries, namesOfAFile = 1_000_000, 50_000
	model := batchModel(b, 0)
	var runs []func()
	for _, count := range []int{0, entries} {
		p := batchOf(b, model.URL, 0)
		p.argv = []string{binary(b), "recipe", "run", "./r", "--var", "question=" + task, "--reuse", "--cache-dir", "cache"}
		p.output(b)
		var first string
		for i := range count {
			dir := filepath.Join(p.dir, "cache", guard.RepliesFolder, fmt.Sprintf("%02x", i*256/count))
			path, err := filepath.Join(dir, fmt.Sprintf("%062x-0", i)), error(nil)
			if i == 0 || i*256/count != (i-1)*256/count {
				err = os.MkdirAll(dir, 0o700)
			}
			if err == nil && i%namesOfAFile == 0 {
				first, err = path, os.WriteFile(path, []byte(batchAnswer), 0o600)
			} else if err == nil {
				err = os.Link(first, path)
			}
			if err != nil {
				b.Fatal(err)
			}
		}
		runs = append(runs, p.runner(b))
	}
	ms := race(b, 201, runs...)
	if requests := model.Stats().Requests; requests != len(runs) {
		b.Fatalf("the model got %d requests", requests)
	}
	b.ReportMetric(ms[1], "ms")
	b.ReportMetric(ms[1]-ms[0], "ms-added")
	b.ReportMetric(ms[1]/ms[0], "x-one-entry")
}

// BenchmarkCachePromptfoo runs 5,000 unchanged rows again, beside promptfoo with its cache on. Praison does it twice:
// with only the reply cache, as on a new CI runner, and with its journal and its --out file.
func BenchmarkCachePromptfoo(b *testing.B) {
	const rows = 5000
	path, model := testenv.Need(b, "promptfoo"), batchModel(b, 0)
	cached := batchOf(b, model.URL, rows, "--reuse", "--jobs", "50")
	journaled := batchOf(b, model.URL, rows, "--reuse", "--jobs", "50", "--out", "out.jsonl")
	config := fmt.Sprintf(`
prompts: ['[{"role": "system", "content": %q}, {"role": "user", "content": "{{question}}"}]']
providers: [{id: "openai:chat:%s", config: {apiBaseUrl: %q, apiKey: none}}]
tests: file://%s`, instructions, modelName, model.URL, filepath.Join(cached.dir, "rows.csv"))
	dir := folder(b, map[string]string{"promptfooconfig.yaml": config})
	peer := process{[]string{path, "eval", "-j", "50", "--no-table", "--no-progress-bar", "--no-write", "--no-share", "-o", "out.jsonl"}, dir,
		[]string{"HOME=" + dir, "PROMPTFOO_DISABLE_TELEMETRY=1", "PROMPTFOO_DISABLE_UPDATE=1", "PROMPTFOO_DISABLE_REMOTE_GENERATION=1", "PROMPTFOO_DISABLE_SHARING=1",
			"HTTPS_PROXY=" + refusingProxy(b), "NO_PROXY=127.0.0.1"}}

	ms := race(b, 1, func() { rowsPerSecond(b, cached, rows) }, journaled.runner(b), peer.runner(b))
	if requests := model.Stats().Requests; requests != 3*rows {
		b.Fatalf("three runners made %d requests for %d rows, so one did not use its cache", requests, rows)
	}
	for _, p := range []process{journaled, peer} {
		if out, err := os.ReadFile(filepath.Join(p.dir, "out.jsonl")); strings.Count(string(out), batchAnswer) < rows {
			b.Fatalf("%s left answers out (%v)", p.argv[0], err)
		}
	}
	b.ReportMetric(ms[0], "cache-ms")
	b.ReportMetric(ms[1], "journal-ms")
	b.ReportMetric(ms[2], "peer-ms")
	b.ReportMetric(ms[2]/ms[0], "x-faster-cache")
	b.ReportMetric(ms[2]/ms[1], "x-faster-journal")
}

// refusingProxy keeps on this machine what a peer would send to its makers.
func refusingProxy(b *testing.B) string {
	server := httptest.NewServer(http.NotFoundHandler())
	b.Cleanup(server.Close)
	return server.URL
}
