package openai

import (
	"bufio"
	"io"

	"github.com/tidwall/gjson"

	"praison/internal/llm/wire"
)

// Read gives decode each event of a stream, or else the whole body. The first byte tells which it is,
// because some servers mislabel both.
func Read(body io.Reader, d *wire.Draft, decode func(event gjson.Result, whole bool) error) error {
	buffered := bufio.NewReaderSize(body, 16)
	if start, _ := buffered.Peek(1); string(start) == "{" || string(start) == "[" {
		data, err := io.ReadAll(buffered)
		if err != nil {
			return err
		}
		if !gjson.ValidBytes(data) {
			return wire.Malformed("sent broken JSON")
		}
		whole := gjson.ParseBytes(data)
		if whole.IsArray() { // how Gemini wraps an error
			whole = whole.Get("0")
		}
		return decode(whole, true)
	}
	return wire.ReadEvents(buffered, d, func(kind string, data []byte) error {
		switch {
		case kind == "error":
			return StreamError(gjson.Result{Type: gjson.JSON, Raw: string(data)})
		case string(data) == "[DONE]":
			d.Ended = true
		case gjson.ValidBytes(data):
			return decode(gjson.ParseBytes(data), false)
		case d.Finish == "": // after it, only the usage is lost
			return wire.Malformed("sent a broken event")
		}
		return nil
	})
}

// StreamError returns an error that came inside a 200.
func StreamError(event gjson.Result) error {
	err := &wire.Error{Body: event.Raw}
	if code := int(event.Get("error.code").Int()); code >= 400 && code < 600 {
		err.Status = code
	}
	return err
}

// ReadUsage puts the usage of either API into the draft.
func ReadUsage(reported gjson.Result, d *wire.Draft) {
	var usage wire.Usage
	var total int
	var cost gjson.Result
	for key, value := range reported.ForEach {
		switch n := int(value.Int()); key.Str {
		case "prompt_tokens", "input_tokens":
			usage.Input = max(usage.Input, n)
		case "completion_tokens", "output_tokens":
			usage.Output = max(usage.Output, n)
		case "total_tokens":
			total = n
		case "prompt_tokens_details", "input_tokens_details":
			usage.Cached = max(usage.Cached, int(value.Get("cached_tokens").Int()))
			usage.CacheWrites = max(0, int(value.Get("cache_write_tokens").Int()))
		case "prompt_cache_hit_tokens":
			usage.Cached = max(usage.Cached, n)
		case "cost":
			cost = value
		case "cost_in_usd_ticks":
			cost = gjson.Result{Type: value.Type, Num: value.Num / 1e10}
		}
	}
	usage.Output = max(usage.Output, total-usage.Input) // Gemini and xAI count reasoning only in the total
	usage.Cached = min(usage.Cached, usage.Input)
	if d.Billed = cost.Type == gjson.Number && cost.Num >= 0; d.Billed {
		usage.Cost = cost.Num
		if reported.Get("is_byok").Bool() { // OpenRouter's cost is then only its fee
			usage.Cost += reported.Get("cost_details.upstream_inference_cost").Num
		}
	}
	d.Usage = usage
}
