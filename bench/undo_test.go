package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"praison/internal/testenv"
)

func withoutUndo(p process) process {
	p.env = append(slices.Clone(p.env), "PRAISON_UNDO_MB=0")
	return p
}

// BenchmarkUndoIdle sets a run that writes nothing against the same run with no originals kept.
func BenchmarkUndoIdle(b *testing.B) {
	needSandbox(b)
	dir := folder(b, map[string]string{"notes.md": "notes", "recipe/agents.yaml": "steps:\n  - {tool: read_file, args: {path: notes.md}}\n  - run: cat notes.md\n"})
	run := praison(b, dir, "", "recipe", "run", "recipe")
	times := race(b, 101, withoutUndo(run).runner(b), run.runner(b))
	b.ReportMetric(times[1]/times[0], "kept/unkept")
}

// BenchmarkUndoGoTest runs `go test`, which writes a coverage profile, in the sandbox. It shows what keeping originals
// costs, what a step that gets a copy of the build cache costs, and what the cache saves.
func BenchmarkUndoGoTest(b *testing.B) {
	needSandbox(b)
	testenv.Need(b, "go")
	const step = "  - {run: go test -count=1 -vet=off -coverprofile=cover.out, timeout: 900}\n"
	dir := folder(b, map[string]string{
		".env": "", "go.mod": "module one\n", "one.go": "package one\n\nfunc One() int { return 1 }\n",
		"one_test.go":       "package one\n\nimport \"testing\"\n\nfunc TestOne(t *testing.T) { One() }\n",
		"first/agents.yaml": "steps:\n" + step,
		"later/agents.yaml": "steps:\n  - {tool: execute_command, args: {command: go test -count=1 -vet=off -coverprofile=cover.out}}\n",
	})
	first := praison(b, dir, "", "recipe", "run", "first")
	later := first
	later.argv = []string{first.argv[0], "recipe", "run", "later"}
	began := time.Now()
	first.output(b)
	cold := float64(time.Since(began).Milliseconds())
	times := race(b, 15, withoutUndo(first).runner(b), first.runner(b), later.runner(b))
	b.ReportMetric(times[1], "warm-ms")
	b.ReportMetric(times[1]/times[0], "kept/unkept")
	b.ReportMetric(times[2]/times[1], "copy/kept-cache")
	b.ReportMetric(cold/times[1], "cold/warm")
}

// BenchmarkUndoManyFiles has a command do nothing but overwrite small files, which is the worst case.
func BenchmarkUndoManyFiles(b *testing.B) {
	needSandbox(b)
	var ms []float64
	for _, count := range []int{500, 4000} {
		dir := folder(b, map[string]string{"recipe/agents.yaml": fmt.Sprintf("steps:\n  - run: for i in {1..%d}; do echo $RANDOM > files/$i; done\n", count)})
		if err := os.Mkdir(filepath.Join(dir, "files"), 0o755); err != nil {
			b.Fatal(err)
		}
		run := praison(b, dir, "", "recipe", "run", "recipe")
		ms = append(ms, race(b, 3, withoutUndo(run).runner(b), run.runner(b))...)
	}
	b.ReportMetric(ms[3]/ms[2], "kept/unkept")
	b.ReportMetric((ms[3]-ms[2])/4, "added-µs/file")
	b.ReportMetric(ms[3]/ms[1], "8x-files")
}
