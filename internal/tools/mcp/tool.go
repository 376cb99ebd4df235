package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/tools"
)

// tool describes a server's tool. It has Reads, because a server may well show private data.
func (c *client) tool(remote *sdk.Tool, instructions string) *tools.Tool {
	readOnly := remote.Annotations != nil && remote.Annotations.ReadOnlyHint
	tool := &tools.Tool{
		Name:         remote.Name,
		Description:  c.redact(cmp.Or(remote.Description, remote.Title)),
		Instructions: instructions,
		Schema:       sync.OnceValue(func() json.RawMessage { return schemaOf(remote.InputSchema) }),
		Effects:      tools.Network | tools.Reads,
		Pos:          c.Pos,
		Group:        c.Name,
		Call: func(ctx context.Context, _ *tools.Run, args json.RawMessage) (tools.Result, error) {
			// Text that was read with a secret masked must not be written back in the secret's place.
			if !readOnly && bytes.Contains(args, []byte(guard.Mask)) {
				return tools.Result{}, fault.New(fault.Denied, "%s was not called: its arguments hold %s, which stands for a secret", remote.Name, guard.Mask).
					WithHint("leave that part out")
			}
			return c.call(ctx, remote.Name, args)
		},
	}
	if !readOnly {
		tool.Effects |= tools.Changes
	}
	return tool
}

// schemaOf returns a server's schema in a form that providers accept and our check can compile.
// One in a dialect that it cannot, such as with a lookahead in a pattern, is cut down to its outline,
// and the server's own check does the rest.
func schemaOf(remote any) json.RawMessage {
	schema := map[string]any{"properties": map[string]any{}}
	if given, ok := remote.(map[string]any); ok {
		maps.DeleteFunc(given, func(_ string, value any) bool { return value == nil }) // as Go servers write "required": null
		maps.Copy(schema, given)
	}
	schema["type"] = "object"
	if draft, _ := schema["$schema"].(string); !strings.Contains(draft, "draft-07/schema#") {
		delete(schema, "$schema")
	}
	raw, _ := json.Marshal(schema) // it came from JSON
	if _, err := tools.NewChecker(raw); err != nil {
		raw, _ = json.Marshal(outline(schema))
	}
	return raw
}

func outline(value any) map[string]any {
	schema, _ := value.(map[string]any)
	kept := map[string]any{}
	for key, value := range schema {
		switch value := value.(type) {
		case string:
			if key == "type" || key == "description" {
				kept[key] = value
			}
		case []any:
			if key == "type" || key == "enum" || key == "required" {
				kept[key] = value
			}
		case map[string]any:
			if key == "properties" {
				properties := map[string]any{}
				for name, property := range value {
					properties[name] = outline(property)
				}
				kept[key] = properties
			}
		}
	}
	if items, ok := schema["items"]; ok {
		kept["items"] = outline(items)
	}
	return kept
}
