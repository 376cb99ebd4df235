package recording

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"praison/internal/fault"
	"praison/internal/llm"
	"praison/internal/tools"
)

// MCPTools is the tools that MCP servers offered to a run. As a tools.Source it stands in for those servers,
// so that a run whose calls are all answered from the recording starts none.
type MCPTools []mcpTool

type mcpTool struct {
	llm.ToolSpec
	Server string   `json:"server,omitempty"` // if the recipe listed it, so that all its tools are here
	Also   []string `json:"also,omitempty"`
}

// MCPToolsOf returns the tools that the registries have had from MCP servers, each once and in a fixed order.
func MCPToolsOf(registries ...*tools.Registry) MCPTools {
	var whole, singles MCPTools
	for _, registry := range registries {
		resolved := registry.Resolved()
		for _, name := range slices.Sorted(maps.Keys(resolved)) {
			for _, tool := range resolved[name] {
				if tool.Source != tools.FromMCP {
					continue
				}
				spec := llm.ToolSpec{Name: tool.Name, Description: tool.Description, Schema: tool.Schema()}
				if name == tool.Group {
					whole = append(whole, mcpTool{spec, name, tool.Also})
				} else {
					singles = append(singles, mcpTool{spec, "", tool.Also})
				}
			}
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(append(whole, singles...), func(tool mcpTool) bool {
		again := seen[tool.Name]
		seen[tool.Name] = true
		return again
	})
}

// Origin implements tools.Source.
func (s *MCPTools) Origin() (tools.Kind, string) {
	return tools.FromMCP, "the MCP tools in the recording, which --update renews"
}

// List implements tools.Source.
func (s *MCPTools) List(ctx context.Context) (tools.Listing, error) {
	list, err := s.Open(ctx, nil)
	return tools.Listing{Tools: list}, err
}

// Open implements tools.Source.
func (s *MCPTools) Open(context.Context, []string) ([]*tools.Tool, error) {
	var list []*tools.Tool
	for _, tool := range *s {
		list = append(list, &tools.Tool{Name: tool.Name, Description: tool.Description, Schema: tools.Fixed(tool.Schema),
			Group: tool.Server, Also: tool.Also, Effects: tools.Network | tools.Reads | tools.Changes,
			Call: func(context.Context, *tools.Run, json.RawMessage) (tools.Result, error) {
				return tools.Result{}, fault.New(fault.Failed, "the server of %s does not run during a replay", tool.Name)
			}})
	}
	return list, nil
}

// Close implements tools.Source.
func (s *MCPTools) Close() error { return nil }
