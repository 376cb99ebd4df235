package llm

import "testing"

func TestDailyBudgetBeginsAnewEachDay(t *testing.T) {
	day, metered := "Monday", 0.0
	daily := NewDailyBudget(1, 0.6, func() string { return day })
	all := budgets{NewMeter(func(u Usage) { metered += u.Cost }), daily}
	prompt := Usage{Cost: 0.25}
	if err := all.reserve(prompt); err != nil {
		t.Fatal(err)
	}
	if all.reserve(prompt) == nil || daily.Exhausted() != nil {
		t.Error("what is pending must stop a second request, and must not count as spent")
	}
	if all.settle(prompt, Usage{Cost: 0.5}); daily.Exhausted() == nil || metered != 0.5 {
		t.Errorf("the budget is not exhausted, or the meter has $%g", metered)
	}
	day = "Tuesday"
	if err := all.reserve(Usage{Cost: 0.9}); err != nil {
		t.Error(err)
	}
}
