package bench

import (
	"os"
	"path/filepath"
	"testing"
)

// BenchmarkBaseline races this build against the praison binary that BASELINE names, such as the last release, on the works
// of BenchmarkPeers. x-time, x-cpu and x-MB are this build's medians over the baseline's.
func BenchmarkBaseline(b *testing.B) {
	baseline := os.Getenv("BASELINE")
	if baseline == "" {
		b.Skip("set BASELINE to the absolute path of another praison binary")
	}
	programs := []string{binary(b), filepath.Join(b.TempDir(), "baseline")}
	if err := install(baseline, programs[1]); err != nil {
		b.Fatal(err)
	}
	for _, w := range works() {
		b.Run(w.name, func(b *testing.B) {
			var timed []func()
			var cpu, peak []func() float64
			rounds := 201
			for _, program := range programs {
				e := enter(b, w, peer{program, "", setUpPraison}, "")
				e.process.argv[0] = program
				if err := e.measure(b).shortfall; err != nil {
					b.Fatalf("%s: %v", program, err)
				}
				rounds = min(rounds, e.rounds)
				timed = append(timed, e.timed(b))
				cpu = append(cpu, func() float64 { return e.process.cpuMS(b) })
				peak = append(peak, func() float64 { return e.process.peakMB(b) })
			}
			report := func(figures []float64, unit, ratio string) {
				b.ReportMetric(figures[0], unit)
				b.ReportMetric(figures[1], unit+"-baseline")
				b.ReportMetric(figures[0]/figures[1], ratio)
			}
			report(race(b, rounds, timed...), "ms", "x-time")
			report(medians(rounds/2, cpu...), "cpu-ms", "x-cpu")
			report(medians(rounds/4, peak...), "MB", "x-MB")
		})
	}
}
