// Package bottest has stand-ins for Telegram, Slack and Discord on loopback, behind one interface.
// Each refuses what its platform's documentation says is refused, and counts that against the test.
package bottest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/time/rate"
)

// Token is the only one that a stand-in accepts.
const Token = "4242:AAH-stand-in-token-0123456789"

// Platforms lists the names that Start takes.
func Platforms() []string { return []string{"telegram", "slack", "discord"} }

// Said is what a person writes.
type Said struct {
	User    int
	Group   int    // 0 is the user's direct chat
	Thread  string // in a group, empty starts a new one
	Text    string
	Mention bool
	With    string // more fields of the platform's message, as a JSON object
}

// with adds the fields of a JSON object to a message.
func (s *Service) with(message object, fields string) object {
	if err := json.Unmarshal([]byte(cmp.Or(fields, "{}")), &message); err != nil {
		s.t.Errorf("%s: %v", fields, err)
	}
	return message
}

// Post is a message from the bot that the platform accepted.
type Post struct {
	Chat, Thread string
	Raw          string // as it was sent
	Text         string // as people read it
	Buttons      []Button
	At           time.Time

	id string
}

// Button stands under a Post.
type Button struct{ Label, Data string }

// protocol is what differs between platforms. Its methods but ServeHTTP are called with the Service locked.
type protocol interface {
	http.Handler
	user(n int) string
	chat(said Said) string
	// say and press return an event to deliver.
	say(said Said, id int) (event object, thread string)
	press(user int, post Post, data string, id int) object
	// edit returns the event that says that the message of another has changed. Without a text, no person changed it.
	edit(event object, text string) object
	deliver(event object)
	drop()
	unacknowledged() int
}

type object = map[string]any

// Service is a running stand-in.
type Service struct {
	URL string // for api_url

	t        testing.TB
	platform string
	protocol protocol
	closed   chan struct{}

	mu             sync.Mutex
	changed        chan struct{} // closed and replaced at each change
	ids            int
	last           object
	posts          map[string][]Post // by chat, until Next takes them
	typing         map[string]int
	buttonsRemoved int
	listening      bool
	unlimited      bool
	limiters       map[string]*rate.Limiter
	banned         map[string]time.Time // until when a chat was told to wait
	failures       []int                // the statuses of the next sends; 0 lets one through
	unanswered     *http.Request        // the send that gets no response
	drops          int
	cutAt          int  // the count of drops that ends it
	hideHistory    bool // the bot may not read a chat's history
}

// Start starts a platform that lasts as long as the test.
func Start(t testing.TB, platform string) *Service {
	s := &Service{t: t, platform: platform, closed: make(chan struct{}), changed: make(chan struct{}), ids: 900_000_000,
		posts: map[string][]Post{}, typing: map[string]int{}, limiters: map[string]*rate.Limiter{}, banned: map[string]time.Time{}}
	s.protocol = map[string]protocol{"telegram": &telegram{Service: s, upgraded: map[string]string{}},
		"slack": &slack{Service: s, outside: map[string]bool{}}, "discord": newDiscord(s)}[platform]
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = server.URL
	t.Cleanup(func() {
		close(s.closed)
		s.Drop()
		server.Close()
	})
	return s
}

// serve holds back the response to a send that is NoResponse, which is still in the server's buffer.
func (s *Service) serve(w http.ResponseWriter, r *http.Request) {
	s.protocol.ServeHTTP(w, r)
	s.mu.Lock()
	unanswered := s.unanswered == r
	s.mu.Unlock()
	if unanswered {
		s.await(nil, nil, func() bool { return s.drops >= s.cutAt })
		panic(http.ErrAbortHandler)
	}
}

// Keys returns the keys that point a channel of bot.yaml here, for a map in braces.
func (s *Service) Keys() string {
	keys := fmt.Sprintf("platform: %s, api_url: %q, token: %q", s.platform, s.URL, Token)
	if s.platform == "slack" {
		keys += ", app_token: " + AppToken
	}
	return keys
}

// User returns the id of the user with a number.
func (s *Service) User(n int) string { return s.protocol.user(n) }

// DM returns the id of a user's direct chat.
func (s *Service) DM(user int) string { return s.protocol.chat(Said{User: user}) }

// Group returns the id of a group.
func (s *Service) Group(n int) string { return s.protocol.chat(Said{Group: n}) }

// do changes the service, and wakes whoever waits for a change.
func (s *Service) do(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}

// await reports whether a condition, which is tested with the service locked, came true before give up.
func (s *Service) await(giveUp <-chan time.Time, gone <-chan struct{}, holds func() bool) bool {
	for {
		s.mu.Lock()
		ok, changed := holds(), s.changed
		s.mu.Unlock()
		if ok {
			return true
		}
		select {
		case <-changed:
			continue
		case <-giveUp:
		case <-gone:
		case <-s.closed:
		}
		return false
	}
}

func (s *Service) must(what string, holds func() bool) {
	s.t.Helper()
	if !s.await(time.After(time.Minute), nil, holds) {
		s.t.Fatalf("%s: waited in vain for %s", s.platform, what)
	}
}

// Say sends a message to the bot, and returns the thread that a reply belongs in.
func (s *Service) Say(said Said) (thread string) {
	s.do(func() {
		s.ids++
		s.last, thread = s.protocol.say(said, s.ids)
		s.protocol.deliver(s.last)
	})
	return thread
}

// Press has a user press the button with a label.
func (s *Service) Press(user int, post Post, label string) {
	s.t.Helper()
	i := slices.IndexFunc(post.Buttons, func(button Button) bool { return button.Label == label })
	if i < 0 {
		s.t.Fatalf("there is no button %q under %+v", label, post)
	}
	s.do(func() {
		s.ids++
		s.last = s.protocol.press(user, post, post.Buttons[i].Data, s.ids)
		s.protocol.deliver(s.last)
	})
}

// Edit has the writer of the last message change its text. With no text it is the platform that updates
// the message, as it does for a link's preview or a reaction.
func (s *Service) Edit(text string) {
	s.do(func() { s.protocol.deliver(s.protocol.edit(s.last, text)) })
}

// Repeat delivers the last message or press again.
func (s *Service) Repeat() { s.do(func() { s.protocol.deliver(s.last) }) }

// Drop cuts the bot's connection.
func (s *Service) Drop() {
	s.do(func() {
		s.listening = false
		s.drops++
		s.protocol.drop()
	})
}

// NoResponse is a status for Fail: the message is posted, and the request has no response until Drop cuts it.
const NoResponse = -1

// HideHistory takes away the bot's right to read what was written in a chat.
func (s *Service) HideHistory() { s.do(func() { s.hideHistory = true }) }

// Fail answers the next attempts to send with these statuses. 0 lets one through.
func (s *Service) Fail(statuses ...int) { s.do(func() { s.failures = statuses }) }

// Unlimit lifts the rate limits, which no platform does for the loads of a benchmark.
func (s *Service) Unlimit() { s.do(func() { s.unlimited = true }) }

// Next returns the bot's next message in a chat.
func (s *Service) Next(chat string) (post Post) {
	s.t.Helper()
	s.must("a message in chat "+chat, func() bool {
		if len(s.posts[chat]) == 0 {
			return false
		}
		post, s.posts[chat] = s.posts[chat][0], s.posts[chat][1:]
		return true
	})
	return post
}

// Unread returns the messages that Next has not.
func (s *Service) Unread() (posts []Post) {
	s.do(func() {
		for _, some := range s.posts {
			posts = append(posts, some...)
		}
	})
	return posts
}

// AwaitListening waits for the bot to connect.
func (s *Service) AwaitListening() { s.must("a connection", func() bool { return s.listening }) }

// AwaitTyping waits until the bot has shown itself at work in a chat.
func (s *Service) AwaitTyping(chat string) {
	s.must("typing", func() bool { return s.typing[chat] > 0 })
}

// AwaitButtonsRemoved waits until some message has lost its buttons.
func (s *Service) AwaitButtonsRemoved() {
	s.must("buttons to be removed", func() bool { return s.buttonsRemoved > 0 })
}

// AwaitFailures waits until the statuses given to Fail are down to left.
func (s *Service) AwaitFailures(left int) {
	s.must("attempts to send", func() bool { return len(s.failures) <= left })
}

// AwaitAcknowledged waits until the platform would deliver nothing again.
func (s *Service) AwaitAcknowledged() {
	s.must("acknowledgements", func() bool { return s.protocol.unacknowledged() == 0 })
}

// limit is a platform's rate limit on one thing.
type limit struct {
	key       string
	perSecond rate.Limit
	burst     int
}

// admit returns the status of an attempt to send to a chat. With 429, the bot has to wait a second.
func (s *Service) admit(r *http.Request, chat string, limits ...limit) int {
	if time.Now().Before(s.banned[chat]) {
		s.t.Errorf("%s: the bot sent to chat %s before its wait was over", s.platform, chat)
	}
	status := 0
	if len(s.failures) > 0 {
		status, s.failures = s.failures[0], s.failures[1:]
	}
	if status == NoResponse {
		status, s.unanswered, s.cutAt = 0, r, s.drops+1
	}
	for _, l := range limits {
		if s.limiters[l.key] == nil {
			s.limiters[l.key] = rate.NewLimiter(l.perSecond, l.burst)
		}
		if !s.unlimited && status == 0 && !s.limiters[l.key].Allow() {
			status = http.StatusTooManyRequests
		}
	}
	if status == http.StatusTooManyRequests {
		s.banned[chat] = time.Now().Add(time.Second)
	}
	return status
}

// accept records a message, and returns its id.
func (s *Service) accept(post Post) string {
	s.ids++
	post.id, post.At = strconv.Itoa(s.ids), time.Now()
	s.posts[post.Chat] = append(s.posts[post.Chat], post)
	return post.id
}

// violation fails the test, and returns its text for the refusal.
func (s *Service) violation(format string, args ...any) string {
	s.t.Errorf(s.platform+" refused a request: "+format, args...)
	return fmt.Sprintf(format, args...)
}

func respond(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the bot may have been killed
}

func number(id string) int {
	n, _ := strconv.Atoi(id)
	return n
}
