package runner

import (
	"slices"

	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/journal"
)

// openQuestion returns the event of the question that a run waits on. It stays open if a later attempt fails before it gets that far.
func openQuestion(events []journal.Event) (asked journal.Event, question *flow.Question, err error) {
	answered := map[string]bool{}
	for _, event := range slices.Backward(events) {
		switch {
		case event.Type == journal.Answer:
			answered[event.Hash] = true
		case event.Type == journal.RunEnd && journal.Finished(event.Status), event.Type == journal.Question && answered[event.Hash]:
			return asked, nil, nil
		case event.Type == journal.Question:
			question, err = journal.Payload[*flow.Question](event)
			return event, question, err
		}
	}
	return asked, nil, nil
}

// Question returns the question that the run waits on, or nil.
func (past *PastRun) Question() (*flow.Question, error) {
	_, question, err := openQuestion(past.events)
	return question, err
}

// AnswerEvent returns the event that answers the question on which a run or a row with these events waits.
// An attempt that has it in its past goes on from there.
func AnswerEvent(events []journal.Event, text string) (journal.Event, error) {
	asked, question, err := openQuestion(events)
	if err != nil {
		return asked, err
	}
	if question == nil {
		return asked, fault.New(fault.Invalid, "the run is not waiting for an answer").WithHint("go on without one")
	}
	text, err = question.Accept(text)
	return journal.Event{Type: journal.Answer, Addr: asked.Addr, Hash: asked.Hash, Text: text, Data: question}, err
}

// keepAnswer stores Options.Answer before the attempt begins, so that no failure or kill loses it.
func (o *Opened) keepAnswer(options Options) error {
	past := options.Resume
	if options.Answer == nil {
		return nil
	} else if past == nil {
		return fault.New(fault.Invalid, "only a run that is resumed takes an answer")
	}
	event, err := AnswerEvent(past.events, *options.Answer)
	if err != nil {
		return err
	}
	journal.New(o.Env.Redact, 0, nil, func(masked journal.Event) {
		past.events = append(past.events, masked)
		_, err = past.file.Append(masked)
	}).Emit(event)
	return err
}
