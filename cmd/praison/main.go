// Praison is make for agent work: it runs a recipe against a language model,
// prints the answer on stdout and tells the truth in its exit status.
package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"praison/internal/cli"
	"praison/internal/document/pdfium"
	"praison/internal/guard"
)

func main() {
	guard.Reexec()
	pdfium.Reexec()
	postponeCollection()
	os.Exit(cli.Main())
}

// postponeCollection moves the first garbage collection from a heap of 4 MB to one of 8. Most runs end before that,
// and the collector's own start costs them more time and memory than it frees.
func postponeCollection() {
	if os.Getenv("GOGC") == "" {
		const postponed = 200
		runtime.AddCleanup(new([32]byte), func(usual int) {
			if set := debug.SetGCPercent(usual); set != postponed { // a command has chosen its own
				debug.SetGCPercent(set)
			}
		}, debug.SetGCPercent(postponed))
	}
}
