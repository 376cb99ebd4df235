package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/tools"
)

// Prompt is the data of a journal.Prompt event. Tools and Schema stand only in a task's first.
type Prompt struct {
	Messages []llm.Message   `json:"messages"`
	Tools    []llm.ToolSpec  `json:"tools,omitempty"`
	Schema   json.RawMessage `json:"schema,omitempty"`
}

// conversation is one agent at work on one task.
type conversation struct {
	*Loop
	agent   *Agent
	task    Task
	depth   int // of delegation
	window  window
	system  int // how many of the messages are the system's
	own     ownTools
	offered []*tools.Tool
	request llm.Request
	addr    journal.Addr
	tally   tally

	consulted sync.Map // the paths that Consult has used
}

// Run works on a task until there is an answer that passes its check. What the journal holds
// from an earlier attempt is taken from there: no reply and no result is fetched twice.
func (l *Loop) Run(ctx context.Context, agent *Agent, task Task) (Outcome, error) {
	c := &conversation{Loop: l, agent: agent, task: task, offered: offered(agent), addr: journal.Addr{Step: task.Step}}
	if parent, ok := ctx.Value(conversationKey{}).(*conversation); ok {
		c.depth = parent.depth + 1
	}
	if agent.MaxTime > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, agent.MaxTime,
			fault.New(fault.Timeout, "agent %s ran past its max_execution_time of %s", agent.Name, agent.MaxTime))
		defer cancel()
	}
	c.open()
	outcome, err := c.loop(c.within(ctx))
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	outcome.History = c.history()
	return outcome, err
}

type conversationKey struct{}

// within tells the tools that run under the context who calls them.
func (c *conversation) within(ctx context.Context) context.Context {
	ctx = tools.WithKnowledge(ctx, c.agent.Knowledge)
	ctx = tools.WithCaller(ctx, tools.Caller{Offered: c.offered, Model: consult})
	return context.WithValue(ctx, conversationKey{}, c)
}

// open makes the first request. If it differs from an earlier attempt's, that attempt's replies are void.
func (c *conversation) open() {
	c.request = llm.Request{Live: c.task.Live, ToolChoice: c.task.ToolChoice, Schema: c.task.Schema, Shared: c.task.Shared, Chat: len(c.task.History) > 0}
	c.request.OnNotice = func(text string) {
		c.Journal.Emit(journal.Event{Type: journal.Notice, Addr: c.addr, Text: text})
	}
	c.request.OnWaste = func(usage llm.Usage) {
		c.Journal.Emit(journal.Event{Type: journal.ModelWaste, Addr: c.addr, Data: llm.Reply{Usage: usage}})
	}
	if c.OnText != nil {
		c.request.OnText = func(delta string) { c.OnText(c.task.Step, delta) }
	}
	for _, earlier := range c.task.History {
		c.Tools.Guard.Env.NoteMasks(earlier.Text)
	}
	var system []llm.Message
	if text := withInstructions(c.agent.System, c.offered); text != "" {
		system = []llm.Message{{Role: llm.System, Text: text}}
	}
	c.system, c.own = len(system), c.ownTools()
	user := []llm.Message{{Role: llm.User, Text: c.task.Prompt, Images: c.task.Images}}
	first := c.send(Prompt{Messages: slices.Concat(system, user), Tools: c.definitions(), Schema: c.task.Schema}, c.authored())
	c.request.Tools = first.Tools
	c.request.Messages = slices.Insert(first.Messages, len(system), c.task.History...)
	c.adopt(Compacted{})
}

// send records what goes out with the next request, and returns it as the model is to read it.
// All that a model gets passes through here, except tools' results, which tools.Run.Show has masked.
func (c *conversation) send(prompt Prompt, authored Authored) Prompt {
	addr, hash := journal.Addr{Step: c.task.Step, Round: c.addr.Round + 1}, authored.hash()
	for i := range prompt.Messages {
		prompt.Messages[i].Text = c.Tools.Conceal(prompt.Messages[i].Text)
	}
	for i := range prompt.Tools {
		prompt.Tools[i].Description = c.Tools.Guard.Env.Conceal(prompt.Tools[i].Description)
	}
	if past, ok := c.Journal.Past(journal.Prompt, addr); !ok || past.Hash != hash && !authored.matches(past) {
		if addr.Round == 1 {
			c.Journal.Discard(c.task.Step)
		}
		c.Journal.Emit(journal.Event{Type: journal.Prompt, Addr: addr, Name: c.agent.Name, Hash: hash, Data: prompt})
	}
	c.emitAuthored(authored)
	prompt.Messages = slices.Clone(prompt.Messages) // the event keeps its own
	return prompt
}

// say adds a message of ours to the conversation. The parts are what the author or the world wrote of it.
func (c *conversation) say(text string, parts ...Part) {
	authored := AuthoredMessage{Role: llm.User, Text: c.Tools.Guard.Env.Redact(stored(parts)), Ours: parts == nil}
	said := c.send(Prompt{Messages: []llm.Message{{Role: llm.User, Text: text}}}, Authored{Messages: []AuthoredMessage{authored}})
	c.request.Messages = append(c.request.Messages, said.Messages...)
}

func (c *conversation) loop(ctx context.Context) (Outcome, error) {
	for {
		c.addr.Round++
		c.tally.rounds++
		ctx := journal.At(ctx, c.addr)
		reply, err := c.ask(ctx)
		if err != nil {
			return Outcome{}, err
		}
		c.request.Messages = append(c.request.Messages, reply)
		if len(reply.Calls) == 0 || slices.ContainsFunc(reply.Calls, func(call llm.Call) bool { return call.Name != c.own.search.Name }) {
			c.request.ToolChoice = "" // a forced call, forced again, would never end; a search is not yet that call
		}
		var outcome *Outcome
		if len(reply.Calls) > 0 {
			outcome, err = c.act(ctx, c.unwrap(reply.Calls))
		} else {
			outcome, err = c.judge(ctx, reply.Text)
		}
		if err != nil {
			return Outcome{}, err
		}
		if outcome != nil {
			return *outcome, nil
		}
	}
}

// ask returns the model's next message.
func (c *conversation) ask(ctx context.Context) (llm.Message, error) {
	if err := c.catchUp(); err != nil {
		return llm.Message{}, err
	}
	if past, ok := c.Journal.Past(journal.ModelReply, c.addr); ok {
		reply, err := journal.Payload[llm.Reply](past)
		c.window.learn(&reply)
		return reply.Message, err
	}
	if err := context.Cause(ctx); err != nil {
		return llm.Message{}, err
	}
	start := time.Now()
	reply, err := c.complete(ctx)
	if err != nil {
		return llm.Message{}, c.Tools.Guard.Env.RedactError(err)
	}
	c.window.learn(reply)
	redact := c.Tools.Guard.Env.Redact
	reply.Message.Text = redact(reply.Message.Text)
	for i, call := range reply.Message.Calls {
		reply.Message.Calls[i].Args = redact(call.Args)
	}
	c.Journal.Emit(journal.Event{Type: journal.ModelReply, Addr: c.addr, Name: reply.Model, Data: *reply}.Ended(start, nil))
	return reply.Message, nil
}

// act runs a reply's calls. It has an outcome only if one of them asked the user something.
func (c *conversation) act(ctx context.Context, calls []llm.Call) (*Outcome, error) {
	if limit := cmp.Or(c.agent.MaxIter, DefaultMaxIter); c.tally.rounds >= limit {
		err := fault.New(fault.Failed, "agent %s reached max_iter (%d model calls) without an answer", c.agent.Name, limit).
			WithHint("raise its max_iter, or make the task smaller")
		if err := c.giveUp(err); err != nil {
			return nil, err
		}
	}
	var used []*tools.Tool
	for _, call := range calls {
		used = append(used, c.find(call.Name))
	}
	results, err := c.callAll(ctx, calls, used)
	if err != nil {
		return nil, err
	}
	c.emitResults(used, results)
	var outcome *Outcome
	for i, result := range results {
		c.request.Messages = append(c.request.Messages,
			llm.Message{Role: llm.Tool, CallID: calls[i].ID, Text: result.Text, Images: result.Images})
		if result.Question != nil && outcome == nil {
			outcome = &Outcome{Question: result.Question}
		}
	}
	if err := c.tally.count(calls, used, results, c.own); err != nil && outcome == nil {
		return nil, c.giveUp(err)
	}
	return outcome, nil
}

// judge accepts an answer, or sends it back and has no outcome.
func (c *conversation) judge(ctx context.Context, answer string) (*Outcome, error) {
	if c.task.Verify != nil {
		if err := c.task.Verify(ctx); err != nil {
			return nil, c.sendBack(err)
		}
	}
	if err := c.tally.noToolWorked(); err != nil && !c.task.AllowToolErrors {
		if err := c.giveUp(err); err != nil {
			return nil, err
		}
		c.say(c.tally.advice())
		return nil, nil
	}
	if c.task.Check == nil {
		return &Outcome{Answer: strings.TrimSpace(answer)}, nil
	}
	answer, err := c.task.Check(ctx, strings.TrimSpace(answer))
	if err != nil {
		return nil, c.sendBack(err)
	}
	return &Outcome{Answer: answer}, nil
}

// sendBack tells the model why a check rejected its answer, while it has attempts left. Any other error ends the task.
func (c *conversation) sendBack(err error) error {
	if feedback, ok := errors.AsType[Feedback](err); ok {
		c.tally.refresh()
		c.say("The user read that answer and says: "+string(feedback)+"\nGive a new answer.", Part{Kind: Rejected, Text: string(feedback)})
		return nil
	}
	rejection, rejected := errors.AsType[Rejection](err)
	if !rejected {
		return err
	}
	if c.tally.rejections++; c.tally.rejections > c.task.MaxRetries {
		err := fault.New(fault.Failed, "no answer passed its checks (attempts: %d): %s", c.tally.rejections, rejection)
		if err := c.giveUp(err); err != nil {
			return err
		}
	}
	c.say("That answer was rejected: "+string(rejection)+"\nGive a corrected answer.", Part{Kind: Rejected, Text: string(rejection)})
	return nil
}

// giveUp ends the task with err, unless an earlier attempt ended at this point: then it goes on afresh.
func (c *conversation) giveUp(err error) error {
	if err = c.Journal.GiveUp(c.addr, err); err == nil {
		c.tally.refresh()
	}
	return err
}
