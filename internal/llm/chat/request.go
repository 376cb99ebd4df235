// Package chat is the Chat Completions API, as OpenAI and the many servers that imitate it speak it.
package chat

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"praison/internal/llm/openai"
	"praison/internal/llm/wire"
	"praison/internal/tools"
)

// thinking is the type of the content in which Mistral sends its reasoning, and takes it back.
const thinking = "thinking"

// Format implements wire.Format.
type Format struct{ openai.Dialect }

// Encode writes a request for a streamed reply.
func (f Format) Encode(request *wire.Request) (path string, body []byte) {
	b := wire.NewBody(request)
	b.Raw(`{"model":`).Str(request.Model).Raw(`,"stream":true`)
	if request.May(wire.StreamUsage) {
		b.Raw(`,"stream_options":{"include_usage":true}`)
	}
	if request.May(wire.MaxTokens) {
		b.Sampling(request, "max_tokens")
	} else {
		b.Sampling(request, "max_completion_tokens")
	}
	switch output := request.Output; {
	case output == nil:
	case output.Schema == "":
		b.Raw(`,"response_format":{"type":"json_object"}`)
	default:
		b.Raw(`,"response_format":{"type":"json_schema","json_schema":{`).Raw(openai.OutputMembers(output)).Raw("}}")
	}
	return f.prompt(b, request)
}

// EncodeRenderOnly writes a request that has Ollama show the prompt that it would make, without running the model.
func (f Format) EncodeRenderOnly(request *wire.Request) (path string, body []byte) {
	return f.prompt(wire.NewBody(request).Raw(`{"model":`).Str(request.Model).Raw(`,"_debug_render_only":true,"max_tokens":1`), request)
}

// Refused returns the feature that an error names, if the body used it.
func (Format) Refused(err *wire.Error, body []byte) wire.Feature {
	return openai.Refused(err, body, []openai.Parameter{
		{Feature: wire.ChatCompletions, Path: "messages", Phrases: []string{"v1/responses"}}, // OpenAI's reasoning models, at Azure or behind a proxy
		{Feature: wire.StreamUsage, Path: "stream_options", Phrases: []string{"stream_options"}},
		{Feature: wire.MaxTokens, Path: "max_tokens", Phrases: []string{"use 'max_completion_tokens'"}},
		{Feature: wire.Reasoning, Path: "messages.#(reasoning)", Phrases: []string{"'reasoning'", `"reasoning\"`, ".reasoning"}},
		{Feature: wire.OutputFormat, Path: "response_format", Phrases: []string{"response_format", "response format", "schema", "grammar", "json mode"}},
	})
}

// prompt ends a body with the members from which a server makes the prompt.
func (f Format) prompt(b *wire.Body, request *wire.Request) (path string, body []byte) {
	if request.ReasoningEffort != "" {
		b.Raw(`,"reasoning_effort":`).Str(request.ReasoningEffort)
	}
	if len(request.Tools) > 0 {
		b.Raw(`,"tools":[`)
		for _, tool := range request.Tools {
			openai.Function(b.Next(`{"type":"function","function":{`), tool).Raw("}}")
		}
		openai.ToolChoice(b.Raw("]"), request.ToolChoice, `"function":{"name":`, "}")
	}
	f.messages(b.Raw(`,"messages":[`), request)
	return "/chat/completions", b.Raw("]}").Bytes
}

func (f Format) messages(b *wire.Body, request *wire.Request) {
	messages := request.Messages
	var shown []tools.Image // a tool's message can hold only text, so its images follow in the user's name
	for i := range messages {
		switch message := &messages[i]; message.Role {
		case wire.Assistant:
			f.assistant(b, request, message)
		case wire.Tool:
			text := message.Text
			if len(message.Images) > 0 {
				text, shown = cmp.Or(text, "The image follows."), append(shown, message.Images...)
			}
			b.Next(`{"role":"tool","tool_call_id":`).Str(f.CallID(message.CallID)).Raw(`,"content":`).Str(text).Raw("}")
			last := i+1 == len(messages)
			if !last && messages[i+1].Role == wire.Tool {
				continue
			}
			if f.Alternates && (len(shown) > 0 || !last && messages[i+1].Role == wire.User) {
				b.Next(`{"role":"assistant","content":"Noted."}`)
			}
			if len(shown) > 0 {
				plain(b, &wire.Message{Role: wire.User, Text: "The images from the tool results above:", Images: shown})
				shown = nil
			}
		default:
			plain(b, message)
		}
	}
}

func plain(b *wire.Body, message *wire.Message) {
	b.Next(`{"role":`).Str(string(message.Role)).Raw(`,"content":`)
	if len(message.Images) == 0 {
		b.Str(message.Text).Raw("}")
		return
	}
	b.Raw("[")
	if message.Text != "" {
		b.Raw(`{"type":"text","text":`).Str(message.Text).Raw("}")
	}
	for _, image := range message.Images {
		b.Next(`{"type":"image_url","image_url":{"url":`).DataURL(image).Raw("}}")
	}
	b.Raw("]}")
}

func (f Format) assistant(b *wire.Body, request *wire.Request, message *wire.Message) {
	b.Next(`{"role":"assistant"`)
	fields := gjson.Parse(cmp.Or(request.Kept(message.Extra), f.ForeignMessage))
	hasText := strings.TrimSpace(message.Text) != "" || len(message.Calls) == 0
	if thought := fields.Get(thinking); thought.Exists() {
		b.Raw(`,"content":[{"type":"thinking","thinking":[{"type":"text","text":`).Raw(thought.Raw).Raw("}]}")
		if hasText {
			b.Raw(`,{"type":"text","text":`).Str(message.Text).Raw("}")
		}
		b.Raw("]")
	} else if hasText {
		b.Raw(`,"content":`).Str(message.Text)
	}
	if len(message.Calls) > 0 {
		b.Raw(`,"tool_calls":[`)
		for i, call := range message.Calls {
			openai.Call(b.Next(`{"id":`).Str(f.CallID(call.ID)).Raw(`,"type":"function","function":{`), call).Raw("}")
			extra := request.Kept(call.Extra)
			if i == 0 { // only the first of parallel calls is signed
				extra = cmp.Or(extra, f.ForeignCall)
			}
			if extra != "" {
				b.Raw(`,"extra_content":`).Raw(extra)
			}
			b.Raw("}")
		}
		b.Raw("]")
	}
	for key, value := range fields.ForEach {
		if key.Str != thinking && (key.Str != "reasoning" || request.May(wire.Reasoning)) {
			b.Next(key.Raw).Raw(":").Raw(value.Raw)
		}
	}
	b.Raw("}")
}
