package discord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	api "github.com/bwmarrin/discordgo"

	"praison/internal/bot"
	"praison/internal/fault"
)

func (d *Discord) receive(ctx context.Context, to bot.Receiver, m *api.Message, edited bool) error {
	if m == nil || m.Author == nil || m.Author.Bot || m.Type != api.MessageTypeDefault && m.Type != api.MessageTypeReply {
		return nil
	}
	named := slices.ContainsFunc(m.Mentions, func(user *api.User) bool { return user.ID == d.me })
	toBot := m.ReferencedMessage != nil && m.ReferencedMessage.Author != nil && m.ReferencedMessage.Author.ID == d.me
	message := bot.Message{ID: m.ID, From: sender(m.Author, m.GuildID), Mentioned: named || toBot, Unread: unread(m), Edited: edited,
		Text: strings.NewReplacer("<@"+d.me+">", "", "<@!"+d.me+">", "").Replace(m.Content)}
	switch {
	case m.Content == "" && m.GuildID != "" && !named && !d.channel.NeedsAllMessages(): // Discord withheld its content
		if message.Unread = []string{"text that does not mention me"}; !toBot {
			return nil
		}
	case m.Type == api.MessageTypeReply && !toBot:
		message.Unread = append(message.Unread, "a quoted message")
	case m.Content == "" && message.Unread == nil:
		message.Unread = []string{"something other than text"}
	}
	return d.hand(ctx, to, message, m.GuildID, m.ChannelID, m.ID)
}

// unread names what a message has besides text.
func unread(m *api.Message) (kinds []string) {
	voice := m.Flags&api.MessageFlagsIsVoiceMessage != 0
	for kind, has := range map[string]bool{"a voice note": voice, "a file": len(m.Attachments) > 0 && !voice, "a sticker": len(m.StickerItems) > 0,
		"a poll": m.Poll != nil, "a forwarded message": len(m.MessageSnapshots) > 0} {
		if has {
			kinds = append(kinds, kind)
		}
	}
	slices.Sort(kinds)
	return kinds
}

func (d *Discord) pressed(ctx context.Context, to bot.Receiver, i *api.Interaction) error {
	user := i.User
	if i.Member != nil {
		user = i.Member.User
	}
	if i.Type != api.InteractionMessageComponent || i.Message == nil || user == nil {
		return nil
	}
	press := bot.Message{ID: i.ID, From: sender(user, i.GuildID), Press: i.MessageComponentData().CustomID}
	if err := d.hand(ctx, to, press, i.GuildID, i.ChannelID, i.Message.ID); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second) // as long as Discord waits for it
	defer cancel()
	// If this fails, the presser sees "interaction failed" beside the answer, and nothing else is lost.
	_ = d.rest.InteractionRespond(i, &api.InteractionResponse{Type: api.InteractionResponseDeferredMessageUpdate}, api.WithContext(ctx))
	return nil
}

func sender(user *api.User, guild string) bot.Sender {
	from := bot.Sender{ID: user.ID, Name: cmp.Or(user.GlobalName, user.Username), Aliases: []string{"@" + user.Username}}
	if guild != "" {
		from.Aliases = append(from.Aliases, "guild:"+guild)
	}
	return from
}

// hand gives a message its location, and the bot the message. In a server, a message outside any thread starts one.
func (d *Discord) hand(ctx context.Context, to bot.Receiver, m bot.Message, guild, channel, id string) error {
	if m.Location = (bot.Location{Kind: bot.Direct, Chat: channel, Message: id}); guild == "" {
		return to.Receive(m)
	}
	info, err := d.lookUp(ctx, channel)
	if _, final := errors.AsType[*fault.Error](err); final {
		to.Warn(fmt.Sprintf("a message in channel %s is passed over: %v", channel, err))
		return nil
	} else if err != nil {
		return err
	}
	switch m.Kind = bot.Room; {
	case info.private: // what is remembered there is not for the rest of the channel
		m.Parent = info.parent
	case info.parent != "":
		m.Chat, m.Thread = info.parent, channel
	case info.threads && m.Press == "":
		m.Thread = id
	}
	return to.Receive(m)
}

// channelInfo is what does not change about a channel.
type channelInfo struct {
	guild   string
	parent  string // set if it is a thread
	private bool   // it is a thread that only its members see
	threads bool   // it can have some
}

func (d *Discord) lookUp(ctx context.Context, id string) (channelInfo, error) {
	if info, ok := d.channels[id]; ok {
		return info, nil
	}
	channel, err := d.rest.Channel(id, api.WithContext(ctx), api.WithRetryOnRatelimit(true))
	if err != nil {
		return channelInfo{}, classify(err)
	}
	info := channelInfo{guild: channel.GuildID, threads: channel.Type == api.ChannelTypeGuildText || channel.Type == api.ChannelTypeGuildNews}
	if channel.IsThread() {
		info.parent, info.private = channel.ParentID, channel.Type == api.ChannelTypeGuildPrivateThread
	}
	d.channels[id] = info
	return info, nil
}
