// Package catalog holds the published facts about hosted models: prices, windows and retirement dates.
// They are generated from LiteLLM's table by `make models`, and only the row that a run asks for is ever parsed.
package catalog

import (
	_ "embed"
	"fmt"
	"strings"
	"time"
)

//go:embed models.txt
var table string

// Model is a row of the table. A zero is a fact that the table lacks.
type Model struct {
	Window    int // tokens of input
	MaxOutput int

	// Dollars for a million tokens. Write is input that goes into the prompt cache, and LongWrite stays there for longer.
	Input, Cached, Write, LongWrite, Output float64
	// A prompt of more than Long tokens multiplies the prices of the whole request.
	Long                  int
	LongInput, LongOutput float64
	// The price of a service tier over the standard one.
	Flex, Batch, Priority float64

	CacheMinimum int    // tokens in the shortest prefix that is cached
	Breakpoints  bool   // a request can say where the prefixes to cache end
	Retires      string // the day from which it is no longer served
}

// Columns names the fields of a row, after the model's name.
const Columns = "window max_output input cached write long_write output long long_input long_output flex batch priority cache_minimum breakpoints retires"

// Find returns the facts about provider/model. A dated snapshot without a row of its own has its model's.
func Find(name string) (m Model, found bool) {
	_, rest, found := strings.Cut(table, "\n"+name+" ")
	if !found {
		_, rest, found = strings.Cut(table, "\n"+Undated(name)+" ")
	}
	row, _, _ := strings.Cut(rest, "\n")
	// Only the last column can be missing, as the test of the whole table shows.
	_, _ = fmt.Sscan(row, &m.Window, &m.MaxOutput, &m.Input, &m.Cached, &m.Write, &m.LongWrite, &m.Output, &m.Long, &m.LongInput, &m.LongOutput,
		&m.Flex, &m.Batch, &m.Priority, &m.CacheMinimum, &m.Breakpoints, &m.Retires)
	return m, found
}

// Row spells the facts as the table has them.
func (m Model) Row() string {
	return strings.TrimSpace(fmt.Sprintf("%d %d %.6g %.6g %.6g %.6g %.6g %d %.4g %.4g %.4g %.4g %.4g %d %t %s",
		m.Window, m.MaxOutput, m.Input, m.Cached, m.Write, m.LongWrite, m.Output, m.Long, m.LongInput, m.LongOutput,
		m.Flex, m.Batch, m.Priority, m.CacheMinimum, m.Breakpoints, m.Retires))
}

// Undated returns the model of which a name is a dated snapshot, and any other name as it is.
func Undated(name string) string {
	for _, layout := range []string{"-2006-01-02", "-20060102", "@20060102"} {
		cut := max(len(name)-len(layout), 0)
		if _, err := time.Parse(layout, name[cut:]); err == nil {
			return name[:cut]
		}
	}
	return name
}
