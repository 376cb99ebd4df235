package batch

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"praison/internal/fault"
	"praison/internal/runner"
)

// answer gives a row what Options.Answers has for the question that it waits on. A wrong answer leaves it waiting.
func (b *Batch) answer(row *Row) {
	text, given := b.Answers[row.Row]
	if _, tried := b.answered.Load(row.Row); !given || tried { // a row begins again after each wave
		return
	}
	event, err := runner.AnswerEvent(row.Past, b.env.Redact(text))
	event.Row = row.Row
	if err == nil {
		row.Past = append(row.Past, event)
		b.journal.Emit(event)
	}
	b.answered.Store(row.Row, err)
}

// unusedAnswers returns an error for each of Options.Answers that no row took.
func (b *Batch) unusedAnswers() error {
	var errs []error
	for _, row := range slices.Sorted(maps.Keys(b.Answers)) {
		outcome, tried := b.answered.Load(row)
		if !tried {
			outcome = fault.New(fault.Invalid, "no such row is waiting")
		}
		if err, _ := outcome.(error); err != nil {
			errs = append(errs, fault.Within(fmt.Sprintf("--answer for row %d", row), err))
		}
	}
	return errors.Join(errs...)
}
