package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"praison/internal/llm/openai"
	"praison/internal/llm/wire"
)

// reply reads Chat Completions, as the many servers that imitate it really send it.
type reply struct {
	*wire.Draft
	request *wire.Request
	byIndex map[int64]*wire.DraftCall
	byID    map[string]*wire.DraftCall

	// What must go back with the message.
	reasoning    map[string][]byte // by the field that it came in
	details      []*reasoningDetail
	extraContent string
}

// Read reads a stream of chunks, or a whole reply.
func (Format) Read(body io.Reader, request *wire.Request, draft *wire.Draft) error {
	r := &reply{Draft: draft, request: request}
	err := openai.Read(body, draft, r.chunk)
	draft.Extra = r.fields()
	return err
}

func (r *reply) chunk(chunk gjson.Result, whole bool) error {
	var choice gjson.Result
	for key, value := range chunk.ForEach {
		switch key.Str {
		case "choices":
			choice = value.Get("0")
		case "usage":
			if value.IsObject() {
				openai.ReadUsage(value, r.Draft)
			}
		case "x_groq":
			if usage := value.Get("usage"); usage.IsObject() {
				openai.ReadUsage(usage, r.Draft)
			}
			if value.Get("error").Str != "" {
				return openai.StreamError(value)
			}
		case "service_tier":
			r.Tier = cmp.Or(value.Str, r.Tier)
		case "system_fingerprint":
			r.Fingerprint = value.Str
		case "error", "object":
			if key.Str == "error" && (value.IsObject() || value.Str != "") || value.Str == "error" {
				return openai.StreamError(chunk)
			}
		}
	}
	for key, value := range choice.ForEach {
		switch key.Str {
		case "delta":
			r.delta(value, false)
		case "message":
			if whole || !choice.Get("delta").Exists() { // beside a delta it repeats what has come
				r.delta(value, true)
			}
		case "finish_reason":
			if r.Finish == "" || r.Finish == "stop" || r.Finish == "tool_calls" { // a bad end is not undone by a later one
				r.Finish = cmp.Or(value.Str, r.Finish)
			}
		case "error":
			if value.IsObject() {
				return openai.StreamError(choice)
			}
		}
	}
	if whole && !choice.Exists() {
		return wire.Malformed("sent no reply: " + chunk.Raw)
	}
	if whole {
		r.Finish = cmp.Or(r.Finish, "stop") // that the JSON is whole shows that nothing was lost
	}
	return nil
}

func (r *reply) delta(delta gjson.Result, whole bool) {
	for key, value := range delta.ForEach {
		if value.Type == gjson.Null {
			continue
		}
		switch key.Str {
		case "content":
			r.content(value)
		case "refusal":
			r.Refusal.WriteString(value.Str)
		case "tool_calls":
			var previous *wire.DraftCall
			for _, part := range value.ForEach {
				previous = r.call(part, previous, whole)
			}
		case "reasoning", "reasoning_content":
			r.think(key.Str, value.Str)
		case "reasoning_details":
			for _, part := range value.ForEach {
				r.detail(part, whole)
			}
		case "extra_content":
			r.extraContent = value.Raw
		}
	}
}

func (r *reply) think(field, text string) {
	if r.reasoning == nil {
		r.reasoning = map[string][]byte{}
	}
	r.reasoning[field] = append(r.reasoning[field], text...)
	r.Count(len(text))
}

func (r *reply) content(content gjson.Result) {
	if !content.IsArray() {
		r.AddText(content.Str)
		return
	}
	for _, part := range content.ForEach { // Mistral's reasoning models mix text with thinking
		switch part.Get("type").Str {
		case "text":
			r.AddText(part.Get("text").Str)
		case thinking:
			for _, piece := range part.Get(thinking).ForEach {
				r.think(thinking, piece.Get("text").Str)
			}
		case "refusal":
			r.Refusal.WriteString(part.Get("refusal").Str)
		}
	}
}

// call adds a piece of a tool call, and returns that call. Previous is the one before it in the same chunk.
// Neither the index nor the id can be relied on to be there, or to differ between calls.
func (r *reply) call(part gjson.Result, previous *wire.DraftCall, whole bool) *wire.DraftCall {
	id, index, function := part.Get("id").String(), part.Get("index"), part.Get("function")
	name, value := function.Get("name").Str, function.Get("arguments")
	args := value.Str
	if value.Type == gjson.JSON {
		args = value.Raw
	}
	var call *wire.DraftCall
	if index.Type == gjson.Number {
		call = r.byIndex[index.Int()]
	} else if len(r.Calls) > 0 {
		call = r.Calls[len(r.Calls)-1]
	}
	if known := r.byID[id]; known != nil && name == "" && (call == nil || call.ID != id) {
		call = known
	}
	if whole || call == nil || name != "" && call.Name != "" && (call == previous || endsBefore(call, id, name, args)) {
		call = &wire.DraftCall{}
		r.Calls = append(r.Calls, call)
	}
	if r.byID == nil {
		r.byID, r.byIndex = map[string]*wire.DraftCall{}, map[int64]*wire.DraftCall{}
	}
	if index.Type == gjson.Number {
		r.byIndex[index.Int()] = call
	}
	if call.ID == "" && id != "" {
		call.ID, r.byID[id] = id, call
	}
	call.Name = cmp.Or(call.Name, name)
	if string(call.Args) == "{}" && strings.HasPrefix(args, "{") { // a placeholder that came with the name
		call.Args = nil
	}
	call.Args = append(call.Args, args...)
	r.Count(len(name) + len(args))
	if extra := part.Get("extra_content"); extra.IsObject() {
		call.Extra = r.request.Keep(extra.Raw)
	}
	return call
}

// endsBefore reports whether a piece that has a name starts another call. Some servers repeat the name in each piece.
func endsBefore(c *wire.DraftCall, id, name, args string) bool {
	if name != c.Name || id != "" && c.ID != "" && id != c.ID {
		return true
	}
	if starts := strings.HasPrefix(strings.TrimSpace(args), "{") || args == "" && id == ""; !starts {
		return false
	}
	return bytes.HasSuffix(bytes.TrimSpace(c.Args), []byte("}")) && gjson.ValidBytes(c.Args)
}

// reasoningDetail is an item of OpenRouter's reasoning_details. A signed one is valid only with its text in one piece.
type reasoningDetail struct {
	kind, index string
	fields      map[string]json.RawMessage
	textKey     string
	text        []byte
}

func (r *reply) detail(part gjson.Result, whole bool) {
	kind, index := part.Get("type").Str, part.Get("index").Raw
	textKey := map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}[kind]
	n := len(r.details)
	if whole || n == 0 || textKey == "" || r.details[n-1].kind != kind || r.details[n-1].index != index ||
		len(r.details[n-1].fields["signature"]) > len(`null`) && part.Get(textKey).Str != "" {
		r.details = append(r.details, &reasoningDetail{kind: kind, index: index, textKey: textKey, fields: map[string]json.RawMessage{}})
	}
	detail := r.details[len(r.details)-1]
	for key, value := range part.ForEach {
		if key.Str == textKey {
			detail.text = append(detail.text, value.Str...)
		} else if detail.fields[key.Str] == nil || value.String() != "" {
			detail.fields[key.Str] = json.RawMessage(value.Raw)
		}
	}
}

func (r *reply) fields() json.RawMessage {
	if r.reasoning == nil && r.details == nil && r.extraContent == "" {
		return nil
	}
	b := new(wire.Body).Raw("{")
	for _, field := range []string{"reasoning_content", "reasoning", thinking} {
		text, came := r.reasoning[field]
		if came && (field == "reasoning_content" || len(text) > 0 && r.details == nil) { // the details hold the same text
			b.Next("").Str(field).Raw(":").Str(string(text))
			break
		}
	}
	if r.extraContent != "" {
		b.Next(`"extra_content":`).Raw(r.extraContent)
	}
	if r.details != nil {
		b.Next(`"reasoning_details":[`)
		for _, detail := range r.details {
			if detail.textKey != "" {
				detail.fields[detail.textKey] = new(wire.Body).Str(string(detail.text)).Bytes
			}
			encoded, _ := json.Marshal(detail.fields) // each value came from valid JSON
			b.Next(string(encoded))
		}
		b.Raw("]")
	}
	return r.request.Keep(string(b.Raw("}").Bytes))
}
