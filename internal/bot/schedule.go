package bot

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"praison/internal/store"
)

// origin is what a schedule keeps of the turn that makes it. It fires as a message from that user in that location.
func (t *turn) origin() []byte {
	location := t.Location
	location.MessageID, location.ReplyURL = "", ""
	return encode(storedMessage{Version: format, Message: Message{Location: location, From: t.From}})
}

func (c *channel) fireSchedules() {
	c.receiving.Lock()
	defer c.receiving.Unlock()
	entries, err := c.inbox.AddDue(storeContext(), time.Now(), c.firing)
	if err == nil {
		err = c.dispatchAll(entries, false)
	}
	if err != nil && c.notices.allow(Message{}, 1) {
		c.Warn("schedules cannot fire: " + err.Error())
	}
}

// firing returns the stored message of a schedule that is due. Its text is the whole prompt, which must be the same after a crash.
func (c *channel) firing(s store.Schedule) ([]byte, error) {
	var m storedMessage
	err := decode(s.Origin, &m, &m.Version)
	m.Chat = c.locationOf(s.Address).Chat // it may have moved since
	due := "is due now"
	if time.Since(s.Next) > time.Minute {
		due = "was due " + humanize.Time(s.Next)
	}
	m.Schedule = s.Name
	m.Text = fmt.Sprintf("[Your schedule %q %s. Your reply goes to this chat.]\n%s", s.Name, due, s.Message)
	return encode(m), err
}
