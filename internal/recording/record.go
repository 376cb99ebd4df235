package recording

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"praison/internal/agent"
	"praison/internal/atomicfile"
	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/tools"
)

// Exchanges is the tools.Tape of a run that is recorded. It emits each answer from the network or from a command as an event.
type Exchanges func(journal.Event)

// Exchange implements tools.Tape.
func (emit Exchanges) Exchange(ctx context.Context, name string, _ tools.Effects, request json.RawMessage, do func() (json.RawMessage, error)) (json.RawMessage, error) {
	reply, err := do()
	event := journal.Event{Type: journal.Exchange, Addr: journal.Where(ctx), Name: name, Data: exchange{request, reply}}
	if err != nil {
		event.Error = err.Error()
	}
	if tools.Broken(err) { // an error that is the tool's answer has no status
		event.Status = fault.StatusOf(err)
	}
	emit(event)
	return reply, err
}

// Of returns the recording of a run with these events. It fills in who produced the replies.
func Of(events []journal.Event, header Header, machine Machine, steps Steps) (*Recording, error) {
	r, p, asked, models := &Recording{Header: header}, newPortable(machine), requests{}, map[string]bool{}
	keep := func(kind journal.Type, addr journal.Addr, data any) *journal.Event {
		r.events = append(r.events, journal.Event{Type: kind, Addr: addr, Data: p.export(data)})
		return &r.events[len(r.events)-1]
	}
	for _, event := range events {
		asked.add(event)
		switch event.Type {
		case journal.Exchange:
			kept := keep(journal.Exchange, event.Addr, event.Data)
			kept.Name, kept.Status = event.Name, event.Status
			kept.Error = reword(event.Error, func(raw json.RawMessage) json.RawMessage { return p.export(raw) })
		case journal.ModelReply:
			reply, err := journal.Payload[llm.Reply](event)
			if err != nil {
				return nil, err
			}
			// A provider's ids and own fields differ from run to run, and mean nothing without it.
			message := llm.Message{Role: llm.Assistant, Text: reply.Message.Text}
			for i, call := range reply.Message.Calls {
				message.Calls = append(message.Calls, llm.Call{ID: fmt.Sprintf("call_%d_%d", event.Round, i+1), Name: call.Name, Args: call.Args})
			}
			models[cmp.Or(reply.Model, "an unnamed model")] = true
			keep(journal.Prompt, event.Addr, asked[event.Addr])
			keep(journal.ModelReply, event.Addr, llm.Reply{Message: message})
		}
	}
	steps.sort(r.events)
	r.ProducedBy = cmp.Or(strings.Join(slices.Sorted(maps.Keys(models)), ", "), "no model")
	return r, nil
}

// Empty reports whether the run asked nothing of a model, the network, a command or an MCP server.
func (r *Recording) Empty() bool { return len(r.events) == 0 && r.MCPTools == nil }

// Save replaces a file with the recording of the named recipe's run.
func (r *Recording) Save(file *atomicfile.Target, recipe string) error {
	start := journal.Event{Type: journal.RunStart, Version: journal.Version, Name: recipe, Data: r.Header}
	err := file.Stream(0o666, func(w io.Writer) error {
		for _, event := range append([]journal.Event{start}, r.events...) {
			if err := journal.Encode(w, event); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fault.New(fault.Failed, "the recording could not be written: %w", err)
	}
	return nil
}

// requests has what is new in each round's request.
type requests map[journal.Addr]agent.Authored

// sourcePath finds the folder in the position of a tool's error, which is as the caller happened to type it.
var sourcePath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\S*[/\\]([\w.-]+\.(?:lua|py):\d)`) })

func (r requests) add(event journal.Event) {
	if event.Type != journal.Authored {
		return
	}
	part, _ := journal.Payload[agent.Authored](event) // this run has just emitted it
	all := r[event.Addr]
	all.Tools, all.Schema = part.Tools, part.Schema
	for _, message := range part.Messages {
		message.Text = strings.ReplaceAll(message.Text, "\r\n", "\n")
		if event.Round > 1 {
			message.Text = sourcePath().ReplaceAllString(message.Text, "$1")
		}
		all.Messages = append(all.Messages, message)
	}
	r[event.Addr] = all
}
