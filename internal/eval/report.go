package eval

import (
	"cmp"
	"math"
	"slices"

	"praison/internal/fault"
	"praison/internal/llm"
	"praison/internal/runner"
	"praison/internal/template"
)

// reportVersion is the format of a Report's JSON, which a later eval reads as its baseline.
const reportVersion = 1

// Report is what an eval found. Its JSON form is what --json prints and --out keeps.
type Report struct {
	Version  int            `json:"version"`
	OK       bool           `json:"ok"`
	Status   fault.Status   `json:"status"`
	Repeat   int            `json:"repeat"`
	Choice   *Choice        `json:"choice,omitempty"` // if there are several variants
	Gates    []Gate         `json:"gates"`
	Metrics  runner.Metrics `json:"metrics"` // what this command used, which leaves out the replies that it reused
	Variants []*Variant     `json:"variants"`
	Rows     []Row          `json:"rows"`
}

// Row is a row of the input.
type Row struct {
	Row  int            `json:"row"`
	Key  string         `json:"key"` // follows from its values, so it stays when rows are added or sorted
	Vars template.Value `json:"vars"`
}

// Variant is one recipe with one model, and how it did.
type Variant struct {
	Name   string   `json:"name"`
	Recipe string   `json:"recipe"`
	Model  string   `json:"model"`
	RunIDs []string `json:"run_ids"` // a batch for each repeat

	Score       float64    `json:"score"`
	Interval    [2]float64 `json:"interval"`
	AlwaysRight float64    `json:"always_right"` // the share of rows that are right at each repeat
	Failed      int        `json:"failed"`       // tries that the recipe failed

	// The costs are nil if a model has no price, and CostPerRight also if nothing was right.
	Cost         *float64 `json:"cost_usd"`
	CostPerRow   *float64 `json:"cost_per_row_usd"`
	CostPerRight *float64 `json:"cost_per_right_usd"`
	InputTokens  int      `json:"input_tokens"`
	OutputTokens int      `json:"output_tokens"`

	// The times are nil if a reply came from a batch service, whose wait says nothing of the model.
	Median *float64 `json:"median_sec"`
	P95    *float64 `json:"p95_sec"`

	Scores   []Score     `json:"scores"`
	Baseline *Comparison `json:"baseline,omitempty"`
	Results  []Result    `json:"rows"` // in the order of the report's Rows

	recipe int    // which of the eval's
	forced string // the model that replaces the recipe's own
}

// Score is one way of scoring, over all rows.
type Score struct {
	Name   string  `json:"name"`
	Score  float64 `json:"score"`
	Labels []Label `json:"labels,omitempty"`
}

// Result is how a variant did on a row.
type Result struct {
	Row   int     `json:"row"`
	Score float64 `json:"score"` // the mean of its tries
	Tries []Try   `json:"tries"`
}

// Try is one run of a row.
type Try struct {
	Score   float64         `json:"score"` // the lowest of its marks
	Output  *template.Value `json:"output"`
	Error   string          `json:"error,omitempty"` // why the recipe failed
	Marks   []Mark          `json:"scores"`
	Seconds float64         `json:"duration_sec"`
	llm.Usage
}

// Mark is one score of one try.
type Mark struct {
	Name   string          `json:"name"`
	Score  float64         `json:"score"`
	Want   *template.Value `json:"want,omitempty"`
	Got    *template.Value `json:"got,omitempty"`
	Reason string          `json:"reason,omitempty"`
}

// tries yields every try of every row.
func (v *Variant) tries(yield func(Try) bool) {
	for _, result := range v.Results {
		for _, try := range result.Tries {
			if !yield(try) {
				return
			}
		}
	}
}

// rowScores has one number for each row. The repeats of a row are not independent, so they never count as more rows.
func (v *Variant) rowScores() []float64 {
	scores := make([]float64, len(v.Results))
	for i, result := range v.Results {
		scores[i] = result.Score
	}
	return scores
}

// sumUp works out a variant's figures from its tries.
func (v *Variant) sumUp(s *Settings) {
	for i := range v.Results {
		result := &v.Results[i]
		for _, try := range result.Tries {
			result.Score += try.Score
		}
		result.Score /= float64(len(result.Tries))
		v.AlwaysRight += scoreOf(result.Score == 1)
	}
	scores := v.rowScores()
	v.Score, v.Interval, v.AlwaysRight = mean(scores), interval(scores), v.AlwaysRight/float64(len(scores))

	var used llm.Usage
	var times []float64
	for try := range v.tries {
		used.Add(try.Usage)
		times = append(times, try.Seconds)
		if try.Error != "" {
			v.Failed++
		}
	}
	slices.Sort(times)
	count := float64(len(times))
	v.InputTokens, v.OutputTokens = used.Input, used.Output
	if !used.Deferred {
		v.Median, v.P95 = new(percentile(times, 0.5)), new(percentile(times, 0.95))
	}
	if !used.Unpriced {
		v.Cost, v.CostPerRow = &used.Cost, new(used.Cost/count)
		if v.Score > 0 {
			v.CostPerRight = new(*v.CostPerRow / v.Score)
		}
	}
	for i, name := range s.names() {
		var marks []Mark
		score := Score{Name: name}
		for try := range v.tries {
			marks, score.Score = append(marks, try.Marks[i]), score.Score+try.Marks[i].Score
		}
		score.Score /= count
		if i < len(s.expected) {
			score.Labels = s.expected[i].labels(marks)
		}
		v.Scores = append(v.Scores, score)
	}
}

// Choice says which variant is enough. A variant that is in neither list needs more rows to tell.
type Choice struct {
	Margin   float64  `json:"margin"`
	Cheapest *string  `json:"cheapest"` // of Within; nil if that is empty, or if a price that matters is unknown
	Within   []string `json:"within"`   // shown to be within the margin of the best
	Worse    []string `json:"worse"`    // shown to be further below
	Text     string   `json:"text"`
}

// choose holds each variant against every other, since the one with the top score need not be the best.
func choose(variants []*Variant, margin float64) *Choice {
	c := &Choice{Margin: margin, Within: []string{}, Worse: []string{}}
	var within, open []*Variant
	for _, v := range variants {
		least, most := -1.0, -1.0 // by which it is behind
		for _, other := range variants {
			if other != v {
				behind := differenceInterval(differences(other.rowScores(), v.rowScores()))
				least, most = max(least, behind[0]), max(most, behind[1])
			}
		}
		switch {
		case most <= margin:
			within, c.Within = append(within, v), append(c.Within, v.Name)
		case least > margin:
			c.Worse = append(c.Worse, v.Name)
		default:
			open = append(open, v)
		}
	}
	unpriced := func(v *Variant) bool { return v.Cost == nil }
	if len(within) == 1 || len(within) > 1 && !slices.ContainsFunc(within, unpriced) {
		slowest := new(math.Inf(1))
		cheapest := slices.MinFunc(within, func(a, b *Variant) int {
			return cmp.Or(cmp.Compare(*a.Cost, *b.Cost), cmp.Compare(*cmp.Or(a.Median, slowest), *cmp.Or(b.Median, slowest)))
		})
		c.Cheapest = &cheapest.Name
		open = slices.DeleteFunc(open, func(v *Variant) bool { return !unpriced(v) && !unpriced(cheapest) && *v.Cost > *cheapest.Cost })
	}
	c.Text = c.sentence(open)
	return c
}

func differences(a, b []float64) []float64 {
	each := make([]float64, len(a))
	for i := range a {
		each[i] = a[i] - b[i]
	}
	return each
}
