package eval

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"praison/internal/testenv"
)

// scipy gets cases on stdin, and prints what SciPy makes of each.
const scipy = `
import json, sys
import numpy as np
from scipy import stats

def figures(case):
    right, changes, partial = (np.array(case[key]) for key in ("Right", "Changes", "Partial"))
    wilson = stats.binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    gains, losses = int((changes > 0).sum()), int((changes < 0).sum())
    mcnemar = stats.binomtest(gains, gains + losses, alternative="less").pvalue if gains + losses else 1.0
    padded = np.append(changes, [1, -1])
    paired = np.clip(stats.norm.interval(0.95, padded.mean(), stats.sem(padded, ddof=0)), -1, 1)
    # In whole sixths, since SciPy misses a tie at zero that rounding has moved.
    exact = stats.permutation_test((np.rint(partial * 6),), np.sum, permutation_type="samples", alternative="less", n_resamples=np.inf).pvalue
    return [wilson.low, wilson.high, mcnemar, *paired, *np.percentile(partial, [50, 95]), exact]

json.dump([figures(case) for case in json.load(sys.stdin)], sys.stdout)
`

func TestStatisticsAgreeWithSciPy(t *testing.T) {
	python := testenv.Need(t, "python3")
	if exec.Command(python, "-c", "import scipy").Run() != nil {
		testenv.Missing(t, "scipy is not installed")
	}
	random := rand.New(rand.NewPCG(19, 19))
	type sample struct{ Right, Changes, Partial []float64 }
	var samples []sample
	for _, rows := range []int{1, 2, 7, 30, 300, 5000} {
		for _, rate := range []float64{0, 0.1, 0.5, 0.93, 1} {
			s := sample{Right: draw(random, rows, rate)}
			s.Changes = differences(draw(random, rows, rate*0.97), s.Right)
			for range 2 + random.IntN(10) {
				s.Partial = append(s.Partial, float64(random.IntN(11)-6)/6)
			}
			samples = append(samples, s)
		}
	}
	input, _ := json.Marshal(samples)
	cmd := exec.Command(python, "-c", scipy)
	cmd.Stdin, cmd.Stderr = strings.NewReader(string(input)), t.Output()
	output, err := cmd.Output()
	var wanted [][]float64
	if err != nil || json.Unmarshal(output, &wanted) != nil || len(wanted) != len(samples) {
		t.Fatalf("%v: %s", err, output)
	}
	for i, s := range samples {
		wilson, paired, sorted := interval(s.Right), differenceInterval(s.Changes), slices.Sorted(slices.Values(s.Partial))
		got := []float64{wilson[0], wilson[1], dropChance(s.Changes), paired[0], paired[1], percentile(sorted, 0.5), percentile(sorted, 0.95), dropChance(s.Partial)}
		for j, name := range []string{"Wilson low", "Wilson high", "McNemar", "paired low", "paired high", "median", "p95", "permutation"} {
			want, slack := wanted[i][j], 1e-9
			if name == "permutation" { // four standard errors of our sample
				slack = 4*math.Sqrt(want*(1-want)/flips) + 2.0/flips
			}
			if !(math.Abs(got[j]-want) <= slack) {
				t.Errorf("%s of sample %d is %v, and SciPy has %v", name, i, got[j], want)
			}
		}
	}
}

// draw returns rows that are each right at a rate.
func draw(random *rand.Rand, rows int, rate float64) []float64 {
	scores := make([]float64, rows)
	for i := range scores {
		scores[i] = scoreOf(random.Float64() < rate)
	}
	return scores
}

func variantOf(name string, cost float64, scores []float64) *Variant {
	v := &Variant{Name: name, Cost: &cost}
	for _, score := range scores {
		v.Results = append(v.Results, Result{Score: score})
	}
	return v
}

// gateFails holds variants to a baseline, each to its own.
func gateFails(t *testing.T, variants int, scores func() (before, after []float64)) bool {
	r, b := &Report{}, &baseline{}
	for i := range variants {
		before, after := scores()
		earlier := earlierVariant{Name: strconv.Itoa(i)}
		for row, score := range before {
			earlier.Rows = append(earlier.Rows, struct{ Score float64 }{score})
			if key := strconv.Itoa(row); i == 0 {
				r.Rows, b.Rows = append(r.Rows, Row{Key: key}), append(b.Rows, struct{ Key string }{key})
			}
		}
		r.Variants, b.Variants = append(r.Variants, variantOf(earlier.Name, 0, after)), append(b.Variants, earlier)
	}
	err := r.gate(&Settings{}, b)
	if len(r.Gates) != variants {
		t.Fatal(err)
	}
	return err != nil
}

func TestBaselineGateBySimulation(t *testing.T) {
	random := rand.New(rand.NewPCG(19, 1))
	coin := func(rate float64) float64 { return scoreOf(random.Float64() < rate) }
	// alike has every row as hard as the next, which is the most noise that a score can have.
	alike := func(before, after float64) func() (float64, float64) {
		return func() (float64, float64) { return coin(before), coin(after) }
	}
	// uneven has most rows always right, and the others right half of the time.
	uneven := func(hardBefore, hardAfter float64) func() (float64, float64) {
		return func() (float64, float64) {
			ease := random.Float64()
			return max(scoreOf(ease > hardBefore), coin(0.5)), max(scoreOf(ease > hardAfter), coin(0.5))
		}
	}
	thrice := func(rate float64) float64 { return (coin(rate) + coin(rate) + coin(rate)) / 3 }
	for _, c := range []struct {
		name                  string
		evals, rows, variants int
		row                   func() (before, after float64)
		least, most           float64
	}{
		{"unchanged at 90%", 4000, 300, 1, alike(0.9, 0.9), 0.01, 0.05},
		{"unchanged at 50%", 4000, 300, 1, alike(0.5, 0.5), 0.01, 0.05},
		{"unchanged on 30 rows", 4000, 30, 1, alike(0.8, 0.8), 0.001, 0.05},
		{"unchanged, with uneven rows", 4000, 300, 1, uneven(0.2, 0.2), 0.01, 0.05},
		{"three unchanged variants", 2000, 300, 3, alike(0.9, 0.9), 0.01, 0.05},
		{"unchanged, with three repeats", 600, 40, 1, func() (float64, float64) { return thrice(0.9), thrice(0.9) }, 0.005, 0.05},
		{"90% to 80%", 4000, 300, 1, alike(0.9, 0.8), 0.9, 1},
		{"90% to 80%, with uneven rows", 4000, 300, 1, uneven(0.2, 0.4), 0.9, 1},
		{"80% to 90%", 1000, 300, 1, alike(0.8, 0.9), 0, 0},
	} {
		failed := 0
		for range c.evals {
			failed += int(scoreOf(gateFails(t, c.variants, func() (before, after []float64) {
				for range c.rows {
					b, a := c.row()
					before, after = append(before, b), append(after, a)
				}
				return before, after
			})))
		}
		rate := float64(failed) / float64(c.evals)
		if t.Logf("%s: the gate fails %.1f%% of %d evals", c.name, 100*rate, c.evals); rate < c.least || rate > c.most {
			t.Errorf("%s: that is not from %v to %v", c.name, c.least, c.most)
		}
	}
}

func TestAVariantBeyondTheMarginIsSeldomChosen(t *testing.T) {
	random := rand.New(rand.NewPCG(19, 2))
	for _, rows := range []int{10, 100, 1000} {
		const evals = 2000
		chosen := 0
		for range evals {
			c := choose([]*Variant{variantOf("best", 2, draw(random, rows, 0.95)), variantOf("cheap", 1, draw(random, rows, 0.919))}, 0.03)
			if c.Cheapest != nil && *c.Cheapest == "cheap" {
				chosen++
			}
		}
		if t.Logf("%d rows: chosen in %d of %d evals", rows, chosen, evals); chosen > evals*alpha {
			t.Error("that is too often")
		}
	}
}

func TestChoose(t *testing.T) {
	wrong := func(name string, cost float64, rows, misses int) *Variant {
		v := variantOf(name, cost, append(make([]float64, misses), slices.Repeat([]float64{1}, rows-misses)...))
		if cost < 0 {
			v.Cost = nil
		}
		return v
	}
	for want, variants := range map[string][]*Variant{
		"There are too few rows to tell which variant is within 0.03 of the best.": {wrong("a", 2, 20, 0), wrong("b", 1, 20, 0)},
		"b is the cheapest variant that is shown to be within 0.03 of the best.":   {wrong("a", 3, 1000, 0), wrong("b", 2, 1000, 5), wrong("c", 1, 1000, 200)},
		"a is the only variant that is shown to be within 0.03 of the best.":       {wrong("a", 3, 1000, 0), wrong("dearer", 4, 1000, 30)},
		"a is the only variant that is shown to be within 0.03 of the best. There are too few rows to tell for b.": {
			wrong("a", 3, 1000, 0), wrong("b", 1, 1000, 30)},
		"These are shown to be within 0.03 of the best: a, b. To name the cheapest, give each model a price in config.yaml.": {
			wrong("a", 3, 1000, 0), wrong("b", -1, 1000, 0)},
	} {
		if got := choose(variants, 0.03).Text; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
