package bottest

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gorilla/websocket"
	"github.com/tidwall/gjson"
)

const (
	discordBot = "4242"
	// BotRole is the role that Discord made for the bot, and TeamRole one of people.
	BotRole, TeamRole = "4243", "77"
	firstChannel      = 7_000_000 // direct chats have lower ids
	readsContent      = 1 << 15   // the intent
)

// discord keeps events only for a session. What is written while there is none is found only in a channel's history.
type discord struct {
	*Service
	conn      *websocket.Conn
	session   string
	intents   int64
	heartbeat int             // milliseconds
	deaf      *websocket.Conn // gets no events and no answer to its heartbeats
	events    []object        // of the session

	history map[string][]object // by channel, oldest first
	threads map[string]string   // their parents
	private map[string]bool     // of the threads
	nonces  map[string]bool
	presses int // not yet answered
}

func newDiscord(s *Service) *discord {
	return &discord{Service: s, heartbeat: 41250, history: map[string][]object{}, threads: map[string]string{}, private: map[string]bool{}, nonces: map[string]bool{}}
}

func (d *discord) user(n int) string { return strconv.Itoa(n) }

func (d *discord) chat(said Said) string {
	if said.Group != 0 {
		return strconv.Itoa(firstChannel + said.Group)
	}
	return strconv.Itoa(5_000_000 + said.User)
}

func discordUser(n int) object {
	return object{"id": strconv.Itoa(n), "username": fmt.Sprint("person", n)}
}

func (d *discord) say(said Said, id int) (event object, thread string) {
	channel := cmp.Or(said.Thread, d.chat(said))
	message := object{"id": strconv.Itoa(id), "type": 0, "channel_id": channel, "author": discordUser(said.User), "content": said.Text}
	if said.Mention {
		message["content"], message["mentions"] = "<@"+discordBot+"> "+said.Text, []object{{"id": discordBot}}
	} else if said.Group != 0 && d.intents&readsContent == 0 {
		message["content"] = ""
	}
	d.history[channel] = append(d.history[channel], maps.Clone(d.with(message, said.With)))
	if said.Group != 0 {
		message["guild_id"], thread = "1", cmp.Or(said.Thread, strconv.Itoa(id))
	}
	return object{"t": "MESSAGE_CREATE", "d": message}, thread
}

func (d *discord) edit(event object, text string) object {
	message := maps.Clone(event["d"].(object))
	if text != "" {
		message["content"], message["edited_timestamp"] = text, time.Now()
	}
	return object{"t": "MESSAGE_UPDATE", "d": message}
}

// PrivateThread starts a thread in a group of Discord that only its members see, and returns its id.
func (s *Service) PrivateThread(group int) (thread string) {
	d := s.protocol.(*discord)
	s.do(func() {
		s.ids++
		thread = strconv.Itoa(s.ids)
		d.threads[thread], d.private[thread] = s.Group(group), true
	})
	return thread
}

// PassMinutes has Discord forget the nonces of what was posted. The other platforms have none.
func (s *Service) PassMinutes() {
	if d, ok := s.protocol.(*discord); ok {
		s.do(func() { clear(d.nonces) })
	}
}

func (d *discord) press(user int, post Post, data string, id int) object {
	interaction := object{"id": strconv.Itoa(id), "type": 3, "token": "interaction", "channel_id": cmp.Or(post.Thread, post.Chat),
		"message": object{"id": post.id}, "data": object{"custom_id": data, "component_type": 2}}
	if number(post.Chat) > firstChannel {
		interaction["guild_id"], interaction["member"] = "1", object{"user": discordUser(user)}
	} else {
		interaction["user"] = discordUser(user)
	}
	d.presses++
	return object{"t": "INTERACTION_CREATE", "d": interaction}
}

func (d *discord) deliver(event object) {
	if d.session != "" {
		d.events = append(d.events, object{"op": 0, "s": len(d.events) + 1, "t": event["t"], "d": event["d"]})
		if d.conn != d.deaf {
			_ = d.conn.WriteJSON(d.events[len(d.events)-1]) // if it is lost, a resumed session gets it again
		}
	}
}

// drop ends only Discord's half of the connection, to see with which code the bot ends the other.
func (d *discord) drop() {
	if d.conn != nil {
		_ = d.conn.NetConn().(*net.TCPConn).CloseWrite() // the bot may be gone
	}
}

// Interrupt has Discord's gateway disturb the connection. how is reconnect (opcode 7), invalidate (opcode 9),
// going away (close code 1001), time out (close code 4009) or go silent.
func (s *Service) Interrupt(how string) {
	d := s.protocol.(*discord)
	s.do(func() {
		switch d.deaf, d.listening = d.conn, false; how {
		case "reconnect":
			_ = d.conn.WriteJSON(object{"op": 7})
		case "invalidate":
			d.session = ""
			_ = d.conn.WriteJSON(object{"op": 9, "d": false})
		case "going away":
			closeWith(d.conn, websocket.CloseGoingAway)
		case "time out":
			d.session = ""
			closeWith(d.conn, 4009)
		}
	})
}

// Heartbeat sets the interval that Discord's next connections ask for.
func (s *Service) Heartbeat(interval time.Duration) {
	s.do(func() { s.protocol.(*discord).heartbeat = int(interval.Milliseconds()) })
}

func closeWith(conn *websocket.Conn, code int) {
	_ = conn.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""))
}

func (d *discord) unacknowledged() int { return max(0, d.presses) }

func (d *discord) socket(w http.ResponseWriter, r *http.Request) {
	conn, err := (&websocket.Upgrader{}).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	if r.FormValue("v") != "9" || r.FormValue("encoding") != "json" {
		d.violation("the gateway's address lacks its version or encoding: %s", r.URL)
	}
	conn.SetCloseHandler(func(code int, _ string) error {
		d.do(func() {
			if conn == d.conn && (code == websocket.CloseNormalClosure || code == websocket.CloseGoingAway) {
				d.session = ""
			}
		})
		return nil
	})
	d.do(func() { _ = conn.WriteJSON(object{"op": 10, "d": object{"heartbeat_interval": d.heartbeat}}) })
	for {
		_, data, err := conn.ReadMessage()
		if err != nil {
			return
		}
		d.do(func() { d.command(conn, r, gjson.GetBytes(data, "op").Int(), gjson.GetBytes(data, "d")) })
	}
}

func (d *discord) command(conn *websocket.Conn, r *http.Request, op int64, body gjson.Result) {
	switch {
	case conn == d.deaf:
	case op == 1:
		_ = conn.WriteJSON(object{"op": 11})
	case body.Get("token").Str != Token:
		closeWith(conn, 4004)
	case op == 2 && body.Get("properties").IsObject():
		d.ids++
		d.conn, d.session, d.intents, d.events, d.listening = conn, strconv.Itoa(d.ids), body.Get("intents").Int(), nil, true
		d.deliver(object{"t": "READY", "d": object{"session_id": d.session, "user": object{"id": discordBot}, "resume_gateway_url": "ws://" + r.Host + "/socket/resume"}})
	case op != 6:
		d.violation("opcode %d with %s", op, body.Raw)
	case r.URL.Path != "/socket/resume/":
		d.violation("a session is resumed at %s, not at resume_gateway_url", r.URL.Path)
	case body.Get("session_id").Str != d.session:
		_ = conn.WriteJSON(object{"op": 9, "d": false})
	case int(body.Get("seq").Int()) > len(d.events):
		closeWith(conn, 4007)
	default:
		d.conn, d.listening = conn, true
		for _, event := range d.events[body.Get("seq").Int():] {
			_ = conn.WriteJSON(event)
		}
		d.deliver(object{"t": "RESUMED", "d": object{}})
	}
}

func (d *discord) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/socket") {
		d.socket(w, r)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	status, reply := http.StatusUnauthorized, any(object{"message": "401: Unauthorized", "code": 0})
	if r.Header.Get("Authorization") == "Bot "+Token {
		d.do(func() { status, reply = d.call(r, gjson.ParseBytes(body)) })
	}
	respond(w, status, reply)
}

func (d *discord) call(r *http.Request, body gjson.Result) (status int, reply any) {
	path := append(strings.Split(r.URL.Path[1:], "/"), "", "", "", "")
	channel, parent := path[1], d.threads[path[1]]
	switch route := r.Method + " " + path[0] + " " + path[2] + " " + path[4]; {
	case path[0] == "gateway":
		return http.StatusOK, object{"url": "ws://" + r.Host + "/socket"}
	case r.URL.Path == "/users/@me":
		return http.StatusOK, object{"id": discordBot, "username": "standin", "bot": true}
	case route == "GET guilds roles ":
		return http.StatusOK, []object{{"id": TeamRole}, {"id": BotRole, "managed": true, "tags": object{"bot_id": discordBot}}}
	case path[0] == "interactions" && body.Get("type").Int() == 6:
		d.presses--
	case number(channel) > 2*firstChannel && parent == "":
		return http.StatusNotFound, object{"message": "Unknown Channel", "code": 10003}
	case route == "GET channels  " && d.private[channel]:
		return http.StatusOK, object{"id": channel, "type": 12, "guild_id": "1", "parent_id": parent}
	case route == "GET channels  " && parent != "":
		return http.StatusOK, object{"id": channel, "type": 11, "guild_id": "1", "parent_id": parent}
	case route == "GET channels  " && number(channel) > firstChannel:
		return http.StatusOK, object{"id": channel, "type": 0, "guild_id": "1"}
	case route == "GET channels  ":
		return http.StatusOK, object{"id": channel, "type": 1}
	case route == "GET channels messages " && d.hideHistory:
		return http.StatusOK, []object{}
	case route == "GET channels messages " && strings.Trim(r.FormValue("after"), "0123456789") != "":
		return http.StatusBadRequest, object{"message": d.violation("after is no snowflake: %s", r.URL), "code": 50035}
	case route == "GET channels messages ":
		later := slices.DeleteFunc(append([]object{}, d.history[channel]...), func(m object) bool { return number(m["id"].(string)) <= number(r.FormValue("after")) })
		if limit := min(len(later), number(r.FormValue("limit")), 100); r.FormValue("after") == "" {
			later = later[len(later)-limit:]
		} else {
			later = later[:limit]
		}
		slices.Reverse(later)
		return http.StatusOK, later
	case route == "POST channels messages threads" && d.threads[path[3]] != "":
		return http.StatusBadRequest, object{"message": "A thread has already been created for this message", "code": 160004}
	case route == "POST channels messages threads" && body.Get("name").Str != "":
		d.threads[path[3]] = channel
		return http.StatusCreated, object{"id": path[3], "type": 11}
	case route == "POST channels typing ":
		d.typing[cmp.Or(parent, channel)]++
	case route == "PATCH channels messages ":
		d.buttonsRemoved++
		return http.StatusOK, object{"id": path[3]}
	case route == "POST channels messages " && parent != "":
		return d.send(r, Post{Chat: parent, Thread: channel}, body)
	case route == "POST channels messages ":
		return d.send(r, Post{Chat: channel}, body)
	default:
		return http.StatusNotFound, object{"message": d.violation("there is no %s %s", r.Method, r.URL.Path), "code": 0}
	}
	return http.StatusNoContent, nil
}

func (d *discord) send(r *http.Request, post Post, body gjson.Result) (status int, reply any) {
	invalid := func(format string, args ...any) (int, any) {
		return http.StatusBadRequest, object{"message": d.violation(format, args...), "code": 50035}
	}
	post.Raw = body.Get("content").Str
	post.Text = strings.NewReplacer(`\\`, `\`, `\`, "").Replace(post.Raw)
	const suppressEmbeds = 1 << 2
	rows, nonce := body.Get("components").Array(), body.Get("nonce").Str
	switch size := utf8.RuneCountInString(post.Raw); {
	case strings.TrimSpace(post.Raw) == "" || size > 2000:
		return invalid("content has 1 to 2000 characters, not %d", size)
	case len(rows) > 5 || len(nonce) > 25:
		return invalid("there are too many rows, or the nonce is too long")
	case body.Get("flags").Int()&suppressEmbeds == 0:
		d.violation("link previews are on")
	case body.Get("allowed_mentions.parse").Raw != "[]":
		d.violation("this can ping everyone: %q", post.Raw)
	}
	for _, row := range rows {
		for i, button := range row.Get("components").Array() {
			label, id := button.Get("label").Str, button.Get("custom_id").Str
			if i >= 5 || row.Get("type").Int() != 1 || button.Get("type").Int() != 2 || label == "" || utf8.RuneCountInString(label) > 80 || id == "" || len(id) > 100 {
				return invalid("the button %s", button.Raw)
			}
			post.Buttons = append(post.Buttons, Button{label, id})
		}
	}
	if d.nonces[nonce] && body.Get("enforce_nonce").Bool() {
		return http.StatusOK, object{"id": "1"}
	}
	if status := d.admit(r, post.Chat, limit{cmp.Or(post.Thread, post.Chat), 1, 20}, limit{"", 50, 50}); status != 0 {
		return status, object{"message": http.StatusText(status), "retry_after": 1.0, "global": false}
	}
	d.nonces[nonce] = true
	channel := cmp.Or(post.Thread, post.Chat)
	message := object{"id": d.accept(post), "type": 0, "channel_id": channel, "author": object{"id": discordBot, "bot": true},
		"content": strings.TrimSpace(post.Raw), "timestamp": time.Now()}
	d.history[channel] = append(d.history[channel], message)
	return http.StatusOK, message
}
