package bottest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"praison/internal/bot/markup"
)

// BasicGroup is the number of Telegram's one group that is no forum, and can become a supergroup.
const BasicGroup = 99

type telegram struct {
	*Service
	updates         []object // not yet confirmed
	count           int
	webhook, secret string
	badWebhook      []string          // why the next calls of setWebhook fail
	upgraded        map[string]string // the new ids of groups, by the old
}

func (t *telegram) user(n int) string { return strconv.Itoa(n) }

func (t *telegram) chat(said Said) string {
	if said.Group != 0 {
		id := strconv.Itoa(-100_000 - said.Group)
		return cmp.Or(t.upgraded[id], id)
	}
	return strconv.Itoa(said.User)
}

func telegramMessage(chat, thread string, id int) object {
	message := object{"message_id": id, "date": time.Now().Unix(), "chat": object{"id": number(chat), "type": "private"}}
	if number(chat) < 0 {
		message["chat"] = object{"id": number(chat), "type": "supergroup", "is_forum": true}
		message["is_topic_message"], message["message_thread_id"] = thread != "", number(thread)
	}
	return message
}

func telegramUser(n int) object {
	return object{"id": n, "is_bot": false, "first_name": fmt.Sprint("Person ", n), "username": fmt.Sprint("person", n)}
}

func (t *telegram) say(said Said, id int) (object, string) {
	if said.Group != 0 && said.Group != BasicGroup {
		said.Thread = cmp.Or(said.Thread, strconv.Itoa(id))
	}
	message := telegramMessage(t.chat(said), said.Thread, id)
	message["from"], message["text"] = telegramUser(said.User), said.Text
	if said.Mention {
		message["text"] = said.Text + " @StandInBot"
		message["entities"] = []object{{"type": "mention", "offset": markup.Units(said.Text) + 1, "length": len("@StandInBot")}}
	}
	return object{"message": t.with(message, said.With)}, said.Thread
}

func (t *telegram) edit(event object, text string) object {
	message := maps.Clone(event["message"].(object))
	if text != "" {
		message["text"], message["edit_date"] = text, time.Now().Unix()
	}
	return object{"edited_message": message}
}

func (t *telegram) press(user int, post Post, data string, id int) object {
	return object{"callback_query": object{"id": strconv.Itoa(id), "from": telegramUser(user), "data": data, "chat_instance": "1",
		"message": telegramMessage(post.Chat, post.Thread, number(post.id))}}
}

func (t *telegram) deliver(event object) {
	t.count++
	update := object{"update_id": t.count}
	for key, value := range event {
		update[key] = value
	}
	t.updates = append(t.updates, update)
}

func (t *telegram) drop()               {} // a poll watches the count of drops
func (t *telegram) unacknowledged() int { return len(t.updates) }

// Upgrade makes BasicGroup a supergroup, which has another id. A bot that was down for a day is not told.
func (s *Service) Upgrade(told bool) {
	t := s.protocol.(*telegram)
	s.do(func() {
		from, to := s.Group(BasicGroup), "-1001234567890"
		if t.upgraded[from] = to; told {
			s.ids += 2
			t.deliver(object{"message": t.with(telegramMessage(to, "", s.ids-1), `{"migrate_from_chat_id": `+from+`}`)})
			t.deliver(object{"message": t.with(telegramMessage(from, "", s.ids), `{"migrate_to_chat_id": `+to+`}`)})
		}
	})
}

// RefuseWebhook has Telegram refuse the next calls of setWebhook, for these reasons.
func (s *Service) RefuseWebhook(reasons ...string) {
	s.do(func() { s.protocol.(*telegram).badWebhook = reasons })
}

// PostWebhook has Telegram post its oldest update to the bot's gateway, where the webhook's own address would lead,
// with its secret or another. It returns the status.
func (s *Service) PostWebhook(gateway, otherSecret string) int {
	t := s.protocol.(*telegram)
	var update []byte
	var path, secret string
	s.do(func() {
		update, _ = json.Marshal(t.updates[0])
		path, secret = strings.SplitN(t.webhook, "/", 4)[3], cmp.Or(otherSecret, t.secret)
	})
	request, err := http.NewRequest(http.MethodPost, gateway+"/"+path, bytes.NewReader(update))
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header.Set("X-Telegram-Bot-Api-Secret-Token", secret)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		s.do(func() { t.updates = t.updates[1:] })
	}
	return response.StatusCode
}

func (t *telegram) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	method, known := strings.CutPrefix(r.URL.Path, "/bot"+Token+"/")
	var result any = true
	status, why := http.StatusOK, ""
	switch r.FormValue(""); { // reads the body before the service is locked
	case !known:
		status = http.StatusUnauthorized
	case method == "getUpdates":
		if result, status = t.poll(r); status == http.StatusConflict {
			why = "can't use getUpdates method while webhook is active"
		}
	default:
		t.do(func() { result, status, why = t.call(method, r) })
	}
	if status == http.StatusOK {
		respond(w, status, object{"ok": true, "result": result})
		return
	}
	failure := object{"ok": false, "error_code": status, "description": http.StatusText(status) + ": " + why}
	if status == http.StatusTooManyRequests {
		failure["parameters"] = object{"retry_after": 1}
	} else if parameters, ok := result.(object); ok {
		failure["parameters"] = parameters
	}
	respond(w, status, failure)
}

func (t *telegram) poll(r *http.Request) (batch []object, status int) {
	var params struct {
		Offset, Timeout int
		Allowed         []string `json:"allowed_updates"`
	}
	if err := json.NewDecoder(r.Body).Decode(&params); err != nil {
		return nil, http.StatusBadRequest
	}
	unwanted := func(update object) bool {
		return update["update_id"].(int) < params.Offset || !slices.ContainsFunc(params.Allowed, func(kind string) bool { return update[kind] != nil })
	}
	var drops int
	var hooked bool
	t.do(func() {
		t.updates = slices.DeleteFunc(t.updates, unwanted)
		drops, hooked, t.listening = t.drops, t.webhook != "", true
	})
	if hooked {
		return nil, http.StatusConflict
	}
	dropped := false
	t.await(time.After(time.Duration(params.Timeout)*time.Second), r.Context().Done(), func() bool {
		t.updates = slices.DeleteFunc(t.updates, unwanted)
		batch, dropped = append([]object{}, t.updates[:min(100, len(t.updates))]...), t.drops != drops
		return dropped || len(batch) > 0
	})
	if dropped {
		panic(http.ErrAbortHandler)
	}
	return batch, http.StatusOK
}

func (t *telegram) call(method string, r *http.Request) (result any, status int, why string) {
	result = true
	if to := t.upgraded[r.FormValue("chat_id")]; to != "" {
		return object{"migrate_to_chat_id": number(to)}, http.StatusBadRequest, "group chat was upgraded to a supergroup chat"
	}
	switch method {
	case "getMe":
		result = object{"id": 4242, "is_bot": true, "first_name": "Stand-in", "username": "StandInBot", "can_read_all_group_messages": true}
	case "deleteWebhook", "setWebhook":
		if len(t.badWebhook) > 0 {
			why, t.badWebhook = t.badWebhook[0], t.badWebhook[1:]
			return nil, http.StatusBadRequest, "bad webhook: " + why
		}
		t.webhook, t.secret = r.FormValue("url"), r.FormValue("secret_token")
		if t.listening = t.webhook != ""; t.listening && (!strings.HasPrefix(t.webhook, "https://") || t.secret == "") || r.FormValue("drop_pending_updates") == "true" {
			return nil, http.StatusBadRequest, t.violation("%s %v", method, r.Form)
		}
	case "sendChatAction":
		t.typing[r.FormValue("chat_id")]++
	case "editMessageReplyMarkup":
		t.buttonsRemoved++
		result = telegramMessage(r.FormValue("chat_id"), "", number(r.FormValue("message_id")))
	case "answerCallbackQuery":
	case "sendMessage":
		return t.send(r)
	default:
		return nil, http.StatusNotFound, t.violation("there is no method %s", method)
	}
	return result, http.StatusOK, ""
}

func (t *telegram) send(r *http.Request) (result any, status int, why string) {
	post := Post{Chat: r.FormValue("chat_id"), Thread: r.FormValue("message_thread_id"), Raw: r.FormValue("text")}
	var err error
	if post.Text, err = TelegramText(post.Raw); err != nil || r.FormValue("parse_mode") != "HTML" {
		return nil, http.StatusBadRequest, t.violation("%v in %q", err, post.Raw)
	}
	if !gjson.Get(r.FormValue("link_preview_options"), "is_disabled").Bool() {
		t.violation("link previews are on")
	}
	for _, button := range gjson.Get(r.FormValue("reply_markup"), "inline_keyboard|@flatten").Array() {
		post.Buttons = append(post.Buttons, Button{button.Get("text").Str, button.Get("callback_data").Str})
		if size := len(button.Get("callback_data").Str); size < 1 || size > 64 || button.Get("text").Str == "" {
			return nil, http.StatusBadRequest, t.violation("BUTTON_DATA_INVALID")
		}
	}
	perChat := limit{post.Chat, 1, 20}
	if number(post.Chat) < 0 {
		perChat.perSecond = 20.0 / 60
	}
	if status := t.admit(r, post.Chat, perChat, limit{"", 30, 30}); status != 0 {
		return nil, status, ""
	}
	return telegramMessage(post.Chat, post.Thread, number(t.accept(post))), http.StatusOK, ""
}

// TelegramText returns what people read of a message in parse_mode HTML, or why Telegram refuses it.
func TelegramText(html string) (string, error) {
	// XML is as strict as Telegram, but for control characters.
	decoder := xml.NewDecoder(strings.NewReader("<m>" + strings.Map(func(r rune) rune {
		if r < ' ' && r != '\n' && r != '\t' || r == 0xfffe || r == 0xffff {
			return '?'
		}
		return r
	}, html) + "</m>"))
	var text strings.Builder
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", fmt.Errorf("can't parse entities: %w", err)
		}
		if tag, ok := token.(xml.StartElement); ok && !slices.Contains([]string{"m", "b", "i", "u", "s", "a", "code", "pre", "blockquote"}, tag.Name.Local) {
			return "", fmt.Errorf("can't parse entities: unsupported start tag %q", tag.Name.Local)
		}
		if data, ok := token.(xml.CharData); ok {
			text.Write(data)
		}
	}
	if size := markup.Units(strings.TrimSpace(text.String())); size < 1 || size > 4096 {
		return "", fmt.Errorf("a message has 1 to 4096 characters, not %d", size)
	}
	return text.String(), nil
}
