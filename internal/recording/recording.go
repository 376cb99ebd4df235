// Package recording keeps a run's prompts and replies in a file that is stable enough to commit, and plays them back.
// A recording is a view of the run's journal: some of its events, without times and in the order of the recipe.
package recording

import "encoding/json"

// Header is the data of a recording's first event.
type Header struct {
	ProducedBy string            `json:"produced_by"`        // the models that wrote the replies
	Builtins   map[string]string `json:"builtins,omitempty"` // the date variables that the run used
	MCPTools   MCPTools          `json:"mcp_tools,omitempty"`
}

// exchange is the data of a journal.Exchange event.
type exchange struct {
	Request json.RawMessage `json:"request"`
	Reply   json.RawMessage `json:"reply,omitempty"`
}
