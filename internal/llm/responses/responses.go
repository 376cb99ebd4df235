// Package responses is OpenAI's Responses API. The server stores nothing, so the model's reasoning comes to us
// encrypted, and goes back in front of the message or call that it led to.
package responses

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"praison/internal/llm/openai"
	"praison/internal/llm/wire"
)

// Format implements wire.Format.
type Format struct{ openai.Dialect }

// Refused returns the feature that an error names, if the body used it.
func (Format) Refused(err *wire.Error, body []byte) wire.Feature {
	return openai.Refused(err, body, []openai.Parameter{
		{Feature: wire.Reasoning, Path: "include", Phrases: []string{"encrypted content is not supported"}},
		{Feature: wire.OutputFormat, Path: "text.format", Phrases: []string{"text.format", "response_format"}},
	})
}

// Encode writes a request for a streamed reply.
func (f Format) Encode(request *wire.Request) (path string, body []byte) {
	b := wire.NewBody(request)
	b.Raw(`{"model":`).Str(request.Model).Raw(`,"stream":true,"store":false`)
	if request.May(wire.Reasoning) && !strings.HasPrefix(request.Model, "gpt-4") && !strings.HasPrefix(request.Model, "gpt-3") {
		b.Raw(`,"include":["reasoning.encrypted_content"]`)
	}
	b.Sampling(request, "max_output_tokens")
	b.CacheOptions(request)
	if request.ReasoningEffort != "" {
		b.Raw(`,"reasoning":{"effort":`).Str(request.ReasoningEffort).Raw("}")
	}
	if len(request.Tools) > 0 {
		b.Raw(`,"tools":[`)
		for _, tool := range request.Tools {
			openai.Function(b.Next(`{"type":"function","strict":false,`), tool).Raw("}") // strict, the default, has no optional parameters
		}
		openai.ToolChoice(b.Raw("]"), request.ToolChoice, `"name":`, "")
	}
	switch output := request.Output; {
	case output == nil:
	case output.Schema == "":
		b.Raw(`,"text":{"format":{"type":"json_object"}}`)
	default:
		b.Raw(`,"text":{"format":{"type":"json_schema",`).Raw(openai.OutputMembers(output)).Raw("}}")
	}
	b.Raw(`,"input":[`)
	for i := range request.Messages {
		switch message := &request.Messages[i]; message.Role {
		case wire.Assistant:
			f.assistant(b, request, message)
		case wire.Tool:
			content(b.Next(`{"type":"function_call_output","call_id":`).Str(f.CallID(message.CallID)).Raw(`,"output":`), request, i).Raw("}")
		default:
			content(b.Next(`{"role":`).Str(string(message.Role)).Raw(`,"content":`), request, i).Raw("}")
		}
	}
	return "/responses", b.Raw("]}").End(request)
}

func content(b *wire.Body, request *wire.Request, message int) *wire.Body {
	parts := request.Parts(message)
	if parts == nil {
		return b.Str(request.Messages[message].Text)
	}
	b.Raw("[")
	for _, part := range parts {
		if part.Image != nil {
			b.Next(`{"type":"input_image","detail":"auto","image_url":`).DataURL(*part.Image)
		} else {
			b.Next(`{"type":"input_text","text":`).Str(part.Text)
		}
		b.EndPart(request, part.Breakpoint)
	}
	return b.Raw("]")
}

func (f Format) assistant(b *wire.Body, request *wire.Request, message *wire.Message) {
	reasoning := func(extra json.RawMessage) (fields string) {
		if fields = request.Kept(extra); fields != "" {
			for _, item := range gjson.Get(fields, "reasoning").ForEach {
				b.Next(item.Raw)
			}
		}
		return fields
	}
	if message.Text != "" || len(message.Calls) == 0 {
		phase := gjson.Get(reasoning(message.Extra), "phase").Str
		b.Next(`{"role":"assistant","content":`).Str(message.Text)
		if phase != "" {
			b.Raw(`,"phase":`).Str(phase)
		}
		b.Raw("}")
	}
	for _, call := range message.Calls {
		reasoning(call.Extra)
		openai.Call(b.Next(`{"type":"function_call","call_id":`).Str(f.CallID(call.ID)).Raw(","), call).Raw("}")
	}
}

// Read reads a stream of events, or a whole response.
func (Format) Read(body io.Reader, request *wire.Request, d *wire.Draft) error {
	var items []gjson.Result
	return openai.Read(body, d, func(event gjson.Result, whole bool) error {
		if whole {
			return finish(request, d, event, nil)
		}
		switch event.Get("type").Str {
		case "response.output_text.delta": // for display; the text that counts is in the items
			d.AddText(event.Get("delta").Str)
		case "response.function_call_arguments.delta", "response.reasoning_text.delta", "response.reasoning_summary_text.delta":
			d.Count(len(event.Get("delta").Str))
		case "response.output_item.done":
			d.Count(1) // of hidden reasoning, nothing else shows
			items = append(items, event.Get("item"))
		case "response.completed", "response.incomplete", "response.failed":
			d.Ended = true
			return finish(request, d, event.Get("response"), items)
		case "error", "":
			if event.Get("error").Exists() || event.Get("message").Exists() {
				return openai.StreamError(event)
			}
		}
		return nil
	})
}

// finish reads a finished response. Streamed are its items as they came, which not every server repeats in full.
func finish(request *wire.Request, d *wire.Draft, response gjson.Result, streamed []gjson.Result) error {
	openai.ReadUsage(response.Get("usage"), d)
	d.Tier = response.Get("service_tier").Str
	if response.Get("prompt_cache_options.ttl").Str == "12h" {
		d.LongWrites = d.Usage.CacheWrites
	}
	if failed := response.Get("error"); failed.Type != gjson.Null { // alone: the rest echoes our tools, whose words could mislead
		return openai.StreamError(gjson.Parse(`{"error":` + failed.Raw + `}`))
	}
	d.Finish = cmp.Or(response.Get("incomplete_details.reason").Str, response.Get("status").Str, "unknown")
	items := response.Get("output").Array()
	if len(streamed) >= len(items) {
		items = streamed
	}
	calls := slices.ContainsFunc(items, func(item gjson.Result) bool { return item.Get("type").Str == "function_call" })
	var texts, pending, beforeText []string
	var phase string
	for _, item := range items {
		switch item.Get("type").Str {
		case "reasoning":
			if item.Get("encrypted_content").Str != "" { // without it, the item names something that is not stored
				pending = append(pending, item.Get("{type,id,summary,encrypted_content}").Raw)
			}
		case "function_call":
			args := item.Get("arguments").String()
			d.Calls = append(d.Calls, &wire.DraftCall{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Args: []byte(args), Extra: keepReasoning(request, pending, "")})
			pending = nil
		case "message":
			text := ""
			for _, part := range item.Get("content").ForEach {
				text += part.Get("text").Str
				d.Refusal.WriteString(part.Get("refusal").Str)
			}
			if text != "" && (calls || item.Get("phase").Str != "commentary") { // remarks on the way are not the answer
				texts, phase = append(texts, text), item.Get("phase").Str
				beforeText, pending = append(beforeText, pending...), nil
			}
		}
	}
	d.SetText(strings.Join(texts, "\n\n"))
	d.Extra = keepReasoning(request, beforeText, phase)
	return nil
}

func keepReasoning(request *wire.Request, items []string, phase string) json.RawMessage {
	if len(items) == 0 && phase == "" {
		return nil
	}
	return request.Keep(string(new(wire.Body).Raw(`{"reasoning":[`).Raw(strings.Join(items, ",")).Raw(`],"phase":`).Str(phase).Raw("}").Bytes))
}
