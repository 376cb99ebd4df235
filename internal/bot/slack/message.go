package slack

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/slack-go/slack/socketmode"
	"github.com/tidwall/gjson"

	"praison/internal/bot"
)

// decoder reads fields by name, because the library's types refuse a whole message for one block or file that does not fit them.
type decoder struct {
	me        string
	bracketed *regexp.Regexp
}

func (d decoder) message(request *socketmode.Request) (m bot.Message, ok bool) {
	payload := gjson.ParseBytes(request.Payload)
	get := func(path string) string { return payload.Get(path).Str }
	switch request.Type {
	case socketmode.RequestTypeEventsAPI:
		m, ok = d.event(payload.Get("event"))
	case socketmode.RequestTypeSlashCommands:
		m = d.newMessage(get("channel_id"), "", "", get("user_id"), get("command")+" "+get("text"))
		ok = true
		m.ID, m.ReplyURL = "command:"+get("trigger_id"), get("response_url")
	case socketmode.RequestTypeInteractive:
		m = d.newMessage(cmp.Or(get("container.channel_id"), get("channel.id")), "", "", get("user.id"), "")
		m.Thread, m.MessageID = cmp.Or(get("container.thread_ts"), get("message.thread_ts")), cmp.Or(get("container.message_ts"), get("message.ts"))
		m.ID, m.Press = "press:"+m.From.ID+":"+get("actions.0.action_ts"), get("actions.0.value")
		m.Text = cmp.Or(get("message.blocks.0.text.text"), get("message.text"))
		ok = m.Press != ""
	}
	return m, ok && m.From.ID != "" && m.From.ID != d.me
}

// event reads a message or a mention. A mention in a channel can come as both, and they get one id, so it is answered once.
func (d decoder) event(event gjson.Result) (m bot.Message, ok bool) {
	body, ok := event, event.Get("type").Str == "message" || event.Get("type").Str == "app_mention"
	if event.Get("subtype").Str == "message_changed" { // which is also how Slack adds a link's preview
		body = event.Get("message")
		ok = body.Get("edited").Exists() && body.Get("text").Str != event.Get("previous_message.text").Str
	}
	m = d.newMessage(event.Get("channel").Str, body.Get("thread_ts").Str, body.Get("ts").Str, body.Get("user").Str, body.Get("text").Str)
	m.Edited, m.Mentioned = body.Get("edited").Exists(), m.Mentioned || body.Get("parent_user_id").Str == d.me
	if body.Get("files.0").Exists() {
		m.Unread = append(m.Unread, "a file")
	}
	if body.Get("attachments.0").Exists() {
		m.Unread = append(m.Unread, "a forwarded message or a preview")
	}
	return m, ok && body.Get("bot_id").Str == "" && slices.Contains([]string{"", "file_share", "thread_broadcast", "me_message"}, body.Get("subtype").Str)
}

// newMessage makes a message of an event's fields. In a channel, a message outside any thread starts one.
func (d decoder) newMessage(channel, thread, ts, user, text string) bot.Message {
	m := bot.Message{ID: channel + ":" + ts, Location: bot.Location{Kind: bot.Direct, Chat: channel, Thread: thread, MessageID: ts}, From: bot.Sender{ID: user}}
	if !strings.HasPrefix(channel, "D") {
		m.Kind, m.Thread, m.From.Aliases = bot.Room, cmp.Or(thread, ts), []string{channel}
	}
	text = d.bracketed.ReplaceAllStringFunc(text, func(match string) string {
		target, label, _ := strings.Cut(match[1:len(match)-1], "|")
		switch {
		case target == "@"+d.me:
			m.Mentioned = true
			return ""
		case label == "":
			return target
		case strings.HasSuffix(target, label):
			return label
		}
		return label + " (" + target + ")"
	})
	m.Text = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&").Replace(text)
	return m
}
