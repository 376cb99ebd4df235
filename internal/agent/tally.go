package agent

import (
	"slices"

	"praison/internal/fault"
	"praison/internal/llm"
	"praison/internal/tools"
)

// maxRepeats is how many rounds in a row may make the same calls and get the same results.
const maxRepeats = 4

// tally watches a conversation for the ways in which it fails without any one call failing.
type tally struct {
	rounds, rejections, repeats int

	last   []string // the latest round's calls and results
	worked bool     // some call gave an answer
	broken *CallEnd // the call to blame if none did
}

// refresh gives a resumed task its attempts anew.
func (t *tally) refresh() { t.rounds, t.rejections, t.repeats = 0, 0, 0 }

// count takes in a round, and returns an error if the model is going round in circles.
func (t *tally) count(calls []llm.Call, used []*tools.Tool, results []CallEnd, own ownTools) error {
	var round []string
	for i, result := range results {
		round = append(round, calls[i].Name, calls[i].Args, result.Text)
		for _, image := range result.Images {
			round = append(round, string(image.Data))
		}
		switch result.Status {
		case Answered, ToolError:
			// Neither a question that nobody heard nor a look at the agent's own tools and results is any help.
			t.worked = t.worked || (!result.Failed || !used[i].Has(tools.Asks)) && !own.has(used[i])
		case Refused:
			t.broken = &result
		case Broken, MissingDeps:
			if t.broken == nil || t.broken.Status != Refused {
				t.broken = &result
			}
		}
	}
	// What worked until now says nothing of such a call. Only a later one can find out, or do it again.
	if i := slices.IndexFunc(results, func(result CallEnd) bool { return result.Status == Unknown }); i >= 0 {
		t.worked, t.broken = false, &results[i]
	}
	t.repeats++
	if !slices.Equal(round, t.last) {
		t.repeats, t.last = 1, round
	}
	if t.repeats < maxRepeats {
		return nil
	}
	if err := t.noToolWorked(); err != nil {
		return err
	}
	return fault.New(fault.Failed, "the model is repeating its call of %s without progress (%d times the same result)", calls[0].Name, t.repeats)
}

// advice tells the model what to do about the error of noToolWorked, when a resume goes on from it.
func (t *tally) advice() string {
	if t.broken.Status == Unknown {
		return "Do not answer yet. Check whether the call that was stopped took effect, and repeat it if it did not."
	}
	return "Your tools could not work just now. Call them again, then answer."
}

// noToolWorked returns an error if tools were called, some could not work, and none gave an answer.
func (t *tally) noToolWorked() error {
	if t.worked || t.broken == nil {
		return nil
	}
	if t.broken.Status == Unknown {
		return fault.New(fault.Failed, "the model answered without checking a call: %s", t.broken.Cause()).
			WithHint("resume to have the model check it and, if need be, repeat it")
	}
	status := fault.Failed
	if t.broken.Status == Refused {
		status = fault.Denied
	}
	return fault.New(status, "no tool call of this step worked, so an answer would be a guess: %s", t.broken.Cause()).
		WithHint("to accept such an answer, set allow_tool_errors: true on the step")
}
