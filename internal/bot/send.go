package bot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"time"
)

const (
	// retrySendFor is how long a message is tried again while the platform fails.
	retrySendFor = 24 * time.Hour
	// cosmeticTimeout bounds a request that only changes how the chat looks, such as the typing sign.
	cosmeticTimeout = 3 * time.Second
	// shutdownGrace is how long a send may go on once the bot stops. If it is cut off, the message may be sent twice.
	shutdownGrace = 600 * time.Millisecond
)

// post returns part i. Only the first part quotes the message that it answers.
func (r reply) post(key string, i int) Post {
	post := Post{Key: key + "/" + strconv.Itoa(i), Location: r.Location, Text: r.Parts[i]}
	if i > 0 {
		post.MessageID = ""
	}
	if i == len(r.Parts)-1 {
		post.Buttons = r.Buttons
	}
	return post
}

// deliver sends what is left of a reply, and notes each part that is out. A reply that the platform refuses is given up.
func (c *channel) deliver(p *pending, r reply) (err error) {
	tried := p.tried
	for i := p.entry.Sent; i < len(r.Parts) && err == nil; i, tried = i+1, (time.Time{}) {
		if err = c.send(c.running, r.post(p.entry.ID, i), tried); err != nil && c.running.Err() != nil {
			return err
		} else if err != nil {
			err = fmt.Errorf("a reply could not be sent: %w", err)
		} else if i+1 < len(r.Parts) {
			err = c.inbox.Sent(storeContext(), p.entry.Seq, i+1)
		}
	}
	return errors.Join(err, c.inbox.Done(storeContext(), p.entry.Seq))
}

// send posts one message, waiting as long as the platform demands and trying again while it fails.
// Unless tried is zero, an attempt since then may have got through.
func (c *channel) send(ctx context.Context, post Post, tried time.Time) error {
	for began, waits := time.Now(), newBackOff(); ; {
		for wait := c.limits.left(post.Chat); wait > 0 && sleep(ctx, wait); {
			wait = c.limits.left(post.Chat)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		attempt, cancel := context.WithCancel(context.WithoutCancel(ctx))
		release := context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, cancel) })
		err := c.sendOnce(attempt, post, tried)
		release()
		cancel()
		if to, moved := errors.AsType[Moved](err); moved && string(to) != post.Chat { // the bot may have been down when it was told
			if err = c.Receive(MoveMessage(post.Chat, string(to))); err == nil {
				post.Chat, post.MessageID = string(to), ""
				continue
			}
		}
		if err == nil || IsPermanent(err) || time.Since(began) > retrySendFor {
			return err
		}
		if !c.limits.record(post.Chat, err) && ctx.Err() == nil {
			if tried.IsZero() {
				tried = began
			}
			wait := waits.NextBackOff()
			c.Warn(fmt.Sprintf("chat %s: %v; sending again in %s", post.Chat, err, wait.Round(100*time.Millisecond)))
			sleep(ctx, wait)
		}
	}
}

// sendOnce first checks whether an earlier attempt arrived. If it cannot check, it sends, since a repeat is better than a loss.
func (c *channel) sendOnce(ctx context.Context, post Post, tried time.Time) error {
	if !tried.IsZero() {
		if posted, err := c.platform.WasSent(ctx, post, tried); IsPermanent(err) {
			c.Warn(fmt.Sprintf("chat %s: a message is sent again, and may show twice: %v", post.Chat, err))
		} else if posted || err != nil {
			return err
		}
	}
	return c.platform.Send(ctx, post)
}

// showTyping shows the bot at work until stop is called, which waits so that the sign is not shown after the reply.
func (t *turn) showTyping() (stop func()) {
	location := t.Location
	working, finish := context.WithCancel(t.running)
	var shown sync.WaitGroup
	shown.Go(func() {
		for again := time.Duration(0); again == 0 || sleep(working, again); {
			if again = t.limits.left(location.Chat); again > 0 {
				continue
			}
			ctx, cancel := context.WithTimeout(t.running, cosmeticTimeout)
			next, err := t.platform.Typing(ctx, location)
			cancel()
			if again = next; err != nil || again == 0 {
				return // the reply does not depend on it, and reports what is wrong with the chat
			}
		}
	})
	return func() {
		finish()
		shown.Wait()
	}
}

// rateLimits are the waits that a platform has demanded, by chat.
type rateLimits struct {
	mu    sync.Mutex
	until map[string]time.Time // under "", for every chat
}

// record reports whether an error is a RateLimited, and keeps its wait. Platforms do not say which limit was hit,
// so waits in several chats at once are taken for the limit of the whole account.
func (l *rateLimits) record(chat string, err error) bool {
	const several = 3
	wait, ok := errors.AsType[RateLimited](err)
	if !ok {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.until == nil {
		l.until = map[string]time.Time{}
	}
	now := time.Now()
	maps.DeleteFunc(l.until, func(_ string, until time.Time) bool { return until.Before(now) })
	if l.until[chat] = now.Add(max(time.Duration(wait), 50*time.Millisecond)); len(l.until) >= several {
		l.until[""] = l.until[chat]
	}
	return true
}

func (l *rateLimits) left(chat string) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(0, time.Until(l.until[chat]), time.Until(l.until[""]))
}
