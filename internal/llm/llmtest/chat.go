package llmtest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
)

func (r *Request) parseChat(body gjson.Result) error {
	known := []string{
		"model", "messages", "tools", "tool_choice", "parallel_tool_calls", "stream", "stream_options", "response_format",
		"temperature", "top_p", "max_tokens", "max_completion_tokens", "reasoning_effort", "stop", "seed", "user", "service_tier", "prompt_cache_options",
	}
	got := map[string]gjson.Result{}
	if err := fields(body, known, func(key string, value gjson.Result) {
		got[key], r.openEnded = value, key == "messages" && bytes.HasSuffix(r.Body, []byte("]}"))
	}); err != nil {
		return err
	}
	r.Model, r.Stream, r.usage = got["model"].Str, got["stream"].Bool(), got["stream_options"].Get("include_usage").Bool()
	if got["stream_options"].Exists() && !r.Stream {
		return errors.New("stream_options is only allowed when stream is true")
	}
	var errs []error
	for _, message := range got["messages"].ForEach {
		if err := r.addChatMessage(message); err != nil {
			return fmt.Errorf("message %d: %w", len(r.Messages), err)
		}
	}
	for _, tool := range got["tools"].ForEach {
		errs = append(errs, r.addTool(tool.Get("function"), "parameters"))
	}
	if got["tools"].Exists() && len(got["tools"].Array()) == 0 {
		return errors.New("tools is an empty list")
	}
	if format := got["response_format"]; format.Get("type").Str == "json_schema" {
		errs = append(errs, checkFormat(format.Get("json_schema")))
	}
	return errors.Join(append(errs, r.checkChoice(got["tool_choice"], "function.name"))...)
}

// extend reads only the new messages of a request that is an earlier, valid one with more messages at its end.
// Otherwise a benchmark of a long conversation would time the stand-in. It reports whether the request is such, and valid.
func (r *Request) extend(earlier *Request) bool {
	if earlier == nil || r.Responses || r.Claude || !earlier.openEnded {
		return false
	}
	more, ok := bytes.CutPrefix(r.Body, earlier.Body[:len(earlier.Body)-len("]}")])
	if !ok || !bytes.HasPrefix(more, []byte(",{")) || !bytes.HasSuffix(more, []byte("]}")) {
		return false
	}
	list := "[" + string(more[1:len(more)-1])
	if !gjson.Valid(list) {
		return false
	}
	next := *earlier
	next.Path, next.Header, next.Body, next.Messages = r.Path, r.Header, r.Body, slices.Clip(earlier.Messages)
	for _, message := range gjson.Parse(list).ForEach {
		if next.addChatMessage(message) != nil {
			return false
		}
	}
	if next.checkCalls() != nil {
		return false
	}
	*r = next
	return true
}

func (r *Request) addChatMessage(raw gjson.Result) error {
	var (
		message        Message
		content, calls gjson.Result
	)
	known := []string{"role", "content", "tool_calls", "tool_call_id", "name", "reasoning", "reasoning_content", "reasoning_details", "extra_content"}
	err := fields(raw, known, func(key string, value gjson.Result) {
		switch key {
		case "role":
			message.Role = value.Str
		case "content":
			content = value
		case "tool_calls":
			calls = value
		case "tool_call_id":
			message.CallID = value.Str
		}
	})
	if err != nil {
		return err
	}
	for _, call := range calls.ForEach {
		function := call.Get("function")
		args := function.Get("arguments")
		if args.Type != gjson.String || call.Get("type").Str != "function" || message.Role != "assistant" {
			return fmt.Errorf("invalid tool call: %.200s", call.Raw)
		}
		message.Calls = append(message.Calls, Call{ID: call.Get("id").Str, Name: function.Get("name").Str, Args: args.Str})
	}
	if calls.Exists() && len(message.Calls) == 0 {
		return errors.New("tool_calls is an empty list")
	}
	imageType := "(none)" // only a user may show an image
	switch message.Role {
	case "user":
		imageType = "image_url"
	case "system", "developer", "assistant", "tool":
	default:
		return fmt.Errorf("unknown role %q", message.Role)
	}
	if content.Type != gjson.Null || len(message.Calls) == 0 {
		if err := message.readContent(content, "text", imageType, "image_url.url"); err != nil {
			return err
		}
	}
	r.Messages = append(r.Messages, message)
	return nil
}

func (r Reply) renderChat(request *Request) []byte {
	message, finish := object{"role": "assistant", "content": r.Text}, "stop"
	if r.Reasoning != "" {
		message["reasoning_content"] = r.Reasoning
	}
	calls := make([]object, len(r.Calls))
	if len(r.Calls) > 0 {
		for i, call := range r.Calls {
			calls[i] = object{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": call.Args}}
		}
		message["tool_calls"], finish = calls, "tool_calls"
		if r.Text == "" {
			message["content"] = nil
		}
	}
	finish = cmp.Or(r.Finish, finish)
	usage := fmt.Sprintf(`"service_tier":%q,"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d}}`,
		cmp.Or(r.Usage.Tier, "default"), r.Usage.Input, r.Usage.Output, r.Usage.Input+r.Usage.Output, r.Usage.Cached, r.Usage.Written)
	head := fmt.Sprintf(`{"id":"chatcmpl-0","created":1,"model":%s,"object":`, encode(request.Model))
	if !request.Stream {
		return fmt.Appendf(nil, `%s"chat.completion","choices":[{"index":0,"message":%s,"finish_reason":%q}],%s}`, head, encode(message), finish, usage)
	}
	head = "data: " + head + `"chat.completion.chunk","choices":`
	var body []byte
	for i := range max(1, len(calls)) { // each call has a chunk of its own, as at OpenAI
		if len(calls) > 0 {
			message["tool_calls"] = calls[i : i+1]
		}
		body = fmt.Appendf(body, `%s[{"index":0,"delta":%s,"finish_reason":null}]}`+"\n\n", head, encode(message))
		message = object{}
	}
	body = fmt.Appendf(body, `%s[{"index":0,"delta":{},"finish_reason":%q}]}`+"\n\n", head, finish)
	if request.usage {
		body = fmt.Appendf(body, "%s[],%s}\n\n", head, usage)
	}
	return append(body, "data: [DONE]\n\n"...)
}
