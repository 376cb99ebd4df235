// Package chat is the Chat Completions API, as OpenAI and the many servers that imitate it speak it.
package chat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"praison/internal/llm/openai"
	"praison/internal/llm/wire"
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
	b.CacheOptions(request)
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
		{Feature: wire.Reasoning, Path: "messages.#(reasoning_details)", Phrases: []string{"`signature`"}}, // Claude's, after an earlier turn was shortened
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
	return "/chat/completions", b.Raw("]}").End(request)
}

func (f Format) messages(b *wire.Body, request *wire.Request) {
	messages := request.Messages
	var shown []wire.Part // a tool's message can hold only text, so its images follow in the user's name
	for i := range messages {
		switch message := &messages[i]; message.Role {
		case wire.Assistant:
			f.assistant(b, request, message)
		case wire.Tool:
			text, parts := message.Text, request.Parts(i)
			if images := len(message.Images); images > 0 {
				text = cmp.Or(text, "The image follows.")
				shown = append(shown, parts[len(parts)-images:]...)
				parts = nil
			}
			content(b.Next(`{"role":"tool","tool_call_id":`).Str(f.CallID(message.CallID)), request, text, parts)
			last := i+1 == len(messages)
			if !last && messages[i+1].Role == wire.Tool {
				continue
			}
			if f.Alternates && (len(shown) > 0 || !last && messages[i+1].Role == wire.User) {
				b.Next(`{"role":"assistant","content":"Noted."}`)
			}
			if len(shown) > 0 {
				content(b.Next(`{"role":"user"`), request, "", slices.Insert(shown, 0, wire.Part{Text: "The images from the tool results above:"}))
				shown = nil
			}
		default:
			content(b.Next(`{"role":`).Str(string(message.Role)), request, message.Text, request.Parts(i))
		}
	}
}

// content ends a message with its parts or, if it has none, its text.
func content(b *wire.Body, request *wire.Request, text string, parts []wire.Part) {
	b.Raw(`,"content":`)
	if parts == nil {
		b.Str(text).Raw("}")
		return
	}
	b.Raw("[")
	for _, part := range parts {
		if part.Image != nil {
			b.Next(`{"type":"image_url","image_url":{"url":`).DataURL(*part.Image).Raw("}")
		} else {
			b.Next(`{"type":"text","text":`).Str(part.Text)
		}
		b.EndPart(request, part.Breakpoint)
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
		if key.Str != thinking && (key.Str != "reasoning" && key.Str != "reasoning_details" || request.May(wire.Reasoning)) {
			b.Next(key.Raw).Raw(":").Raw(value.Raw)
		}
	}
	b.Raw("}")
}
