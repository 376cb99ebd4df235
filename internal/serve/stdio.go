package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"praison/internal/app"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/toolbox"
	"praison/internal/trace"
)

// Stdio offers the recipes that were added to it to one MCP client.
type Stdio struct {
	toolServer
	ended func(runner.Result)
}

// NewStdio returns a server with no tools. ended is told of each finished run, from any goroutine.
func NewStdio(version string, ended func(runner.Result)) *Stdio {
	return &Stdio{newToolServer(version), ended}
}

// Add makes a recipe a tool. Its calls share a budget. At most jobs of them run at once, and the others wait.
func (s *Stdio) Add(ctx context.Context, a *app.App, r *recipe.Recipe, jobs int) (err error) {
	budget, slots := llm.NewBudget(a.Settings.Limits), make(chan struct{}, jobs)
	var opened *runner.Opened
	opened, err = s.add(ctx, a, r, runner.Models{}, func(ctx context.Context, call toolCall) runner.Result {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		case <-ctx.Done():
			return runner.NewResult(r.Name, flow.Outcome{}, context.Cause(ctx))
		}
		result := opened.Run(llm.WithBudget(trace.Within(ctx, call.parent), budget), runner.Options{Input: call.input, Observers: runner.Observers{Watch: call.watch}})
		s.ended(result)
		if result.Waiting != nil && result.Waiting.Question != nil && result.Resumable {
			result.Waiting.Command = fmt.Sprintf("praison recipe run %q --resume %s --answer TEXT", toolbox.Identity(r), result.RunID)
		}
		return result
	})
	if err != nil {
		return err
	}
	// Desktop clients start their servers in the root folder, which nobody means as a workspace.
	workspace := opened.Host.Workspace
	if a.Settings.Workspace == "" && filepath.Dir(workspace) == workspace && usesTools(opened) {
		return fault.New(fault.Invalid, "the current folder is %s, so the tools of %s could reach every file", workspace, r.Name).
			WithHint("name their folder with --workspace")
	}
	return opened.Allowed(toolbox.Owner{Workspace: workspace})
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
func (s *Stdio) Serve(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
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
