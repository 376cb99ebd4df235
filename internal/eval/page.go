package eval

import (
	_ "embed"
	htmltemplate "html/template"
	"io"
	"math"
	"slices"

	"praison/internal/plaintext"
	"praison/internal/report"
	"praison/internal/rows"
	"praison/internal/tools"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
)

// maxShownRows keeps the page of a large eval small enough for a browser.
const maxShownRows = 500

// WritePage writes the report as one HTML page.
func (r *Report) WritePage(w io.Writer, name string) error {
	type shownRow struct {
		Row
		Results []Result
	}
	var shown []shownRow
	count := 0
	for i, row := range r.Rows {
		var results []Result
		for _, v := range r.Variants {
			results = append(results, v.Results[i])
		}
		first := results[0].Score
		if len(results) == 1 && first < 1 || slices.ContainsFunc(results, func(other Result) bool { return math.Abs(other.Score-first) > tiny }) {
			if count++; count <= maxShownRows {
				shown = append(shown, shownRow{row, results})
			}
		}
	}
	funcs := htmltemplate.FuncMap{"share": share, "clip": func(text string) string { return tools.Clip(text, 600) }, "fields": rows.Fields,
		"tone": func(score float64) string {
			return []string{"bad", "odd", "good"}[int(math.Ceil(score)+math.Floor(score))]
		}}
	return report.Render(w, pageHTML, pageCSS, funcs, map[string]any{"Name": name, "Report": r, "Plot": plotOf(r),
		"Labels": r.LabelTables(maxLabels), "Shown": shown, "Count": count})
}

// plot is the variants' scores against their costs, in the units of the page's drawing.
type plot struct {
	Across string // what the horizontal axis measures
	X, Y   []tick
	Points []point
}

type tick struct {
	At    float64
	Label string
}

type point struct {
	Name            string
	Number          int
	X, Y, Low, High float64
	Chosen          bool
}

// The edges of the plot's area. page.html draws within them.
const plotLeft, plotRight, plotTop, plotBottom = 60, 720, 16, 276

// plotOf has the median time across if a price is unknown or all is free, and the tokens if a time is unknown too.
func plotOf(r *Report) plot {
	p := plot{Across: "cost for 1,000 rows"}
	across, label := func(v *Variant) float64 { return 1000 * *v.CostPerRow }, func(x float64) string { return dollars(&x) }
	if slices.ContainsFunc(r.Variants, func(v *Variant) bool { return v.Cost == nil }) || !slices.ContainsFunc(r.Variants, func(v *Variant) bool { return *v.Cost > 0 }) {
		p.Across = "median time of a row, since the models are free or have no known price"
		across = func(v *Variant) float64 { return *v.Median }
		label = report.Seconds
		if slices.ContainsFunc(r.Variants, func(v *Variant) bool { return v.Median == nil }) {
			p.Across = "tokens in all, since neither prices nor times are known"
			across = func(v *Variant) float64 { return float64(v.InputTokens + v.OutputTokens) }
			label = func(x float64) string { return plaintext.Number(int(x)) }
		}
	}
	most, low, high := 0.004, 1.0, 0.0
	for _, v := range r.Variants {
		most = max(most, across(v))
		low = min(low, v.Interval[0])
		high = max(high, v.Interval[1])
	}
	var x, y func(float64) float64
	p.X, x = axis(0, most*1.05, plotLeft, plotRight, label)
	p.Y, y = axis(low, high, plotBottom, plotTop, share)
	for i, v := range r.Variants {
		p.Points = append(p.Points, point{v.Name, i + 1, x(across(v)), y(v.Score), y(v.Interval[0]), y(v.Interval[1]),
			r.Choice != nil && r.Choice.Cheapest != nil && *r.Choice.Cheapest == v.Name})
	}
	return p
}

// axis covers the values from low to high with round ticks, and returns them with the function that places a value.
func axis(low, high, from, to float64, label func(float64) string) (ticks []tick, place func(float64) float64) {
	step := math.Pow(10, math.Floor(math.Log10((high-low)/6)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > 6 {
			step *= factor
		}
	}
	first, last := math.Floor(low/step+tiny), math.Ceil(high/step-tiny)
	place = func(value float64) float64 {
		return math.Round(10*(from+(to-from)*(value/step-first)/(last-first))) / 10
	}
	for i := first; i <= last; i++ {
		ticks = append(ticks, tick{place(i * step), label(i * step)})
	}
	return ticks, place
}
