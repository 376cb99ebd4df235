package bot

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"praison/internal/agent"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/runner"
	"praison/internal/toolbox"
	"praison/internal/tools"
)

// runAgent runs the agent loop on a prompt, and takes what came of it into the conversation.
func (t *turn) runAgent(prompt string) (outcome agent.Outcome, err error) {
	ctx := t.ctx
	if limit := t.bot.config.Gateway.turnTimeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fault.New(fault.Timeout, "the per_turn_timeout of %s ran out", limit))
		defer cancel()
	}
	progress, err := t.progress()
	if err != nil {
		return outcome, err
	}
	if err := t.makeOwner(); err != nil {
		return outcome, err
	}
	if t.answers != nil {
		note, next := t.goOn(ctx, t.answers, t.answerText)
		if next != nil || ctx.Err() != nil {
			return agent.Outcome{Question: next}, context.Cause(ctx)
		}
		prompt += note
	}
	var run *tools.Run
	work := func(ctx context.Context, active *runner.Active) (_ flow.Outcome, err error) {
		run = active.Tools(t.bot.box, t.owner)
		t.vouch(run.Guard)
		if t.state.Private {
			run.Guard.SawPrivate()
		}
		ctx = toolbox.WithRecipeCaller(ctx, t.callRecipe)
		agents := &agent.Loop{Tools: run, Journal: active.Journal}
		outcome, err = agents.Run(ctx, t.agent().Agent, agent.Task{Step: "turn", History: t.state.History, Prompt: prompt, AllowToolErrors: true})
		return flow.Outcome{}, err
	}
	err = runner.Attempt{Env: t.bot.box.Env, Settings: t.bot.app.Settings.Settings, Observers: runner.Observers{Watch: t.bot.console.Watch},
		History: runner.History{Past: progress.events, Keep: progress.keep}}.Do(ctx, work).Err
	if err == nil {
		answer := outcome.Answer
		if outcome.Question != nil {
			answer = outcome.Question.Text
		}
		runner.KeepForSearch(storeContext(), run, t.agent().Tools, []string{prompt}, answer)
	}
	t.state.record(outcome.History, err)
	t.state.vouchFor(strings.Join(progress.links, " "))
	t.state.Private = run.Guard.Private()
	t.state.EverPrivate = t.state.EverPrivate || t.state.Private
	return outcome, err
}

// vouch opens the URLs that people and web results have given in the conversation.
func (t *turn) vouch(g *guard.Guard) { g.Vouch(strings.Join(t.state.Vouched, " ")) }

// makeOwner decides what the turn's tools can reach. The threads of a chat share it all.
func (t *turn) makeOwner() (err error) {
	t.owner = toolbox.Owner{ID: journal.NewID(), Workspace: t.root, Scope: t.scope(t.Chat), User: t, Approve: t.approveCall,
		Chat:   &tools.Chat{Address: t.entry.Address, Origin: t.origin(), Scheduled: t.Schedule != ""},
		Hidden: slices.Clone(t.bot.hidden)}
	if t.root != "" && !t.allowed.everyone() {
		return nil
	}
	for _, c := range t.bot.channels {
		if c.root != "" {
			t.owner.Hidden = append(t.owner.Hidden, c.root)
		}
	}
	dir := t.chatFolder(t.Chat)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	t.owner.Workspace, err = t.bot.app.Workspace(dir)
	return err
}

// progress is a turn's journal. It reaches the store only around calls of tools, which a crash must not make happen twice.
type progress struct {
	turn   *turn
	events []journal.Event
	saved  int      // how many of them the store has
	links  []string // that web results gave
}

func (t *turn) progress() (*progress, error) {
	p := &progress{turn: t}
	if !t.recovered {
		return p, nil
	}
	notes, err := t.inbox.Events(storeContext(), t.entry.Seq)
	for _, note := range notes {
		var events []journal.Event
		err = errors.Join(err, json.Unmarshal(note, &events))
		p.events = append(p.events, events...)
	}
	p.saved = len(p.events)
	return p, err
}

func (p *progress) keep(e journal.Event) error {
	if e.Type == journal.Prompt {
		e.Data = nil // its hash is all that a second attempt compares
	}
	p.events = append(p.events, e)
	if e.Type != journal.ToolStart && e.Type != journal.ToolEnd {
		return nil
	}
	if called, err := journal.Payload[agent.CallEnd](e); err == nil {
		p.links = append(p.links, called.Links...)
	}
	err := p.turn.inbox.AddEvents(storeContext(), p.turn.entry.Seq, encode(p.events[p.saved:]))
	p.saved = len(p.events)
	return err
}
