package bot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gofrs/flock"

	"praison/internal/fault"
	"praison/internal/store"
)

const (
	// schedulePoll is how late a schedule can fire.
	schedulePoll = 500 * time.Millisecond
	// keepIDs is how long a message's id is kept. No platform delivers a message again after that long.
	keepIDs = 7 * 24 * time.Hour
)

// channel is a Channel that is being served.
type channel struct {
	*Channel
	bot      *Bot
	platform Platform
	root     string // the workspace as the guard needs it; empty is none
	agents   map[*agentConfig]*channelAgent

	account   string // the start of every address
	inbox     store.Inbox
	running   context.Context // ends when the channel stops
	workers   sync.WaitGroup
	connected atomic.Bool
	limits    rateLimits
	oldIDs    sync.Map // of groups that have moved, by their new id

	receiving         sync.Mutex // keeps the order of the queues that of the store
	notices, arrivals throttle

	mu           sync.Mutex
	queues       map[string]*queue
	idle         chan struct{} // closed when there are no queues
	approvals    map[string]chan<- bool
	failures     int
	firstFailure error
}

// address names the conversation of a location. Ids hold no slash.
func (c *channel) address(location Location) string {
	return c.account + location.Chat + "/" + location.Thread
}

func (c *channel) locationOf(address string) Location {
	chat, thread, _ := strings.Cut(strings.TrimPrefix(address, c.account), "/")
	return Location{Chat: chat, Thread: thread}
}

// scope names the memories, todos and schedules of a chat.
func (c *channel) scope(chat string) string { return "bot:" + c.account + chat }

// chatFolder is the workspace of a chat that shares none with the others.
func (c *channel) chatFolder(chat string) string {
	name := strings.NewReplacer(".", "_", "/", "_", `\`, "_", ":", "_").Replace(chat)
	if c.root == "" {
		return filepath.Join(c.bot.emptyFolders(), c.account, name)
	}
	return filepath.Join(c.root, c.Platform+"-"+name)
}

// emptyFolders is where the chats of a bot without a workspace get a folder each.
func (b *Bot) emptyFolders() string { return filepath.Join(b.app.State, "bots") }

func (c *channel) serve(ctx context.Context) error {
	var account Account
	if err := c.retry(ctx, func() (err error) {
		account, err = c.platform.Identify(ctx)
		return err
	}); err != nil {
		return err
	}
	c.account = c.Platform + "-" + account.ID + "/"
	c.inbox = c.bot.app.Store.Inbox(c.account)
	unlock, err := c.lock()
	if err != nil {
		return err
	}
	defer unlock()

	running, stop := context.WithCancel(ctx)
	c.running = running
	defer c.workers.Wait()
	defer func() {
		c.receiving.Lock() // a webhook may still be handing a message over
		defer c.receiving.Unlock()
		stop()
	}()
	if err := c.loadMoves(); err != nil {
		return err
	}
	if err := c.requeue(); err != nil {
		return err
	}
	c.fireSchedules()
	c.workers.Go(c.runTimers)
	if account.Name != "" {
		c.info("signed in as %s", account.Name)
	}
	return c.retry(ctx, func() error {
		defer c.connected.Store(false)
		return c.platform.Listen(running, c)
	})
}

// lock keeps a second process from answering the same account, and clears what the last one left in its folder.
func (c *channel) lock() (unlock func(), err error) {
	dir := filepath.Join(c.bot.emptyFolders(), c.account)
	if err := os.MkdirAll(c.bot.emptyFolders(), 0o700); err != nil {
		return nil, fault.New(fault.Failed, "%w", err).WithHint("set PRAISON_HOME to a folder that you can write to")
	}
	lock := flock.New(dir + ".lock")
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fault.New(fault.Failed, "this bot is already running on this machine").WithHint("stop the other one first")
	}
	return func() { _ = lock.Unlock() }, os.RemoveAll(dir) // the lock ends with the process in any case
}

// retry calls do until it succeeds or fails for good, and waits longer after each failure in a row.
func (c *channel) retry(ctx context.Context, do func() error) error {
	for waits := newBackOff(); ; {
		began := time.Now()
		err := do()
		if err == nil || ctx.Err() != nil || IsPermanent(err) {
			return err
		}
		if time.Since(began) > waits.MaxInterval {
			waits.Reset()
		}
		demanded, _ := errors.AsType[RateLimited](err)
		wait := max(time.Duration(demanded), waits.NextBackOff())
		c.Warn(fmt.Sprintf("%v; connecting again in %s", err, wait.Round(100*time.Millisecond)))
		if !sleep(ctx, wait) {
			return context.Cause(ctx)
		}
	}
}

// newBackOff ends at a wait that keeps a lasting failure under 1,000 connections a day, past which Discord resets the token.
func newBackOff() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: 250 * time.Millisecond, RandomizationFactor: 0.3, Multiplier: 2, MaxInterval: 2 * time.Minute}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Connected implements Receiver.
func (c *channel) Connected() { c.connected.Store(true) }

// runTimers fires schedules and tidies up, for as long as the channel lives.
func (c *channel) runTimers() {
	for tidied := (time.Time{}); sleep(c.running, schedulePoll); c.fireSchedules() {
		if time.Since(tidied) < time.Hour {
			continue
		}
		tidied = time.Now()
		a := c.bot.app
		err := a.Runs().PruneDaily(a.Settings.Keep)
		if errors.Is(err, fs.ErrNotExist) { // there has been no run
			err = nil
		}
		if err := errors.Join(err, c.inbox.Prune(storeContext(), tidied.Add(-keepIDs))); err != nil {
			c.Warn("old messages and runs could not be pruned: " + err.Error())
		}
	}
}

// storeContext is the context of the store's work, which is short, and must be finished also while the bot stops.
func storeContext() context.Context { return context.Background() }
