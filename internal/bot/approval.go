package bot

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/tools"
)

const (
	approvalPrefix = "approval:"
	// maxShown is how many bytes of a call an approver is asked to read.
	maxShown = 12 << 10
)

// shellAsks says why a command in a chat of some kind needs approval, or is "" if it needs none.
func (c *channel) shellAsks(kind Kind) string {
	switch {
	case !c.shell || !c.autoShell:
		return "auto_approve_shell is not set"
	case c.autoShellExposed:
		return ""
	case c.bot.config.Gateway.exposed():
		return "the gateway's host is not loopback"
	case c.exposedBecause != "":
		return c.exposedBecause
	case kind != Direct:
		return "the chat is a group"
	}
	return ""
}

// approveCall stands before every call of the turn, also those that other tools, agents and recipes make.
func (t *turn) approveCall(ctx context.Context, tool *tools.Tool, args json.RawMessage) error {
	asks := tool.NeedsApproval || !t.agent().autoApprove && !tool.Has(tools.Asks) ||
		tool.Source == tools.FromBuiltin && tool.Has(tools.Delegates|tools.Instructs) ||
		runsCommands(tool) && t.shellAsks(t.Kind) != ""
	if !asks {
		return nil
	}
	action := tool.Name + " " + tools.Readable(args)
	if len(action) > maxShown && (runsCommands(tool) || tool.Has(tools.Instructs)) { // what is not shown could be the harmful part
		return fault.New(fault.Denied, "the call is too long to be shown for approval").WithHint("keep it under %d bytes", maxShown)
	} else if len(action) > maxShown {
		action = fmt.Sprintf("%s\n[%d more bytes are not shown]", tools.Clip(action, maxShown), len(action)-maxShown)
	}
	allowed, err := t.Approve(ctx, action)
	if err == nil && !allowed {
		return fault.New(fault.Denied, "this call was not approved").WithHint("do not try it again unless the user asks")
	}
	return err
}

// Approve implements guard.User: it posts the action with two buttons, and waits for an approver's press.
func (t *turn) Approve(ctx context.Context, action string) (bool, error) {
	id, decision := rand.Text(), make(chan bool, 1)
	t.mu.Lock()
	t.approvals[id] = decision
	t.mu.Unlock()
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.approvals, id)
	}()
	location, heading := t.Location, "Approve this call?"
	if t.approvalChat != "" && t.approvalChat != t.Chat {
		location = Location{Chat: t.approvalChat}
		heading = fmt.Sprintf("Approve this call for user `%s` in chat `%s`?", t.From.ID, t.Chat)
	}
	// No line of an action is a fence, since its arguments are quoted.
	request := reply{location, t.platform.Render(heading + "\n```\n" + t.bot.box.Env.Redact(action) + "\n```"),
		[]Button{{"Approve", approvalPrefix + id + ":yes"}, {"Deny", approvalPrefix + id + ":no"}}}
	for i := range request.Parts {
		if err := t.send(ctx, request.post(id, i), time.Time{}); err != nil {
			return false, fault.New(fault.Denied, "the call needs approval, which could not be asked for: %v", err)
		}
	}
	select {
	case allowed := <-decision:
		return allowed, nil
	case <-time.After(t.approvalTimeout):
		t.info("chat %s: nobody answered in %s, so a call is denied", t.Chat, t.approvalTimeout)
		return false, nil
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
}

// decide passes a press on to the call that waits for it, and returns what the presser is told. The caller holds c.mu.
func (c *channel) decide(press *pending) string {
	id, verdict, _ := strings.Cut(strings.TrimPrefix(press.Press, approvalPrefix), ":")
	decision := c.approvals[id]
	switch {
	case !c.approvers.has(press.From):
		return "You are not among those who can approve calls."
	case decision == nil:
		return "That request is no longer open."
	}
	delete(c.approvals, id)
	decision <- verdict == "yes"
	outcome := "Denied"
	if verdict == "yes" {
		outcome = "Approved"
	}
	c.info("user %s %s a call", press.From.ID, strings.ToLower(outcome))
	return outcome + "."
}

// Ask implements guard.User.
func (t *turn) Ask(context.Context, string, []string) (string, error) { return "", guard.ErrLater }

// Present implements guard.User.
func (t *turn) Present() bool { return true }

// Notify implements guard.User. Warnings are for the owner, not for the chat.
func (t *turn) Notify(message string) { t.Warn(message) }

// AsksApproval reports whether a post waits for an approver.
func (p Post) AsksApproval() bool {
	return len(p.Buttons) > 0 && strings.HasPrefix(p.Buttons[0].Data, approvalPrefix)
}
