package bot

import (
	"errors"

	"praison/internal/agent"
	"praison/internal/guard"
	"praison/internal/llm"
	"praison/internal/tools"
)

const (
	// maxHistoryBytes is about 24,000 tokens, which every later message would pay for again.
	maxHistoryBytes = 96 << 10
	maxVouched      = 300
)

// conversation is what a thread keeps between messages. Its JSON form is stored.
type conversation struct {
	Version  int           `json:"version"`
	History  []llm.Message `json:"history,omitempty"`
	Question *question     `json:"question,omitempty"`

	// The guard's rule on URLs has to hold for as long as the model can see what it read.
	Private     bool     `json:"private,omitempty"`
	EverPrivate bool     `json:"ever_private,omitempty"` // also before /new
	Vouched     []string `json:"vouched,omitempty"`
}

func (t *turn) load() error {
	data, err := t.inbox.Conversation(storeContext(), t.entry.Address)
	if data != nil {
		err = decode(data, &t.state, &t.state.Version)
	}
	t.state.Version = format
	return err
}

// vouchFor keeps the words of a text that may be URLs.
func (c *conversation) vouchFor(text string) {
	c.Vouched = append(c.Vouched, guard.Links(text)...)
	c.Vouched = c.Vouched[max(0, len(c.Vouched)-maxVouched):]
}

// record takes in the history that a turn left. A turn that failed before it did anything leaves no trace,
// so that a message which no model accepts does not fail all later ones.
func (c *conversation) record(history []llm.Message, failure error) {
	if failure != nil {
		if last := len(history) - 1; len(history[last].Calls) > 0 {
			history = history[:last]
		}
		if history[len(history)-1].Role == llm.User && !errors.Is(failure, stopped{}) {
			return
		}
		history = append(history, llm.Message{Role: llm.Assistant, Text: "[This turn ended early: " + tools.Clip(failure.Error(), 200) + "]"})
	}
	for i := range history {
		if history[i].Images != nil {
			history[i].Images, history[i].Text = nil, history[i].Text+"\n[The image is not kept. Call the tool again to see it.]"
		}
	}
	c.History = history
}

// compactIfLong runs after the reply is out, so that nobody waits for it. If it fails, the next turn tries again.
func (t *turn) compactIfLong() error {
	if (agent.Size{Messages: t.maxHistory, Bytes: maxHistoryBytes}).Holds(t.state.History) {
		return nil
	}
	history, err := agent.Summarize(t.running, t.agent().Model, t.state.History, agent.Size{Messages: t.maxHistory / 3, Bytes: maxHistoryBytes / 3})
	if err != nil {
		return err
	}
	t.state.History = history
	return t.inbox.SaveConversation(storeContext(), t.entry.Address, encode(t.state))
}
