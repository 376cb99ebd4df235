package recording

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"sync"

	"praison/internal/agent"
	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/tools"
)

// Recording is what a run asked of models, the network and commands, and what they answered.
type Recording struct {
	Header
	name   string
	events []journal.Event
}

// Read reads a recording, which name names in errors.
func Read(r io.Reader, name string) (*Recording, error) {
	events, err := journal.Read(r, name)
	if err != nil {
		return nil, err
	}
	recording := &Recording{name: name}
	if len(events) > 0 && events[0].Type == journal.RunStart {
		recording.events = slices.DeleteFunc(events[1:], func(e journal.Event) bool { return !slices.Contains(kinds(), e.Type) })
		recording.Header, err = journal.Payload[Header](events[0])
	}
	if err != nil || recording.ProducedBy == "" {
		return nil, fault.New(fault.Invalid, "%s is not a recording", name).WithHint("--record FILE writes one")
	}
	return recording, nil
}

// Player answers one run from a recording. It is the run's llm.Model and its tools.Tape.
type Player struct {
	portable
	*Recording
	steps Steps
	taped func(name string, effects tools.Effects) bool

	mu      sync.Mutex
	left    map[journal.Addr][]int // the events that are not yet played
	asked   requests               // by this run
	guarded map[journal.Addr]bool  // the rounds whose answer went to a guardrail
	differs error                  // the first difference, with its step
}

// Play returns a player. Exchanges that taped accepts are answered from the recording, and the others really happen.
func (r *Recording) Play(machine Machine, steps Steps, taped func(name string, effects tools.Effects) bool) *Player {
	p := &Player{portable: newPortable(machine), Recording: r, steps: steps, taped: taped,
		left: map[journal.Addr][]int{}, asked: requests{}, guarded: map[journal.Addr]bool{}}
	for i, event := range r.events {
		p.left[event.Addr] = append(p.left[event.Addr], i)
	}
	return p
}

// take removes and returns the first event at the context's address that fits.
func (p *Player) take(ctx context.Context, fits func(journal.Event) bool) (journal.Event, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	addr := journal.Where(ctx)
	for i, n := range p.left[addr] {
		if fits(p.events[n]) {
			p.left[addr] = slices.Delete(p.left[addr], i, i+1)
			return p.events[n], true
		}
	}
	return journal.Event{}, false
}

// Difference returns how the run differed from the recording, even if it went on, or nil.
// A run that reached its end also differs if it left some of the recording out.
func (p *Player) Difference(reachedEnd bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.differs == nil && !reachedEnd {
		return nil
	}
	left := slices.Concat(slices.Collect(maps.Values(p.left))...)
	if len(left) == 0 {
		return p.differs
	}
	// A step that is gone comes first, since it shows only in the prompts of later ones.
	if i := slices.IndexFunc(p.events, func(e journal.Event) bool { return p.steps.lack(e.Step) }); i >= 0 {
		return inStep(p.events[i].Step, p.failure("%s, which has this step; the recipe no longer does"))
	}
	first := p.events[slices.Min(left)]
	unasked := "the answer to " + first.Name
	if first.Type != journal.Exchange {
		unasked = fmt.Sprintf("the reply in round %d", first.Round)
	}
	return cmp.Or(p.differs, inStep(first.Step, p.failure("%s: it never asked for %s", unasked)))
}

func (p *Player) failure(format string, args ...any) error {
	return fault.New(fault.Failed, "the run differs from "+format, append([]any{p.name}, args...)...).
		WithHint("if the change is meant, record it again")
}

func inStep(step string, err error) error {
	if step == "" {
		return err
	}
	return fault.Within("step "+step, err)
}

// differ notes a difference at the context's address, and returns it for the step, which names itself.
func (p *Player) differ(ctx context.Context, format string, args ...any) error {
	err := p.failure(format, args...)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.differs = cmp.Or(p.differs, inStep(journal.Where(ctx).Step, err))
	return err
}

// local returns recorded JSON as this machine would have recorded it. Text that named no folder
// of the machine that it was recorded on may name one of this.
func (p *Player) local(raw json.RawMessage) json.RawMessage { return p.export(p.restore(raw)) }

// Watch must see the events of the run's journal, which say what each request holds.
func (p *Player) Watch(event journal.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.asked.add(event)
	if event.Type == journal.ToolEnd && event.Call == 0 {
		p.guarded[event.Addr] = true
	}
}

// Complete implements llm.Model.
func (p *Player) Complete(ctx context.Context, request *llm.Request) (*llm.Reply, error) {
	if request.Summary {
		return &llm.Reply{Message: llm.Message{Role: llm.Assistant, Text: "(left out)"}}, nil
	}
	if err := p.Difference(false); err != nil {
		return nil, err
	}
	addr := journal.Where(ctx)
	prompt, _ := p.take(ctx, func(e journal.Event) bool { return e.Type == journal.Prompt })
	answer, ok := p.take(ctx, func(e journal.Event) bool { return e.Type == journal.ModelReply })
	if !ok {
		return nil, p.differ(ctx, "%s, which has no reply for round %d of this step", addr.Round)
	}
	p.mu.Lock()
	asked, guarded := p.asked[addr], p.guarded[journal.Addr{Step: addr.Step, Round: addr.Round - 1}]
	p.mu.Unlock()
	var then, now agent.Authored
	var reply llm.Reply
	if err := errors.Join(json.Unmarshal(p.local(journal.JSON(prompt.Data)), &then), json.Unmarshal(p.export(asked), &now),
		json.Unmarshal(p.restore(journal.JSON(answer.Data)), &reply)); err != nil {
		return nil, fault.New(fault.Invalid, "%s is damaged: %w", p.name, err)
	}
	if d := compare(then, now, addr.Round, guarded); d != nil {
		return nil, p.differ(ctx, "%s in round %d: %s changed%s", addr.Round, d.What, diff(d.Then, d.Now))
	}
	if request.OnText != nil {
		request.OnText(reply.Message.Text)
	}
	return &reply, nil
}

// Exchange implements tools.Tape.
func (p *Player) Exchange(ctx context.Context, name string, effects tools.Effects, request json.RawMessage, do func() (json.RawMessage, error)) (json.RawMessage, error) {
	named := func(e journal.Event) bool { return e.Type == journal.Exchange && e.Name == name }
	if !p.taped(name, effects) {
		p.take(ctx, named) // it was not left out
		return do()
	}
	request = p.export(request)
	var recorded exchange
	wanted := value(request)
	event, ok := p.take(ctx, func(e journal.Event) bool {
		recorded, _ = journal.Payload[exchange](e) // a damaged one fits no request
		return named(e) && reflect.DeepEqual(value(p.local(journal.JSON(recorded.Request))), wanted)
	})
	switch {
	case !ok:
		return nil, p.differ(ctx, "%s, which has no answer for %s %s", name, tools.Clip(string(request), window))
	case event.Status != "":
		return nil, fault.New(event.Status, "%s", reword(event.Error, p.restore))
	case event.Error != "":
		return nil, errors.New(reword(event.Error, p.restore))
	}
	return p.restore(recorded.Reply), nil
}

// value decodes JSON, so that neither the order of its keys nor its escapes count.
func value(raw json.RawMessage) (decoded any) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if decoder.Decode(&decoded) != nil {
		return string(raw) // a mask stands in place of a number
	}
	return decoded
}
