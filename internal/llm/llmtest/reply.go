package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Reply is what the stand-in answers. The YAML names are those of a script.
type Reply struct {
	Text   string `yaml:"text"`   // the answer or, with Status, the error's message
	Calls  []Call `yaml:"calls"`  // tools to call
	Finish string `yaml:"finish"` // a finish reason other than the usual: length, content_filter
	Usage  *Usage `yaml:"usage"`  // default: a token for every four bytes of the request, and one of output
	// Reasoning is sent as reasoning_content, as an encrypted reasoning item, or as a signed thinking block.
	Reasoning string `yaml:"reasoning"`

	Delay time.Duration `yaml:"delay"` // before the first byte
	Hang  bool          `yaml:"hang"`  // send Body, if any, then nothing until the client leaves
	Reset bool          `yaml:"reset"` // send Body, if any, then drop the connection

	Status  int               `yaml:"status"`
	Code    string            `yaml:"code"` // with Status, the error's code
	Headers map[string]string `yaml:"headers"`
	Body    string            `yaml:"body"` // sent as it is, in place of all the above

	refuse string
}

// Call is a call of a tool.
type Call struct {
	ID   string // default: call_ and the call's number in the conversation, from 0
	Name string // default: the first tool offered
	Args string // default: {}. $N becomes the call's number
}

// Usage is the token counts to report.
type Usage struct {
	Input, Output   int
	Cached, Written int    // the parts of Input that were read from the prompt cache and written to it
	Tier            string // the service tier, if not the standard one
}

// Rounds asks for rounds rounds of calls calls, then answers "done". It keeps no state, so one server can serve
// any number of runs. In args, $N becomes the call's number. An empty tool is the first one offered.
// A request whose tool_choice demands a call gets that call.
func Rounds(rounds, calls int, tool, args string) Func {
	reply := Reply{Calls: make([]Call, calls)}
	for i := range reply.Calls {
		reply.Calls[i] = Call{Name: tool, Args: args}
	}
	return func(request *Request) Reply {
		if request.Forced != "" {
			return Reply{Calls: []Call{{Name: request.Forced, Args: args}}}
		}
		if len(request.Tools) == 0 || request.Round() >= rounds {
			return Reply{Text: "done"}
		}
		return reply
	}
}

// Always gives the same reply to every request.
func Always(reply Reply) Func { return func(*Request) Reply { return reply } }

// Latency delays each of f's replies.
func Latency(delay time.Duration, f Func) Func {
	return func(request *Request) Reply {
		reply := f(request)
		reply.Delay += delay
		return reply
	}
}

type object = map[string]any

func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// eventStream is server-sent events that are named for their type.
type eventStream []byte

func (s *eventStream) emit(kind string, event object) {
	event["type"] = kind
	*s = fmt.Appendf(*s, "event: %s\ndata: %s\n\n", kind, encode(event))
}

func (r Reply) render(request *Request) []byte {
	switch {
	case r.Body != "" || r.Hang || r.Reset:
		return []byte(r.Body)
	case r.Status >= http.StatusBadRequest:
		if r.Text == "" {
			r.Text = http.StatusText(r.Status)
		}
		if request.Claude {
			return encode(object{"type": "error", "error": object{"type": cmp.Or(r.Code, "invalid_request_error"), "message": r.Text}})
		}
		return encode(object{"error": object{"message": r.Text, "code": r.Code}})
	}
	if r.Usage == nil {
		r.Usage = &Usage{Input: len(request.Body) / 4, Output: 1}
	}
	r.Calls = number(r.Calls, request)
	if request.Claude {
		return r.renderMessages(request)
	}
	if request.Responses {
		return r.renderResponses(request)
	}
	return r.renderChat(request)
}

// number fills in the defaults of calls.
func number(calls []Call, request *Request) []Call {
	earlier := 0
	for _, message := range request.Messages {
		earlier += len(message.Calls)
	}
	filled := make([]Call, len(calls))
	for i, call := range calls {
		n := strconv.Itoa(earlier + i)
		if call.ID == "" {
			call.ID = "call_" + n
		}
		if call.Name == "" && len(request.Tools) > 0 {
			call.Name = request.Tools[0]
		}
		if call.Args == "" {
			call.Args = "{}"
		}
		call.Args = strings.ReplaceAll(call.Args, "$N", n)
		filled[i] = call
	}
	return filled
}
