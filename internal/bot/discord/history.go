package discord

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	api "github.com/bwmarrin/discordgo"
	"github.com/tidwall/gjson"

	"praison/internal/bot"
	"praison/internal/fault"
)

// pageSize is the most messages that one request returns.
const pageSize = 100

// history returns a page of a channel, the newest message first: the one after a message, or else the last.
func (d *Discord) history(channel, after string, options ...api.RequestOption) ([]gjson.Result, error) {
	query := url.Values{"limit": {strconv.Itoa(pageSize)}}
	if after != "" {
		query.Set("after", after)
	}
	address := api.EndpointChannelMessages(channel)
	body, err := d.rest.RequestWithBucketID(http.MethodGet, address+"?"+query.Encode(), nil, address, options...)
	if err != nil {
		return nil, err
	}
	return gjson.ParseBytes(body).Array(), nil
}

// WasSent implements bot.Platform. It is for when the nonce has lapsed. A channel's history has no nonces, so it goes by text and time.
func (d *Discord) WasSent(ctx context.Context, post bot.Post, since time.Time) (bool, error) {
	latest, err := d.history(cmp.Or(post.Thread, post.Chat), "", api.WithContext(ctx))
	if errorCode(err) == api.ErrCodeUnknownChannel { // its thread is yet to be made
		return false, nil
	}
	return slices.ContainsFunc(latest, func(m gjson.Result) bool {
		return m.Get("author.id").Str == d.me && m.Get("timestamp").Time().After(since) && m.Get("content").Str == strings.TrimSpace(post.Text)
	}), classify(err)
}

// catchUp reads what was written to recent conversations while there was no session.
func (d *Discord) catchUp(ctx context.Context, to bot.Receiver) error {
	latest, err := to.Latest()
	if err != nil {
		return err
	}
	read := map[string]bool{"": true}
	for _, last := range latest { // the newest first
		for _, channel := range []string{last.Chat, last.Thread} {
			if read[channel] {
				continue
			}
			read[channel] = true
			// A channel that is gone, or whose history the bot may not read, is no reason to stay away from the others.
			if err := d.readAfter(ctx, to, channel, last.ID); err != nil && !bot.IsPermanent(err) {
				return err
			} else if err != nil && errorCode(err) != api.ErrCodeUnknownChannel {
				to.Warn(fmt.Sprintf("what was written to channel %s meanwhile cannot be read: %v", channel, err))
			}
		}
	}
	return nil
}

func (d *Discord) readAfter(ctx context.Context, to bot.Receiver, channel, after string) error {
	const maxPages = 10
	for range maxPages {
		messages, err := d.history(channel, after, api.WithContext(ctx), api.WithRetryOnRatelimit(true))
		if err != nil {
			return classify(err)
		}
		for _, m := range slices.Backward(messages) {
			after = m.Get("id").Str
			if m.Get("author.bot").Bool() {
				continue
			}
			info, err := d.lookUp(ctx, channel) // the history does not name the server
			if err == nil {
				err = d.receive(ctx, to, m, info.guild, false)
			}
			if err != nil {
				return err
			}
		}
		if len(messages) < pageSize {
			return nil
		}
	}
	return fault.New(fault.Failed, "there are more than %d messages", pageSize*maxPages)
}
