package llmtest

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/tidwall/gjson"
)

func (r *Request) parseResponses(body gjson.Result) error {
	known := []string{
		"model", "input", "instructions", "tools", "tool_choice", "parallel_tool_calls", "stream", "store", "include",
		"text", "temperature", "top_p", "max_output_tokens", "reasoning", "truncation", "service_tier", "prompt_cache_options",
	}
	got := map[string]gjson.Result{}
	if err := fields(body, known, func(key string, value gjson.Result) { got[key] = value }); err != nil {
		return err
	}
	r.Model, r.Stream = got["model"].Str, got["stream"].Bool()
	items := got["input"].Array()
	for i, item := range items {
		if err := r.addItem(item); err != nil {
			return fmt.Errorf("input %d: %w", i, err)
		}
		if item.Get("type").Str == "reasoning" && (i+1 == len(items) || items[i+1].Get("role").Str == "user") {
			return fmt.Errorf("input %d: a reasoning item was provided without its required following item", i)
		}
	}
	var errs []error
	for _, tool := range got["tools"].ForEach {
		errs = append(errs, r.addTool(tool, "parameters"))
		if tool.Get("strict").Raw != "false" { // strict is this API's default
			errs = append(errs, checkStrict(tool.Get("parameters")))
		}
	}
	if format := got["text"].Get("format"); format.Get("type").Str == "json_schema" {
		errs = append(errs, checkFormat(format))
	}
	return errors.Join(append(errs, r.checkChoice(got["tool_choice"], "name"))...)
}

func (r *Request) addItem(item gjson.Result) error {
	var (
		message Message
		err     error
	)
	switch kind := item.Get("type").Str; kind {
	case "reasoning":
		if item.Get("encrypted_content").Str == "" || !item.Get("summary").IsArray() {
			return errors.New("a reasoning item is not stored, so it needs its summary and encrypted_content")
		}
		return nil
	case "function_call":
		if len(item.Get("call_id").Str) > 64 {
			return errors.New("a call_id has at most 64 characters")
		}
		if n := len(r.Messages); n == 0 || r.Messages[n-1].Role != "assistant" {
			r.Messages = append(r.Messages, Message{Role: "assistant"})
		}
		last := &r.Messages[len(r.Messages)-1]
		last.Calls = append(last.Calls, Call{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Args: item.Get("arguments").Str})
		return nil
	case "function_call_output":
		message = Message{Role: "tool", CallID: item.Get("call_id").Str}
		err = message.readContent(item.Get("output"), "input_text", "input_image", "image_url")
	case "", "message":
		switch message.Role = item.Get("role").Str; message.Role {
		case "assistant":
			err = message.readContent(item.Get("content"), "output_text", "(none)", "")
		case "user", "system", "developer":
			err = message.readContent(item.Get("content"), "input_text", "input_image", "image_url")
		default:
			err = fmt.Errorf("unknown role %q", message.Role)
		}
	default:
		err = fmt.Errorf("unknown item type %q", kind)
	}
	r.Messages = append(r.Messages, message)
	return err
}

func (r Reply) renderResponses(request *Request) []byte {
	output := []object{}
	if r.Reasoning != "" {
		output = append(output, object{"type": "reasoning", "id": "rs_" + strconv.Itoa(len(request.Messages)), "summary": []any{}, "encrypted_content": r.Reasoning})
	}
	if r.Text != "" {
		output = append(output, object{"type": "message", "id": "msg_" + strconv.Itoa(len(request.Messages)), "role": "assistant", "status": "completed",
			"content": []object{{"type": "output_text", "text": r.Text, "annotations": []any{}}}})
	}
	for _, call := range r.Calls {
		output = append(output, object{"type": "function_call", "id": "fc_" + call.ID, "status": "completed", "call_id": call.ID, "name": call.Name, "arguments": call.Args})
	}
	response := object{"id": "resp_0", "object": "response", "model": request.Model, "status": "completed", "error": nil, "output": output,
		"service_tier": cmp.Or(r.Usage.Tier, "default"),
		"usage":        object{"input_tokens": r.Usage.Input, "output_tokens": r.Usage.Output, "input_tokens_details": object{"cached_tokens": r.Usage.Cached, "cache_write_tokens": r.Usage.Written}}}
	if r.Finish != "" {
		if r.Finish == "length" {
			r.Finish = "max_output_tokens"
		}
		response["status"], response["incomplete_details"] = "incomplete", object{"reason": r.Finish}
	}
	if !request.Stream {
		return encode(response)
	}
	var stream eventStream
	stream.emit("response.created", object{"response": object{"id": "resp_0", "status": "in_progress", "error": nil, "output": []any{}}})
	for i, item := range output {
		if item["type"] == "message" {
			stream.emit("response.output_text.delta", object{"output_index": i, "delta": r.Text})
		}
		stream.emit("response.output_item.done", object{"output_index": i, "item": item})
	}
	stream.emit(fmt.Sprint("response.", response["status"]), object{"response": response})
	return stream
}
