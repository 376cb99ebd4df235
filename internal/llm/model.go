// Package llm talks to language models: providers, wire formats and retries.
// Its callers see one Model and one Message, whichever API is behind them.
package llm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"praison/internal/fault"
	"praison/internal/tools"
)

// Model answers a conversation. Retries, limits and budgets are Models that wrap another.
type Model interface {
	// Complete returns a whole, usable reply or an error: never half a reply, and never an empty one.
	// It does not change the request. Errors carry a fault status and say how to fix the cause.
	Complete(ctx context.Context, request *Request) (*Reply, error)
}

// Errors that callers act on, found with errors.Is.
var (
	ErrTooLong = errors.New("the conversation is too long for the model") // shrink it and try again
	ErrFatal   = fault.ErrFatal                                           // a bad key, no quota, an unknown model, a spent budget
	ErrGaveUp  = errors.New("the model failed at each attempt")           // in a way that may pass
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
	Images []tools.Image   `json:"images,omitempty"`
	Calls  []Call          `json:"calls,omitempty"`
	CallID string          `json:"call_id,omitempty"` // the call that a Tool message answers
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

// Request is a conversation to go on with.
type Request struct {
	Messages   []Message
	Tools      []ToolSpec
	ToolChoice string // "" (the model's choice), "required", "none" or a tool's name
	// Schema asks for an answer in JSON. The model adapts it to the provider's structured output, where there is one,
	// and undoes that in the reply. The caller states the schema in the prompt and validates the answer.
	Schema json.RawMessage

	OnText   func(delta string)   // if set, gets the text as it streams, for display only
	OnNotice func(message string) // if set, hears of each wait, retry and fallback; text streamed before it is void
	OnWaste  func(usage Usage)    // if set, hears what a Complete that returns an error has used, if anything
}

// Reply is the model's next message.
type Reply struct {
	Message Message `json:"message"`
	Model   string  `json:"model,omitempty"` // the one that answered
	Usage   Usage   `json:"usage,omitzero"`  // attempts that failed on the way included
}

// Usage is what requests consumed.
type Usage struct {
	Input     int     `json:"input_tokens"` // cached ones included
	Output    int     `json:"output_tokens"`
	Cached    int     `json:"cached_tokens,omitempty"`
	Cost      float64 `json:"cost_usd,omitempty"`
	Unpriced  bool    `json:"unpriced,omitempty"`  // Cost leaves out a model whose price is unknown
	Estimated bool    `json:"estimated,omitempty"` // a server reported no counts, so they were judged from lengths
}

// Add counts more in.
func (u *Usage) Add(more Usage) {
	u.Input += more.Input
	u.Output += more.Output
	u.Cached += more.Cached
	u.Cost += more.Cost
	u.Unpriced = u.Unpriced || more.Unpriced
	u.Estimated = u.Estimated || more.Estimated
}

// Spec is a model as a recipe names it. A zero field is not sent.
type Spec struct {
	Model           string // provider/name, or a bare name; empty is the user's default
	Temperature     *float64
	TopP            *float64
	MaxTokens       int
	ReasoningEffort string
	BaseURL         string // the recipe's own server; it gets APIKey or no key, never a provider's
	APIKey          string // may hold ${VAR}
	Fallback        []Spec
}

// wasted reports the usage behind an error, and returns that error.
func (r *Request) wasted(usage Usage, err error) error {
	if err != nil && usage != (Usage{}) && r.OnWaste != nil {
		r.OnWaste(usage)
	}
	return err
}

func (r *Request) notify(format string, args ...any) {
	if r.OnNotice != nil {
		r.OnNotice(fmt.Sprintf(format, args...))
	}
}
