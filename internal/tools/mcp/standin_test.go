package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// TestMain lets the test binary be a server, for the behaviour that no published one has.
func TestMain(m *testing.M) {
	mode := os.Getenv("STAND_IN")
	switch mode {
	case "":
		os.Exit(m.Run())
	case "crash":
		fmt.Fprintln(os.Stderr, "cannot log in with", os.Args[1])
		os.Exit(3)
	case "mute":
		time.Sleep(time.Minute)
	case "meet": // starts only once the other has started too
		_ = os.WriteFile(os.Args[1], nil, 0o600)
		for _, err := os.Stat(os.Args[2]); err != nil; _, err = os.Stat(os.Args[2]) {
			time.Sleep(time.Millisecond)
		}
	}
	fmt.Println("a banner\n{\"level\": \"info\"}")
	_ = standIn(mode).Run(context.Background(), &sdk.StdioTransport{})
	if mode == "linger" {
		time.Sleep(time.Minute)
	}
}

func standIn(mode string) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "stand-in"}, &sdk.ServerOptions{PageSize: 2, Instructions: "Call pid first."})
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			switch mode + " " + method {
			case "old server/discover":
				os.Exit(1)
			case "new initialize":
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "no such method"}
			case "endless tools/list":
				return &sdk.ListToolsResult{NextCursor: "again", Tools: []*sdk.Tool{}}, nil
			}
			return next(ctx, method, request)
		}
	})
	say := func(text string) *sdk.CallToolResult {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
	}
	add := func(name string, do func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult) {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &sdk.ToolAnnotations{ReadOnlyHint: name == "pid"}},
			func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				return do(ctx, request), nil
			})
	}
	for _, name := range []string{"echo", "read_file", "files.read", "files_read", "3d/model", strings.Repeat("long", 20)} {
		add(name, func(_ context.Context, r *sdk.CallToolRequest) *sdk.CallToolResult {
			return say(r.Params.Name + " " + string(r.Params.Arguments))
		})
	}
	add("pid", func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult { return say(fmt.Sprint(os.Getpid())) })
	add("env", func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult {
		return say(strings.Join(os.Environ(), " "))
	})
	add("header", func(_ context.Context, r *sdk.CallToolRequest) *sdk.CallToolResult {
		return say(r.Extra.Header.Get("Authorization"))
	})
	add("hang", func(ctx context.Context, _ *sdk.CallToolRequest) *sdk.CallToolResult { <-ctx.Done(); return say("") })
	add("die", func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult {
		fmt.Fprintln(os.Stderr, "out of luck")
		os.Exit(7)
		return nil
	})
	add("refuse", func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult {
		result := say("no such order")
		result.IsError = true
		return result
	})
	add("structured", func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult {
		return &sdk.CallToolResult{StructuredContent: json.RawMessage(`{"id":9007199254740993}`)}
	})
	add("media", func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult {
		return &sdk.CallToolResult{Content: []sdk.Content{
			&sdk.ImageContent{MIMEType: "image/png", Data: []byte("png")},
			&sdk.AudioContent{MIMEType: "audio/wav", Data: []byte("wave")},
			&sdk.ResourceLink{Name: "notes", URI: "file:///notes"},
			&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "x:text", Text: "inside"}},
			&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "x:blob", Blob: []byte{0}}},
		}}
	})
	return server
}
