package telegram

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"praison/internal/bot"
)

func locationOf(m gjson.Result) bot.Location {
	location := bot.Location{Kind: bot.Group, Chat: m.Get("chat.id").Raw, MessageID: m.Get("message_id").Raw}
	if m.Get("chat.type").Str == "private" {
		location.Kind = bot.Direct
	}
	if m.Get("is_topic_message").Bool() { // a mere reply has a thread id too, which cannot be sent to
		location.Thread = m.Get("message_thread_id").Raw
	}
	return location
}

// sender reads a user, or the chat in whose name somebody writes.
func sender(user gjson.Result) bot.Sender {
	from := bot.Sender{ID: user.Get("id").Raw, Name: cmp.Or(user.Get("title").Str, strings.TrimSpace(user.Get("first_name").Str+" "+user.Get("last_name").Str))}
	if handle := user.Get("username").Str; handle != "" {
		from.Aliases = []string{"@" + handle}
	}
	return from
}

// message leaves out what bots and the service write, and commands for other bots.
// It reads fields by name, because the library's types refuse a whole message for one part of a kind that is newer than they are.
func (t *Telegram) message(update gjson.Result) (message bot.Message, ok bool) {
	m, edited := update.Get("message"), update.Get("edited_message")
	// A group that becomes a supergroup gets a note under each of its ids.
	if to := m.Get("migrate_to_chat_id"); to.Exists() {
		return bot.MoveMessage(m.Get("chat.id").Raw, to.Raw), true
	} else if from := m.Get("migrate_from_chat_id"); from.Exists() {
		return bot.MoveMessage(from.Raw, m.Get("chat.id").Raw), true
	}
	// A reaction comes as an edit without a date, and each move of a live location as one with a date.
	if message.Edited = edited.Get("edit_date").Exists() && !edited.Get("location").Exists(); message.Edited {
		m = edited
	}
	from := m.Get("from")
	if chat := m.Get("sender_chat"); chat.Exists() { // then from is a placeholder, the same for all who do that
		from = chat
	}
	if !from.Exists() || from.Get("is_bot").Bool() || m.Get("is_automatic_forward").Bool() {
		return message, false
	}
	message.Location, message.From = locationOf(m), sender(from)
	message.ID = message.Chat + ":" + message.MessageID
	if message.Text, message.Mentioned, ok = t.text(m); !ok {
		return message, false
	}
	// Every message in a topic counts as a reply to the one that opened it.
	replied := m.Get("reply_to_message")
	replies := replied.Exists() && !replied.Get("forum_topic_created").Exists()
	toBot := replies && replied.Get("from.id").Int() == t.me.ID
	message.Mentioned = message.Mentioned || toBot

	written := m.Get("text").Str+m.Get("caption").Str != ""
	if kind := kindOf(m); kind != "" {
		message.Unread = []string{kind}
	} else if !written {
		message.Unread = []string{"something other than text"}
		return message, (message.Kind == bot.Direct || toBot) && !isService(m)
	}
	if replies && !toBot || m.Get("external_reply").Exists() || m.Get("reply_to_story").Exists() {
		message.Unread = append(message.Unread, "a quoted message")
	}
	if album := m.Get("media_group_id").Str; album != "" && !written { // each picture is a message, and one notice does for all
		message.ID = message.Chat + ":album:" + album
	}
	return message, true
}

// text takes the bot's name out of a message's text or caption, and spells out hidden links. It is not ok for another bot's command.
func (t *Telegram) text(m gjson.Result) (_ string, mentioned, ok bool) {
	text := utf16.Encode([]rune(m.Get("text").Str + m.Get("caption").Str))
	for _, entity := range slices.Backward(slices.Concat(m.Get("entities").Array(), m.Get("caption_entities").Array())) {
		kind, start := entity.Get("type").Str, int(entity.Get("offset").Int())
		end := start + int(entity.Get("length").Int())
		if start < 0 || end < start || end > len(text) {
			continue
		}
		_, name, named := strings.Cut(string(utf16.Decode(text[start:end])), "@")
		switch {
		case kind == "text_link":
			text = slices.Insert(text, end, utf16.Encode([]rune(" ("+entity.Get("url").Str+")"))...)
		case (kind == "mention" || kind == "bot_command") && strings.EqualFold(name, t.me.Username):
			text, mentioned = slices.Delete(text, end-len("@"+t.me.Username), end), true
		case kind == "bot_command" && named && start == 0:
			return "", false, false
		}
	}
	return string(utf16.Decode(text)), mentioned, true
}

// kindOf names what a person sent other than text, or is "".
func kindOf(m gjson.Result) string {
	for _, kind := range [][2]string{{"photo", "a photo"}, {"live_photo", "a photo"}, {"voice", "a voice note"}, {"audio", "a recording"},
		{"video", "a video"}, {"video_note", "a video"}, {"animation", "a GIF"}, {"document", "a file"}, {"sticker", "a sticker"},
		{"location", "a location"}, {"contact", "a contact"}, {"poll", "a poll"}, {"checklist", "a checklist"}, {"story", "a story"},
		{"dice", "a throw of dice"}, {"game", "a game"}, {"paid_media", "paid media"}, {"rich_message", "a rich message"}} {
		if m.Get(kind[0]).Exists() {
			return kind[1]
		}
	}
	return ""
}

// isService knows the notes that Telegram itself puts into a direct chat.
func isService(m gjson.Result) bool {
	return slices.ContainsFunc([]string{"pinned_message", "message_auto_delete_timer_changed", "chat_background_set", "write_access_allowed",
		"connected_website", "forum_topic_*", "proximity_alert_triggered"}, func(key string) bool { return m.Get(key).Exists() })
}
