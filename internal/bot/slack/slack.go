// Package slack is a bot's account on Slack, by Socket Mode.
// It needs no public address, and acknowledges an event only once the bot has stored it.
package slack

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	api "github.com/slack-go/slack"

	"praison/internal/bot"
	"praison/internal/bot/markup"
	"praison/internal/fault"
	"praison/internal/journal"
)

// maxText is what a section holds.
const maxText = 3000

// Slack is a bot.Platform.
type Slack struct {
	api  *api.Client
	http *http.Client
	me   string // the bot's user id
}

// New contacts nobody.
func New(channel *bot.Channel) *Slack {
	client := bot.HTTPClient()
	return &Slack{http: client, api: api.New(channel.Token, api.OptionAppLevelToken(channel.AppToken), api.OptionHTTPClient(client),
		api.OptionAPIURL(cmp.Or(channel.APIURL, "https://slack.com/api")+"/"), api.OptionLog(log.New(io.Discard, "", 0)))}
}

// Identify implements bot.Platform.
func (s *Slack) Identify(ctx context.Context) (bot.Account, error) {
	auth, err := s.api.AuthTestContext(ctx)
	if err != nil {
		return bot.Account{}, classify(err, "token")
	}
	s.me = auth.UserID
	return bot.Account{ID: auth.TeamID + "-" + auth.UserID, Name: "@" + auth.User}, nil
}

// classify judges the error of a request that was made with the named key's token.
func classify(err error, key string) error {
	if limit, ok := errors.AsType[*api.RateLimitedError](err); ok {
		return bot.RateLimited(limit.RetryAfter)
	}
	if status, ok := errors.AsType[api.StatusCodeError](err); ok && !status.Retryable() {
		return fault.New(fault.Failed, "%w", err)
	}
	refusal, ok := errors.AsType[api.SlackErrorResponse](err)
	switch {
	case !ok || slices.Contains([]string{"internal_error", "fatal_error", "service_unavailable", "request_timeout"}, refusal.Err):
		return err
	case refusal.Err == "ratelimited" || refusal.Err == "rate_limited":
		return bot.RateLimited(time.Second)
	case slices.Contains([]string{"invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired", "not_allowed_token_type"}, refusal.Err):
		return fault.New(fault.MissingDeps, "Slack does not accept the %s: %w", key, err).WithHint("token starts with xoxb-, and app_token with xapp-")
	}
	return fault.New(fault.Failed, "Slack refused: %w", err)
}

// Render implements bot.Platform.
func (s *Slack) Render(markdown string) []string {
	return markup.Render(markdown, maxText, markup.Slack)
}

// Send implements bot.Platform. The text's block has the post's key for an id, by which WasSent finds it.
func (s *Slack) Send(ctx context.Context, post bot.Post) error {
	blocks := []api.Block{section(post.Text, journal.Hash(post.Key))}
	if len(post.Buttons) > 0 {
		var buttons []api.BlockElement
		for i, button := range post.Buttons {
			buttons = append(buttons, api.NewButtonBlockElement(strconv.Itoa(i), button.Data, &api.TextBlockObject{Type: api.PlainTextType, Text: button.Label}))
		}
		blocks = append(blocks, api.NewActionBlock("", buttons...))
	}
	options := []api.MsgOption{api.MsgOptionText(post.Text, false), api.MsgOptionBlocks(blocks...), api.MsgOptionDisableLinkUnfurl(), api.MsgOptionDisableMediaUnfurl()}
	if post.Thread != "" {
		options = append(options, api.MsgOptionTS(post.Thread))
	}
	_, _, err := s.api.PostMessageContext(ctx, post.Chat, options...)
	// A slash command can be typed anywhere. Where the bot may not post, only its writer gets the reply.
	if refusal, ok := errors.AsType[api.SlackErrorResponse](err); ok && post.ReplyURL != "" && (refusal.Err == "not_in_channel" || refusal.Err == "channel_not_found") {
		err = api.PostWebhookCustomHTTPContext(ctx, post.ReplyURL, s.http, &api.WebhookMessage{Text: post.Text, Blocks: &api.Blocks{BlockSet: blocks},
			ResponseType: api.ResponseTypeEphemeral, UnfurlLinks: new(false), UnfurlMedia: new(false)})
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err // without the address, with which anyone could post
		}
	}
	return classify(err, "token")
}

// section is verbatim, or Slack would turn a plain @everyone in it into a ping.
func section(text, id string) api.Block {
	return &api.SectionBlock{Type: api.MBTSection, BlockID: id, Expand: true, Text: &api.TextBlockObject{Type: api.MarkdownType, Text: text, Verbatim: true}}
}

// WasSent implements bot.Platform.
func (s *Slack) WasSent(ctx context.Context, post bot.Post, since time.Time) (bool, error) {
	const skew = 10 * time.Minute // between this machine's clock and Slack's
	oldest, id := strconv.FormatInt(since.Add(-skew).Unix(), 10), journal.Hash(post.Key)
	for cursor := ""; ; {
		messages, next, err := s.history(ctx, post.Location, oldest, cursor)
		found := slices.ContainsFunc(messages, func(m api.Message) bool {
			return m.User == s.me && len(m.Blocks.BlockSet) > 0 && m.Blocks.BlockSet[0].ID() == id
		})
		if cursor = next; found || cursor == "" {
			return found, classifyRead(err)
		}
	}
}

// classifyRead takes for final all that is not the network's or Slack's: the library refuses a page for one block that it does not know.
func classifyRead(err error) error {
	if err == nil || errors.As(err, new(net.Error)) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.As(err, new(api.SlackErrorResponse)) || errors.As(err, new(interface{ Retryable() bool })) {
		return classify(err, "token")
	}
	return fault.New(fault.Failed, "the chat cannot be read: %w", err)
}

// history returns a page of a conversation, and the cursor of the next if there is one.
func (s *Slack) history(ctx context.Context, location bot.Location, oldest, cursor string) ([]api.Message, string, error) {
	if location.Thread != "" {
		messages, _, next, err := s.api.GetConversationRepliesContext(ctx,
			&api.GetConversationRepliesParameters{ChannelID: location.Chat, Timestamp: location.Thread, Oldest: oldest, Cursor: cursor})
		return messages, next, err
	}
	page, err := s.api.GetConversationHistoryContext(ctx, &api.GetConversationHistoryParameters{ChannelID: location.Chat, Oldest: oldest, Cursor: cursor})
	if err != nil {
		return nil, "", err
	}
	return page.Messages, page.ResponseMetaData.NextCursor, nil
}

// Typing implements bot.Platform. Slack has a status only in threads, where it lasts two minutes. Elsewhere a reaction has to do.
func (s *Slack) Typing(ctx context.Context, location bot.Location) (time.Duration, error) {
	if location.Thread != "" {
		return 100 * time.Second, s.api.SetAssistantThreadsStatusContext(ctx,
			api.AssistantThreadsSetStatusParameters{ChannelID: location.Chat, ThreadTS: location.Thread, Status: "is typing…"})
	}
	if location.MessageID == "" {
		return 0, nil
	}
	return 0, s.api.AddReactionContext(ctx, "eyes", api.NewRefToMessage(location.Chat, location.MessageID))
}

// RemoveButtons implements bot.Platform.
func (s *Slack) RemoveButtons(ctx context.Context, press bot.Message) error {
	_, _, _, err := s.api.UpdateMessageContext(ctx, press.Chat, press.MessageID, api.MsgOptionBlocks(section(press.Text, "")))
	return err
}
