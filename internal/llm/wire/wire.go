// Package wire is what a wire format implements, and the parts that every format is built from.
// A format knows one API's bytes. It does not know addresses, retries or prices, which belong to package llm.
package wire

import (
	"encoding/json"
	"io"
	"net/http"

	"github.com/tidwall/gjson"
)

// Format is one API: its authentication, request, stream, usage and errors. It keeps no state.
type Format interface {
	// Authorize adds the key, which may be empty, and any other header that the API demands.
	Authorize(header http.Header, key string)
	// Encode returns the body, and its path below the provider's address. The same request gives the same bytes.
	Encode(request *Request) (path string, body []byte)
	// Read fills the draft from a successful response, as far as that goes. It returns nil only once the draft has
	// a Finish. Its error is an *Error that the server sent, a Malformed, or the reader's own.
	Read(body io.Reader, request *Request, draft *Draft) error
	// Explain says what an error means.
	Explain(err *Error) Problem
	// Refused returns the feature of the body that an error objects to, or 0.
	Refused(err *Error, body []byte) Feature
}

// Request is all that goes into one attempt. A zero field is not sent.
type Request struct {
	Model      string // as the server knows it
	Owner      string // tells this model's Extra fields from another's
	Messages   []Message
	Tools      []ToolSpec
	ToolChoice string // "required", "none" or a tool's name
	Output     *Output

	Temperature, TopP *float64
	MaxTokens         int
	ReasoningEffort   string
	ExtraBody         string // a JSON object, merged into the body
	Cache             Cache

	Refused Feature // all that this server does not take
}

// Feature is a part of a request that some servers refuse, and that a request can do without. Features form a bit set.
type Feature uint32

// The features. A format looks at the first four itself; the others are taken out of a request before it gets that.
const (
	StreamUsage      Feature = 1 << iota // asking for the usage of a stream
	MaxTokens                            // the older name of the limit on output
	Reasoning                            // returning the model's reasoning to it
	AdaptiveThinking                     // Claude's choice of how long to think, which older models take as a number of tokens
	ChatCompletions
	ToolChoice
	OutputFormat
	Temperature
	TopP
	DefaultLimit // a limit on output that the user did not set
	ToolImages
	Breakpoints
)

// May reports whether the request may use a feature.
func (r *Request) May(feature Feature) bool { return r.Refused&feature == 0 }

// Keep makes an Extra of a model's own fields. It names their owner, because after a fallback or a resume
// another model may get the conversation, and would refuse them.
func (r *Request) Keep(fields string) json.RawMessage {
	return new(Body).Raw(`{"for":`).Str(r.Owner).Raw(`,"fields":`).Raw(fields).Raw("}").Bytes
}

// Kept returns the fields of an Extra, if they are this model's.
func (r *Request) Kept(extra json.RawMessage) string {
	if len(extra) == 0 || gjson.GetBytes(extra, "for").Str != r.Owner {
		return ""
	}
	return gjson.GetBytes(extra, "fields").Raw
}
