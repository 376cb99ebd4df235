package bot

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"praison/internal/fault"
)

// Platform is one account on a chat service. Its methods may be called from several goroutines.
//
// An error that is a *fault.Error is final. After a RateLimited, or any other error, the call is made again.
type Platform interface {
	// Identify checks the credentials. It is called first.
	Identify(ctx context.Context) (Account, error)
	// Listen hands over what arrives, in order, until ctx ends or the connection fails.
	// If it returns nil, nothing more will ever arrive.
	Listen(ctx context.Context, to Receiver) error
	// Render turns Markdown into messages that the platform accepts.
	Render(markdown string) []string
	// Send posts one rendered message, without link previews and without pinging a crowd.
	Send(ctx context.Context, post Post) error
	// WasSent reports whether an attempt to send a post, made since a time, arrived although the platform never confirmed it.
	WasSent(ctx context.Context, post Post, since time.Time) (bool, error)
	// Typing shows that the bot is at work, and returns how soon to show it again.
	Typing(ctx context.Context, location Location) (time.Duration, error)
	// RemoveButtons takes the buttons off the message in which one was pressed.
	RemoveButtons(ctx context.Context, press Message) error
}

// Receiver is the bot, as a Platform sees it.
type Receiver interface {
	// Connected says that messages can arrive now.
	Connected()
	// Receive stores messages, and may be given one twice. Only once it returns nil may they be acknowledged.
	Receive(messages ...Message) error
	// Latest returns the ID, Chat and Thread of the last message of each recent conversation, where ids are numbers.
	Latest() ([]Message, error)
	// Idle waits until all that was received is answered.
	Idle(ctx context.Context)
	// Warn tells the owner of a trouble that does not end the connection.
	Warn(text string)
}

// Account is who the bot is on a platform.
type Account struct {
	ID   string // what histories are kept under, so it outlasts a token
	Name string
}

// Kind is the kind of a chat, as routing names it.
type Kind string

// The kinds of chats.
const (
	Direct Kind = "dm"
	Group  Kind = "group"   // Telegram's groups
	Room   Kind = "channel" // Slack's and Discord's channels
)

// Location is the chat and thread of a message. Each thread of each chat is a conversation.
type Location struct {
	Kind      Kind   `json:"kind,omitempty"`
	Chat      string `json:"chat,omitempty"`
	Thread    string `json:"thread,omitempty"`
	Parent    string `json:"parent,omitempty"`  // the group that the chat is a private part of
	MessageID string `json:"message,omitempty"` // the platform's id of the message itself, to reply to
	// ReplyURL is set for a slash command on Slack. It takes a reply also where the bot is no member.
	ReplyURL string `json:"reply_url,omitempty"`
}

// Sender is who wrote a message.
type Sender struct {
	ID      string   `json:"id,omitempty"`
	Name    string   `json:"name,omitempty"`    // only to display: anyone can take any name
	Aliases []string `json:"aliases,omitempty"` // what else a list of users may name them by: @handle, guild:ID
}

// Message is something that a person wrote or pressed. Its JSON form is stored.
type Message struct {
	ID        string `json:"id"` // unique in the account, and the same if it is delivered again
	Location  `json:"place"`
	From      Sender   `json:"from"`
	Text      string   `json:"text,omitempty"`       // without the mention of the bot; of a press, the text above the buttons
	Mentioned bool     `json:"mentioned,omitempty"`  // it names the bot, or replies to it
	Unread    []string `json:"unread,omitempty"`     // what it has besides Text, each as in "a photo"
	Edited    bool     `json:"edited,omitempty"`     // it is the message of this ID again, as its writer has changed it
	Press     string   `json:"press,omitempty"`      // the Data of the button
	MovedFrom string   `json:"moved_from,omitempty"` // set only by MoveMessage
}

// Post is one message from the bot.
type Post struct {
	Key string // the same on every attempt to send it, also after a crash
	Location
	Text    string
	Buttons []Button // at most 25
}

// Button is shown under a post.
type Button struct {
	Label string `json:"label"` // at most maxLabel bytes and an ellipsis
	Data  string `json:"data"`  // at most 64 bytes
}

// RateLimited is a platform's demand to slow down for so long.
type RateLimited time.Duration

func (w RateLimited) Error() string { return fmt.Sprintf("rate limited for %s", time.Duration(w)) }

// HTTPClient returns a client for one account's API. Its timeout leaves room for a long poll.
func HTTPClient() *http.Client {
	const connections = 64
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxConnsPerHost, transport.MaxIdleConnsPerHost = connections, connections
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second}
	return &http.Client{Transport: transport, Timeout: time.Minute,
		// A redirect would take the token to a server that the owner did not name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// IsPermanent reports whether an error would come again however often the call is repeated.
func IsPermanent(err error) bool {
	_, ok := errors.AsType[*fault.Error](err)
	return ok
}
