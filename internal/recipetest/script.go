package recipetest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/tools"
	"praison/internal/yamldoc"
)

// reply is a model's message that a case wrote, and the requests that it may answer.
type reply struct {
	pos     fault.Pos
	message llm.Message
	step    string  // the name or path of the step, or of one around it
	when    string  // a text in the conversation
	prompt  matcher // what the conversation must be like
}

func readReplies(n yamldoc.Node) []reply {
	var replies []reply
	for i, item := range n.List() {
		r := reply{pos: item.Pos(), message: llm.Message{Role: llm.Assistant}}
		if !item.IsMap() {
			r.message.Text = item.Text()
		} else {
			r.read(item.Fields(), i+1)
		}
		if strings.TrimSpace(r.message.Text) == "" && r.message.Calls == nil {
			_ = item.Errorf("a reply needs text, json or calls")
		}
		replies = append(replies, r)
	}
	return replies
}

func (r *reply) read(f *yamldoc.Fields, number int) {
	r.step, r.when, r.prompt = f.Get("step").Text(), f.Get("when").Text(), readMatcher(f.Get("prompt"))
	if text := f.Get("text", "json"); text.Key() == "json" {
		r.message.Text = string(text.JSON())
	} else {
		r.message.Text = text.Text()
	}
	for i, item := range f.Get("calls").List() {
		call := item.Fields()
		r.message.Calls = append(r.message.Calls,
			llm.Call{ID: fmt.Sprintf("call_%d_%d", number, i+1), Name: call.Need("tool").Text(), Args: arguments(call.Get("args"))})
		call.Done("a call")
	}
	f.Done("a reply")
}

func (r reply) fits(step, conversation string) bool {
	// A loop's round may be left out of the name: "each/draft" is also "each[2]/draft".
	var bare []string
	for part := range strings.SplitSeq(step, "/") {
		name, _, _ := strings.Cut(part, "[")
		bare = append(bare, name)
	}
	named := func(path string) bool { return strings.Contains("/"+path+"/", "/"+r.step+"/") }
	return (r.step == "" || named(step) || named(strings.Join(bare, "/"))) && strings.Contains(conversation, r.when)
}

// script is the llm.Model of a case without a recording. A request gets the first reply left that fits it.
type script struct {
	world *world

	mu   sync.Mutex
	left []reply
}

// Complete implements llm.Model.
func (s *script) Complete(ctx context.Context, request *llm.Request) (*llm.Reply, error) {
	if request.Summary {
		return &llm.Reply{Message: llm.Message{Role: llm.Assistant, Text: "(left out)"}}, nil
	}
	var texts []string
	for _, message := range request.Messages {
		texts = append(texts, message.Text)
	}
	at, conversation := journal.Where(ctx), unix(strings.Join(texts, "\n"))
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.left, func(r reply) bool { return r.fits(at.Step, conversation) })
	switch c := s.world.Case; {
	case i < 0 && c.scripted:
		return nil, s.world.cannotAnswer(Failure{Pos: c.Pos, Got: new(tools.Clip(texts[len(texts)-1], 4*maxQuoted)),
			Message: fmt.Sprintf("no reply is left for round %d of step %s", at.Round, at.Step)})
	case i < 0:
		return nil, s.world.cannotAnswer(failed(c.Pos, "step %s asks a model, and there is no %s; record it with --update, or give the case replies", at.Step, c.recording)[0])
	}
	next := s.left[i]
	s.left = slices.Delete(s.left, i, i+1)
	s.world.note(next.prompt.check("the prompt", conversation)...)
	next.message.Calls = slices.Clone(next.message.Calls)
	return &llm.Reply{Message: next.message}, nil
}

// unused returns a failure if a reply was never asked for.
func (s *script) unused() []Failure {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.left) == 0 {
		return nil
	}
	return failed(s.left[0].pos, "the run never asked for this reply")
}
