package bot

import (
	"cmp"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/recipe"
	"praison/internal/yamldoc"
)

// The group policies.
const (
	mentionOnly = "mention_only"
	commandOnly = "command_only"
	respondAll  = "respond_all"
)

// Channel is one account on one platform, and how the bot behaves there.
type Channel struct {
	Name          string
	Platform      string
	Token         string
	AppToken      string   // Slack's, for Socket Mode
	APIURL        string   // without a final slash; empty is the platform's own
	Webhook       *url.URL // where Telegram is to post updates
	WebhookSecret string

	access
	routes          map[string]*agentConfig // by Kind, and "default"
	workspace       string                  // absolute; empty is none
	defaultTools    []recipe.Name           // nil is the built-in list
	autoApprove     bool
	approvalTimeout time.Duration
	maxHistory      int // messages

	shell, autoShell, autoShellExposed bool
	exposedBecause                     string // why its commands need approval even in a direct chat; empty if they do not

	off   bool
	unset []error // the variables that it needs and lacks, which matter only if it is served
}

// NeedsAllMessages reports whether the bot has to read the messages of groups that do not mention it.
func (c *Channel) NeedsAllMessages() bool {
	return c.groupPolicy == respondAll || c.groupPolicy == commandOnly
}

func (c *Channel) route(kind Kind) *agentConfig {
	if kind == Direct {
		return cmp.Or(c.routes[string(Direct)], c.routes["default"])
	}
	return cmp.Or(c.routes[string(kind)], c.routes[string(Group)], c.routes[string(Room)], c.routes["default"])
}

func platforms() []string { return []string{"telegram", "slack", "discord"} }

// variable names the environment's value for a platform's setting.
func variable(platform, setting string) string { return strings.ToUpper(platform) + "_" + setting }

// readOptions reads the keys that stand at the top for all channels, or in a channel for itself.
func (r *reader) readOptions(f *yamldoc.Fields, c *Channel) {
	if dir := r.text(f.Get("workspace_dir", "workspace")); dir != "" {
		if rest, ok := strings.CutPrefix(dir, "~/"); ok {
			dir = filepath.Join(cmp.Or(r.env("HOME"), r.env("USERPROFILE")), rest)
		}
		c.workspace = dir
		if !filepath.IsAbs(dir) {
			c.workspace = filepath.Join(r.Recipe.Folder.Dir, dir)
		}
	}
	if list := f.Get("default_tools"); list.Exists() {
		c.defaultTools = r.toolNames(list)
	}
	setBool(&c.autoApprove, f.Get("auto_approve_tools"))
	c.autoApprove = !f.Get("approval").Bool() && c.autoApprove
	c.approvalTimeout = cmp.Or(f.Get("approval_timeout").Duration(), c.approvalTimeout)
	session := f.Get("session").Fields()
	refuseEnabled(session, "/new starts a conversation again", "reset")
	session.Refuse("a long history is always summarized, and max_history says when", "compaction")
	session.Refuse("each thread is one conversation, in which people are named", "session_scope", "attribution", "timestamps", "timestamp_template")
	c.maxHistory = cmp.Or(session.Get("max_history").Int(2), f.Get("max_history").Int(2), c.maxHistory)
	session.Done("session")
	f.Refuse("the workspace is writable if workspace_dir is set, and each chat of an open bot has its own", "workspace_access", "workspace_scope")
}

func (r *reader) readRoutes(n yamldoc.Node, c *Channel) {
	f := n.Fields()
	for _, kind := range []string{string(Direct), string(Group), string(Room), "default"} {
		if agent := f.Get(kind); agent.Exists() {
			c.routes[kind] = r.findAgent(agent)
		}
	}
	f.Done("routing")
}

// readChannel reads a channel from f, which for a single platform is the whole file.
func (r *reader) readChannel(name string, f *yamldoc.Fields) {
	c := new(r.defaults)
	c.Name, c.routes = name, maps.Clone(c.routes)
	enabled := true
	setBool(&enabled, f.Get("enabled"))
	c.off = !enabled
	named := strings.ToLower(cmp.Or(f.Get("platform").Text(), name))
	c.Platform, _, _ = strings.Cut(strings.ReplaceAll(named, "-", "_"), "_") // telegram_ops is on Telegram
	if !slices.Contains(platforms(), c.Platform) {
		f.AcceptRest()
		if enabled {
			_ = f.Errorf("the platform %s is not supported", named).
				WithHint("a channel's platform is telegram, slack or discord; enabled: false leaves one out").Suggest(named, platforms())
		}
		return
	}
	if f.Key() != "" { // otherwise these are the whole file's, and have been read
		r.readOptions(f, c)
		r.readRoutes(f.Get("routing", "routes"), c)
	}
	scoped := *r // its unset variables are errors only if the channel is served
	scoped.unset = &c.unset
	scoped.readConnection(f, c)
	scoped.readAccess(f, c)
	refuseOthers(f)
	for _, other := range r.Channels {
		if c.Token != "" && c.Token == other.Token && !c.off && !other.off {
			_ = f.Errorf("the channels %s and %s have the same token", other.Name, name).WithHint("each needs a bot of its own")
		}
	}
	r.Channels = append(r.Channels, c)
}

func (r *reader) readConnection(f *yamldoc.Fields, c *Channel) {
	credential := func(n yamldoc.Node, key, setting string) string {
		name := variable(c.Platform, setting)
		if n.Exists() && !n.IsScalar() {
			_ = n.Errorf("%s must be text", key).WithHint(`write "${%s}"`, name)
		} else if n.Exists() && n.Text() != "" {
			return r.text(n)
		} else if r.env(name) == "" {
			c.unset = append(c.unset, fault.New(fault.MissingDeps, "the channel %s has no %s", c.Name, key).At(f.Pos()).WithHint("set %s", name))
		}
		return strings.TrimSpace(r.env(name))
	}
	c.Token = credential(f.Get("token", "bot_token"), "token", "BOT_TOKEN")
	if c.Platform == "slack" {
		c.AppToken = credential(f.Get("app_token"), "app_token", "APP_TOKEN")
		f.Accept("signing_secret") // Socket Mode signs nothing
	}
	if api := r.address(f.Get("api_url"), variable(c.Platform, "API_URL")); api != nil {
		c.APIURL = strings.TrimSuffix(api.String(), "/")
	}
	if c.Platform != "telegram" {
		f.Refuse("only Telegram uses a webhook", "webhook_url", "webhook_secret")
		f.Accept("webhook_port")
		f.Get("mode").Choice("poll", "ws", "socket")
		return
	}
	c.Webhook, c.WebhookSecret = r.address(f.Get("webhook_url"), ""), r.text(f.Get("webhook_secret"))
	if c.WebhookSecret != "" && !regexp.MustCompile(`^[\w-]{1,256}$`).MatchString(c.WebhookSecret) {
		_ = f.Get("webhook_secret").Errorf("webhook_secret must be up to 256 letters, digits, _ and -")
	}
	if port := r.port(f.Get("webhook_port")); c.Webhook != nil {
		r.Gateway.port = cmp.Or(r.Gateway.port, port)
	}
	if mode := f.Get("mode"); mode.Choice("poll", "polling", "webhook") == "webhook" && !f.Get("webhook_url").Exists() {
		_ = mode.Errorf("mode: webhook needs a webhook_url")
	}
}

// address reads a URL from the file, or else from the named variable. It is nil if there is none.
func (r *reader) address(n yamldoc.Node, variable string) *url.URL {
	text := cmp.Or(r.text(n), r.env(variable))
	if parsed, ok := guard.WebAddress(text); ok {
		return parsed
	}
	if text != "" {
		_ = n.Errorf("%s must be an http:// or https:// address", cmp.Or(n.Key(), variable))
	}
	return nil
}

func (r *reader) readAccess(f *yamldoc.Fields, c *Channel) {
	list := f.Get("allowed_users", "allowlist")
	c.allowed = r.words(list)
	if !list.Exists() {
		c.allowedBy = variable(c.Platform, "ALLOWED_USERS")
		c.allowed = split(r.env(c.allowedBy))
	}
	c.blocked, c.admins = r.words(f.Get("blocklist")), r.words(f.Get("admin_users"))
	c.userCommands, c.groups = r.words(f.Get("user_allowed_commands")), r.words(f.Get("allowed_channels"))
	c.groupPolicy = f.Get("group_policy").Choice(mentionOnly, commandOnly, respondAll)
	c.perMinute = f.Get("rate_limit").Int(0)
	f.Get("unknown_user_policy").Choice("deny")

	c.shell, c.autoShell = f.Get("allow_shell").Bool(), f.Get("auto_approve_shell").Bool()
	c.autoShellExposed = f.Get("auto_approve_shell_acknowledge_exposed").Bool()
	if c.groupPolicy != "" {
		c.exposedBecause = "the channel has a group_policy"
	} else if c.allowed.everyone() {
		c.exposedBecause = "the channel is open to everyone"
	}
	f.Get("approval_mode").Choice("channel")
	c.approvalChat = r.text(f.Get("approval_channel"))
	approvers := f.Get("approval_users")
	c.approvers = r.words(approvers)
	if approvers.Exists() {
		return
	}
	c.approvers = c.allowed
	if c.shell && c.allowed.everyone() && (!c.autoShell || !c.autoShellExposed) {
		_ = f.Get("allow_shell").Errorf(`with allow_shell and allowed_users "*", strangers would approve their own commands`).
			WithHint("list who may approve them in approval_users")
	}
}

// refuseOthers names the keys of PraisonAI's channels that ask for something that this bot does not do.
func refuseOthers(f *yamldoc.Fields) {
	f.Accept("max_inbound_media_bytes") // no media is fetched
	refuseEnabled(f, "a reply is sent when it is whole", "streaming")
	refuseEnabled(f, "the bot reads and writes text", "stt", "voice", "tts")
	f.Refuse("use group_policy", "mention_required", "allow_silence", "silence_token")
	f.Refuse("route by dm, group, channel and default under routing", "bindings")
	f.Refuse("a reply or a schedule goes to the chat that asked for it", "home_channel", "aliases")
	f.Refuse("messages are always stored, and replies always retried", "outbound_resilience", "delivery")
	f.Refuse("approvals are buttons in the chat, or in approval_channel", "approval_webhook_url", "approval_http_host", "approval_http_port")
	f.Refuse("list approval_users", "owner_user_id")
	f.Refuse("the commands and the platforms are built in", "commands", "adapter")
}
