package llm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"praison/internal/guard"
	"praison/internal/llm/wire"
)

// Original is what a reused reply took when the model wrote it.
type Original struct {
	Usage   Usage   `json:"usage"`
	Seconds float64 `json:"seconds"`
}

// CacheEntry names a reply in the reply cache.
type CacheEntry struct {
	Key    string `json:"key"`              // the digest of its request
	Number int    `json:"number,omitempty"` // among the identical requests of a run, from 0
	Row    string `json:"row,omitempty"`    // the key of the row that asked
	Model  string `json:"model"`            // the digest of the server, the model and its parameters
}

// Identity returns a function that gives a request as the spec's first model would get it: address, headers and body.
// It leaves out what differs between equal requests: credentials, the ids of calls, the provider's own fields,
// the marks for its prompt cache, and what this process has learnt that the server refuses.
func (p *Pool) Identity(spec Spec, env *guard.Env) (func(*Request) string, error) {
	e, err := p.resolve(spec, env)
	if err != nil {
		return nil, err
	}
	c := &client{endpoint: e, learnt: new(learnt), spec: spec}
	c.refused.Store(uint32(wire.Breakpoints))
	server := e.Address + "?" + e.base.RawQuery
	for _, name := range slices.Sorted(maps.Keys(e.headers)) { // a gateway may choose the model by a header
		if name != "Authorization" && !guard.SecretName(name) && !strings.HasPrefix(name, "Openai-") {
			server += "\n" + name + ": " + e.headers.Get(name)
		}
	}
	server = env.Redact(server)
	return func(request *Request) string {
		plain := *request
		plain.Messages = withPlainIDs(request.Messages)
		plain.Shared = nil
		plain.Chat = false
		a := c.prepare(&plain)
		path, body := a.format.Encode(a.request)
		return server + "\n" + path + "\n" + string(body)
	}, nil
}

// withPlainIDs returns a conversation whose calls are numbered, without the provider's own fields.
func withPlainIDs(messages []Message) []Message {
	messages, ids := slices.Clone(messages), map[string]string{}
	for i := range messages {
		m := &messages[i]
		m.Extra, m.Calls, m.CallID = nil, slices.Clone(m.Calls), ids[m.CallID]
		for j, call := range m.Calls {
			ids[call.ID] = wire.ShortID(fmt.Sprint(i, j))
			m.Calls[j].ID, m.Calls[j].Extra = ids[call.ID], nil
		}
	}
	return messages
}
