package bottest

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gorilla/websocket"
	"github.com/tidwall/gjson"
)

// AppToken is the one that opens Slack's socket.
const AppToken = "xapp-1-stand-in-0123456789"

const slackBot = "UBOT"

type slack struct {
	*Service
	conn      *websocket.Conn
	envelopes []object // not yet acknowledged
	count     int
	posted    []object        // by the bot, oldest first
	outside   map[string]bool // the channels that the bot is no member of
}

func (s *slack) user(n int) string { return fmt.Sprint("U", n) }

func (s *slack) chat(said Said) string {
	if said.Group != 0 {
		return fmt.Sprint("C", said.Group)
	}
	return fmt.Sprint("D", said.User)
}

func timestamp(id string) string { return id + ".000100" }

func slackEvent(event object) object {
	return object{"type": "events_api", "payload": object{"type": "event_callback", "team_id": "T1", "event": event}}
}

func (s *slack) say(said Said, id int) (object, string) {
	ts, text := timestamp(strconv.Itoa(id)), strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(said.Text)
	event := object{"type": "message", "channel": s.chat(said), "channel_type": "im", "user": s.user(said.User), "ts": ts, "text": text}
	if s.with(event, said.With); said.Group == 0 {
		return slackEvent(event), ""
	}
	if event["channel_type"] = "channel"; said.Thread != "" {
		event["thread_ts"] = said.Thread
	}
	if said.Mention { // it comes as two events
		event["text"] = "<@" + slackBot + "> " + text
		mention := maps.Clone(event)
		mention["type"] = "app_mention"
		s.deliver(slackEvent(mention))
	}
	return slackEvent(event), cmp.Or(said.Thread, ts)
}

// Slash has a user type a slash command into a channel of Slack, of which the bot is a member or not.
func (s *Service) Slash(user, group int, command string, member bool) {
	w := s.protocol.(*slack)
	s.do(func() {
		s.ids++
		w.outside[s.Group(group)] = !member
		w.deliver(object{"type": "slash_commands", "payload": object{"command": command, "text": "", "user_id": s.User(user), "channel_id": s.Group(group),
			"trigger_id": strconv.Itoa(s.ids), "is_enterprise_install": "false", "response_url": s.URL + "/commands/" + s.Group(group)}})
	})
}

// respond takes a post to a command's response_url, which needs no token.
func (s *slack) respond(r *http.Request, channel string) {
	body, _ := io.ReadAll(r.Body) // a cut body has no text
	s.do(func() {
		text := gjson.GetBytes(body, "text").Str
		if text == "" || r.Header.Get("Content-Type") != "application/json" || r.Header.Get("Authorization") != "" {
			s.violation("a response has no text, is no JSON or carries the token")
		}
		s.accept(Post{Chat: channel, Raw: text, Text: text})
	})
}

func (s *slack) edit(event object, text string) object {
	previous := event["payload"].(object)["event"].(object)
	message, now := maps.Clone(previous), timestamp(strconv.Itoa(s.ids+1))
	if delete(message, "channel"); text != "" {
		message["text"], message["edited"] = text, object{"user": message["user"], "ts": now}
	}
	return slackEvent(object{"type": "message", "subtype": "message_changed", "hidden": true, "channel": previous["channel"], "ts": now,
		"message": message, "previous_message": previous})
}

func (s *slack) press(user int, post Post, data string, id int) object {
	return object{"type": "interactive", "payload": object{"type": "block_actions", "user": object{"id": s.user(user)}, "channel": object{"id": post.Chat},
		"container": object{"type": "message", "channel_id": post.Chat, "message_ts": timestamp(post.id), "thread_ts": post.Thread},
		"message":   object{"type": "message", "ts": timestamp(post.id), "text": post.Raw},
		"actions":   []object{{"type": "button", "block_id": "b", "action_id": "0", "value": data, "action_ts": timestamp(strconv.Itoa(id))}}}}
}

func (s *slack) deliver(event object) {
	s.count++
	envelope := object{"envelope_id": strconv.Itoa(s.count), "type": event["type"], "payload": event["payload"]}
	if s.envelopes = append(s.envelopes, envelope); s.conn != nil {
		_ = s.conn.WriteJSON(envelope) // if it is lost, it comes again on the next connection
	}
}

func (s *slack) drop() {
	if s.conn != nil {
		s.conn.Close()
	}
}

func (s *slack) unacknowledged() int { return len(s.envelopes) }

func (s *slack) socket(w http.ResponseWriter, r *http.Request) {
	conn, err := (&websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	s.do(func() {
		s.conn, s.listening = conn, true
		for _, envelope := range append([]object{{"type": "hello"}}, s.envelopes...) {
			_ = conn.WriteJSON(envelope)
		}
	})
	go func() {
		for conn.WriteControl(websocket.PingMessage, nil, time.Time{}) == nil {
			time.Sleep(5 * time.Second)
		}
	}()
	for ack := (object{}); conn.ReadJSON(&ack) == nil; {
		s.do(func() {
			s.envelopes = slices.DeleteFunc(s.envelopes, func(envelope object) bool { return envelope["envelope_id"] == ack["envelope_id"] })
		})
	}
}

func (s *slack) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	method, token := r.URL.Path[1:], cmp.Or(r.FormValue("token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if method == "socket" {
		s.socket(w, r)
		return
	}
	if channel, ok := strings.CutPrefix(method, "commands/"); ok {
		s.respond(r, channel)
		return
	}
	reply, status, why := object{}, 0, ""
	s.do(func() {
		switch {
		case method == "apps.connections.open" && token == AppToken:
			reply["url"] = "ws://" + r.Host + "/socket"
		case token != Token || method == "apps.connections.open":
			why = "invalid_auth"
		case method == "auth.test":
			reply = object{"team_id": "T1", "user_id": slackBot, "user": "standin"}
		case method == "reactions.add" && r.FormValue("timestamp") != "", method == "assistant.threads.setStatus" && r.FormValue("thread_ts") != "":
			s.typing[cmp.Or(r.FormValue("channel"), r.FormValue("channel_id"))]++
		case method == "chat.update":
			s.buttonsRemoved++
		case s.outside[r.FormValue("channel")]:
			why = "not_in_channel"
		case method == "chat.postMessage":
			status, why = s.send(r)
		case strings.HasPrefix(method, "conversations.") && s.hideHistory:
			why = "missing_scope"
		case method == "conversations.history", method == "conversations.replies" && r.FormValue("ts") != "":
			reply = s.history(r)
		default:
			why = s.violation("unknown_method %s", method)
		}
	})
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	if reply["ok"] = why == "" && status == 0; why != "" {
		reply["error"] = why
	}
	respond(w, cmp.Or(status, http.StatusOK), reply)
}

// history gives one message a page, as Slack may whatever the limit.
func (s *slack) history(r *http.Request) object {
	oldest, _ := strconv.ParseFloat(r.FormValue("oldest"), 64)
	found := slices.DeleteFunc(slices.Clone(s.posted), func(m object) bool {
		return m["channel"] != r.FormValue("channel") || m["thread_ts"] != r.FormValue("ts") || float64(time.Now().Unix()) < oldest
	})
	from := number(r.FormValue("cursor"))
	if from+1 >= len(found) {
		return object{"messages": found[min(from, len(found)):]}
	}
	return object{"messages": found[from : from+1], "has_more": true, "response_metadata": object{"next_cursor": strconv.Itoa(from + 1)}}
}

func (s *slack) send(r *http.Request) (status int, why string) {
	post := Post{Chat: r.FormValue("channel"), Thread: r.FormValue("thread_ts"), Raw: r.FormValue("text")}
	post.Text = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&").Replace(post.Raw)
	blocks := gjson.Parse(r.FormValue("blocks"))
	section := blocks.Get(`#(type=="section").text`)
	switch size := utf8.RuneCountInString(post.Raw); {
	case strings.TrimSpace(post.Raw) == "":
		return 0, s.violation("no_text")
	case size > 4000:
		return 0, s.violation("msg_too_long")
	case utf8.RuneCountInString(section.Get("text").Str) > 3000:
		return 0, s.violation("invalid_blocks: the section is too long")
	case r.FormValue("unfurl_links") != "false" || r.FormValue("unfurl_media") != "false":
		s.violation("link previews are on")
	case strings.Contains(post.Raw, "<!"), r.FormValue("link_names") != "", r.FormValue("parse") == "full",
		!section.Get("verbatim").Bool() && strings.Contains(section.Raw, "@"):
		s.violation("this can ping everyone: %q", post.Raw)
	case strings.Count(post.Raw, "<") != len(regexp.MustCompile(`<(https?|mailto):[^<>|]*(\|[^<>]*)?>`).FindAllString(post.Raw, -1)):
		s.violation("a < is not escaped: %q", post.Raw)
	}
	actions := map[string]bool{}
	for _, button := range blocks.Get(`#(type=="actions").elements`).Array() {
		label, action := button.Get("text.text").Str, button.Get("action_id").Str
		if post.Buttons = append(post.Buttons, Button{label, button.Get("value").Str}); label == "" || utf8.RuneCountInString(label) > 75 || actions[action] || len(post.Buttons) > 25 {
			return 0, s.violation("invalid_blocks: the button %q", label)
		}
		actions[action] = true
	}
	if status = s.admit(r, post.Chat, limit{post.Chat, 1, 20}); status == http.StatusForbidden {
		return 0, "not_in_channel"
	} else if status == 0 {
		s.posted = append(s.posted, object{"type": "message", "user": slackBot, "ts": timestamp(s.accept(post)), "channel": post.Chat,
			"thread_ts": post.Thread, "text": post.Raw, "blocks": blocks.Value()})
	}
	return status, ""
}
