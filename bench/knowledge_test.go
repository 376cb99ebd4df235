package bench

import (
	"database/sql"
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"praison/internal/document"
	"praison/internal/guard"
	"praison/internal/llm"
	"praison/internal/tools"
	"praison/internal/tools/builtin/knowledge"
)

// searcher returns a search of the folder docs in dir, within this process and with an index of its own.
func searcher(b *testing.B, dir string, embedder tools.Embedder) func(query string) []knowledge.Hit {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		b.Fatal(err)
	}
	run := &tools.Run{Guard: guard.New(guard.Policy{Workspace: dir}, guard.NewEnv(nil), nil), Indexes: b.TempDir(),
		Documents: document.NewReader(b.TempDir()), Log: func(string) {}}
	b.Cleanup(func() { _ = run.Guard.Close() })
	return func(query string) []knowledge.Hit {
		hits, unread, err := knowledge.Rank(b.Context(), run, tools.Knowledge{Paths: []tools.KnowledgePath{{Path: "docs"}}, Embedder: embedder}, query)
		if err != nil || unread != nil {
			b.Fatal(err, unread)
		}
		return hits
	}
}

// BenchmarkKnowledgeSciFact measures nDCG@10 on SciFact (Wadden et al., 2020), judged as BEIR does: the documents that a
// claim cites are the relevant ones. PRAISON_BENCH_SCIFACT is the folder of corpus_train.csv and claims_*.csv.
// If LLAMACPP_BASE_URL is a llama-server with an embedding model, it measures vectors too.
// With PRAISON_BENCH_TRAIN set it takes the training claims, on which weights are chosen, and reports each weight of vectors.
func BenchmarkKnowledgeSciFact(b *testing.B) {
	dir, claims := os.Getenv("PRAISON_BENCH_SCIFACT"), "claims_validation.csv"
	if dir == "" {
		b.Skip("set PRAISON_BENCH_SCIFACT to the folder of SciFact's CSV files")
	}
	abstracts := map[string]string{}
	for _, row := range csvRows(b, filepath.Join(dir, "corpus_train.csv")) {
		abstracts["docs/"+row[0]+".md"] = "# " + strings.Join(strings.Fields(row[1]), " ") + "\n\n" + joinSentences(b, row[2]) + "\n"
	}
	weights := map[string]float64{"keywords": 0}
	var embedder tools.Embedder
	if address := os.Getenv("LLAMACPP_BASE_URL"); address != "" {
		var err error
		env := guard.NewEnv(map[string]string{"LLAMACPP_BASE_URL": address})
		if embedder, err = llm.NewPool(llm.Config{}, llm.Limits{}).OpenEmbedder(llm.Spec{Model: "llamacpp/bench"}, env); err != nil {
			b.Fatal(err)
		}
		weights["vectors"], weights["both"] = 1, knowledge.VectorWeight
	}
	if os.Getenv("PRAISON_BENCH_TRAIN") != "" {
		claims = "claims_train.csv"
		for tenths := 2; embedder != nil && tenths <= 8; tenths++ {
			weights[fmt.Sprint("weight-0.", tenths)] = float64(tenths) / 10
		}
	}
	search, asked, sums := searcher(b, folder(b, abstracts), embedder), map[string]bool{}, map[string]float64{}
	for _, row := range csvRows(b, filepath.Join(dir, claims)) {
		if asked[row[0]] { // a claim has a row for each piece of evidence
			continue
		}
		asked[row[0]] = true
		hits, cited := search(row[1]), regexp.MustCompile(`\d+`).FindAllString(row[5], -1)
		slices.Sort(cited)
		cited = slices.Compact(cited)
		for name, weight := range weights {
			knowledge.Sort(hits, weight)
			sums[name] += nDCG(hits, cited)
		}
	}
	for name, sum := range sums {
		b.ReportMetric(sum/float64(len(asked)), name+"-nDCG@10")
	}
	b.ReportMetric(float64(len(asked)), "queries")
	b.ReportMetric(0, "ns/op")
}

// nDCG judges the first ten documents among the hits.
func nDCG(hits []knowledge.Hit, relevant []string) float64 {
	var seen []string
	var gain, ideal float64
	for _, hit := range hits {
		if id := strings.TrimSuffix(filepath.Base(hit.File), ".md"); len(seen) < 10 && !slices.Contains(seen, id) {
			if seen = append(seen, id); slices.Contains(relevant, id) {
				gain += 1 / math.Log2(float64(len(seen)+1))
			}
		}
	}
	for rank := range min(len(relevant), 10) {
		ideal += 1 / math.Log2(float64(rank+2))
	}
	return gain / ideal
}

func csvRows(b *testing.B, path string) [][]string {
	file, err := os.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		b.Fatal(err)
	}
	return rows[1:]
}

// joinSentences reads a list of texts as NumPy prints it.
func joinSentences(b *testing.B, list string) string {
	var text strings.Builder
	for _, quoted := range regexp.MustCompile(`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"`).FindAllString(list, -1) {
		for rest := quoted[1 : len(quoted)-1]; rest != ""; {
			r, _, tail, err := strconv.UnquoteChar(rest, quoted[0])
			if err != nil {
				b.Fatal(quoted, err)
			}
			text.WriteRune(r)
			rest = tail
		}
		text.WriteByte(' ')
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

// BenchmarkKnowledgeScale has 100,000 passages of 60 words in 1,000 files, with word frequencies as in a language.
// It times a query beside bare FTS5 with the same words, and a run of the binary with nothing changed beside the first.
func BenchmarkKnowledgeScale(b *testing.B) {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 20, 50_000)
	words := func(n int) []string {
		list := make([]string, n)
		for i := range list {
			list[i] = "w" + strconv.FormatUint(zipf.Uint64(), 36) + "x"
		}
		return list
	}
	bare, err := sql.Open("sqlite", filepath.Join(b.TempDir(), "bare.db"))
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	must(err)
	defer bare.Close()
	bare.SetMaxOpenConns(1)
	_, err = bare.Exec(`PRAGMA cache_size = -8000; CREATE VIRTUAL TABLE passages USING fts5(heading, text, tokenize=porter); BEGIN`)
	must(err)
	files := map[string]string{"agents.yaml": "knowledge: [docs]\nsteps: [{tool: search_knowledge, args: {query: " + strings.Join(words(6), " ") + "}}]"}
	for i := range 1000 {
		var file strings.Builder
		for range 100 {
			heading, text := strings.Join(words(3), " "), strings.Join(words(60), " ")
			fmt.Fprintf(&file, "# %s\n\n%s\n\n", heading, text)
			_, err := bare.Exec(`INSERT INTO passages VALUES (?, ?)`, heading, text)
			must(err)
		}
		files[fmt.Sprintf("docs/%d/%d.md", i/50, i)] = file.String()
	}
	_, err = bare.Exec(`COMMIT`)
	must(err)
	dir := folder(b, files)
	run := praison(b, dir, "", "recipe", "run", ".").runner(b)
	start := time.Now()
	run()
	first := float64(time.Since(start)) / float64(time.Millisecond)

	var queries [][]string
	for range 10 {
		queries = append(queries, words(6))
	}
	search := searcher(b, dir, nil)
	times := race(b, 3, run, func() {
		for _, query := range queries {
			if len(search(strings.Join(query, " "))) == 0 {
				b.Fatal("nothing was found")
			}
		}
	}, func() {
		for _, query := range queries {
			var found string
			must(bare.QueryRow(`SELECT group_concat(text) FROM passages WHERE rowid IN (
				SELECT rowid FROM passages WHERE passages MATCH ? ORDER BY bm25(passages) LIMIT 5)`,
				strings.Join(query, " OR ")).Scan(&found))
		}
	})
	b.ReportMetric(first, "first-ms")
	b.ReportMetric(times[0]/first, "unchanged/first")
	b.ReportMetric(times[1]/float64(len(queries)), "query-ms")
	b.ReportMetric(times[1]/times[2], "query/bare")
}
