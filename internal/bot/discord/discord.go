// Package discord is a bot's account on Discord, by its gateway.
// After a gap it reads what was written meanwhile, since Discord keeps nothing for a bot that is away.
package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	api "github.com/bwmarrin/discordgo"
	"github.com/tidwall/gjson"

	"praison/internal/bot"
	"praison/internal/bot/markup"
	"praison/internal/fault"
	"praison/internal/journal"
)

const (
	maxText = 2000
	perRow  = 5   // buttons
	page    = 100 // messages
)

// Discord is a bot.Platform.
type Discord struct {
	channel *bot.Channel
	rest    *api.Session // never opened: it keeps the rate limits, whatever becomes of the connection
	me      string

	// Only Listen uses these.
	gateway  *gateway // the session to resume, if there is one
	channels map[string]channelInfo
}

// New contacts nobody.
func New(channel *bot.Channel) *Discord {
	rest, _ := api.New("Bot " + strings.TrimPrefix(channel.Token, "Bot ")) // it has no way to fail
	rest.Client, rest.ShouldRetryOnRateLimit, rest.MaxRestRetries, rest.LogLevel = bot.HTTPClient(), false, 0, -1
	rest.Client.Transport = rebased{rest.Client.Transport, cmp.Or(channel.APIURL, "https://discord.com/api/v"+api.APIVersion)}
	return &Discord{channel: channel, rest: rest, channels: map[string]channelInfo{}}
}

// rebased sends requests to the channel's api_url. The library has its own address in variables that all accounts share.
type rebased struct {
	http.RoundTripper
	base string
}

func (r rebased) RoundTrip(request *http.Request) (_ *http.Response, err error) {
	request = request.Clone(request.Context())
	if request.URL, err = url.Parse(r.base + "/" + strings.TrimPrefix(request.URL.String(), api.EndpointAPI)); err != nil {
		return nil, err
	}
	request.Host = ""
	return r.RoundTripper.RoundTrip(request)
}

// Identify implements bot.Platform.
func (d *Discord) Identify(ctx context.Context) (bot.Account, error) {
	me, err := d.rest.User("@me", api.WithContext(ctx))
	if err != nil {
		return bot.Account{}, classify(err)
	}
	d.me = me.ID
	return bot.Account{ID: me.ID, Name: "@" + me.Username}, nil
}

func badToken() error {
	return fault.New(fault.MissingDeps, "Discord does not know this token").WithHint("reset it on the Bot page of the developer portal")
}

func classify(err error) error {
	if limit, ok := errors.AsType[*api.RateLimitError](err); ok {
		return bot.RateLimited(limit.RetryAfter)
	}
	switch refusal, ok := errors.AsType[*api.RESTError](err); {
	case !ok || refusal.Response.StatusCode >= http.StatusInternalServerError:
		return err
	case refusal.Response.StatusCode == http.StatusUnauthorized:
		return badToken()
	}
	return fault.New(fault.Failed, "Discord refused: %w", err)
}

// code returns Discord's own number for an error, or 0.
func code(err error) int {
	if refusal, ok := errors.AsType[*api.RESTError](err); ok && refusal.Message != nil {
		return refusal.Message.Code
	}
	return 0
}

// Render implements bot.Platform.
func (d *Discord) Render(markdown string) []string {
	return markup.Render(markdown, maxText, markup.Discord)
}

// within calls do with the channel of a location. A thread has the id of the message that it hangs on, and is made when first needed.
func (d *Discord) within(ctx context.Context, location bot.Location, do func(channel string) error) error {
	err := do(cmp.Or(location.Thread, location.Chat))
	if location.Thread == "" || code(err) != api.ErrCodeUnknownChannel {
		return classify(err)
	}
	const idleMinutes = 24 * 60
	_, err = d.rest.MessageThreadStart(location.Chat, location.Thread, "Conversation", idleMinutes, api.WithContext(ctx))
	switch code(err) {
	case api.ErrCodeMissingPermissions, api.ErrCodeMissingAccess:
		return fault.New(fault.Failed, "the bot may not start a thread here").WithHint("give it Create Public Threads and Send Messages in Threads")
	case api.ErrCodeThreadAlreadyCreatedForThisMessage:
		err = nil
	}
	if err == nil {
		err = do(location.Thread)
	}
	return classify(err)
}

// Send implements bot.Platform. The nonce makes Discord drop a post that it has had in the last few minutes.
func (d *Discord) Send(ctx context.Context, post bot.Post) error {
	message := struct {
		Content    string                     `json:"content"`
		Components []api.ActionsRow           `json:"components,omitempty"`
		Mentions   api.MessageAllowedMentions `json:"allowed_mentions"`
		Flags      api.MessageFlags           `json:"flags"`
		Nonce      string                     `json:"nonce"`
		Enforce    bool                       `json:"enforce_nonce"`
	}{Content: post.Text, Mentions: api.MessageAllowedMentions{Parse: []api.AllowedMentionType{}},
		Flags: api.MessageFlagsSuppressEmbeds, Nonce: journal.Hash(post.Key), Enforce: true}
	for buttons := range slices.Chunk(post.Buttons, perRow) {
		var row api.ActionsRow
		for _, button := range buttons {
			row.Components = append(row.Components, api.Button{Label: button.Label, Style: api.SecondaryButton, CustomID: button.Data})
		}
		message.Components = append(message.Components, row)
	}
	return d.within(ctx, post.Location, func(channel string) error {
		_, err := d.rest.Request(http.MethodPost, api.EndpointChannelMessages(channel), message, api.WithContext(ctx))
		return err
	})
}

// WasSent implements bot.Platform. It is for when the nonce has lapsed. A channel's history has no nonces, so it goes by text and time.
func (d *Discord) WasSent(ctx context.Context, post bot.Post, since time.Time) (bool, error) {
	latest, err := d.history(cmp.Or(post.Thread, post.Chat), "", api.WithContext(ctx))
	if code(err) == api.ErrCodeUnknownChannel { // its thread is yet to be made
		return false, nil
	}
	return slices.ContainsFunc(latest, func(m *api.Message) bool {
		return m.Author != nil && m.Author.ID == d.me && m.Timestamp.After(since) && m.Content == strings.TrimSpace(post.Text)
	}), classify(err)
}

// history returns a page of a channel, the newest message first: the one after a message, or else the last.
func (d *Discord) history(channel, after string, options ...api.RequestOption) (messages []*api.Message, err error) {
	query := url.Values{"limit": {strconv.Itoa(page)}}
	if after != "" {
		query.Set("after", after)
	}
	address := api.EndpointChannelMessages(channel)
	body, err := d.rest.RequestWithBucketID(http.MethodGet, address+"?"+query.Encode(), nil, address, options...)
	if err != nil {
		return nil, err
	}
	for _, raw := range gjson.ParseBytes(body).Array() {
		// The library refuses a message for a component that is newer than it is. Only apps write those, so its id is enough.
		m := &api.Message{ID: raw.Get("id").Str}
		_ = json.Unmarshal([]byte(raw.Raw), m)
		messages = append(messages, m)
	}
	return messages, nil
}

// Typing implements bot.Platform. Discord shows it for ten seconds.
func (d *Discord) Typing(ctx context.Context, location bot.Location) (time.Duration, error) {
	return 8 * time.Second, d.within(ctx, location, func(channel string) error { return d.rest.ChannelTyping(channel, api.WithContext(ctx)) })
}

// RemoveButtons implements bot.Platform.
func (d *Discord) RemoveButtons(ctx context.Context, press bot.Message) error {
	channel := cmp.Or(press.Thread, press.Chat)
	_, err := d.rest.RequestWithBucketID(http.MethodPatch, api.EndpointChannelMessage(channel, press.Message),
		map[string][]any{"components": {}}, api.EndpointChannelMessage(channel, ""), api.WithContext(ctx))
	return err
}
