package lua

import "praison/internal/fault"

// readOnlyKey holds, in a call's context, the name of the tool that declared @readonly.
type readOnlyKey struct{}

// readOnlyTool returns that name, or "" if the call may change things.
func (c *call) readOnlyTool() string {
	name, _ := c.ctx.Value(readOnlyKey{}).(string)
	return name
}

// mayChange returns an error if the call's tool has declared that it only reads.
func (c *call) mayChange(action string) error {
	if name := c.readOnlyTool(); name != "" {
		return fault.New(fault.Denied, "%s is declared @readonly, so it cannot %s", name, action).
			WithHint("remove the declaration, or move the change to another tool")
	}
	return nil
}
