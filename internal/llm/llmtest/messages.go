package llmtest

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const vertexMethod = ":streamRawPredict"

func (r *Request) parseMessages(body gjson.Result) error {
	known := []string{
		"max_tokens", "messages", "system", "tools", "tool_choice", "stream", "temperature", "top_p", "top_k", "stop_sequences",
		"thinking", "output_config", "metadata", "service_tier", "model",
	}
	_, vertexModel, vertex := strings.Cut(strings.TrimSuffix(r.Path, vertexMethod), "/publishers/anthropic/models/")
	if vertex {
		known[len(known)-1] = "anthropic_version"
	}
	got := map[string]gjson.Result{}
	if err := fields(body, known, func(key string, value gjson.Result) { got[key] = value }); err != nil {
		return err
	}
	r.Model, r.Stream = cmp.Or(vertexModel, got["model"].Str), got["stream"].Bool()
	switch {
	case vertex && got["anthropic_version"].Str != "vertex-2023-10-16" || !vertex && r.Header.Get("Anthropic-Version") != "2023-06-01":
		return errors.New("the version of the API is missing")
	case got["max_tokens"].Int() < 1:
		return errors.New("max_tokens: Field required")
	case got["messages"].Get("@reverse.0.role").Str != "user":
		return errors.New("the conversation must end with a user message")
	}
	errs := []error{checkThinking(got), checkClaudeOutput(got["output_config"])}
	for _, tool := range got["tools"].ForEach {
		errs = append(errs, fields(tool, []string{"name", "description", "input_schema", "cache_control"}, func(string, gjson.Result) {}), r.addTool(tool, "input_schema"))
	}
	r.sign(got["tools"].Raw)
	if system := got["system"]; system.Exists() {
		errs = append(errs, r.addTurn("system", system))
	}
	for i, turn := range got["messages"].Array() {
		role := turn.Get("role").Str
		if role != "user" && role != "assistant" {
			return fmt.Errorf("messages.%d: unknown role %q", i, role)
		}
		if err := r.addTurn(role, turn.Get("content")); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	if choice := got["tool_choice"]; choice.Exists() { // checked as the one of OpenAI's that means the same
		same := map[string]string{"auto": `"auto"`, "none": `"none"`, "any": `"required"`, "tool": choice.Raw}[choice.Get("type").Str]
		errs = append(errs, r.checkChoice(gjson.Parse(cmp.Or(same, "null")), "name"))
	}
	return errors.Join(errs...)
}

func checkThinking(got map[string]gjson.Result) error {
	switch budget := got["thinking"].Get("budget_tokens").Int(); got["thinking"].Get("type").Str {
	case "enabled":
		if budget < 1024 || budget >= got["max_tokens"].Int() {
			return errors.New("thinking.budget_tokens must be at least 1024, and less than max_tokens")
		}
	case "", "adaptive", "disabled":
	default:
		return errors.New("thinking: unknown type")
	}
	return nil
}

func checkClaudeOutput(config gjson.Result) error {
	if !slices.Contains([]string{"", "low", "medium", "high", "xhigh", "max"}, config.Get("effort").Str) {
		return errors.New("output_config.effort: Input should be 'low', 'medium', 'high', 'xhigh' or 'max'")
	}
	format := config.Get("format")
	if !format.Exists() {
		return nil
	}
	for _, keyword := range []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "maxItems", "minItems"} {
		for _, value := range format.Get("@dig:" + keyword).ForEach {
			if value.Type == gjson.Number && (keyword != "minItems" || value.Num > 1) {
				return fmt.Errorf("output_config.format.schema: %s is not supported", keyword)
			}
		}
	}
	return errors.Join(fields(format, []string{"type", "schema"}, func(string, gjson.Result) {}), checkStrict(format.Get("schema")))
}

// sign adds to what later thinking is bound to.
func (r *Request) sign(text string) {
	sum := sha256.Sum256([]byte(r.signed + text))
	r.signed = base64.StdEncoding.EncodeToString(sum[:])
}

// signature binds thinking to the prompt so far, as the newest models do.
func (r *Request) signature(thinking string) string {
	bound := Request{signed: r.signed}
	bound.sign(thinking)
	return bound.signed
}

// addTurn reads a turn into messages as the other APIs have them: each result, and then the rest.
func (r *Request) addTurn(role string, content gjson.Result) error {
	if content.Type == gjson.String {
		content = gjson.Parse(`[{"type":"text","text":` + content.Raw + `}]`)
	}
	if len(content.Array()) == 0 {
		return errors.New("all messages must have non-empty content")
	}
	message, others := Message{Role: role}, 0
	for _, block := range content.ForEach {
		var err error
		switch kind := block.Get("type").Str; {
		case kind == "tool_result" && role == "user" && others == 0:
			err = r.addResult(block)
			others--
		case kind == "tool_use" && role == "assistant":
			call := Call{ID: block.Get("id").Str, Name: block.Get("name").Str, Args: block.Get("input").Raw}
			if message.Calls = append(message.Calls, call); !block.Get("input").IsObject() || !validName(call.ID) {
				err = fmt.Errorf("invalid tool_use: %.200s", block.Raw)
			}
		case kind == "thinking" && role == "assistant":
			if block.Get("signature").Str != r.signature(block.Get("thinking").Str) || len(block.Map()) != 3 {
				err = errors.New("invalid `signature` in `thinking` block: the block is bound to a different conversation")
			}
		case kind == "redacted_thinking" && role == "assistant" && block.Get("data").Str != "":
		default:
			err = message.readBlock(block)
		}
		if others++; err != nil {
			return err
		}
	}
	for _, block := range content.ForEach {
		r.sign(role + withoutBreakpoint(block))
	}
	if others > 0 {
		r.Messages = append(r.Messages, message)
	}
	return nil
}

func (r *Request) addResult(block gjson.Result) error {
	result := Message{Role: "tool", CallID: block.Get("tool_use_id").Str, Text: block.Get("content").Str}
	errs := []error{fields(block, []string{"type", "tool_use_id", "content", "is_error", "cache_control"}, func(string, gjson.Result) {})}
	if content := block.Get("content"); content.IsArray() {
		for _, inner := range content.ForEach {
			errs = append(errs, result.readBlock(inner))
		}
	}
	r.Messages = append(r.Messages, result)
	return errors.Join(errs...)
}

// readBlock reads a text or an image.
func (m *Message) readBlock(block gjson.Result) error {
	_, notBase64 := base64.StdEncoding.DecodeString(block.Get("source.data").Str)
	switch kind := block.Get("type").Str; {
	case kind == "text" && strings.TrimSpace(block.Get("text").Str) != "":
		m.Text += block.Get("text").Str
	case kind == "image" && (m.Role == "user" || m.Role == "tool") && block.Get("source.type").Str == "base64" && notBase64 == nil &&
		slices.Contains([]string{"image/jpeg", "image/png", "image/gif", "image/webp"}, block.Get("source.media_type").Str):
		m.Images++
	default:
		return fmt.Errorf("a %s message cannot have the block %.80s there", m.Role, block.Raw)
	}
	return fields(block, []string{"type", "text", "source", "cache_control"}, func(string, gjson.Result) {})
}

func (r Reply) renderMessages(request *Request) []byte {
	content, stop := []object{}, "end_turn"
	if r.Reasoning != "" {
		content = append(content, object{"type": "thinking", "thinking": r.Reasoning, "signature": request.signature(r.Reasoning)})
	}
	if r.Text != "" {
		content = append(content, object{"type": "text", "text": r.Text})
	}
	for _, call := range r.Calls {
		content, stop = append(content, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": gjson.Parse(call.Args).Value()}), "tool_use"
	}
	stop = cmp.Or(map[string]string{"length": "max_tokens", "content_filter": "refusal"}[r.Finish], r.Finish, stop)
	usage := object{"input_tokens": r.Usage.Input - r.Usage.Cached - r.Usage.Written, "output_tokens": r.Usage.Output, "service_tier": cmp.Or(r.Usage.Tier, "standard"),
		"cache_read_input_tokens": r.Usage.Cached, "cache_creation_input_tokens": r.Usage.Written}
	message := object{"id": "msg_0", "type": "message", "role": "assistant", "model": request.Model, "content": content, "stop_reason": stop, "usage": usage}
	if !request.Stream {
		return encode(message)
	}
	var stream eventStream
	message["content"], message["stop_reason"], usage["output_tokens"] = []any{}, nil, 1
	stream.emit("message_start", object{"message": message})
	stream.emit("ping", object{})
	for i, block := range content {
		var deltas []object
		for _, key := range []string{"thinking", "signature", "text"} {
			if text, has := block[key]; has {
				deltas, block[key] = append(deltas, object{"type": key + "_delta", key: text}), ""
			}
		}
		if block["type"] == "tool_use" {
			args := []rune(r.Calls[i-len(content)+len(r.Calls)].Args)
			for _, piece := range [][]rune{nil, args[:len(args)/2], args[len(args)/2:]} {
				deltas, block["input"] = append(deltas, object{"type": "input_json_delta", "partial_json": string(piece)}), object{}
			}
		}
		stream.emit("content_block_start", object{"index": i, "content_block": block})
		for _, delta := range deltas {
			stream.emit("content_block_delta", object{"index": i, "delta": delta})
		}
		stream.emit("content_block_stop", object{"index": i})
	}
	stream.emit("message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": r.Usage.Output}})
	stream.emit("message_stop", object{})
	return stream
}
