package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// Preset returns a copy of a built-in that has some arguments already. If they are fixed, the model is not
// offered those parameters. Otherwise they are defaults.
func Preset(tool *Tool, args map[string]any, fixed bool) *Tool {
	preset := *tool
	preset.Guarded = true
	preset.Schema = sync.OnceValue(func() json.RawMessage {
		var schema struct {
			Type       string                     `json:"type"`
			Properties map[string]json.RawMessage `json:"properties"`
			Required   []string                   `json:"required,omitempty"`
		}
		_ = json.Unmarshal(tool.Schema(), &schema) // Define made it
		schema.Required = slices.DeleteFunc(schema.Required, func(name string) bool { return args[name] != nil })
		maps.DeleteFunc(schema.Properties, func(name string, _ json.RawMessage) bool { return fixed && args[name] != nil })
		raw, _ := json.Marshal(schema)
		return raw
	})
	preset.Call = func(ctx context.Context, run *Run, raw json.RawMessage) (Result, error) {
		var given map[string]json.RawMessage
		if err := json.Unmarshal(raw, &given); err != nil {
			return Result{}, fmt.Errorf("%w: %w", ErrArguments, err)
		}
		all := maps.Clone(args)
		for name, value := range given {
			if !fixed || args[name] == nil {
				all[name] = value
			}
		}
		raw, err := json.Marshal(all)
		if err != nil {
			return Result{}, err
		}
		if tool.Has(Network) {
			written, _ := json.Marshal(args) // part of what was just encoded
			run.Guard.Vouch(string(written))
		}
		return tool.Call(ctx, run, raw)
	}
	return &preset
}
