// Package bench times the built binary, beside its peers and beside bare baselines, against a stand-in model.
// Each benchmark reports ratios measured within one run; docs/performance.md has the figures and the method.
package bench

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"praison/internal/guard"
	"praison/internal/testenv"
)

var binDir string

var buildBinary = sync.OnceValue(func() (err error) {
	if binDir, err = os.MkdirTemp("", "praison-bench"); err != nil {
		return err
	}
	built := filepath.Join(binDir, "built")
	if err := testenv.Build(built); err != nil {
		return err
	}
	return install(built, filepath.Join(binDir, "praison"))
})

// install copies a program in small writes, as an unpacked archive has it. A file that was written in one piece, or by the
// linker, can lie in larger pages of the kernel's cache, and its processes then count up to 15 MB more of it as resident.
func install(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(struct{ io.Writer }{target}, struct{ io.Reader }{source})
	return errors.Join(err, target.Close())
}

func TestMain(m *testing.M) {
	guard.Reexec()
	m.Run()
	os.RemoveAll(binDir)
}

// binary returns the path of praison, built as it is released.
func binary(b testing.TB) string {
	b.Helper()
	if err := buildBinary(); err != nil {
		b.Fatal(err)
	}
	return filepath.Join(binDir, "praison")
}

// folder returns a new folder that holds the files, given by path and text.
func folder(b testing.TB, files map[string]string) string {
	b.Helper()
	dir := b.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			b.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
			b.Fatal(err)
		}
	}
	return dir
}

// process is a program to time. It gets PATH and its own variables, and none of the caller's keys or proxies.
type process struct {
	argv []string
	dir  string
	env  []string
}

// praison returns the binary with a home of its own, in dir, and with its model at modelURL.
func praison(b testing.TB, dir, modelURL string, args ...string) process {
	home := b.TempDir()
	return process{append([]string{binary(b)}, args...), dir, []string{"HOME=" + home, "PRAISON_HOME=" + home, "OPENAI_BASE_URL=" + modelURL}}
}

func (p process) command() *exec.Cmd {
	cmd := exec.Command(p.argv[0], p.argv[1:]...)
	cmd.Dir, cmd.Env = p.dir, append([]string{"PATH=" + os.Getenv("PATH")}, p.env...)
	return cmd
}

// output runs the process, which must succeed, and returns its stdout.
func (p process) output(b testing.TB) string {
	b.Helper()
	var stderr bytes.Buffer
	cmd := p.command()
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		b.Fatalf("%s: %v\n%s", strings.Join(p.argv, " "), err, &stderr)
	}
	return string(stdout)
}

// runner returns a function for race that runs the process.
func (p process) runner(b testing.TB) func() { return func() { p.output(b) } }

// peakMB runs the process and returns its peak resident memory. GNU time measures it,
// because a child of this process would start from this process's own peak.
func (p process) peakMB(b testing.TB) float64 {
	b.Helper()
	report := filepath.Join(b.TempDir(), "peak")
	p.argv = append([]string{testenv.Need(b, "gtime", "time"), "-f", "%M", "-o", report}, p.argv...)
	p.output(b)
	text, err := os.ReadFile(report)
	if err != nil {
		b.Fatal(err)
	}
	kb, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	if err != nil {
		b.Fatal(err)
	}
	return kb / 1024
}

// cpuMS runs the process, which must succeed, and returns its processor time. A busy machine changes that less than the clock's.
func (p process) cpuMS(b testing.TB) float64 {
	b.Helper()
	var stderr bytes.Buffer
	cmd := p.command()
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		b.Fatalf("%s: %v\n%s", strings.Join(p.argv, " "), err, &stderr)
	}
	return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds() * 1000
}

// medians takes each measure once to warm up, then all in turn for some rounds, so that they share the machine's moods.
func medians(rounds int, measures ...func() float64) []float64 {
	figures := make([][]float64, len(measures))
	for range rounds + 1 {
		for i, measure := range measures {
			figures[i] = append(figures[i], measure())
		}
	}
	middle := make([]float64, len(measures))
	for i, all := range figures {
		middle[i] = median(all[1:])
	}
	return middle
}

func median(figures []float64) float64 { return slices.Sorted(slices.Values(figures))[len(figures)/2] }

// race returns each contender's median time in milliseconds.
func race(b *testing.B, rounds int, contenders ...func()) []float64 {
	var measures []func() float64
	for _, run := range contenders {
		measures = append(measures, func() float64 {
			start := time.Now()
			run()
			return time.Since(start).Seconds() * 1000
		})
	}
	b.ReportMetric(0, "ns/op") // the time of the whole race says nothing
	return medians(rounds, measures...)
}
