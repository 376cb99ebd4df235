// Package serve offers recipes as the tools of an MCP server.
// Each call is a run of its own, which reports its progress and ends when the client cancels it.
package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"praison/internal/app"
	"praison/internal/fault"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/toolbox"
	"praison/internal/tools/mcp"
	"praison/internal/trace"
)

// Server offers the recipes that were added to it.
type Server struct {
	server  *sdk.Server
	ended   func(runner.Result)
	recipes map[string]*served // by the tool's name
}

// served is a recipe that stays open for all its calls.
type served struct {
	*runner.Opened
	budget *llm.Budget   // of all its calls together
	slots  chan struct{} // one for each call that is running
}

// New returns a server with no tools. ended is told of each finished run, from any goroutine.
func New(version string, ended func(runner.Result)) *Server {
	options := &sdk.ServerOptions{Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}}
	return &Server{sdk.NewServer(&sdk.Implementation{Name: "praison", Version: version}, options), ended, map[string]*served{}}
}

// Add opens a recipe, so that what it lacks is known before any call, and makes it a tool.
// At most jobs of its calls run at once, and the others wait.
func (s *Server) Add(ctx context.Context, a *app.App, r *recipe.Recipe, jobs int) error {
	name := mcp.ToolName(r.Name)
	if other := s.recipes[name]; other != nil {
		return fault.New(fault.Invalid, "%s and %s would both be the tool %s", other.Recipe.File, r.File, name).WithHint("give one of them another name")
	}
	workspace, err := a.Workspace("")
	if err != nil {
		return err
	}
	opened, err := a.Open(ctx, r, runner.Models{})
	if err != nil {
		return err
	}
	tool := &served{Opened: opened, budget: llm.NewBudget(a.Settings.Limits), slots: make(chan struct{}, jobs)}
	s.recipes[name] = tool
	// Desktop clients start their servers in the root folder, which nobody means as a workspace.
	if a.Settings.Workspace == "" && filepath.Dir(workspace) == workspace && usesTools(opened) {
		return fault.New(fault.Invalid, "the current folder is %s, so the tools of %s could reach every file", workspace, r.Name).
			WithHint("name their folder with --workspace")
	}
	if err := opened.Allowed(toolbox.Owner{Workspace: workspace}); err != nil {
		return err
	}
	s.server.AddTool(&sdk.Tool{Name: name, Description: opened.Description(), InputSchema: opened.Schema()},
		func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return s.call(ctx, tool, request), nil
		})
	return nil
}

func usesTools(opened *runner.Opened) bool {
	for _, program := range opened.Program.Included {
		if len(program.Tools) > 0 {
			return true
		}
	}
	return false
}

// Serve talks to one client until it closes in or ctx ends. Either way the running calls are cancelled and waited for.
func (s *Server) Serve(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
	// The SDK does not pass the end of ctx on to running calls, and gives the end of input as a plain EOF,
	// which a run would record as its own failure.
	s.server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(requestCtx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			callCtx, cancel := context.WithCancelCause(context.WithoutCancel(requestCtx))
			defer cancel(nil)
			defer context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })()
			defer context.AfterFunc(requestCtx, func() { cancel(fault.New(fault.Interrupted, "the client cancelled the call or left")) })()
			return next(callCtx, method, request)
		}
	})
	err := s.server.Run(ctx, &sdk.IOTransport{Reader: in, Writer: out})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil || errors.Is(err, io.EOF):
		return nil
	}
	return fault.New(fault.Failed, "the session with the MCP client broke: %w", err).WithHint("stdin must carry one JSON-RPC message a line")
}

// Close stops what the recipes started.
func (s *Server) Close() error {
	var errs []error
	for _, tool := range s.recipes {
		errs = append(errs, tool.Close())
	}
	return errors.Join(errs...)
}

func (s *Server) call(ctx context.Context, tool *served, request *sdk.CallToolRequest) *sdk.CallToolResult {
	in, err := tool.Arguments(request.Params.Arguments)
	if err != nil {
		return failed(tool.Env.RedactError(err).Error())
	}
	parent, _ := request.Params.Meta["traceparent"].(string)
	state, _ := request.Params.Meta["tracestate"].(string)
	ctx = trace.Within(ctx, trace.Parse(parent, state))
	progress := startProgress(ctx, request)
	defer progress.stop()
	select {
	case tool.slots <- struct{}{}:
		defer func() { <-tool.slots }()
	case <-ctx.Done():
		return failed("cancelled")
	}
	result := tool.Run(llm.WithBudget(ctx, tool.budget), runner.Options{Input: in, Observers: runner.Observers{Watch: progress.watch}})
	s.ended(result)

	reply := &sdk.CallToolResult{}
	if result.Err != nil {
		reply = failed(fmt.Sprintf("%s: %v", result.Status, result.Err))
	}
	if result.Waiting != nil && result.Waiting.Question != nil && result.Resumable { // the caller is a model, which must not answer for the person
		reply.Content = append(reply.Content, &sdk.TextContent{Text: fmt.Sprintf(
			"A person goes on with: praison recipe run %q --resume %s --answer TEXT", toolbox.Identity(tool.Recipe), result.RunID)})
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
