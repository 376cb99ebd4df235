package bot

import (
	"cmp"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/recipe"
	"praison/internal/toolbox"
	"praison/internal/yamldoc"
)

// Config is a loaded bot.yaml, or what the environment says in place of one.
type Config struct {
	Path     string         // absolute; empty without a file
	Recipe   *recipe.Recipe // what the file shares with a recipe: its folder, agents, permissions and servers
	Channels []*Channel
	Gateway  Gateway
	Browser  bool // agents with the default tools get the browser too

	agents   []*agentConfig
	defaults Channel // what holds where no channel says otherwise
}

// Gateway is the bot's own HTTP server, and the limits that PraisonAI keeps under the same key.
type Gateway struct {
	on          bool
	host, port  string
	maxTurns    int
	turnTimeout time.Duration
}

// exposed reports whether other machines can reach the gateway.
func (g Gateway) exposed() bool {
	return !strings.EqualFold(g.host, "localhost") && !net.ParseIP(g.host).IsLoopback()
}

// reader reads one bot.yaml.
type reader struct {
	recipe.Parts
	*Config
	env   func(name string) string
	unset *[]error // where variables that have no value are reported
}

// Load reads the file at path. With an empty path the bot is one assistant on each platform whose token is in the environment.
func Load(path string, environ map[string]string) (_ *Config, err error) {
	defer func() { err = fault.WithoutSnippets(err) }()
	c := &Config{Recipe: &recipe.Recipe{Name: "bot"}}
	doc, err := c.open(path)
	if err != nil {
		return nil, err
	}
	dotenv, err := toolbox.DotEnv(c.Recipe.Folder)
	if err != nil {
		return nil, err
	}
	var unset []error
	r := &reader{recipe.NewParts(c.Recipe, doc), c, func(name string) string { return cmp.Or(environ[name], dotenv[name]) }, &unset}
	r.read(doc.Root().Fields())
	return c, errors.Join(doc.Err(), errors.Join(unset...))
}

func (c *Config) open(path string) (_ *yamldoc.Doc, err error) {
	if path == "" {
		return yamldoc.Parse("", nil)
	}
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.NotFound, "there is no file %s", path).WithHint("without --config, a token in the environment is enough")
	} else if err == nil && info.IsDir() {
		path = filepath.Join(path, "bot.yaml")
	}
	if c.Recipe.Folder, err = toolbox.FolderAt(filepath.Dir(path)); err != nil {
		return nil, err
	}
	c.Recipe.File, c.Path = path, filepath.Join(c.Recipe.Folder.Dir, filepath.Base(path))
	return yamldoc.Read(c.Recipe.Folder.FS, filepath.Base(path), path)
}

func (r *reader) read(f *yamldoc.Fields) {
	f.Accept("name", "description", "version", "config_version")
	f.Refuse("only chat messages and schedules start a turn", "hooks")
	f.Refuse("ask the bot in a chat, and it adds the schedule", "schedules")
	refuseEnabled(f, "run praison bot serve under systemd or another supervisor", "daemon")
	r.Shared(f)
	r.Recipe.Knowledge = r.Knowledge(f)
	r.readAgents(f.Get("agent"), f.Get("agents"))
	r.readGateway(f.Get("gateway"))

	r.defaults = Channel{routes: map[string]*agentConfig{"default": r.agents[0]}, autoApprove: true,
		approvalTimeout: 5 * time.Minute, maxHistory: 100}
	routing := f.Get("routing").Fields()
	if n := routing.Get("default"); n.Exists() {
		r.defaults.routes["default"] = r.findAgent(n)
	}
	r.readRoutes(routing.Get("rules"), &r.defaults)
	routing.Done("routing")
	r.readOptions(f, &r.defaults)

	if platform := f.Get("platform"); platform.Exists() {
		r.readChannel(platform.Text(), f)
	} else if token := f.Get("token"); token.Exists() {
		_ = token.Errorf("a token needs a platform beside it").WithHint("add platform: telegram, slack or discord")
	}
	for _, entry := range f.Get("channels", "platforms").Entries() {
		if entry.IsScalar() {
			_ = entry.Errorf("the channel %s must be a map", entry.Key()).WithHint("write {token: ...}")
			continue
		}
		fields := entry.Fields()
		r.readChannel(entry.Key(), fields)
		fields.Done("a channel")
	}
	f.Done("bot.yaml")
	if !f.Peek("platform").Exists() && !f.Get("channels", "platforms").Exists() {
		for _, platform := range platforms() {
			if r.env(variable(platform, "BOT_TOKEN")) != "" {
				r.readChannel(platform, f.Peek("").Fields())
			}
		}
	}
}

func (r *reader) readGateway(n yamldoc.Node) {
	f := n.Fields()
	// These tune the WebSocket API of PraisonAI's gateway. This one has none, so there is nothing for them to limit.
	f.Accept("cors_origins", "allowed_origins", "auth_token", "auth", "auth_scopes", "max_connections", "max_sessions_per_agent",
		"heartbeat_interval", "reconnect_timeout", "max_buffered_bytes", "max_queued_frames", "preauth_max_connections_per_ip",
		"max_unauthorized_frames", "durable_runs")
	f.Refuse("put a proxy that speaks HTTPS in front of the gateway", "ssl_cert", "ssl_key")
	f.Refuse("the gateway serves webhooks and /healthz, and the bot recovers by itself", "hooks", "api", "control", "session_config",
		"queue_depth", "overflow_policy", "drain_timeout", "reload_drain_timeout", "reliability", "notify_on_undelivered",
		"undelivered_template", "liveness", "health", "turn_lock", "forensics")
	r.Gateway = Gateway{on: n.Present(), host: cmp.Or(r.text(f.Get("bind_host")), r.text(f.Get("host")), "127.0.0.1"),
		port: r.port(f.Get("port")), maxTurns: cmp.Or(f.Get("max_concurrent_runs").Int(0), 1024)}
	if timeout := f.Get("per_turn_timeout"); !timeout.IsOff() {
		r.Gateway.turnTimeout = timeout.Duration()
	}
	f.Done("gateway")
}

func (r *reader) port(n yamldoc.Node) string {
	text := r.text(n)
	if _, err := strconv.ParseUint(text, 10, 16); text != "" && err != nil {
		_ = n.Want("a port number")
	}
	return text
}

// text reads a scalar and fills in its variables.
func (r *reader) text(n yamldoc.Node) string { return strings.TrimSpace(r.expand(n.Text(), n.Pos())) }

// expand fills in ${VAR} and ${VAR:-default}.
func (r *reader) expand(text string, at fault.Pos) string {
	return guard.Expand(text, func(name string, optional bool) string {
		if r.env(name) == "" && !optional {
			*r.unset = append(*r.unset, fault.New(fault.MissingDeps, "the variable %s is not set", name).At(at).
				WithHint("set it in the environment, or in a .env beside this file"))
		}
		return r.env(name)
	})
}

// words reads a list, in which any item may hold several words with commas between them.
func (r *reader) words(n yamldoc.Node) (words []string) {
	for _, item := range n.List() {
		words = append(words, split(r.text(item))...)
	}
	return words
}

func split(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(c rune) bool { return strings.ContainsRune(",; \t\r\n", c) })
}

// setBool leaves a setting as it is if the file does not give it.
func setBool(into *bool, n yamldoc.Node) {
	if n.Exists() {
		*into = n.Bool()
	}
}

// refuseEnabled is Refuse for sections that a key of their own can switch off.
func refuseEnabled(f *yamldoc.Fields, hint string, keys ...string) {
	for _, key := range keys {
		if section := f.Peek(key); section.IsMap() {
			enabled, mode := section.Fields().Peek("enabled"), section.Fields().Peek("mode")
			if enabled.Exists() && enabled.IsOff() || !enabled.Exists() && mode.IsScalar() && (mode.IsOff() || mode.Text() == "none") {
				f.Accept(key)
				continue
			}
		}
		f.Refuse(hint, key)
	}
}

// secrets lists what the file or the environment gave as credentials.
func (c *Config) secrets() (secrets []string) {
	for _, channel := range c.Channels {
		// Telegram's token starts with the bot's id, which is public.
		_, private, _ := strings.Cut(channel.Token, ":")
		secrets = append(secrets, channel.Token, private, channel.AppToken, channel.WebhookSecret)
	}
	return secrets
}

// Served returns the channels to serve, or all that keeps them from starting.
func (c *Config) Served() ([]*Channel, error) {
	var served []*Channel
	var errs []error
	for _, channel := range c.Channels {
		if !channel.off {
			served, errs = append(served, channel), append(errs, channel.unset...)
		}
	}
	if len(served) == 0 {
		return nil, fault.New(fault.MissingDeps, "there is no channel to serve").
			WithHint("set TELEGRAM_BOT_TOKEN, SLACK_BOT_TOKEN or DISCORD_BOT_TOKEN, or list channels in bot.yaml; praison bot chat needs none")
	}
	return served, fault.WithoutSnippets(errors.Join(errs...))
}

// Terminal returns the channel of `bot chat`. It has the routing, tools and approvals of
// the named channel, or else of the first that is enabled.
func (c *Config) Terminal(name string) (*Channel, error) {
	terminal := c.defaults
	i := slices.IndexFunc(c.Channels, func(channel *Channel) bool { return channel.Name == name || name == "" && !channel.off })
	if i >= 0 {
		terminal = *c.Channels[i]
	} else if name != "" {
		var names []string
		for _, channel := range c.Channels {
			names = append(names, channel.Name)
		}
		return nil, fault.New(fault.Invalid, "there is no channel %q", name).WithHint("the channels are: %s", cmp.Or(strings.Join(names, ", "), "none")).Suggest(name, names)
	}
	terminal.Name, terminal.Platform, terminal.Webhook = "terminal", "terminal", nil
	// The channel's approvers stay listed, since "*" among them takes tools away.
	terminal.access = access{allowed: users{TerminalUser}, approvers: append(users{TerminalUser}, terminal.approvers...)}
	return &terminal, nil
}

// TerminalUser is the id of whoever types into `bot chat`.
const TerminalUser = "you"

// SetWorkspace puts an absolute folder in the place of every workspace_dir.
func (c *Config) SetWorkspace(dir string) {
	c.defaults.workspace = dir
	for _, channel := range c.Channels {
		channel.workspace = dir
	}
}
