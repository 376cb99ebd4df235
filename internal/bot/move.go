package bot

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"praison/internal/store"
)

// Moved is what Platform.Send returns for a group that has a new id, as one on Telegram gets when it becomes a supergroup.
type Moved string

func (m Moved) Error() string { return "the chat's id is now " + string(m) }

// MoveMessage tells the bot that a group has a new id. It waits in the new conversation's queue, ahead of what people write there.
func MoveMessage(from, to string) Message {
	return Message{ID: "moved:" + from, Location: Location{Kind: Group, Chat: to}, MovedFrom: from}
}

// loadMoves reads the old ids of groups, which allowed_channels may still list.
func (c *channel) loadMoves() error {
	moves, err := c.inbox.Moves(storeContext())
	for _, move := range moves {
		c.oldIDs.Store(move.New, move.Old)
	}
	return err
}

// move gives a group all that it had under its old id, once the messages under that id are answered.
func (c *channel) move(m *pending) error {
	from := store.Chat{Address: c.address(Location{Chat: m.MovedFrom}), Scope: c.scope(m.MovedFrom)}
	for {
		c.receiving.Lock() // so that no schedule fires under the old id meanwhile
		if c.waiting(from.Address) == 0 {
			break
		}
		c.receiving.Unlock()
		if !sleep(c.running, schedulePoll) {
			return context.Cause(c.running)
		}
	}
	defer c.receiving.Unlock()
	if err := c.bot.app.Store.MoveChat(storeContext(), from, store.Chat{Address: m.entry.Address, Scope: c.scope(m.Chat)}); err != nil {
		return err
	}
	if c.root != "" && c.allowed.everyone() {
		folder := c.chatFolder(m.Chat)
		if _, err := os.Lstat(folder); err == nil {
			folder = filepath.Join(folder, filepath.Base(c.chatFolder(m.MovedFrom)))
		}
		if err := os.Rename(c.chatFolder(m.MovedFrom), folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	c.info("chat %s is now %s", m.MovedFrom, m.Chat)
	return c.inbox.Done(storeContext(), m.entry.Seq)
}
