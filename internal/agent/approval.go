package agent

import (
	"context"
	"encoding/json"
	"slices"

	"praison/internal/fault"
	"praison/internal/tools"
)

// Approval has a person allow some of an agent's calls. They are asked before the call is journaled as begun,
// so a run can wait for days and then make it.
type Approval struct {
	Needed func(*tools.Tool) bool
	Ask    func(ctx context.Context, tool *tools.Tool, args json.RawMessage) (bool, error)
}

// approval returns the agent's Approval if a call of the tool needs it. The loop's own tools and unknown ones change nothing.
func (c *conversation) approval(tool *tools.Tool) *Approval {
	if a := c.agent.Approval; a != nil && slices.Contains(c.offered, tool) && a.Needed(tool) {
		return a
	}
	return nil
}

// approved returns the tool to call once a person has decided, so that nobody is asked twice.
// If the answer is no, that tool only refuses.
func (l *Loop) approved(ctx context.Context, call ToolCall) (*tools.Tool, error) {
	if call.Approval == nil {
		return call.Tool, nil
	}
	tool := *call.Tool
	if tool.NeedsApproval = l.Tools.Approve != nil; tool.NeedsApproval { // a chat asks its own approvers
		return &tool, nil
	}
	checker, err := tool.Checker()
	if err != nil {
		return nil, err
	}
	args, mismatch := checker.Arguments(json.RawMessage(call.Args))
	if mismatch != nil {
		return call.Tool, nil //nolint:nilerr // the pipeline refuses these arguments, so there is nothing to allow
	}
	yes, err := call.Approval.Ask(ctx, &tool, args)
	if !yes {
		tool.Ready, tool.Effects, tool.Guarded = nil, 0, true
		tool.Call = func(context.Context, *tools.Run, json.RawMessage) (tools.Result, error) {
			return tools.Result{}, fault.New(fault.Denied, "the user did not approve this call").WithHint("do not try it again")
		}
	}
	return &tool, err
}
