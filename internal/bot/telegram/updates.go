package telegram

import (
	"bytes"
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	api "github.com/go-telegram/bot"
	"github.com/tidwall/gjson"

	"praison/internal/bot"
	"praison/internal/fault"
)

const (
	pollSeconds = 45
	maxUpdate   = 1 << 20
)

func updateKinds() []string { return []string{"message", "edited_message", "callback_query"} }

// Listen implements bot.Platform.
func (t *Telegram) Listen(ctx context.Context, to bot.Receiver) error {
	if t.channel.NeedsAllMessages() && !t.me.CanReadAllGroupMessages {
		to.Warn("in groups where the bot is no admin, Telegram's privacy mode hides most messages from it; " +
			"turn that off with /setprivacy at @BotFather, then remove the bot from each group and add it again")
	}
	if t.channel.Webhook != nil {
		return t.setWebhook(ctx, to)
	}
	var answering sync.WaitGroup
	defer answering.Wait()
	to.Connected()
	for offset := int64(0); ; {
		updates, err := t.poll(ctx, offset)
		if err != nil {
			return classify(err)
		}
		last, presses, err := t.forward(to, updates...)
		if err != nil {
			return err
		}
		// After a week of silence Telegram numbers its updates anew, so an offset is used only once.
		offset = 0
		if len(updates) > 0 {
			offset = last + 1
		}
		for _, press := range presses {
			answering.Go(func() { t.acknowledge(ctx, press) })
		}
	}
}

// poll is getUpdates. The library's own loop confirms an update before its handler has stored it.
func (t *Telegram) poll(ctx context.Context, offset int64) ([]json.RawMessage, error) {
	body, err := json.Marshal(map[string]any{"offset": offset, "timeout": pollSeconds, "allowed_updates": updateKinds()})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.url+"/bot"+t.channel.Token+"/getUpdates", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := t.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("getUpdates: %w", errors.Unwrap(err)) // without the address, which holds the token
	}
	defer response.Body.Close()
	var reply struct {
		OK          bool
		Result      []json.RawMessage
		Description string
		Parameters  struct {
			RetryAfter int `json:"retry_after"`
		}
	}
	switch err := json.NewDecoder(response.Body).Decode(&reply); {
	case err != nil:
		return nil, fmt.Errorf("getUpdates: %s: %w", response.Status, err)
	case reply.OK:
		return reply.Result, nil
	case reply.Parameters.RetryAfter > 0:
		return nil, &api.TooManyRequestsError{RetryAfter: reply.Parameters.RetryAfter}
	case response.StatusCode == http.StatusUnauthorized:
		return nil, api.ErrorUnauthorized
	case response.StatusCode == http.StatusConflict && strings.Contains(reply.Description, "webhook is active"):
		return nil, fault.New(fault.Failed, "this token has a webhook, which another deployment may be using, so the bot cannot poll").
			WithHint("use a bot of its own or set webhook_url; to take the webhook's place, run: curl %s/bot$TELEGRAM_BOT_TOKEN/deleteWebhook", t.url)
	}
	return nil, fmt.Errorf("getUpdates: %s", cmp.Or(reply.Description, response.Status))
}

// forward gives updates to the bot, and returns the number of the last and the ids of the presses among them.
func (t *Telegram) forward(to bot.Receiver, updates ...json.RawMessage) (last int64, presses []string, err error) {
	var messages []bot.Message
	for _, raw := range updates {
		update := gjson.ParseBytes(raw)
		last = max(last, update.Get("update_id").Int())
		if m, ok := t.message(update); ok {
			messages = append(messages, m)
		}
		if query := update.Get("callback_query"); query.Get("message").Exists() {
			press := query.Get("id").Str
			presses = append(presses, press)
			messages = append(messages, bot.Message{ID: "press:" + press, Location: locationOf(query.Get("message")), From: sender(query.Get("from")), Press: query.Get("data").Str})
		}
	}
	return last, presses, to.Receive(messages...)
}

// acknowledge ends the spinner on a pressed button. It fails for a press that waited through a downtime, and then there is none.
func (t *Telegram) acknowledge(ctx context.Context, press string) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	_, _ = t.api.AnswerCallbackQuery(ctx, &api.AnswerCallbackQueryParams{CallbackQueryID: press})
}

// setWebhook points Telegram at the gateway. The webhook stays set afterwards, so that updates wait through a downtime.
func (t *Telegram) setWebhook(ctx context.Context, to bot.Receiver) error {
	t.receiver.Store(&to)
	defer t.receiver.Store(nil)
	// One connection delivers updates in order.
	if _, err := t.api.SetWebhook(ctx, &api.SetWebhookParams{URL: t.channel.Webhook.String(), SecretToken: t.secret,
		AllowedUpdates: updateKinds(), MaxConnections: 1}); err != nil {
		// Telegram looks the host up and connects to it, which can fail for a while. A wrong port or scheme stays wrong.
		if why := err.Error(); strings.Contains(why, "bad webhook") && !strings.Contains(why, "only on ports") && !strings.Contains(why, "HTTPS URL must") {
			return err
		}
		return classify(err)
	}
	to.Connected()
	<-ctx.Done()
	return context.Cause(ctx)
}

// ServeHTTP takes one update. Telegram sends it again until the status is 200.
func (t *Telegram) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("X-Telegram-Bot-Api-Secret-Token")), []byte(t.secret)) != 1 {
		http.Error(w, "the secret token is wrong", http.StatusUnauthorized)
		return
	}
	update, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxUpdate))
	if err != nil || !json.Valid(update) {
		http.Error(w, "the body is not an update", http.StatusBadRequest)
		return
	}
	to := t.receiver.Load()
	if to == nil {
		http.Error(w, "the bot is not ready", http.StatusServiceUnavailable)
		return
	}
	_, presses, err := t.forward(*to, update)
	if err != nil {
		(*to).Warn("an update could not be stored: " + err.Error())
		http.Error(w, "the update could not be stored", http.StatusServiceUnavailable)
		return
	}
	for _, press := range presses {
		t.acknowledge(r.Context(), press)
	}
}
