// Package bot puts agents behind chat platforms: who gets in, conversations, approvals and schedules.
// A message is stored before it is acknowledged and its reply before it is sent, so a crash loses neither.
package bot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"praison/internal/app"
	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/runner"
	"praison/internal/toolbox"
)

// idleAfter is how long after its last reply a bot counts as idle.
const idleAfter = 3 * time.Second

// Console is where a bot reports to its owner. Its methods may be called from several goroutines.
type Console interface {
	Info(line string)
	Warn(line string)
	// Watch sees the events of every turn.
	Watch(event journal.Event)
}

// Bot is the agents of a Config, ready to serve.
type Bot struct {
	app     *app.App
	config  *Config
	console Console
	opened  *runner.Opened // the config's recipe, which has no steps, with those that it lists as tools
	box     *toolbox.Toolbox

	channels []*channel
	hidden   []string      // from every chat's tools
	quiet    *time.Timer   // fires when no message has come for idleAfter
	turns    chan struct{} // one for each turn at work
}

// Open resolves the tools and opens the models of the agents on some of a config's channels, and tells the console of them.
// connect gives each channel its platform. What can fail without a connection fails here. The caller closes the result.
func Open(ctx context.Context, a *app.App, config *Config, channels []*Channel, connect func(*Channel) Platform, console Console) (_ *Bot, err error) {
	b := &Bot{app: a, config: config, console: console, turns: make(chan struct{}, config.Gateway.maxTurns)}
	if config.Path != "" {
		b.hidden = []string{config.Path}
	}
	if err := b.loadRecipes(ctx, channels); err != nil {
		return nil, fault.WithoutSnippets(err)
	}
	if b.opened, err = a.Open(ctx, config.Recipe, runner.Models{Secrets: config.secrets()}); err != nil {
		return nil, err
	}
	b.box = b.opened.Boxes[config.Recipe]
	defer func() {
		if err != nil {
			err = errors.Join(err, b.Close())
		}
	}()
	for _, settings := range channels {
		c := &channel{Channel: settings, bot: b, platform: connect(settings), queues: map[string]*queue{}, approvals: map[string]chan<- bool{}}
		if c.root, err = b.workspace(settings.workspace); err != nil {
			return nil, err
		}
		b.channels = append(b.channels, c)
		if err := c.openAgents(ctx); err != nil {
			return nil, err
		}
	}
	for _, c := range b.channels {
		c.introduce()
	}
	return b, nil
}

// workspace creates a workspace_dir if need be.
func (b *Bot) workspace(dir string) (string, error) {
	if dir == "" {
		return "", nil
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", fault.New(fault.Invalid, "workspace_dir cannot be used: %w", err)
	}
	return b.app.Workspace(dir)
}

// Serve answers messages until ctx ends, a channel fails for good, or no channel has any more.
// What is unanswered then is answered after the next start.
func (b *Bot) Serve(ctx context.Context) error {
	stopGateway, err := b.startGateway()
	if err != nil {
		return err
	}
	defer stopGateway()
	// An idle process collects no garbage, and would keep the memory of its busiest moment for minutes.
	b.quiet = time.AfterFunc(idleAfter, debug.FreeOSMemory)
	defer b.quiet.Stop()
	group, groupCtx := errgroup.WithContext(llm.WithBudget(ctx, llm.NewBudget(b.app.Settings.Limits)))
	for _, c := range b.channels {
		group.Go(func() error {
			if err := c.serve(groupCtx); err != nil {
				return fault.Within(c.Name, err)
			}
			return nil
		})
	}
	err = group.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// Close stops all that the tools started.
func (b *Bot) Close() error { return b.opened.Close() }

// Failures counts the messages whose turn ended in an error, and returns the first such error.
func (b *Bot) Failures() (count int, first error) {
	for _, c := range slices.Backward(b.channels) {
		c.mu.Lock()
		count += c.failures
		if c.firstFailure != nil {
			first = c.firstFailure
		}
		c.mu.Unlock()
	}
	return count, first
}

func (c *channel) info(format string, args ...any) {
	c.bot.console.Info(c.Name + ": " + fmt.Sprintf(format, args...))
}

// Warn implements Receiver.
func (c *channel) Warn(text string) { c.bot.console.Warn(c.Name + ": " + text) }
