package builtin

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"praison/internal/tools"
	"praison/internal/tools/builtin/knowledge"
)

// adapted returns the other runners' tools that no built-in matches as it is, made of those that come close.
func adapted(all []*tools.Tool) []*tools.Tool {
	find := func(name string) *tools.Tool {
		return all[slices.IndexFunc(all, func(tool *tools.Tool) bool { return tool.Name == name })]
	}
	tree := tools.Preset(find("glob"), map[string]any{"pattern": "*", "no_ignore": true}, true)
	tree.Name = "DirectoryReadTool"
	tree.AliasOf = "glob"
	tree.Description = "List the files in a folder and in all its subfolders."
	read, write := find("read_file"), find("write_file")
	made := []*tools.Tool{
		tree, readWrite("csv_tool", "a CSV file", read, write), readWrite("json_tool", "a JSON file", read, write),
		readWrite("file_tool", "a text file", read, write),
	}
	for kind := range strings.FieldsSeq("PDF DOCX TXT CSV JSON MDX XML Directory") {
		made = append(made, knowledge.Anywhere(kind+"SearchTool"))
	}
	return made
}

type readWriteArgs struct {
	Action    string  `json:"action,omitempty" enum:"read,write" jsonschema:"default: read"`
	Path      string  `json:"path"`
	Content   *string `json:"content,omitempty" jsonschema:"the whole text, to write"`
	StartLine int     `json:"start_line,omitempty" jsonschema:"the first line to read, from 1"`
}

// readWrite returns one tool for both jobs, as PraisonAI's file tools are.
func readWrite(name, what string, read, write *tools.Tool) *tools.Tool {
	tool := tools.Define(name, "Read or write "+what+".", tools.Reads|tools.Changes,
		func(ctx context.Context, run *tools.Run, args readWriteArgs) (tools.Result, error) {
			if (args.Action == "write") != (args.Content != nil) {
				return tools.Result{}, fmt.Errorf(`%w: content and the action "write" go together`, tools.ErrArguments)
			}
			raw, err := json.Marshal(args)
			if err != nil {
				return tools.Result{}, err
			} else if args.Content != nil {
				return write.Call(ctx, run, raw)
			}
			return read.Call(ctx, run, raw)
		})
	tool.Replaces = true
	return tool
}
