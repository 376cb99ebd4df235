package report

import (
	"cmp"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/llm"
)

// comparison follows a run or a row, and holds it against last time.
type comparison struct {
	now, then *trace
	stale     []string                 // the files and tools whose change made the batch run the row again
	missing   string                   // what to say of a step that last time did not have
	changed   map[string][]observation // the variables and outputs that differ, by the loop's round that they are of
	files     map[string]string        // for each round of a loop over files, how its file differs, if it does
	differing []string                 // the first few of those
	causes    map[string]*Cause
}

func compare(earlier *traces, input journal.Event, hasBefore bool) *comparison {
	c := &comparison{now: newTrace(), then: cmp.Or(earlier.byKey[input.Hash], earlier.byRow[input.Row]), missing: "the step did not run last time",
		changed: map[string][]observation{}, files: map[string]string{}, causes: map[string]*Cause{}}
	switch {
	case !hasBefore:
		c.then, c.missing = newTrace(), "there is no earlier run of this recipe"
	case c.then == nil:
		c.then, c.missing = newTrace(), "the row is new"
	}
	c.stale = payload[struct{ Changed []string }](input).Changed
	c.take(input)
	return c
}

// take returns a step's cause when the step first calls the model. Later events may add to it.
func (c *comparison) take(e journal.Event) *Cause {
	cause := c.causes[e.Step]
	if cause == nil {
		cause = &Cause{Row: e.Row, Step: e.Step}
		c.causes[e.Step] = cause
	}
	for _, o := range c.now.observe(e) {
		c.now.facts[o.fact] = o.digest()
		before, known := c.then.facts[o.fact]
		switch {
		case o.step == theFiles:
			c.noteFile(e, known, before == o.digest())
		case before == o.digest() || o.what == theEnd:
		case o.step == "" || o.what == theOutput:
			c.note(o)
		case known:
			cause.add(c.explain(o, before)...)
		}
	}
	if e.Type != journal.ModelReply && e.Type != journal.ModelWaste {
		return nil
	}
	reply := payload[llm.Reply](e)
	if reply.Reused != nil {
		return nil
	}
	if cause.ModelCalls++; cause.ModelCalls > 1 {
		return nil
	}
	cause.stale = c.stale
	cause.otherwise = c.otherwise(e.Step, reply.Cache != nil)
	return cause
}

// note keeps a variable or an output that differs, for the prompts that hold it. That of a tool step is named by its call.
func (c *comparison) note(o observation) {
	if cause := c.causes[o.step]; o.step != "" && c.now.facts[fact{o.step, theModel}] == "" && len(cause.Reasons) > 0 {
		o.what = strings.TrimSuffix(cause.Reasons[0], hasChanged)
	} else if o.step != "" {
		o.what = "the output of step " + o.step
	}
	if o.text = strings.TrimSpace(o.text); o.text != "" {
		c.changed[roundOf(o.step)] = append(c.changed[roundOf(o.step)], o)
	}
}

// noteFile keeps how a round's file differs, for the prompts of that round and of the steps after the loop.
func (c *comparison) noteFile(e journal.Event, known, same bool) {
	const most = 5
	switch {
	case same:
		c.files[e.Step] = ""
		return
	case known:
		c.files[e.Step] = e.Name + hasChanged
	default:
		c.files[e.Step] = e.Name + " is new"
	}
	if len(c.differing) < most {
		c.differing = append(c.differing, c.files[e.Step])
	}
}

// fileReasons returns how the file of a step's round differs or, for a step in no such round, how those before it do.
func (c *comparison) fileReasons(step string) []string {
	for round := roundOf(step); round != ""; round = roundOf(round[:len(round)-1]) {
		if reason, isFile := c.files[round]; isFile && reason == "" {
			return nil
		} else if isFile {
			return []string{reason}
		}
	}
	return c.differing
}

// roundOf returns the path of the innermost round of a loop that holds a step, or "".
func roundOf(step string) string { return step[:strings.LastIndexByte(step, ']')+1] }

const hasChanged = " changed"

// explain words a difference. A prompt's is put down to the values in it that differ.
func (c *comparison) explain(o observation, before string) (reasons []string) {
	switch o.what {
	case theModel:
		return []string{"the model is " + o.text + ", and was " + before}
	case theSettings:
		if c.now.facts[fact{o.step, theModel}] != c.then.facts[fact{o.step, theModel}] {
			return nil
		}
	case thePrompt, theInstructions:
		for round := roundOf(o.step); ; round = roundOf(round[:len(round)-1]) {
			for _, value := range c.changed[round] {
				if strings.Contains(o.text, value.text) {
					reasons = append(reasons, value.what+hasChanged)
				}
			}
			if round == "" {
				break
			}
		}
	}
	if what, _, _ := strings.Cut(o.what, "\n"); reasons == nil {
		if reasons = []string{what + hasChanged}; what == thePrompt {
			return append(reasons, c.fileReasons(o.step)...)
		}
	}
	return reasons
}

// otherwise is why a step called the model although nothing is found to differ.
func (c *comparison) otherwise(step string, cached bool) string {
	switch end := fault.Status(c.then.facts[fact{step, theEnd}]); {
	case c.then.facts[fact{step, thePrompt}] == "" && c.files[roundOf(step)] != "" && len(c.then.facts) > 0:
		return c.files[roundOf(step)]
	case c.then.facts[fact{step, thePrompt}] == "":
		return c.missing
	case end != fault.Success && !journal.IsDelegated(step): // a delegated task has no end of its own
		return "the step did not succeed last time"
	case cached:
		return "nothing changed, but the cache had no reply for it, or --fresh was given"
	}
	return "nothing changed, but reuse is off"
}

func (c *Cause) add(reasons ...string) {
	for _, reason := range reasons {
		if reason = guard.MaskTokens(reason); !slices.Contains(c.Reasons, reason) {
			c.Reasons = append(c.Reasons, reason)
		}
	}
}

// settle completes the reasons once all events are in.
func (c *Cause) settle() {
	for _, what := range c.stale {
		if !slices.ContainsFunc(c.Reasons, func(reason string) bool { return strings.HasSuffix(reason, " "+what+hasChanged) }) {
			c.add(what + hasChanged)
		}
	}
	if c.Reasons == nil {
		c.add(c.otherwise)
	}
}
