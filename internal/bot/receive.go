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

// pending is a stored message on its way to a reply.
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
	var jobs []*pending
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
		notice, heard := c.screen(m)
		if !heard {
			continue
		}
		if notice != "" {
			m.Text, m.Press = "", ""
		}
		j := &pending{storedMessage: storedMessage{Version: format, Message: m, Notice: notice}}
		j.entry = store.InboxEntry{ID: m.ID, Address: c.address(m.Location), Message: encode(j.storedMessage)}
		jobs, entries = append(jobs, j), append(entries, &j.entry)
	}
	if len(jobs) == 0 {
		return nil
	}
	if err := c.inbox.Add(storeContext(), entries...); err != nil {
		return err
	}
	for _, j := range jobs {
		if j.entry.Seq != 0 {
			c.dispatch(j)
		}
	}
	return nil
}

// recover takes up what the last process left unanswered or unsent.
func (c *channel) recover() error {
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
		j := &pending{entry: entry, recovered: recovered}
		if entry.Reply != nil {
			j.tried = entry.At
		}
		if err := decode(entry.Message, &j.storedMessage, &j.Version); err != nil {
			return err
		}
		c.dispatch(j)
	}
	return nil
}

// dispatch queues a message in its conversation. What needs no model and must not wait is settled here, and
// its reply goes through a second queue.
func (c *channel) dispatch(j *pending) {
	c.mu.Lock()
	defer c.mu.Unlock()
	j.entry.Message = nil
	key := j.entry.Address
	switch {
	case j.Notice != "" || j.Schedule != "" || j.entry.Reply != nil:
	case strings.HasPrefix(j.Press, approvalPrefix):
		j.Notice = c.decide(j)
	case commandOf(j.Message) == "stop" && c.mayUse(j.From, "stop"):
		j.Notice = c.stopTurn(j)
	}
	if j.Notice != "" {
		key += "!"
	}
	j.ctx, j.stop = context.WithCancelCause(c.running)
	if l := c.queues[key]; l != nil {
		l.messages = append(l.messages, j)
		return
	}
	if len(c.queues) == 0 {
		c.idle = make(chan struct{})
		c.bot.quiet.Stop()
	}
	l := &queue{[]*pending{j}}
	c.queues[key] = l
	c.workers.Go(func() {
		for next := j; next != nil; next = c.advance(key, l) {
			c.work(next)
		}
	})
}

// advance ends a queue's first message and returns the next. When the channel stops, the rest stay in the store.
func (c *channel) advance(key string, l *queue) *pending {
	c.mu.Lock()
	defer c.mu.Unlock()
	l.messages[0].stop(nil)
	if l.messages = slices.Delete(l.messages, 0, 1); len(l.messages) > 0 && c.running.Err() == nil {
		return l.messages[0]
	}
	if delete(c.queues, key); len(c.queues) == 0 {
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
	stop := func(l *queue) bool {
		// A message's context ends when it has its answer, so one whose reply is still being sent is passed over.
		i := slices.IndexFunc(l.messages, func(j *pending) bool { return j.ctx.Err() == nil })
		if i >= 0 {
			l.messages[i].stop(stopped{})
		}
		return i >= 0
	}
	l := c.queues[request.entry.Address]
	found := l != nil && stop(l)
	if l == nil && (request.Thread == "" || request.Thread == request.Location.Message) {
		for key, l := range c.queues {
			if first := l.messages[0]; strings.HasPrefix(key, c.address(Location{Chat: request.Chat})) && first.Notice == "" && first.From.ID == request.From.ID {
				found = stop(l) || found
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
	if l := c.queues[address]; l != nil {
		return len(l.messages)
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

// work takes a message from wherever it stands to its end.
func (c *channel) work(j *pending) {
	if j.MovedFrom != "" {
		j.stop(nil) // so that /stop passes it over
		if err := c.move(j); err != nil && c.running.Err() == nil {
			c.fail(j, err)
		}
		return
	}
	t := &turn{channel: c, pending: j}
	r, err := t.reply()
	j.stop(nil)
	if err == nil {
		err = c.deliver(j, r)
	}
	if err != nil && c.running.Err() == nil {
		c.fail(j, err)
	} else if t.asked {
		if err := t.compactIfLong(); err != nil && c.running.Err() == nil {
			c.Warn(fmt.Sprintf("chat %s: the history could not be summarized: %v", t.Chat, err))
		}
	}
}

func (c *channel) fail(j *pending, err error) {
	c.mu.Lock()
	if c.failures++; c.firstFailure == nil {
		c.firstFailure = c.bot.box.Env.RedactError(err)
	}
	c.mu.Unlock()
	c.Warn(fmt.Sprintf("chat %s: %v", c.locationOf(j.entry.Address).Chat, err))
}
