// Package serve offers recipes to other programs: as MCP tools on stdin and stdout, and as an HTTP service whose runs outlast a restart.
// Each call is a run of its own, which reports its progress and can be cancelled.
package serve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"praison/internal/app"
	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/tools/mcp"
	"praison/internal/trace"
)

// toolServer is an MCP server whose tools are recipes, which stay open for all their calls.
type toolServer struct {
	server  *sdk.Server
	recipes map[string]*runner.Opened // by the tool's name
}

// toolCall is a call whose arguments fit its recipe.
type toolCall struct {
	arguments json.RawMessage
	input     runner.Input
	parent    trace.Context
	watch     func(journal.Event)
}

func newToolServer(version string) toolServer {
	options := &sdk.ServerOptions{Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}}
	return toolServer{sdk.NewServer(&sdk.Implementation{Name: "praison", Version: version}, options), map[string]*runner.Opened{}}
}

// add opens a recipe, so that what it lacks is known before any call, and makes it a tool whose calls go to run.
func (s toolServer) add(ctx context.Context, a *app.App, r *recipe.Recipe, models runner.Models, run func(context.Context, toolCall) runner.Result) (*runner.Opened, error) {
	name := mcp.ToolName(r.Name)
	if other := s.recipes[name]; other != nil {
		return nil, fault.New(fault.Invalid, "%s and %s would both be the tool %s", other.Recipe.File, r.File, name).WithHint("give one of them another name")
	}
	opened, err := a.Open(ctx, r, models)
	if err != nil {
		return nil, err
	}
	s.recipes[name] = opened
	s.server.AddTool(&sdk.Tool{Name: name, Description: opened.Description(), InputSchema: opened.Schema()},
		func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return call(ctx, opened, request, run), nil
		})
	return opened, nil
}

// Close stops what the recipes started.
func (s toolServer) Close() error {
	var errs []error
	for _, opened := range s.recipes {
		errs = append(errs, opened.Close())
	}
	return errors.Join(errs...)
}

func call(ctx context.Context, opened *runner.Opened, request *sdk.CallToolRequest, run func(context.Context, toolCall) runner.Result) *sdk.CallToolResult {
	in, err := opened.Arguments(request.Params.Arguments)
	if err != nil {
		return failed(opened.Env.RedactError(err).Error())
	}
	parent, _ := request.Params.Meta["traceparent"].(string)
	state, _ := request.Params.Meta["tracestate"].(string)
	span := trace.Parse(parent, state)
	if request.Extra != nil {
		span = cmp.Or(span, parentSpan(request.Extra.Header))
	}
	progress := startProgress(ctx, request)
	defer progress.stop()
	result := run(ctx, toolCall{request.Params.Arguments, in, span, progress.watch})

	reply := &sdk.CallToolResult{}
	if result.Err != nil {
		reply = failed(fmt.Sprintf("%s: %v", result.Status, result.Err))
	}
	if result.Waiting != nil && result.Waiting.Command != "" { // the caller is a model, which must not answer for the person
		reply.Content = append(reply.Content, &sdk.TextContent{Text: "A person goes on with: " + result.Waiting.Command})
	}
	if output := result.Output; output != nil {
		reply.Content = append(reply.Content, &sdk.TextContent{Text: output.Text})
		if output.JSON && strings.HasPrefix(output.Text, "{") && json.Valid([]byte(output.Text)) {
			reply.StructuredContent = json.RawMessage(output.Text)
		}
	}
	if result.RunID != "" {
		reply.Meta = sdk.Meta{"praison/run_id": result.RunID}
	}
	return reply
}

// failed is an error that the client's model gets to read, unlike one of the protocol.
func failed(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}
