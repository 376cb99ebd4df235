// Package telegram is a bot's account on Telegram, by long polling or by webhook.
// It confirms an update only once the bot has stored it.
package telegram

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	api "github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"praison/internal/bot"
	"praison/internal/bot/markup"
	"praison/internal/fault"
)

const maxText = 4096

// Telegram is a bot.Platform, and the http.Handler of its webhook.
type Telegram struct {
	channel *bot.Channel
	url     string
	secret  string // of the webhook
	http    *http.Client

	api      *api.Bot
	me       *models.User
	receiver atomic.Pointer[bot.Receiver] // while the webhook is set
}

// New contacts nobody.
func New(channel *bot.Channel) *Telegram {
	return &Telegram{channel: channel, url: cmp.Or(channel.APIURL, "https://api.telegram.org"),
		secret: cmp.Or(channel.WebhookSecret, rand.Text()), http: bot.HTTPClient()}
}

// Identify implements bot.Platform.
func (t *Telegram) Identify(ctx context.Context) (account bot.Account, err error) {
	if t.api, err = api.New(t.channel.Token, api.WithServerURL(t.url), api.WithHTTPClient(time.Minute, t.http), api.WithSkipGetMe(),
		api.WithErrorsHandler(func(error) {})); err != nil { // it would hear only of a body that failed to close
		return account, fault.New(fault.MissingDeps, "%w", err)
	}
	if t.me, err = t.api.GetMe(ctx); err != nil {
		return account, classify(err)
	}
	return bot.Account{ID: strconv.FormatInt(t.me.ID, 10), Name: "@" + t.me.Username}, nil
}

// number is 0, which the API takes for none, for an empty id.
func number(id string) int {
	n, _ := strconv.Atoi(id)
	return n
}

func classify(err error) error {
	if limit, ok := errors.AsType[*api.TooManyRequestsError](err); ok {
		return bot.RateLimited(time.Duration(max(limit.RetryAfter, 1)) * time.Second)
	}
	if moved, ok := errors.AsType[*api.MigrateError](err); ok {
		return bot.Moved(strconv.Itoa(moved.MigrateToChatID))
	}
	switch {
	case errors.Is(err, api.ErrorUnauthorized), errors.Is(err, api.ErrorNotFound):
		return fault.New(fault.MissingDeps, "Telegram does not know this token").WithHint("copy it again from @BotFather")
	case errors.Is(err, api.ErrorBadRequest), errors.Is(err, api.ErrorForbidden):
		return fault.New(fault.Failed, "Telegram refused: %w", err)
	}
	return err
}

// Render implements bot.Platform.
func (t *Telegram) Render(markdown string) []string {
	return markup.Render(markdown, maxText, markup.Telegram)
}

// Send implements bot.Platform.
func (t *Telegram) Send(ctx context.Context, post bot.Post) error {
	params := &api.SendMessageParams{ChatID: post.Chat, MessageThreadID: number(post.Thread), Text: post.Text,
		ParseMode: models.ParseModeHTML, LinkPreviewOptions: &models.LinkPreviewOptions{IsDisabled: new(true)}}
	if post.Kind == bot.Group && post.MessageID != "" {
		params.ReplyParameters = &models.ReplyParameters{MessageID: number(post.MessageID), AllowSendingWithoutReply: true}
	}
	if len(post.Buttons) > 0 {
		keyboard, perRow := models.InlineKeyboardMarkup{}, 1
		if len(post.Buttons) == 2 {
			perRow = 2
		}
		for buttons := range slices.Chunk(post.Buttons, perRow) {
			var row []models.InlineKeyboardButton
			for _, button := range buttons {
				row = append(row, models.InlineKeyboardButton{Text: button.Label, CallbackData: button.Data})
			}
			keyboard.InlineKeyboard = append(keyboard.InlineKeyboard, row)
		}
		params.ReplyMarkup = keyboard
	}
	_, err := t.api.SendMessage(ctx, params)
	return classify(err)
}

// WasSent implements bot.Platform. The API has neither a key by which it knows a message again, nor a way to read a chat.
func (t *Telegram) WasSent(context.Context, bot.Post, time.Time) (bool, error) {
	return false, fault.New(fault.Failed, "Telegram cannot tell a bot whether it arrived")
}

// Typing implements bot.Platform. Telegram shows it for five seconds.
func (t *Telegram) Typing(ctx context.Context, location bot.Location) (time.Duration, error) {
	_, err := t.api.SendChatAction(ctx, &api.SendChatActionParams{ChatID: location.Chat, MessageThreadID: number(location.Thread), Action: models.ChatActionTyping})
	return 4 * time.Second, classify(err)
}

// RemoveButtons implements bot.Platform.
func (t *Telegram) RemoveButtons(ctx context.Context, press bot.Message) error {
	_, err := t.api.EditMessageReplyMarkup(ctx, &api.EditMessageReplyMarkupParams{ChatID: press.Chat, MessageID: number(press.MessageID)})
	return classify(err)
}
