package bench

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"praison/internal/testenv"
)

// fileTool returns a call of a file tool, in an environment that has two secrets to mask.
func fileTool(b *testing.B, workspace, name, args string) process {
	call := praison(b, workspace, "", "tools", "call", name, "--args", args)
	call.env = append(call.env, "OPENAI_API_KEY=sk-bench-0123456789abcdefghijklmnopqrstuvwxyz", "GITHUB_TOKEN=ghp_0123456789abcdefghijklmnopqrstuv")
	return call
}

// sourceTree writes 50,000 files of about 3 kB in 2,500 folders. One in 500 has the line that the searches look for.
func sourceTree(b *testing.B) string {
	top, random := b.TempDir(), rand.New(rand.NewPCG(1, 2))
	words := strings.Fields("func return err nil if for range string int context request := = { } ( ) Client server handle needs the value 0 1 42 config.Load")
	err := os.WriteFile(filepath.Join(top, ".gitignore"), []byte("node_modules/\n*.log\n*.py[cod]\n/dist\n.cache\n**/tmp/*.o\ncoverage*\n"), 0o666)
	for i := range 50_000 {
		var text bytes.Buffer
		for n := range 600 {
			text.WriteString(words[random.IntN(len(words))] + map[bool]string{true: "\n", false: " "}[n%8 == 7])
		}
		dir, name := filepath.Join(top, fmt.Sprintf("pkg%d/part%d", i/1000, i/20%50)), fmt.Sprintf("file%d.go", i)
		if i%500 == 0 {
			text.WriteString("rareNeedle 555-0199\n")
			name += ".md"
		}
		err = errors.Join(err, os.MkdirAll(dir, 0o777), os.WriteFile(filepath.Join(dir, name), text.Bytes(), 0o666))
	}
	if err != nil {
		b.Fatal(err)
	}
	return top
}

// BenchmarkFileSearch reports x-ripgrep: a call's time over that of ripgrep for the same result. x-cpu is the same for processor time.
func BenchmarkFileSearch(b *testing.B) {
	rg := testenv.Need(b, "rg")
	top := sourceTree(b)
	for _, c := range []struct {
		name, tool, args string
		rg               []string
	}{
		{"glob", "glob", `{"pattern": "**/*.md"}`, []string{"--files", "-g", "*.md"}},
		{"grep-word", "grep", `{"pattern": "rareNeedle"}`, []string{"-n", "rareNeedle"}},
		{"grep-any-case", "grep", `{"pattern": "RARENEEDLE", "ignore_case": true}`, []string{"-ni", "RARENEEDLE"}},
		{"grep-choice", "grep", `{"pattern": "TODO|FIXME|rare\\w+"}`, []string{"-n", `TODO|FIXME|rare\w+`}},
		{"grep-classes", "grep", `{"pattern": "\\d{3}[-.]\\d{4}"}`, []string{"-n", `\d{3}[-.]\d{4}`}},
	} {
		b.Run(c.name, func(b *testing.B) {
			call := fileTool(b, top, c.tool, c.args)
			peer := process{argv: append([]string{rg, "--no-config", "--hidden", "--no-require-git"}, c.rg...), dir: top}
			got, want := call.output(b), slices.Sorted(strings.Lines(filepath.ToSlash(peer.output(b))))
			if got != strings.Join(want, "") {
				b.Fatalf("the results differ:\n%.300s\n\n%.300s", got, strings.Join(want, ""))
			}
			times := race(b, 5, call.runner(b), peer.runner(b))
			b.ReportMetric(times[0], "ms")
			b.ReportMetric(times[0]/times[1], "x-ripgrep")
			cpu := medians(3, func() float64 { return call.cpuMS(b) }, func() float64 { return peer.cpuMS(b) })
			b.ReportMetric(cpu[0]/cpu[1], "x-cpu")
		})
	}
}

// BenchmarkLineRange reads the last lines of a file of 1 GiB by their numbers. It reports the process's peak memory,
// and x-sed: its time over that of sed.
func BenchmarkLineRange(b *testing.B) {
	const lines = 1 << 24
	sed, path := testenv.Need(b, "sed"), filepath.Join(b.TempDir(), "big.log")
	file, err := os.Create(path)
	block := bytes.Repeat([]byte(strings.Repeat("log line ", 7)+"\n"), 1<<14)
	for i := 0; err == nil && i < lines>>14; i++ {
		_, err = file.Write(block)
	}
	if err := errors.Join(err, file.Close()); err != nil {
		b.Fatal(err)
	}
	call := fileTool(b, filepath.Dir(path), "read_file", fmt.Sprintf(`{"path": "big.log", "start_line": %d, "end_line": %d}`, lines-99, lines))
	peer := process{argv: []string{sed, "-n", fmt.Sprintf("%d,%dp", lines-99, lines), path}}
	if got := call.output(b); got != peer.output(b) {
		b.Fatalf("the results differ: %.300s", got)
	}
	times := race(b, 3, call.runner(b), peer.runner(b))
	b.ReportMetric(times[0]/times[1], "x-sed")
	b.ReportMetric(call.peakMB(b), "peak-MB")
}

// BenchmarkAppendRows has each row of a batch add 1 kB to one file. It reports how much longer 4,000 rows take than 500,
// by the clock and in processor time: 8 is linear.
func BenchmarkAppendRows(b *testing.B) {
	line := strings.Repeat("é", 500)
	batch := func(rows int) (elapsed, cpu float64) {
		var table strings.Builder
		table.WriteString("n\n")
		for n := range rows {
			fmt.Fprintln(&table, n)
		}
		dir := folder(b, map[string]string{"rows.csv": table.String(),
			"r/agents.yaml": `steps: [{tool: write_file, args: {path: log.txt, content: "{{n}} ` + line + `\n", append: true}}]`})
		start := time.Now()
		cpu = praison(b, dir, "", "recipe", "run", "./r", "--each", "rows.csv").cpuMS(b)
		elapsed = time.Since(start).Seconds()
		if log, err := os.ReadFile(filepath.Join(dir, "log.txt")); err != nil || bytes.Count(log, []byte(line+"\n")) != rows {
			b.Fatalf("the file lacks some of %d rows: %v", rows, err)
		}
		return elapsed, cpu
	}
	batch(1) // builds the binary
	few, fewCPU := batch(500)
	many, manyCPU := batch(4000)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(many/few, "x-500-rows")
	b.ReportMetric(manyCPU/fewCPU, "x-cpu")
	b.ReportMetric(4000/many, "rows/s")
}
