package wire

import (
	"encoding/json"

	"praison/internal/tools"
)

// Role is who speaks.
type Role string

// The roles.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one turn. Its JSON form is stored in journals, recordings and chat histories.
type Message struct {
	Role   Role            `json:"role"`
	Text   string          `json:"text,omitempty"`
	Images []tools.Image   `json:"images,omitempty"` // each with `mime`, and `data` in base64
	Calls  []Call          `json:"calls,omitempty"`
	CallID string          `json:"call_id,omitempty"` // the call that a tool's message answers
	Extra  json.RawMessage `json:"extra,omitempty"`   // a provider's own fields, which go back to it unread
}

// Call is a model's request to run a tool.
type Call struct {
	ID    string          `json:"id"` // never empty; one that we make up is the same for the same conversation
	Name  string          `json:"name"`
	Args  string          `json:"args"` // as the model wrote them, so perhaps not JSON
	Extra json.RawMessage `json:"extra,omitempty"`
}

// ToolSpec is a tool as the model sees it.
type ToolSpec struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema"`
}

// Usage is what requests consumed.
type Usage struct {
	Input       int     `json:"input_tokens"`                 // cached ones included
	Output      int     `json:"output_tokens"`                // what the model wrote
	Cached      int     `json:"cached_tokens,omitempty"`      // input that was read from the provider's prompt cache
	CacheWrites int     `json:"cache_write_tokens,omitempty"` // input that went into the provider's prompt cache
	Cost        float64 `json:"cost_usd,omitempty"`           // in dollars
	Saved       float64 `json:"cache_saved_usd,omitempty"`    // by the prompt cache; negative while its writes cost more than its reads saved
	Unpriced    bool    `json:"unpriced,omitempty"`           // the cost leaves out a model whose price is unknown
	Estimated   bool    `json:"estimated,omitempty"`          // a server reported no counts, so they were judged from lengths
	Deferred    bool    `json:"deferred,omitempty"`           // a reply came from a provider's batch service
}

// Add counts more in.
func (u *Usage) Add(more Usage) {
	u.Input += more.Input
	u.Output += more.Output
	u.Cached += more.Cached
	u.CacheWrites += more.CacheWrites
	u.Cost += more.Cost
	u.Saved += more.Saved
	u.Unpriced = u.Unpriced || more.Unpriced
	u.Estimated = u.Estimated || more.Estimated
	u.Deferred = u.Deferred || more.Deferred
}
