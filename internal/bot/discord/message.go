package discord

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	api "github.com/bwmarrin/discordgo"
	"github.com/tidwall/gjson"

	"praison/internal/bot"
)

// receive reads fields by name, because the library's types refuse a whole message for one part that is newer than they are.
func (d *Discord) receive(ctx context.Context, to bot.Receiver, m gjson.Result, guild string, edited bool) error {
	kind, author, content := api.MessageType(m.Get("type").Int()), m.Get("author"), m.Get("content").Str
	if !author.Exists() || author.Get("bot").Bool() || kind != api.MessageTypeDefault && kind != api.MessageTypeReply {
		return nil
	}
	role, err := d.ownRole(ctx, guild, m.Get("mention_roles").Array())
	if bot.IsPermanent(err) {
		to.Warn(fmt.Sprintf("the roles of server %s cannot be read, so a mention of the bot's role is missed: %v", guild, err))
	} else if err != nil {
		return err
	}
	named := m.Get(`mentions.#(id=="` + d.me + `")`).Exists()
	toBot := m.Get("referenced_message.author.id").Str == d.me
	message := bot.Message{ID: m.Get("id").Str, From: sender(author, guild), Mentioned: named || toBot || role != "", Unread: unread(m), Edited: edited,
		Text: strings.NewReplacer("<@"+d.me+">", "", "<@!"+d.me+">", "", "<@&"+role+">", "").Replace(content)}
	switch withheld := content == "" && guild != "" && !named && !d.channel.NeedsAllMessages(); {
	case withheld && role != "":
		message.Unread = []string{"text that mentions my role instead of me"}
	case withheld && toBot:
		message.Unread = []string{"text that does not mention me"}
	case withheld:
		return nil
	case kind == api.MessageTypeReply && !toBot:
		message.Unread = append(message.Unread, "a quoted message")
	case content == "" && message.Unread == nil:
		message.Unread = []string{"something other than text"}
	}
	return d.forward(ctx, to, message, guild, m.Get("channel_id").Str, message.ID)
}

// ownRole returns the role that Discord made for the bot, if it is among those mentioned.
// It has the bot's name, so people pick it by mistake.
func (d *Discord) ownRole(ctx context.Context, guild string, mentioned []gjson.Result) (string, error) {
	for _, role := range mentioned {
		if _, known := d.roles[role.Str]; !known {
			body, err := d.rest.Request(http.MethodGet, api.EndpointGuildRoles(guild), nil, api.WithContext(ctx), api.WithRetryOnRatelimit(true))
			if err != nil {
				return "", classify(err)
			}
			for _, listed := range gjson.ParseBytes(body).Array() {
				d.roles[listed.Get("id").Str] = listed.Get("tags.bot_id").Str == d.me
			}
		}
		if d.roles[role.Str] {
			return role.Str, nil
		}
	}
	return "", nil
}

// unread names what a message has besides text.
func unread(m gjson.Result) (kinds []string) {
	file := "a file"
	if api.MessageFlags(m.Get("flags").Int())&api.MessageFlagsIsVoiceMessage != 0 {
		file = "a voice note"
	}
	for _, kind := range [][2]string{{"attachments.0", file}, {"message_snapshots.0", "a forwarded message"}, {"poll", "a poll"}, {"sticker_items.0", "a sticker"}} {
		if m.Get(kind[0]).IsObject() {
			kinds = append(kinds, kind[1])
		}
	}
	return kinds
}

func (d *Discord) pressed(ctx context.Context, to bot.Receiver, i gjson.Result) error {
	if api.InteractionType(i.Get("type").Int()) != api.InteractionMessageComponent {
		return nil
	}
	guild, user := i.Get("guild_id").Str, i.Get("user")
	if guild != "" {
		user = i.Get("member.user")
	}
	press := bot.Message{ID: i.Get("id").Str, From: sender(user, guild), Press: i.Get("data.custom_id").Str}
	if err := d.forward(ctx, to, press, guild, i.Get("channel_id").Str, i.Get("message.id").Str); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second) // as long as Discord waits for it
	defer cancel()
	// If this fails, the presser sees "interaction failed" beside the answer, and nothing else is lost.
	_ = d.rest.InteractionRespond(&api.Interaction{ID: press.ID, Token: i.Get("token").Str},
		&api.InteractionResponse{Type: api.InteractionResponseDeferredMessageUpdate}, api.WithContext(ctx))
	return nil
}

func sender(user gjson.Result, guild string) bot.Sender {
	handle := user.Get("username").Str
	from := bot.Sender{ID: user.Get("id").Str, Name: cmp.Or(user.Get("global_name").Str, handle), Aliases: []string{"@" + handle}}
	if guild != "" {
		from.Aliases = append(from.Aliases, "guild:"+guild)
	}
	return from
}

// forward sets the location of a message and passes it to the bot. In a server, a message outside any thread starts one.
func (d *Discord) forward(ctx context.Context, to bot.Receiver, m bot.Message, guild, channel, id string) error {
	m.Location = (bot.Location{Kind: bot.Direct, Chat: channel, MessageID: id})
	if guild == "" {
		return to.Receive(m)
	}
	info, err := d.lookUp(ctx, channel)
	if bot.IsPermanent(err) {
		to.Warn(fmt.Sprintf("a message in channel %s is passed over: %v", channel, err))
		return nil
	} else if err != nil {
		return err
	}
	m.Kind = bot.Room
	switch {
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
		info.parent = channel.ParentID
		info.private = channel.Type == api.ChannelTypeGuildPrivateThread
	}
	d.channels[id] = info
	return info, nil
}
