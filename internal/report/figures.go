package report

import (
	"fmt"
	"strconv"
	"time"

	"praison/internal/llm"
	"praison/internal/plaintext"
)

// Seconds writes a duration as exactly as a person cares.
func Seconds(s float64) string {
	if s < 1 {
		return fmt.Sprintf("%.0fms", s*1000)
	}
	return duration(s).Round(100 * time.Millisecond).String()
}

// Cost writes what usage cost: "-" if nothing is known to have cost anything, and with "+" if a model has no price.
func Cost(usage llm.Usage) string {
	switch {
	case usage.Cost <= 0:
		return "-"
	case usage.Unpriced:
		return plaintext.Dollars(usage.Cost) + "+"
	}
	return plaintext.Dollars(usage.Cost)
}

// String says how many rows ended, and how.
func (r *Rows) String() string {
	text := strconv.Itoa(r.Done - r.Failed - r.Rejected - r.Waiting)
	if r.Total > 0 {
		text += " of " + strconv.Itoa(r.Total)
	}
	if max(r.Total, r.Done) == 1 {
		text += " row ok"
	} else {
		text += " rows ok"
	}
	for i, count := range []int{r.Reused, r.Rejected, r.Waiting, r.Failed, r.Total - r.Done} {
		if count > 0 {
			text += fmt.Sprintf(", %d %s", count, []string{"reused", "rejected", "waiting", "failed", "not done"}[i])
		}
	}
	return text
}

// Columns heads the cells of Step.Cells.
func Columns() []string {
	return []string{"step", "by", "status", "runs", "time", "model calls", "tool calls", "tokens in", "tokens out", "cost"}
}

// Cells is the step as a row of a table.
func (s *Step) Cells() []string {
	m := s.Metrics
	return []string{s.Name, s.Actor, s.Status.Words(), withFailed(s.Done+s.Failed, s.Failed), Seconds(m.Seconds),
		withFailed(m.ModelCalls, 0), withFailed(m.ToolCalls, m.ToolErrors), withFailed(m.Input, 0), withFailed(m.Output, 0), Cost(m.Usage)}
}

func withFailed(count, failed int) string {
	switch {
	case failed > 0:
		return plaintext.Number(count) + " (" + plaintext.Number(failed) + " failed)"
	case count == 0:
		return "-"
	}
	return plaintext.Number(count)
}
