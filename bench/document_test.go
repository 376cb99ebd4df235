package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"praison/internal/document/documenttest"
	"praison/internal/testenv"
)

// documentsIn returns the folder that a variable names, and the files in it. Other people's files are no part of the project.
func documentsIn(b *testing.B, variable, what string) (dir string, names []string) {
	if dir = os.Getenv(variable); dir == "" {
		b.Skipf("set %s to a folder that holds %s", variable, what)
	}
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) == 0 {
		b.Fatalf("%s has no files: %v", dir, err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return dir, names
}

// readEach returns a run that reads the files one after the other, and prints a line for each.
func readEach(b *testing.B, dir string) process {
	tools := folder(b, map[string]string{"agents.yaml": "tool_timeout: 600\nsteps: [{tool: all}]\n", "tools.lua": `function all()
  local lines = {}
  for name in tools.call("glob", { pattern = "*" }):gmatch("[^\n]+") do
    local ok, text = pcall(tools.call, "read_file", { path = name })
    lines[#lines + 1] = name .. (ok and " ok" or " " .. tostring(text))
  end
  return table.concat(lines, "\n")
end`})
	return praison(b, dir, "", "recipe", "run", tools)
}

// BenchmarkDocumentPeer counts the files that give text, and for praison also those that give only images of their pages.
// x-markitdown is its time for all files over that of a whole run of praison; x-markitdown-loaded leaves out Python's start and imports.
func BenchmarkDocumentPeer(b *testing.B) {
	dir, names := documentsIn(b, "DOCUMENTS", "the PDF and Office test files of py-pdf/sample-files and microsoft/markitdown")
	peer := process{dir: dir, argv: []string{filepath.Join(filepath.Dir(testenv.Need(b, "markitdown")), "python"), "-c", `
import os, time, markitdown
converter, read, began = markitdown.MarkItDown(), 0, time.perf_counter()
for name in os.listdir():
    try:
        read += bool(converter.convert(name).text_content.strip())
    except Exception:
        pass
print(read, 1000 * (time.perf_counter() - began))`}}
	ours := readEach(b, dir)
	var theirs, loadedMS float64
	times := race(b, 3, ours.runner(b), func() {
		if _, err := fmt.Sscan(peer.output(b), &theirs, &loadedMS); err != nil {
			b.Fatal(err)
		}
	})
	var texts, pictures float64
	hasText := regexp.MustCompile(`(?m)^[^\[\n]`)
	for _, name := range names {
		call := ours
		call.argv = []string{binary(b), "tools", "call", "read_file", "--args", fmt.Sprintf(`{"path": %q}`, name)}
		switch output, err := call.command().Output(); {
		case err != nil:
			b.Logf("not read: %s", name)
		case hasText.Match(output):
			texts++
		case strings.Contains(string(output), "come as images"):
			pictures++
		}
	}
	for unit, value := range map[string]float64{"files": float64(len(names)), "as-text": texts, "as-images": pictures, "markitdown-as-text": theirs,
		"ms": times[0], "x-markitdown": times[1] / times[0], "x-markitdown-loaded": loadedMS / times[0]} {
		b.ReportMetric(value, unit)
	}
}

// BenchmarkDocumentOddPDFs fails if a file makes the reader crash or run out of time. refused counts the clear errors.
func BenchmarkDocumentOddPDFs(b *testing.B) {
	dir, names := documentsIn(b, "PDFS", "the PDFs in test/pdfs of mozilla/pdf.js")
	began, refused := time.Now(), 0.0
	output := readEach(b, dir).output(b)
	for line := range strings.Lines(output) {
		if strings.Contains(line, "the PDF reader") {
			b.Error(line)
		} else if !strings.HasSuffix(line, " ok\n") && !strings.Contains(line, "is a picture") {
			refused++
		}
	}
	if n := strings.Count(output, "\n"); n != len(names) {
		b.Errorf("%d lines for %d files", n, len(names))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(names)), "files")
	b.ReportMetric(refused, "refused")
	b.ReportMetric(time.Since(began).Seconds(), "s")
}

// BenchmarkDocumentGrep searches 300 documents, of which 30 hold the phrase. x-one-pdf is that time over a search of one PDF,
// and would be 100 or more if each PDF started a child. first-ms is the search of one PDF that also compiles PDFium.
func BenchmarkDocumentGrep(b *testing.B) {
	files := map[string]string{}
	for i := range 300 {
		lines, page := make([]string, 40), ""
		for n := range lines {
			if lines[n] = fmt.Sprintf("Clause %d of contract %d says what the parties owe each other", n, i); n == 20 && i%10 == 0 {
				lines[n] = "The notice period is ninety days"
			}
			page += documenttest.Text(50, 750-14*n, lines[n])
		}
		files[fmt.Sprint(i, []string{".pdf", ".docx", ".xlsx"}[i%3])] = []string{documenttest.PDF(page), documenttest.Word(lines...),
			documenttest.Workbook("Terms\n" + strings.Join(lines, "\n"))}[i%3]
	}
	all := fileTool(b, folder(b, files), "grep", `{"pattern": "notice period"}`)
	one := all
	one.argv = []string{binary(b), "tools", "call", "grep", "--args", `{"pattern": "notice period", "path": "0.pdf"}`}
	began := time.Now()
	one.output(b)
	b.ReportMetric(float64(time.Since(began).Milliseconds()), "first-ms")
	if found := strings.Count(all.output(b), "ninety days"); found != 30 {
		b.Fatalf("found %d of 30", found)
	}
	times := race(b, 5, all.runner(b), one.runner(b))
	b.ReportMetric(times[0], "ms")
	b.ReportMetric(times[1], "one-pdf-ms")
	b.ReportMetric(times[0]/times[1], "x-one-pdf")
}
