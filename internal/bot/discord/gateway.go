package discord

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	api "github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"
	"github.com/tidwall/gjson"

	"praison/internal/bot"
	"praison/internal/fault"
)

// The gateway's opcodes.
const (
	opDispatch       = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opHello          = 10
	opHeartbeatAck   = 11
)

// socketTimeout bounds the wait for Hello, and each write.
const socketTimeout = 30 * time.Second

var errSessionEnded = errors.New("Discord has ended the session")

// session is what a new connection needs to get the events that the last one missed.
type session struct {
	id, url string
	handled int64 // the number of the last event that the bot has stored
}

// Listen implements bot.Platform. It does not use the library's connection, which closes with
// the code that ends the session whenever a read fails, and ignores the address for resuming.
func (d *Discord) Listen(ctx context.Context, to bot.Receiver) error {
	conn, err := d.dial(ctx)
	if err != nil {
		return classify(err)
	}
	s := &socket{conn: conn}
	s.received.Store(d.session.handled)
	alive, stop := context.WithCancel(ctx)
	events := make(chan gjson.Result, 1024) // so that heartbeats are read while a slow event is handled
	var readErr error
	s.workers.Go(func() {
		defer close(events)
		readErr = s.read(alive, d.greeting(), events)
	})
	s.workers.Go(func() {
		<-alive.Done()
		if ctx.Err() != nil { // this code shows the bot as offline; a close without one keeps the session
			_ = conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""), time.Now().Add(time.Second))
		}
		conn.Close()
	})
	defer s.workers.Wait()
	defer stop()
	for event := range events {
		if err := d.handle(ctx, to, event.Get("t").Str, event.Get("d")); err != nil {
			return err
		}
		d.session.handled = event.Get("s").Int()
	}
	const notAuthenticated, invalidSequence, timedOut = 4003, 4007, 4009
	if errors.Is(readErr, errSessionEnded) || websocket.IsCloseError(readErr, notAuthenticated, invalidSequence, timedOut) {
		d.session = session{}
	}
	return whyClosed(readErr)
}

// dial tries the session's own address first, and the common one if that fails.
func (d *Discord) dial(ctx context.Context) (conn *websocket.Conn, err error) {
	open := func(url string) (*websocket.Conn, error) {
		conn, _, err := websocket.DefaultDialer.DialContext(ctx, strings.TrimSuffix(url, "/")+"/?v="+api.APIVersion+"&encoding=json", nil) //nolint:bodyclose // the dialer has read it
		return conn, err
	}
	if d.session.id != "" {
		if conn, err = open(d.session.url); err == nil {
			return conn, nil
		}
	}
	url, err := d.rest.Gateway(api.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	return open(url)
}

type payload struct {
	Op   int `json:"op"`
	Data any `json:"d"`
}

// greeting is the answer to Hello, which resumes the session or starts one.
func (d *Discord) greeting() payload {
	token := strings.TrimPrefix(d.rest.Token, "Bot ")
	if d.session.id != "" {
		return payload{opResume, map[string]any{"token": token, "session_id": d.session.id, "seq": d.session.handled}}
	}
	// Direct messages and mentions come with their text anyway. The intent for the others needs the owner's consent.
	intents := api.IntentGuildMessages | api.IntentDirectMessages
	if d.channel.NeedsAllMessages() {
		intents |= api.IntentMessageContent
	}
	return payload{opIdentify, map[string]any{"token": token, "intents": intents,
		"properties": map[string]string{"os": runtime.GOOS, "browser": "praison", "device": "praison"}}}
}

// socket is one connection to the gateway.
type socket struct {
	conn     *websocket.Conn
	workers  sync.WaitGroup
	writing  sync.Mutex
	received atomic.Int64 // the number of the last event
	unacked  atomic.Bool  // the last heartbeat has no answer yet
}

// read passes events on until the connection ends.
func (s *socket) read(ctx context.Context, greeting payload, events chan<- gjson.Result) error {
	s.conn.SetCloseHandler(func(int, string) error { return nil }) // the default echoes the code, which may end the session
	_ = s.conn.SetReadDeadline(time.Now().Add(socketTimeout))      // it fails only if the read will
	for {
		_, data, err := s.conn.ReadMessage()
		if err != nil {
			return err
		}
		switch event := gjson.ParseBytes(data); event.Get("op").Int() {
		case opHello:
			_ = s.conn.SetReadDeadline(time.Time{})
			interval := time.Duration(max(1, event.Get("d.heartbeat_interval").Int())) * time.Millisecond
			s.workers.Go(func() { s.keepAlive(ctx, interval) })
			s.write(greeting)
		case opHeartbeat:
			s.heartbeat()
		case opHeartbeatAck:
			s.unacked.Store(false)
		case opReconnect:
			return errors.New("Discord asks for a new connection")
		case opInvalidSession:
			if event.Get("d").Bool() {
				return errors.New("Discord asks to resume the session")
			}
			return errSessionEnded
		case opDispatch:
			s.received.Store(event.Get("s").Int())
			select {
			case events <- event:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
}

// keepAlive sends heartbeats, and closes a connection that has stopped answering them.
func (s *socket) keepAlive(ctx context.Context, interval time.Duration) {
	for wait := rand.N(interval); ; wait = interval {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		if s.unacked.Swap(true) {
			s.conn.Close()
			return
		}
		s.heartbeat()
	}
}

func (s *socket) heartbeat() {
	beat := payload{Op: opHeartbeat}
	if last := s.received.Load(); last > 0 {
		beat.Data = last
	}
	s.write(beat)
}

// write reports no failure, since the read or the next heartbeat notices a broken connection.
func (s *socket) write(p payload) {
	s.writing.Lock()
	defer s.writing.Unlock()
	_ = s.conn.SetWriteDeadline(time.Now().Add(socketTimeout))
	_ = s.conn.WriteJSON(p)
}

func whyClosed(err error) error {
	const unknownToken, invalidShard, shardingRequired, invalidVersion, invalidIntent, forbiddenIntent = 4004, 4010, 4011, 4012, 4013, 4014
	switch {
	case websocket.IsCloseError(err, unknownToken):
		return badToken()
	case websocket.IsCloseError(err, forbiddenIntent):
		return fault.New(fault.Denied, "this group_policy has to read every message, and Discord does not allow the bot that").
			WithHint("turn on the Message Content intent on the Bot page of the developer portal")
	case websocket.IsCloseError(err, shardingRequired):
		return fault.New(fault.Failed, "the bot is in more servers than one connection can serve")
	case websocket.IsCloseError(err, invalidShard, invalidVersion, invalidIntent):
		return fault.New(fault.Failed, "Discord refused the connection: %w", err).WithHint("upgrade praison")
	}
	return fmt.Errorf("the connection to the gateway ended: %w", err)
}

func (d *Discord) handle(ctx context.Context, to bot.Receiver, kind string, data gjson.Result) error {
	switch kind {
	case "READY":
		if err := d.catchUp(ctx, to); err != nil {
			return err
		}
		d.session = session{id: data.Get("session_id").Str, url: data.Get("resume_gateway_url").Str}
		to.Connected()
	case "RESUMED":
		to.Connected()
	case "MESSAGE_CREATE":
		return d.receive(ctx, to, data, data.Get("guild_id").Str, false)
	case "MESSAGE_UPDATE":
		if data.Get("edited_timestamp").Str != "" { // or it is only a link's preview, a pin or a new thread
			return d.receive(ctx, to, data, data.Get("guild_id").Str, true)
		}
	case "INTERACTION_CREATE":
		return d.pressed(ctx, to, data)
	}
	return nil
}
