package anthropic

import (
	"cmp"
	"io"
	"strconv"

	"github.com/tidwall/gjson"

	"praison/internal/llm/openai"
	"praison/internal/llm/wire"
)

// reply is a message while it arrives.
type reply struct {
	*wire.Draft
	request *wire.Request
	blocks  []*content
	plain   int // input tokens that were neither read from the cache nor written to it
}

// content is one block of a reply.
type content struct {
	start               gjson.Result
	textBytes           int
	call                *wire.DraftCall
	thinking, signature []byte
}

// Read reads a stream of events, or a whole message.
func (Format) Read(body io.Reader, request *wire.Request, draft *wire.Draft) error {
	r := &reply{Draft: draft, request: request}
	return openai.Read(body, draft, func(event gjson.Result, whole bool) error {
		if whole {
			return ReadMessage(event, request, draft)
		}
		return r.event(event)
	})
}

// ReadMessage fills the draft from a whole message. Its errors are those of Read.
func ReadMessage(message gjson.Result, request *wire.Request, draft *wire.Draft) error {
	if message.Get("error").IsObject() {
		return openai.StreamError(message)
	}
	if message.Get("stop_reason").Str == "" {
		return wire.Malformed("sent no reply: " + message.Raw)
	}
	r := &reply{Draft: draft, request: request}
	for _, block := range message.Get("content").ForEach {
		r.begin(block)
	}
	r.usage(message.Get("usage"))
	r.finish(message)
	return nil
}

func (r *reply) event(event gjson.Result) error {
	switch event.Get("type").Str {
	case "message_start":
		r.usage(event.Get("message.usage"))
	case "content_block_start":
		r.begin(event.Get("content_block"))
	case "content_block_delta":
		index := event.Get("index").Uint()
		if index >= uint64(len(r.blocks)) {
			return wire.Malformed("sent a piece of a block that it had not begun")
		}
		r.add(r.blocks[index], event.Get("delta"))
	case "message_delta":
		r.usage(event.Get("usage"))
		r.finish(event.Get("delta"))
	case "message_stop":
		r.Ended = true
	case "error":
		return openai.StreamError(event)
	}
	return nil
}

func (r *reply) begin(start gjson.Result) {
	block := &content{start: start}
	if start.Get("type").Str == "tool_use" {
		block.call = &wire.DraftCall{ID: start.Get("id").Str, Name: start.Get("name").Str}
		r.Calls = append(r.Calls, block.call)
	}
	r.blocks = append(r.blocks, block)
	r.Count(1) // of hidden thinking, nothing else shows
	r.add(block, start)
}

// add takes in a block's start or a piece of it.
func (r *reply) add(block *content, piece gjson.Result) {
	for key, value := range piece.ForEach {
		switch key.Str {
		case "text":
			block.textBytes += len(value.Str)
			r.AddText(value.Str)
		case "thinking":
			block.thinking = append(block.thinking, value.Str...)
			r.Count(len(value.Str))
		case "signature":
			block.signature = append(block.signature, value.Str...)
		case "partial_json":
			r.Count(len(value.Str))
			if block.call != nil {
				block.call.Args = append(block.call.Args, value.Str...)
			}
		}
	}
}

// usage takes in counts, each of which replaces the one before. Anthropic's input_tokens leaves out what the cache handled.
func (r *reply) usage(usage gjson.Result) {
	for path, count := range map[string]*int{"input_tokens": &r.plain, "output_tokens": &r.Usage.Output, "cache_read_input_tokens": &r.Usage.Cached,
		"cache_creation_input_tokens": &r.Usage.CacheWrites, "cache_creation.ephemeral_1h_input_tokens": &r.LongWrites} {
		if value := usage.Get(path); value.Type == gjson.Number {
			*count = max(0, int(value.Int()))
		}
	}
	r.Usage.Input = r.plain + r.Usage.Cached + r.Usage.CacheWrites
	if usage.Get("service_tier").Str == "batch" { // its priority tier is paid for by contract
		r.Tier = "batch"
	}
}

func (r *reply) finish(end gjson.Result) {
	reason := end.Get("stop_reason").Str
	r.Finish = cmp.Or(map[string]string{"end_turn": "stop", "stop_sequence": "stop", "tool_use": "tool_calls"}[reason], reason, r.Finish)
	if reason == "refusal" {
		r.Refusal.WriteString(end.Get("stop_details.explanation").Str)
	}
	var layout []string
	textBytes, thought := 0, false
	for _, block := range r.blocks {
		switch block.start.Get("type").Str {
		case "text":
			layout = append(layout, strconv.Itoa(block.textBytes))
			textBytes = textBytes + block.textBytes
		case "tool_use":
			layout = append(layout, `"call"`)
			if len(block.call.Args) == 0 {
				block.call.Args = []byte(block.start.Get("input").Raw)
			}
		case "thinking":
			whole := new(wire.Body).Raw(`{"type":"thinking","thinking":`).Str(string(block.thinking)).Raw(`,"signature":`).Str(string(block.signature)).Raw("}")
			layout, thought = append(layout, string(whole.Bytes)), true
		case "redacted_thinking":
			layout, thought = append(layout, block.start.Raw), true
		}
	}
	if thought {
		r.Extra = keepLayout(r.request, layout, textBytes)
	}
}
