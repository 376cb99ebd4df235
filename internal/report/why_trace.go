package report

import (
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"praison/internal/agent"
	"praison/internal/flow"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/runner"
)

// fact is one thing that a step's requests depended on, or that it gave later steps.
type fact struct{ step, what string }

// The facts that every step has. Those of its calls are named after the call.
const (
	theInstructions = "the agent's instructions"
	thePrompt       = "the prompt"
	theOutput       = "the output"
	theModel        = "the model"
	theSettings     = "the model's server or settings"
	theEnd          = "the end"
)

// theFiles stands for the step in the facts that are the files of loops. No step has such a name.
const theFiles = "[files]"

// trace has a digest of each fact of a run or a row, so that a long batch fits in memory. Variables are facts of no step.
type trace struct {
	facts map[fact]string
	calls map[journal.Addr]string // what the open calls are named
}

// traces are those of earlier attempts.
type traces struct {
	byKey map[string]*trace
	byRow map[int]*trace
}

func (all *traces) take(e journal.Event) {
	if e.Type == journal.RunInput {
		if all.byKey[e.Hash] == nil {
			all.byKey[e.Hash] = newTrace()
		}
		all.byRow[e.Row] = all.byKey[e.Hash]
	}
	if t := all.byRow[e.Row]; t != nil {
		for _, o := range t.observe(e) {
			t.facts[o.fact] = o.digest()
		}
	}
}

func newTrace() *trace { return &trace{map[fact]string{}, map[journal.Addr]string{}} }

// observation is a fact and its value in one attempt.
type observation struct {
	fact
	text string
}

func (o observation) digest() string {
	if o.what == theModel || o.what == theEnd { // these are shown
		return o.text
	}
	return journal.Hash(o.text)
}

// observe returns what an event shows.
func (t *trace) observe(e journal.Event) (seen []observation) {
	add := func(what, text string) { seen = append(seen, observation{fact{e.Step, what}, text}) }
	switch e.Type {
	case journal.RunInput:
		given := payload[runner.Input](e)
		add("the input", given.Text)
		for _, name := range slices.Sorted(maps.Keys(given.Vars)) {
			add("the variable "+name, given.Vars[name].Text)
		}
	case journal.LoopFile: // of no round, since a file keeps its name when others come and go
		seen = append(seen, observation{fileFact(e), e.Hash})
	case journal.Prompt:
		if e.Round > 1 {
			break
		}
		prompt := payload[agent.Prompt](e)
		said := map[llm.Role]llm.Message{}
		for _, message := range prompt.Messages {
			said[message.Role] = message
		}
		add(theInstructions, said[llm.System].Text)
		add(thePrompt, said[llm.User].Text)
		add("an image", journal.Hash(said[llm.User].Images))
		add("the tools", journal.Hash(prompt.Tools))
		add("the answer's schema", string(prompt.Schema))
	case journal.ModelReply:
		reply := payload[llm.Reply](e)
		add(theModel, e.Name)
		if reply.Cache != nil {
			add(theSettings, reply.Cache.Model)
		}
	case journal.ToolStart:
		t.calls[e.Addr] = callName(e.Name, payload[agent.CallStart](e).Args)
	case journal.ToolEnd:
		called := payload[agent.CallEnd](e)
		add(t.calls[e.Addr], called.Text+journal.Hash(called.Images))
		delete(t.calls, e.Addr)
	case journal.StepEnd:
		add(theEnd, string(e.Status))
		if e.Data != nil {
			add(theOutput, payload[flow.StepResult](e).Output.Text)
		}
	}
	return seen
}

func fileFact(e journal.Event) fact { return fact{theFiles, e.Name} }

// callName names a call's result. After the line break comes what tells it from other calls that look the same.
func callName(tool, args string) string {
	name := "the result of " + tool + " " + brief(gjson.Get(args, "@ugly").Raw)
	if path := gjson.Get(args, "path"); path.Type == gjson.String {
		name = "what " + tool + " gave for " + brief(path.Str)
	}
	return name + "\n" + journal.Hash(args)
}
