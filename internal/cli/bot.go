package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"praison/internal/app"
	"praison/internal/bot"
	"praison/internal/bot/discord"
	"praison/internal/bot/slack"
	"praison/internal/bot/telegram"
	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/plaintext"
)

func (c *cli) botServe() *cobra.Command {
	return c.botFlags(&cobra.Command{
		Use:   "serve",
		Short: "Answer messages on Telegram, Slack and Discord",
		Long: `Answer messages on Telegram, Slack and Discord, until stopped.

Without a bot.yaml, one assistant answers on each platform whose token is in the environment.
Only allowed users get in: write to the bot, and the log shows how to add yourself.`,
		Example: "  TELEGRAM_BOT_TOKEN=... TELEGRAM_ALLOWED_USERS=1001 praison bot serve\n  praison bot serve --config ./support/bot.yaml",
		Args:    between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			c.interactive = false
			config, err := c.loadBot(cmd)
			if err != nil {
				return err
			}
			channels, err := config.Served()
			if err != nil {
				return err
			}
			c.collectSooner()
			return c.withBot(cmd, config, channels, connect, func(ctx context.Context, b *bot.Bot) error { return b.Serve(ctx) })
		},
	})
}

func connect(channel *bot.Channel) bot.Platform {
	switch channel.Platform {
	case "slack":
		return slack.New(channel)
	case "discord":
		return discord.New(channel)
	}
	return telegram.New(channel)
}

func (c *cli) botChat() *cobra.Command {
	cmd := c.botFlags(&cobra.Command{
		Use:   "chat",
		Short: "Talk to the bot in the terminal",
		Long: `Talk to the bot in the terminal. It needs no token, and remembers the conversation until /new.

From a pipe, each line is a message, stdout carries the replies, and calls that need approval are denied.`,
		Example: "  praison bot chat\n  echo 'What is on my todo list?' | praison bot chat --config ./support/bot.yaml",
		Args:    between(0, 0),
	})
	name := cmd.Flags().String("channel", "", "use the routing, tools and approvals of the channel `NAME` (default: the first)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, err := c.loadBot(cmd)
		if err != nil {
			return err
		}
		channel, err := config.Terminal(*name)
		if err != nil {
			return err
		}
		chat := func(*bot.Channel) bot.Platform { return &terminalChat{terminal: c.terminal, config: config.Path} }
		return c.withBot(cmd, config, []*bot.Channel{channel}, chat, func(ctx context.Context, b *bot.Bot) error {
			if err := b.Serve(ctx); err != nil || c.interactive {
				return err
			}
			if count, first := b.Failures(); count > 0 {
				return fault.New(fault.StatusOf(first), "%s failed", plaintext.Count(count, "message"))
			}
			return nil
		})
	}
	return cmd
}

func (c *cli) botFlags(cmd *cobra.Command) *cobra.Command {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringP("config", "c", "", "the bot's `FILE` (default: bot.yaml, if there is one here)")
	flags.Bool("browser", false, "add the browser to the default tools")
	modelFlags(cmd)
	guardFlags(cmd)
	flags.Lookup("timeout").Usage = "end a turn after `T`, such as 90s or 5m; a bare number is seconds"
	flags.Lookup("workspace").Usage = "the `DIR` that tools work in, over workspace_dir"
	c.noiseFlags(cmd)
	return cmd
}

func (c *cli) loadBot(cmd *cobra.Command) (*bot.Config, error) {
	flags := cmd.Flags()
	path := flags.Lookup("config").Value.String()
	if _, err := os.Lstat("bot.yaml"); path == "" && err == nil {
		path = "bot.yaml"
	}
	config, err := bot.Load(path, c.home.Environ)
	if err != nil {
		return nil, err
	}
	config.Browser, err = flags.GetBool("browser")
	// Only the flag counts: a workspace in the user's settings is meant for recipes, not for whoever writes to a bot.
	if dir := flags.Lookup("workspace").Value.String(); dir != "" && err == nil {
		dir, err = filepath.Abs(dir)
		config.SetWorkspace(dir)
	}
	return config, err
}

func (c *cli) withBot(cmd *cobra.Command, config *bot.Config, channels []*bot.Channel, connect func(*bot.Channel) bot.Platform,
	use func(context.Context, *bot.Bot) error) error {
	return c.withApp(cmd, config.Recipe.Folder, func(ctx context.Context, a *app.App) error {
		b, err := bot.Open(ctx, a, config, channels, connect, botConsole{&progress{terminal: c.terminal}, cmd.Name() == "chat"})
		if err != nil {
			return err
		}
		return errors.Join(use(ctx, b), b.Close())
	})
}

// botConsole shows a bot's log on stderr. What people say to a served bot is shown only with -v.
type botConsole struct {
	*progress
	own bool // the chat is the owner's
}

func (b botConsole) Info(line string) { b.note("", "", line) }
func (b botConsole) Warn(line string) { b.say(yellow, "warning: ", indent(line, "  ")) }

func (b botConsole) Watch(e journal.Event) {
	if b.own || b.verbose || e.Type == journal.Notice {
		b.watch(e)
	}
}
