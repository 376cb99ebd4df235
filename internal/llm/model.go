// Package llm talks to language models: providers, wire formats and retries.
// Its callers see one Model and one Message, whichever API is behind them. Each API is a subpackage that implements wire.Format.
package llm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"praison/internal/fault"
	"praison/internal/llm/wire"
)

// Model answers a conversation. Retries, limits and budgets are Models that wrap another.
type Model interface {
	// Complete returns a whole, usable reply or an error: never half a reply, and never an empty one.
	// It does not change the request. Errors carry a fault status and say how to fix the cause.
	Complete(ctx context.Context, request *Request) (*Reply, error)
}

// ErrNoTools is the ErrFatal of a model that was offered tools and cannot call any.
var ErrNoTools error = &failure{text: "the model cannot call tools", kind: ErrFatal}

// Errors that callers act on, found with errors.Is.
var (
	ErrTooLong = errors.New("the conversation is too long for the model") // shrink it and try again
	ErrFatal   = fault.ErrFatal                                           // a bad key, no quota, an unknown model, a spent budget
	ErrGaveUp  = errors.New("the model failed at each attempt")           // in a way that may pass
)

// The parts of a conversation, which the wire formats share.
type (
	Role     = wire.Role
	Message  = wire.Message
	Call     = wire.Call
	ToolSpec = wire.ToolSpec
	Usage    = wire.Usage
)

// The roles.
const (
	System    = wire.System
	User      = wire.User
	Assistant = wire.Assistant
	Tool      = wire.Tool
)

// Request is a conversation to go on with.
type Request struct {
	Messages   []Message
	Tools      []ToolSpec
	ToolChoice string // "" (the model's choice), "required", "none" or a tool's name
	// Schema asks for an answer in JSON. The model adapts it to the provider's structured output, where there is one,
	// and undoes that in the reply. The caller states the schema in the prompt and validates the answer.
	Schema json.RawMessage
	// Summary marks a request to sum up a conversation. It is none of its rounds, so recordings and test cases have no reply for it.
	Summary bool
	Live    bool // it is of use only now, so it never goes to a batch service

	// These two only steer the provider's prompt cache. They never change what the model reads.
	Shared []Prefix // the starts of the prompt that other conversations have too, shortest first
	Chat   bool     // a person's next message is likely to follow

	OnText   func(delta string)   // if set, gets the text as it streams, for display only
	OnNotice func(message string) // if set, hears of each wait, retry and fallback; text streamed before it is void
	OnWaste  func(usage Usage)    // if set, hears what a Complete that returns an error has used, if anything

	onBegun  func()  // if set, is called whenever the model has written more
	ticket   *ticket // set if its answer may come from a batch service
	prompted bool    // its last message is a failure's prompt
}

// Prefix is the start of a prompt, up to the end of Text in its first message of a role.
type Prefix struct {
	Role Role
	Text string
}

// Reply is the model's next message.
type Reply struct {
	Message  Message `json:"message"`
	Model    string  `json:"model,omitempty"` // the one that answered
	Provider string  `json:"provider,omitempty"`
	Usage    Usage   `json:"usage,omitzero"` // attempts that failed on the way included

	Fallback bool        `json:"-"`                     // another model answered than the first
	Cache    *CacheEntry `json:"cache,omitempty"`       // set if the reply cache was asked
	Reused   *Original   `json:"reused,omitempty"`      // set if the cache answered; it has the original `usage` and `seconds`, and this reply has no usage
	Read     int         `json:"read_tokens,omitempty"` // the size of the request, as the server counted it
	Room     int         `json:"room_tokens,omitempty"` // the size that a request to this model may have, if that is known
}

// Spec is a model as a recipe names it. A zero field is not sent.
type Spec struct {
	Model           string // provider/name, or a bare name; empty is the user's default
	Temperature     *float64
	TopP            *float64
	MaxTokens       int
	ReasoningEffort string
	ExtraBody       string // a JSON object, merged into the body of each request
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
