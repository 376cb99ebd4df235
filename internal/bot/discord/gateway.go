package discord

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	api "github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"

	"praison/internal/bot"
	"praison/internal/fault"
)

// gateway is one session, which can outlast a connection.
type gateway struct {
	session *api.Session
	events  chan any
	dropped chan struct{} // closed when nobody reads events any more
}

func (d *Discord) newGateway() *gateway {
	session, _ := api.New(d.rest.Token) // it has no way to fail
	session.Client, session.LogLevel = d.rest.Client, -1
	session.SyncEvents, session.StateEnabled, session.ShouldReconnectOnError, session.Identify.Compress = true, false, false, false
	// Direct messages and mentions come with their text anyway. The intent for the others needs the owner's consent.
	if session.Identify.Intents = api.IntentGuildMessages | api.IntentDirectMessages; d.channel.NeedsAllMessages() {
		session.Identify.Intents |= api.IntentMessageContent
	}
	g := &gateway{session, make(chan any, 1024), make(chan struct{})}
	session.AddHandler(func(_ *api.Session, event any) {
		switch event.(type) {
		case *api.Ready, *api.Resumed, *api.Disconnect, *api.MessageCreate, *api.MessageUpdate, *api.InteractionCreate:
			select {
			case g.events <- event:
			case <-g.dropped:
			}
		}
	})
	return g
}

// Listen implements bot.Platform. After a lost connection the session is resumed, and Discord sends what was missed.
// After any other failure the next session is a new one, which asks for that.
func (d *Discord) Listen(ctx context.Context, to bot.Receiver) (err error) {
	if d.gateway == nil {
		d.gateway = d.newGateway()
	}
	g, resumable := d.gateway, false
	// The library's Open and Close take no context, and Close sleeps for a second, so neither is waited for.
	opened := make(chan error, 1)
	go func() { opened <- g.session.Open() }()
	defer func() {
		if !resumable {
			d.gateway = nil
			close(g.dropped)
			go g.session.Close() // the session is given up
		}
	}()
	for deadline := time.After(time.Minute); ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-deadline:
			return errors.New("the gateway does not answer")
		case err := <-opened:
			if err != nil {
				return whyClosed(err)
			}
			deadline = nil
		case event := <-g.events:
			if _, resumable = event.(*api.Disconnect); resumable {
				return errors.New("the connection to the gateway was lost")
			}
			if err := d.handle(ctx, to, event); err != nil {
				return err
			}
		}
	}
}

func whyClosed(err error) error {
	const unknownToken, shardingRequired, forbiddenIntent = 4004, 4011, 4014
	switch {
	case websocket.IsCloseError(err, unknownToken):
		return badToken()
	case websocket.IsCloseError(err, forbiddenIntent):
		return fault.New(fault.Denied, "this group_policy has to read every message, and Discord does not allow the bot that").
			WithHint("turn on the Message Content intent on the Bot page of the developer portal")
	case websocket.IsCloseError(err, shardingRequired):
		return fault.New(fault.Failed, "the bot is in more servers than one connection can serve")
	}
	return classify(err)
}

func (d *Discord) handle(ctx context.Context, to bot.Receiver, event any) error {
	switch event := event.(type) {
	case *api.Ready:
		if err := d.catchUp(ctx, to); err != nil {
			return err
		}
		to.Connected()
	case *api.Resumed:
		to.Connected()
	case *api.MessageCreate:
		return d.receive(ctx, to, event.Message, false)
	case *api.MessageUpdate:
		if event.Message != nil && event.EditedTimestamp != nil { // or it is only a link's preview, a pin or a new thread
			return d.receive(ctx, to, event.Message, true)
		}
	case *api.InteractionCreate:
		return d.pressed(ctx, to, event.Interaction)
	}
	return nil
}

// catchUp reads what was written to recent conversations while there was no session, since Discord keeps nothing for a bot that is away.
func (d *Discord) catchUp(ctx context.Context, to bot.Receiver) error {
	latest, err := to.Latest()
	if err != nil {
		return err
	}
	read := map[string]bool{"": true}
	for _, last := range latest { // the newest first
		for _, channel := range []string{last.Chat, last.Thread} {
			if read[channel] {
				continue
			}
			read[channel] = true
			// A channel that is gone, or whose history the bot may not read, is no reason to stay away from the others.
			err := d.readAfter(ctx, to, channel, last.ID)
			if _, final := errors.AsType[*fault.Error](err); final && code(err) != api.ErrCodeUnknownChannel {
				to.Warn(fmt.Sprintf("what was written to channel %s meanwhile cannot be read: %v", channel, err))
			} else if err != nil && !final {
				return err
			}
		}
	}
	return nil
}

func (d *Discord) readAfter(ctx context.Context, to bot.Receiver, channel, after string) error {
	const maxPages = 10
	for range maxPages {
		messages, err := d.history(channel, after, api.WithContext(ctx), api.WithRetryOnRatelimit(true))
		if err != nil {
			return classify(err)
		}
		for _, m := range slices.Backward(messages) { // Discord lists the newest first, and without their server
			if after = m.ID; m.Author == nil || m.Author.Bot {
				continue
			}
			info, err := d.lookUp(ctx, channel)
			if m.GuildID = info.guild; err == nil {
				err = d.receive(ctx, to, m, false)
			}
			if err != nil {
				return err
			}
		}
		if len(messages) < page {
			return nil
		}
	}
	return fault.New(fault.Failed, "there are more than %d messages", page*maxPages)
}
