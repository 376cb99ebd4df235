// Package discord is a bot's account on Discord, by its gateway.
// After a gap it reads what was written meanwhile, since Discord keeps nothing for a bot that is away.
package discord

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	api "github.com/bwmarrin/discordgo"

	"praison/internal/bot"
	"praison/internal/bot/markup"
	"praison/internal/fault"
	"praison/internal/journal"
)

const (
	maxText = 2000
	perRow  = 5 // buttons
)

// Discord is a bot.Platform.
type Discord struct {
	channel *bot.Channel
	rest    *api.Session // for requests and their rate limits; its socket is never opened
	me      string

	// Only Listen uses these.
	session  session // to resume, if it has an id
	channels map[string]channelInfo
	roles    map[string]bool // whether each is the bot's own
}

// New contacts nobody.
func New(channel *bot.Channel) *Discord {
	rest, _ := api.New("Bot " + strings.TrimPrefix(channel.Token, "Bot ")) // it has no way to fail
	rest.Client = bot.HTTPClient()
	rest.ShouldRetryOnRateLimit = false
	rest.MaxRestRetries = 0
	rest.LogLevel = -1
	rest.Client.Transport = baseURL{rest.Client.Transport, cmp.Or(channel.APIURL, "https://discord.com/api/v"+api.APIVersion)}
	return &Discord{channel: channel, rest: rest, channels: map[string]channelInfo{}, roles: map[string]bool{}}
}

// baseURL sends requests to the channel's api_url. The library has its own address in variables that all accounts share.
type baseURL struct {
	http.RoundTripper
	base string
}

func (r baseURL) RoundTrip(request *http.Request) (_ *http.Response, err error) {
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

// errorCode returns Discord's own number for an error, or 0.
func errorCode(err error) int {
	if refusal, ok := errors.AsType[*api.RESTError](err); ok && refusal.Message != nil {
		return refusal.Message.Code
	}
	return 0
}

// Render implements bot.Platform.
func (d *Discord) Render(markdown string) []string {
	return markup.Render(markdown, maxText, markup.Discord)
}

// inChannel calls do with the channel of a location. A thread has the id of the message that it hangs on, and is made when first needed.
func (d *Discord) inChannel(ctx context.Context, location bot.Location, do func(channel string) error) error {
	err := do(cmp.Or(location.Thread, location.Chat))
	if location.Thread == "" || errorCode(err) != api.ErrCodeUnknownChannel {
		return classify(err)
	}
	const idleMinutes = 24 * 60
	_, err = d.rest.MessageThreadStart(location.Chat, location.Thread, "Conversation", idleMinutes, api.WithContext(ctx))
	switch errorCode(err) {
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
	return d.inChannel(ctx, post.Location, func(channel string) error {
		_, err := d.rest.Request(http.MethodPost, api.EndpointChannelMessages(channel), message, api.WithContext(ctx))
		return err
	})
}

// Typing implements bot.Platform. Discord shows it for ten seconds.
func (d *Discord) Typing(ctx context.Context, location bot.Location) (time.Duration, error) {
	return 8 * time.Second, d.inChannel(ctx, location, func(channel string) error { return d.rest.ChannelTyping(channel, api.WithContext(ctx)) })
}

// RemoveButtons implements bot.Platform.
func (d *Discord) RemoveButtons(ctx context.Context, press bot.Message) error {
	channel := cmp.Or(press.Thread, press.Chat)
	_, err := d.rest.RequestWithBucketID(http.MethodPatch, api.EndpointChannelMessage(channel, press.MessageID),
		map[string][]any{"components": {}}, api.EndpointChannelMessage(channel, ""), api.WithContext(ctx))
	return err
}
