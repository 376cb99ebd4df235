package recipetest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"

	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/guard"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/toolbox"
	"praison/internal/tools"
)

// world is all that is outside one case's run: it notes each call, answers those that are stubbed, and stands for the user.
// It is safe for concurrent use.
type world struct {
	*Case
	guard.Nobody
	names map[string]string // what each tool that the case names is known by in calls
	tape  tools.Tape        // answers what no stub does; with none, such a call fails the case

	mu         sync.Mutex
	calls      []call
	answered   map[int]int    // by stub
	asked      map[string]int // by step
	failures   []Failure
	unanswered *Failure  // the first time that the run asked for what the case could not give
	outage     error     // the first error of a real model
	used       llm.Usage // as reckoned from the requests
	log        []string
}

type call struct {
	tool   string
	args   json.RawMessage
	result string
}

// knownAs is the same for all of a tool's names.
func knownAs(tool *tools.Tool) string { return cmp.Or(tool.AliasOf, tool.Name) }

// resolve finds each tool that the case names. A misspelt one would run for real, or be certain never to be called.
func (w *world) resolve(ctx context.Context, boxes []*toolbox.Toolbox) error {
	var names []recipe.Name
	for _, s := range w.stubs {
		names = append(names, s.tool)
	}
	for _, c := range w.expect.calls {
		names = append(names, c.tool)
	}
	if w.tool.Name != "" {
		names = append(names, w.tool)
	}
	w.names = map[string]string{hostHTTP: hostHTTP, hostCommand: hostCommand}
	for _, name := range names {
		var first error
		for i := 0; i < len(boxes) && w.names[name.Name] == ""; i++ {
			tool, err := boxes[i].Tool(ctx, name)
			first = cmp.Or(first, err)
			if err == nil {
				w.names[name.Name] = knownAs(tool)
			}
		}
		if w.names[name.Name] == "" {
			return first
		}
	}
	return nil
}

// intercept is a tools.Interceptor.
func (w *world) intercept(tool *tools.Tool, args json.RawMessage, do func() (tools.Result, error)) (tools.Result, error) {
	return w.answer(call{tool: knownAs(tool), args: args}, do)
}

// Exchange implements tools.Tape.
func (w *world) Exchange(ctx context.Context, name string, effects tools.Effects, request json.RawMessage, do func() (json.RawMessage, error)) (json.RawMessage, error) {
	if name == flow.AskExchange { // the case has the answers
		return do()
	}
	taped := func() (json.RawMessage, error) {
		if w.tape == nil {
			fix := "give the case a stub for it" + unless(w.scripted, ", or record it with --update")
			return nil, w.cannotAnswer(failed(w.Pos, "nothing answers %s %s; %s", name, tools.Clip(string(request), maxQuoted), fix)[0])
		}
		return w.tape.Exchange(ctx, name, effects, request, do)
	}
	if !isHostCall(name) { // a whole tool, which intercept has seen
		return taped()
	}
	result, err := w.answer(call{tool: name, args: request}, func() (tools.Result, error) {
		reply, err := taped()
		return tools.Result{Text: string(reply)}, err
	})
	return json.RawMessage(result.Text), err
}

// answer notes a call, and makes it unless its tool has stubs.
func (w *world) answer(c call, do func() (tools.Result, error)) (result tools.Result, err error) {
	switch s, stubbed := w.take(c); {
	case s != nil:
		result, err = s.result, s.err
	case stubbed != nil:
		err = w.cannotAnswer(failed(stubbed.tool.Pos, "no stub is left for %s %s", c.tool, tools.Clip(string(c.args), maxQuoted))[0])
	default:
		result, err = do()
	}
	c.result = result.Prose()
	if err != nil {
		c.result = "Error: " + err.Error()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls = append(w.calls, c)
	return result, err
}

// take returns the first stub that is left for a call. If there is none, it returns any other stub of that tool.
func (w *world) take(c call) (fitting, other *stub) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := range w.stubs {
		s := &w.stubs[i]
		if w.names[s.tool.Name] != c.tool {
			continue
		}
		if s.fits(c.args) && (s.times == 0 || w.answered[i] < s.times) {
			w.answered[i]++
			return s, nil
		}
		other = cmp.Or(other, s)
	}
	return nil, other
}

// made returns the calls so far, in an order that does not depend on timing.
func (w *world) made() []call {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.SortedStableFunc(slices.Values(w.calls), func(a, b call) int {
		return cmp.Or(strings.Compare(a.tool, b.tool), slices.Compare(a.args, b.args))
	})
}

func (w *world) note(failures ...Failure) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failures = append(w.failures, failures...)
}

// cannotAnswer fails the case whatever the recipe makes of the error that it returns, so that a case which expects
// a failure cannot pass for the lack of an answer.
func (w *world) cannotAnswer(failure Failure) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unanswered = cmp.Or(w.unanswered, &failure)
	return fault.New(fault.Failed, "%s", failure.Message)
}

// liveModel is a real model, whose errors tell nothing about the recipe.
type liveModel struct {
	llm.Model
	world *world
}

func (m liveModel) Complete(ctx context.Context, request *llm.Request) (*llm.Reply, error) {
	reply, err := m.Model.Complete(ctx, request)
	if err != nil && ctx.Err() == nil && !errors.Is(err, llm.ErrTooLong) {
		m.world.mu.Lock()
		defer m.world.mu.Unlock()
		m.world.outage = cmp.Or(m.world.outage, err)
	}
	return reply, err
}

// Notify implements toolbox.Console.
func (w *world) Notify(message string) { w.Log("warning: " + message) }

// Detail implements toolbox.Console.
func (w *world) Detail(line string) { w.Log(line) }

// Hide does nothing, since a case's whole result is masked when it ends.
func (w *world) Hide(*guard.Env) {}

// maxLog is how many lines of a case's log are kept.
const maxLog = 200

// Log implements toolbox.Console.
func (w *world) Log(line string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log = append(w.log[max(0, len(w.log)+1-maxLog):], tools.Clip(line, maxQuoted))
}
