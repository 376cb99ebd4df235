// Package anthropic is Anthropic's Messages API, at its own address, on Amazon Bedrock and on Vertex AI.
// Params and ReadMessage also serve requests that do not stream, such as those of a message batch.
package anthropic

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"praison/internal/llm/openai"
	"praison/internal/llm/wire"
)

// The API demands a limit on output. Every current model takes the first, and older ones and other makers' the second.
const (
	DefaultLimit = 64_000
	smallLimit   = 8192
)

// Format implements wire.Format.
type Format struct {
	Bearer bool // the key goes in Authorization
	Vertex bool // the model is named in the path, and the version in the body
}

// Authorize adds the key and the version of the API.
func (f Format) Authorize(header http.Header, key string) {
	if !f.Vertex {
		header.Set("Anthropic-Version", "2023-06-01")
	}
	switch {
	case key == "":
	case f.Bearer:
		header.Set("Authorization", "Bearer "+key)
	case strings.HasPrefix(key, "sk-ant-oat"): // a short-lived token, such as workload identity federation gives
		header.Set("Authorization", "Bearer "+key)
		header.Set("Anthropic-Beta", "oauth-2025-04-20")
	default:
		header.Set("X-Api-Key", key)
	}
}

// Explain says what an error means. Gateways pass Anthropic's errors on, so package openai knows their words too.
func (Format) Explain(err *wire.Error) wire.Problem { return openai.Dialect{}.Explain(err) }

// Refused returns the feature that an error names, if the body used it.
func (Format) Refused(err *wire.Error, body []byte) wire.Feature {
	return openai.Refused(err, body, []openai.Parameter{
		{Feature: wire.Reasoning, Path: "messages", Phrases: []string{"`signature`", "`redacted_thinking` block"}},
		{Feature: wire.AdaptiveThinking, Path: "output_config.effort", Phrases: []string{"adaptive thinking is not supported", "tag 'adaptive'", "not support the effort parameter"}},
		{Feature: wire.OutputFormat, Path: "output_config.format", Phrases: []string{"output_config.format", "output format", "schema", "grammar"}},
	})
}

// Encode writes a request for a streamed reply.
func (f Format) Encode(request *wire.Request) (path string, body []byte) {
	b := wire.NewBody(request)
	if f.Vertex {
		return "/publishers/anthropic/models/" + request.Model + ":streamRawPredict", params(b.Raw(`{"anthropic_version":"vertex-2023-10-16","stream":true`), request)
	}
	return "/messages", params(b.Raw(`{"model":`).Str(request.Model).Raw(`,"stream":true`), request)
}

// Params writes a request for a whole reply.
func Params(request *wire.Request) []byte {
	return params(wire.NewBody(request).Raw(`{"model":`).Str(request.Model), request)
}

func params(b *wire.Body, request *wire.Request) []byte {
	b.Sampling(request, "max_tokens")
	if request.MaxTokens == 0 {
		b.Raw(`,"max_tokens":` + strconv.Itoa(smallLimit))
	}
	config := new(wire.Body).Raw("{")
	effort(b, config, request)
	if request.Output != nil {
		schema(config.Next(`"format":{"type":"json_schema","schema":`), gjson.Parse(request.Output.Schema)).Raw("}")
	}
	if len(config.Bytes) > 1 {
		b.Raw(`,"output_config":`).Raw(string(config.Bytes)).Raw("}")
	}
	offer(b, request)
	conversation(b, request)
	return b.Raw("}").End(request)
}

// effort writes how much the model is to think, in the body and in its output_config.
func effort(b, config *wire.Body, request *wire.Request) {
	const leastBudget = 1024
	level := strings.Replace(request.ReasoningEffort, "minimal", "low", 1)
	budget := map[string]int{"low": leastBudget, "medium": 4096, "high": 16_384, "xhigh": 32_000, "max": 32_000}[level]
	switch {
	case level == "":
	case level == "none":
		b.Raw(`,"thinking":{"type":"disabled"}`)
	case request.May(wire.AdaptiveThinking) || budget == 0: // the server says what is wrong with an unknown level
		b.Raw(`,"thinking":{"type":"adaptive"}`)
		config.Next(`"effort":`).Str(level)
	default: // thinking counts against the limit, and must leave room for the answer
		budget = max(leastBudget, min(budget, cmp.Or(request.MaxTokens, smallLimit)/2))
		b.Raw(`,"thinking":{"type":"enabled","budget_tokens":` + strconv.Itoa(budget) + "}")
	}
}

// schema writes a strict schema without the bounds that Claude refuses. The caller still checks the answer against them.
func schema(b *wire.Body, strict gjson.Result) *wire.Body {
	b.Raw("{")
	for key, value := range strict.ForEach {
		switch key.Str {
		case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "maxItems":
		case "minItems":
			b.Next(`"minItems":` + strconv.FormatInt(min(value.Int(), 1), 10))
		case "items":
			schema(b.Next(`"items":`), value)
		case "anyOf":
			b.Next(`"anyOf":[`)
			for _, option := range value.ForEach {
				schema(b.Next(""), option)
			}
			b.Raw("]")
		case "properties", "$defs":
			b.Next(key.Raw).Raw(":{")
			for name, inner := range value.ForEach {
				schema(b.Next(name.Raw).Raw(":"), inner)
			}
			b.Raw("}")
		default:
			b.Next(key.Raw).Raw(":").Raw(value.Raw)
		}
	}
	return b.Raw("}")
}

func offer(b *wire.Body, request *wire.Request) {
	if len(request.Tools) == 0 {
		return
	}
	b.Raw(`,"tools":[`)
	for _, tool := range request.Tools {
		b.Next(`{"name":`).Str(tool.Name)
		if tool.Description != "" {
			b.Raw(`,"description":`).Str(tool.Description)
		}
		b.Raw(`,"input_schema":`).Parameters(tool).Raw("}")
	}
	b.Raw("]")
	switch request.ToolChoice {
	case "", "auto":
	case "none":
		b.Raw(`,"tool_choice":{"type":"none"}`)
	case "required":
		b.Raw(`,"tool_choice":{"type":"any"}`)
	default:
		b.Raw(`,"tool_choice":{"type":"tool","name":`).Str(request.ToolChoice).Raw("}")
	}
}

// conversation writes the system prompt and the turns. All that stands between two replies is one turn of the user's.
func conversation(b *wire.Body, request *wire.Request) {
	messages, first := request.Messages, 0
	if len(messages) > 0 && messages[0].Role == wire.System {
		b.Raw(`,"system":[`)
		for ; first < len(messages) && messages[first].Role == wire.System; first++ {
			blocks(b, request, first)
		}
		b.Raw("]")
	}
	layouts := validLayouts(request)
	b.Raw(`,"messages":[`)
	for i := first; i < len(messages); i++ {
		message := &messages[i]
		if message.Role == wire.Assistant {
			assistant(b.Next(`{"role":"assistant","content":[`), message, layouts[i]).Raw("]}")
			continue
		}
		if i == first || messages[i-1].Role == wire.Assistant {
			b.Next(`{"role":"user","content":[`)
		}
		if message.Role == wire.Tool {
			result(b, request, i)
		} else {
			blocks(b, request, i)
		}
		if i+1 == len(messages) || messages[i+1].Role == wire.Assistant {
			b.Raw("]}")
		}
	}
	b.Raw("]")
}

func blocks(b *wire.Body, request *wire.Request, message int) {
	parts := request.Parts(message)
	if parts == nil {
		parts = []wire.Part{{Text: request.Messages[message].Text}}
	}
	for _, part := range parts {
		block(b, part).EndPart(request, part.Breakpoint)
	}
}

// block writes a text or an image, and leaves its object open.
func block(b *wire.Body, part wire.Part) *wire.Body {
	switch {
	case part.Image != nil:
		b.Next(`{"type":"image","source":{"type":"base64","media_type":`).Str(part.Image.MIME).Raw(`,"data":"`)
		b.Bytes = base64.StdEncoding.AppendEncode(b.Bytes, part.Image.Data)
		return b.Raw(`"}`)
	case strings.TrimSpace(part.Text) == "": // the API refuses that, and a turn without blocks too
		return b.Next(`{"type":"text","text":"(empty)"`)
	}
	return b.Next(`{"type":"text","text":`).Str(part.Text)
}

func result(b *wire.Body, request *wire.Request, i int) {
	message := &request.Messages[i]
	b.Next(`{"type":"tool_result","tool_use_id":`).Str(wire.PlainID(message.CallID)).Raw(`,"content":`)
	if len(message.Images) == 0 {
		b.Str(message.Text)
	} else {
		b.Raw("[")
		for _, part := range request.Parts(i) {
			block(b, part).Raw("}")
		}
		b.Raw("]")
	}
	b.EndPart(request, request.EndsPrefix(i))
}

// assistant writes a reply's blocks: first as its layout has them, then what that leaves of the text and the calls.
func assistant(b *wire.Body, message *wire.Message, layout gjson.Result) *wire.Body {
	text, calls, start := message.Text, message.Calls, len(b.Bytes)
	say := func(bytes int) {
		if strings.TrimSpace(text[:bytes]) != "" {
			block(b, wire.Part{Text: text[:bytes]}).Raw("}")
		}
		text = text[bytes:]
	}
	call := func() {
		name, args := calls[0].Valid()
		b.Next(`{"type":"tool_use","id":`).Str(wire.PlainID(calls[0].ID)).Raw(`,"name":`).Str(name).Raw(`,"input":`).Raw(args).Raw("}")
		calls = calls[1:]
	}
	asWritten := layout.Get("text_bytes").Int() == int64(len(text)) // masking a secret changes it
	for _, entry := range layout.Get("blocks").ForEach {
		switch {
		case entry.IsObject():
			b.Next(entry.Raw)
		case entry.Type == gjson.Number && asWritten:
			say(min(int(entry.Uint()), len(text)))
		case entry.Type == gjson.Number:
			say(len(text))
		case len(calls) > 0:
			call()
		}
	}
	for say(len(text)); len(calls) > 0; {
		call()
	}
	if len(b.Bytes) == start {
		block(b, wire.Part{}).Raw("}")
	}
	return b
}
