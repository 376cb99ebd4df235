package bench

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"praison/internal/llm/llmtest"
)

// billed is a piece of work whose price is measured. The stand-in bills it by each provider's published rules.
type billed struct {
	name   string
	files  map[string]string // with the recipe in r/
	args   []string
	script llmtest.Func

	most         float64 // dollars
	overBest     float64 // if set, the most that the bill may be over that of a perfect cache
	overStandard float64 // if set, the bill over that of the same tokens at the standard price
}

// billedModels cost the same for a token, so their bills differ only by their caches' rules.
var billedModels = []string{"anthropic/claude-sonnet-5", "openai/gpt-6-sol"}

func billedWork() []billed {
	return []billed{
		catRounds("B1", "", 0.56, 1.05),
		gradedRows("B2", 5000, 0.33),
		halfPrice(gradedRows("deferred", 0, 0.05, "--defer")),
		gradedRows("B2-deferred", 5000, 0.33, "--defer"),
		catRounds("B1-deferred", "", 0.56, 1.05, "--defer"),
		catRounds("B1-16k", "context: {max_tokens: 16000}", 0.40, 1.05),
	}
}

// catRounds is 60 rounds of cat on a 4 KB file. Settings go at the top of the recipe.
func catRounds(name, settings string, most, overBest float64, args ...string) billed {
	return billed{name: name, args: args, most: most, overBest: overBest, script: llmtest.Rounds(60, 1, "execute_command", `{"command":"cat page.txt # $N"}`),
		files: map[string]string{
			"page.txt": prose("page", 4096),
			"r/agents.yaml": settings + `
agents: {reader: {instructions: You read files., tools: [execute_command], max_iter: 100}}
steps: [{agent: reader, action: Read page.txt until you are sure of it.}]`,
		}}
}

// gradedRows is 200 rows of 200 tokens at --jobs 50, each after the same rubric of so many tokens.
func gradedRows(name string, rubricTokens int, most float64, args ...string) billed {
	table := "answer\n"
	for row := range 200 {
		table += prose(fmt.Sprint(row), 200*4) + "\n"
	}
	return billed{name: name, most: most, overBest: 1.05, args: append([]string{"--each", "rows.csv", "--jobs", "50"}, args...),
		script: llmtest.Always(llmtest.Reply{Text: "pass", Delay: 50 * time.Millisecond}), // long enough for the first 50 to overlap
		files: map[string]string{
			"rows.csv": table,
			"r/agents.yaml": `
agents: {grader: {instructions: You grade answers.}}
steps: [{agent: grader, action: "` + prose("rubric", rubricTokens*4) + `\n\n{{answer}}"}]`,
		}}
}

// halfPrice holds work without a shared prefix to half of what the standard tier would charge for its tokens.
func halfPrice(work billed) billed {
	work.overStandard = 0.5
	return work
}

// prose returns so many bytes of words that start with a label.
func prose(label string, bytes int) string {
	return strings.Repeat(label+" is a word in a plain sentence. ", bytes)[:bytes]
}

// run does the work, and holds its bill to its limits and to the cost that praison reports.
func (w billed) run(t testing.TB, model string) llmtest.Bill {
	server := llmtest.Start(t, w.script)
	server.StartBilling()
	home := folder(t, map[string]string{"config.yaml": "providers: {openai: {api: responses}}"}) // as at OpenAI's own address
	p := praison(t, folder(t, w.files), server.URL, append([]string{"recipe", "run", "./r", "--model", model}, w.args...)...)
	p.env = append(p.env, "PRAISON_HOME="+home, "ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_API_KEY=stand-in")
	p.output(t)
	p.argv = []string{p.argv[0], "runs", "show", "last", "--json"}
	shown, bill := p.output(t), server.Bill()
	if reported := gjson.Get(shown, "@dig:cost_usd|0").Num; math.Abs(reported-bill.Dollars) > 1e-6 {
		t.Errorf("praison reports $%f, and the bill is $%f", reported, bill.Dollars)
	}
	if bill.Dollars > w.most || w.overBest > 0 && bill.Dollars > bill.Least*w.overBest {
		t.Errorf("the bill is %+v; the limit is $%g, and %g times the least", bill, w.most, w.overBest)
	}
	if share := bill.Dollars / bill.Standard(); w.overStandard > 0 && math.Abs(share-w.overStandard) > 1e-9 {
		t.Errorf("the bill is %g of the standard price, not %g", share, w.overStandard)
	}
	return bill
}

// TestBills is a test as well as a benchmark, because a bill does not depend on the machine.
func TestBills(t *testing.T) {
	for _, work := range billedWork() {
		for _, model := range billedModels {
			t.Run(work.name+"/"+model, func(t *testing.T) { work.run(t, model) })
		}
	}
}

// BenchmarkBill reports each bill, that over the least that any cache allows, and the share of the input read from the cache.
func BenchmarkBill(b *testing.B) {
	for _, work := range billedWork() {
		for _, model := range billedModels {
			b.Run(work.name+"/"+model, func(b *testing.B) {
				bill := work.run(b, model)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(bill.Dollars, "USD")
				b.ReportMetric(bill.Dollars/bill.Least, "x-least")
				b.ReportMetric(bill.Dollars/bill.Standard(), "x-standard")
				b.ReportMetric(float64(bill.Cached)/float64(bill.Input), "cached")
				b.ReportMetric(float64(bill.Input), "tokens")
			})
		}
	}
}
