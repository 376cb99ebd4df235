package bot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// access says who may do what on a channel.
type access struct {
	allowed, blocked, approvers, admins users

	groups       []string // the only ones that the bot listens in, if any
	allowedBy    string   // the variable that lists the allowed, if the file does not
	userCommands []string // those open to all, where there are admins
	groupPolicy  string   // empty unless the file gives one
	approvalChat string
	perMinute    int // messages from one user; 0 is no limit
}

// users is a list of ids and aliases in lower case.
type users []string

func (u users) everyone() bool { return slices.Contains(u, "*") }

func (u users) has(sender Sender) bool {
	listed := func(name string) bool { return slices.Contains(u, strings.ToLower(name)) }
	return u.everyone() || listed(sender.ID) || slices.ContainsFunc(sender.Aliases, listed)
}

func (a *access) admits(sender Sender) bool { return a.allowed.has(sender) && !a.blocked.has(sender) }

// addressed reports whether a message speaks to the bot itself.
func addressed(m Message) bool {
	return m.Kind == Direct || m.Mentioned || m.Press != "" || commandOf(m) != ""
}

// listensIn applies allowed_channels.
func (c *channel) listensIn(location Location) bool {
	if location.Kind == Direct || len(c.groups) == 0 {
		return true
	}
	old, moved := c.oldIDs.Load(location.Chat)
	return slices.Contains(c.groups, strings.ToLower(cmp.Or(location.Parent, location.Chat))) || moved && slices.Contains(c.groups, old.(string))
}

// hears applies the group policy.
func (c *channel) hears(m Message) bool {
	switch {
	case !c.listensIn(m.Location) && !strings.HasPrefix(m.Press, approvalPrefix): // approval_channel need not be listed
		return false
	case m.Kind == Direct || c.groupPolicy == respondAll:
		return true
	case c.groupPolicy == commandOnly:
		return m.Press != "" || commandOf(m) != ""
	}
	return addressed(m)
}

// mayUse reports whether a command is open to a user.
func (a *access) mayUse(sender Sender, command string) bool {
	return len(a.admins) == 0 || a.admins.has(sender) || slices.Contains([]string{"help", "start", "whoami", "ask"}, command) ||
		slices.Contains(a.userCommands, command) || slices.Contains(a.userCommands, "/"+command)
}

// filter decides what becomes of a message before it is stored. A notice is the whole reply, and no model sees the message.
func (c *channel) filter(m Message) (notice string, heard bool) {
	switch {
	case m.MovedFrom != "":
		return "", true
	case !c.hears(m) || c.blocked.has(m.From):
		return "", false
	case strings.HasPrefix(m.Press, approvalPrefix) && c.approvers.has(m.From):
		return "", true
	case !c.admits(m.From):
		if !addressed(m) || !c.notices.allow(m, 1) {
			return "", false
		}
		fix := fmt.Sprintf("add %s to allowed_users of the channel %s in %s", m.From.ID, c.Name, c.bot.config.Recipe.File)
		if c.allowedBy != "" {
			fix = "start the bot with " + c.allowedBy + "=" + strings.Join(append(slices.Clone(c.allowed), m.From.ID), ",")
		}
		c.Warn(fmt.Sprintf("user %s (%.60q) is not allowed; to let them in, %s", m.From.ID, m.From.Name, fix))
		return fmt.Sprintf("You are not allowed to use this bot. Your id is `%s`: ask its owner to add it.", m.From.ID), true
	case m.Press != "" || commandOf(m) == "stop" && !m.Edited:
		return "", true
	case c.perMinute > 0 && !c.arrivals.allow(m, c.perMinute):
		return fmt.Sprintf("The limit is %d messages a minute, and those over it are not answered.", c.perMinute), c.notices.allow(m, 1)
	case m.Edited: // to answer it again would repeat what the first answer did
		return "I do not read edits. Send the new text as a message.", true
	case c.waiting(c.address(m.Location)) >= maxWaiting:
		return fmt.Sprintf("%d messages are waiting here, and more are not answered.", maxWaiting), c.notices.allow(m, 1)
	}
	return "", true
}

// throttle counts what each user sends in a minute. It is not safe for concurrent use.
type throttle struct {
	users map[string]*allowance
	swept time.Time
}

type allowance struct {
	*rate.Limiter
	last string // the id of the last message that was let through, which does not count again
}

func (t *throttle) allow(m Message, perMinute int) bool {
	if t.users == nil {
		t.users = map[string]*allowance{}
	}
	if time.Since(t.swept) > time.Minute {
		t.swept = time.Now()
		maps.DeleteFunc(t.users, func(_ string, a *allowance) bool { return a.Tokens() >= float64(a.Burst()) })
	}
	a := t.users[m.From.ID]
	if a == nil {
		a = &allowance{Limiter: rate.NewLimiter(rate.Limit(perMinute)/60, perMinute)}
		t.users[m.From.ID] = a
	}
	if (m.ID == "" || m.ID != a.last) && !a.Allow() {
		return false
	}
	a.last = m.ID
	return true
}
