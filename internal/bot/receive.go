package bot

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"praison/internal/fault"
	"praison/internal/plaintext"
	"praison/internal/store"
)

const (
	// format is the version of what the bot keeps in the store.
	format = 1
	// maxWaiting is how many messages of one conversation wait for their turn.
	maxWaiting = 1000
)

// storedMessage is a message as the inbox keeps it.
type storedMessage struct {
	Version int `json:"version"`
	Message
	Notice   string `json:"notice,omitempty"`   // the whole reply, decided on arrival
	Schedule string `json:"schedule,omitempty"` // the name of the one that fired
}

// pending is a stored message whose reply has not been sent yet.
type pending struct {
	storedMessage
	entry     store.InboxEntry
	recovered bool      // an earlier process may have worked on it
	tried     time.Time // since when that process may have sent the next part of the reply
	ctx       context.Context
	stop      context.CancelCauseFunc
}

// queue is the messages that run one after another. The first is at work.
type queue struct{ messages []*pending }

func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // the types are ours, and hold only what JSON can
	}
	return data
}

// decode reads what encode wrote of a type that has a version.
func decode(data []byte, into any, version *int) error {
	if err := json.Unmarshal(data, into); err != nil {
		return fault.New(fault.Failed, "the store holds a damaged chat: %w", err)
	}
	if *version > format {
		return fault.New(fault.Failed, "the store holds chats of format %d, and this praison reads up to %d", *version, format).WithHint("upgrade praison")
	}
	return nil
}

// Receive implements Receiver.
func (c *channel) Receive(messages ...Message) error {
	c.receiving.Lock()
	defer c.receiving.Unlock()
	if err := c.running.Err(); err != nil {
		return err
	}
	var accepted []*pending
	var entries []*store.InboxEntry
	for _, m := range messages {
		m.Text = c.bot.box.Env.Redact(strings.TrimSpace(m.Text))
		if m.Edited { // one id for all edits of a message, since platforms also report changes that nobody made
			m.ID = "edit:" + m.ID
		}
		if m.MovedFrom != "" {
			if err := c.inbox.AddMove(storeContext(), store.Move{Old: m.MovedFrom, New: m.Chat}); err != nil {
				return err
			}
			c.oldIDs.Store(m.Chat, m.MovedFrom)
		}
		notice, heard := c.filter(m)
		if !heard {
			continue
		}
		if notice != "" {
			m.Text, m.Press = "", ""
		}
		p := &pending{storedMessage: storedMessage{Version: format, Message: m, Notice: notice}}
		p.entry = store.InboxEntry{ID: m.ID, Address: c.address(m.Location), Message: encode(p.storedMessage)}
		accepted, entries = append(accepted, p), append(entries, &p.entry)
	}
	if len(accepted) == 0 {
		return nil
	}
	if err := c.inbox.Add(storeContext(), entries...); err != nil {
		return err
	}
	for _, p := range accepted {
		if p.entry.Seq != 0 {
			c.dispatch(p)
		}
	}
	return nil
}

// requeue queues what the last process left unanswered or unsent.
func (c *channel) requeue() error {
	entries, err := c.inbox.Pending(storeContext())
	if err != nil || len(entries) == 0 {
		return err
	}
	if c.Platform == "terminal" { // whoever pressed Ctrl-C does not want the answer in the next chat
		for _, entry := range entries {
			if err := c.inbox.Done(storeContext(), entry.Seq); err != nil {
				return err
			}
		}
		return nil
	}
	c.info("going on with %s from before the restart", plaintext.Count(len(entries), "message"))
	return c.dispatchAll(entries, true)
}

func (c *channel) dispatchAll(entries []store.InboxEntry, recovered bool) error {
	for _, entry := range entries {
		p := &pending{entry: entry, recovered: recovered}
		if entry.Reply != nil {
			p.tried = entry.At
		}
		if err := decode(entry.Message, &p.storedMessage, &p.Version); err != nil {
			return err
		}
		c.dispatch(p)
	}
	return nil
}

// dispatch queues a message in its conversation. What needs no model and must not wait is settled here, and
// its reply goes through a second queue.
func (c *channel) dispatch(p *pending) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p.entry.Message = nil
	key := p.entry.Address
	switch {
	case p.Notice != "" || p.Schedule != "" || p.entry.Reply != nil:
	case strings.HasPrefix(p.Press, approvalPrefix):
		p.Notice = c.decide(p)
	case commandOf(p.Message) == "stop" && c.mayUse(p.From, "stop"):
		p.Notice = c.stopTurn(p)
	}
	if p.Notice != "" {
		key += "!" // a queue of its own
	}
	p.ctx, p.stop = context.WithCancelCause(c.running)
	if q := c.queues[key]; q != nil {
		q.messages = append(q.messages, p)
		return
	}
	if len(c.queues) == 0 {
		c.idle = make(chan struct{})
		c.bot.quiet.Stop()
	}
	q := &queue{[]*pending{p}}
	c.queues[key] = q
	c.workers.Go(func() {
		for next := p; next != nil; next = c.advance(key, q) {
			c.work(next)
		}
	})
}

// advance ends a queue's first message and returns the next. When the channel stops, the rest stay in the store.
func (c *channel) advance(key string, q *queue) *pending {
	c.mu.Lock()
	defer c.mu.Unlock()
	q.messages[0].stop(nil)
	if q.messages = slices.Delete(q.messages, 0, 1); len(q.messages) > 0 && c.running.Err() == nil {
		return q.messages[0]
	}
	delete(c.queues, key)
	if len(c.queues) == 0 {
		close(c.idle)
		c.bot.quiet.Reset(idleAfter)
	}
	return nil
}

// stopped is why the context of a turn that a user stopped has ended.
type stopped struct{}

func (stopped) Error() string { return "stopped by the user" }

// stopTurn ends the turn at work in a conversation. Outside a thread that has one, it ends the sender's own turns in the chat.
func (c *channel) stopTurn(request *pending) string {
	stop := func(q *queue) bool {
		// A message's context ends when it has its answer, so one whose reply is still being sent is passed over.
		i := slices.IndexFunc(q.messages, func(p *pending) bool { return p.ctx.Err() == nil })
		if i >= 0 {
			q.messages[i].stop(stopped{})
		}
		return i >= 0
	}
	q := c.queues[request.entry.Address]
	found := q != nil && stop(q)
	if q == nil && (request.Thread == "" || request.Thread == request.MessageID) {
		for key, q := range c.queues {
			if first := q.messages[0]; strings.HasPrefix(key, c.address(Location{Chat: request.Chat})) && first.Notice == "" && first.From.ID == request.From.ID {
				found = stop(q) || found
			}
		}
	}
	if found {
		return "Stopped."
	}
	return "Nothing is running."
}

func (c *channel) waiting(address string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if q := c.queues[address]; q != nil {
		return len(q.messages)
	}
	return 0
}

// Idle implements Receiver.
func (c *channel) Idle(ctx context.Context) {
	c.mu.Lock()
	idle := c.idle
	c.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-ctx.Done():
		}
	}
}

// Latest implements Receiver.
func (c *channel) Latest() ([]Message, error) {
	const conversations = 200
	entries, err := c.inbox.Latest(storeContext(), conversations)
	var messages []Message
	for _, entry := range entries {
		messages = append(messages, Message{ID: entry.ID, Location: c.locationOf(entry.Address)})
	}
	return messages, err
}

// work answers a message and sends the reply, skipping what an earlier process has done.
func (c *channel) work(p *pending) {
	if p.MovedFrom != "" {
		p.stop(nil) // so that /stop passes it over
		if err := c.move(p); err != nil && c.running.Err() == nil {
			c.fail(p, err)
		}
		return
	}
	t := &turn{channel: c, pending: p}
	r, err := t.reply()
	p.stop(nil)
	if err == nil {
		err = c.deliver(p, r)
	}
	if err != nil && c.running.Err() == nil {
		c.fail(p, err)
	} else if t.asked {
		if err := t.compactIfLong(); err != nil && c.running.Err() == nil {
			c.Warn(fmt.Sprintf("chat %s: the history could not be summarized: %v", t.Chat, err))
		}
	}
}

func (c *channel) fail(p *pending, err error) {
	c.mu.Lock()
	c.failures++
	if c.firstFailure == nil {
		c.firstFailure = err
	}
	c.mu.Unlock()
	c.Warn(fmt.Sprintf("chat %s: %v", c.locationOf(p.entry.Address).Chat, err))
}
