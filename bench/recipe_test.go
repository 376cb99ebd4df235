package bench

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"praison/internal/recipe"
)

// recipeOfSteps has an agent for every ten steps. Each step has a schema and reads a field of the one before,
// and every fifth has a condition.
func recipeOfSteps(steps int) fstest.MapFS {
	var text strings.Builder
	text.WriteString("agents:\n")
	for i := range steps / 10 {
		fmt.Fprintf(&text, "  a%d: {role: Writer %[1]d, goal: 'Write on {{topic}}', tools: [read_file]}\n", i)
	}
	text.WriteString("steps:\n  - {name: s0, agent: a0, output_json: {title: string}}\n")
	for i := 1; i < steps; i++ {
		fmt.Fprintf(&text, "  - name: s%d\n    agent: a%d\n    action: Go on from {{s%d_output.title}}\n    context: [s%[3]d]\n", i, i/10, i-1)
		text.WriteString("    output_json: {type: object, properties: {title: {type: string}, score: {type: integer}}}\n")
		if i%5 == 0 {
			text.WriteString("    condition: output.score > 3\n")
		}
	}
	return fstest.MapFS{"r/agents.yaml": {Data: []byte(text.String())}}
}

// BenchmarkRecipeLoad reports the time for one step of a long recipe over that of a short one. Linear is 1.
func BenchmarkRecipeLoad(b *testing.B) {
	sizes := []int{100, 1000, 10000}
	spent := make([]time.Duration, len(sizes))
	for b.Loop() {
		for i, steps := range sizes {
			files, start := recipeOfSteps(steps), time.Now()
			for range 10000 / steps {
				if _, err := recipe.LoadFS(files, "r"); err != nil {
					b.Fatal(err)
				}
			}
			spent[i] += time.Since(start)
		}
	}
	b.ReportMetric(float64(spent[1])/float64(spent[0]), "1000/100-steps")
	b.ReportMetric(float64(spent[2])/float64(spent[1]), "10000/1000-steps")
	b.ReportMetric(spent[1].Seconds()*100/float64(b.N), "ms/1000-steps")
}

// BenchmarkLoopOverDocument reports the time of a loop over doc.xs, whose step reads doc.title, for ten times the items.
// Linear is 10, less what a run takes to start.
func BenchmarkLoopOverDocument(b *testing.B) {
	for name, step := range map[string]string{
		"condition":   `{tool: note, args: {text: x}, condition: 'doc.title == "other" or len(doc.xs) == 0'}`,
		"placeholder": `{tool: note, args: {text: "{{doc.title}} {{doc.xs.0}}"}}`,
	} {
		b.Run(name, func(b *testing.B) {
			loop := func(items int) func() {
				dir := folder(b, map[string]string{
					"agents.yaml": "steps: [{loop: {over: doc.xs}, steps: [" + step + "]}]",
					"tools.lua":   "function note(text) return text end",
					"doc.json":    `{"xs": [` + strings.Repeat(`"an item of the list", `, items) + `"last"], "title": "T"}`,
				})
				return praison(b, dir, "", "recipe", "run", ".", "--var-file", "doc=doc.json").runner(b)
			}
			times := race(b, 3, loop(1000), loop(10000))
			b.ReportMetric(times[1]/times[0], "10000/1000-items")
		})
	}
}
