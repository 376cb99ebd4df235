package tools

import (
	"context"
	"errors"
	"slices"
)

type (
	callerKey  struct{}
	startedKey struct{}
	commandKey struct{}
)

// Caller is the agent that makes a call.
type Caller struct {
	Offered []*Tool
	Model   Model
}

// WithCaller tells the tools that run under the context who calls them.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// Offered reports whether the calling agent has a tool with any of the effects.
func Offered(ctx context.Context, effects Effects) bool {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return slices.ContainsFunc(caller.Offered, func(t *Tool) bool { return t.Has(effects) })
}

// WithStarted makes Started call started, which must tolerate being called again.
func WithStarted(ctx context.Context, started func()) context.Context {
	return context.WithValue(ctx, startedKey{}, started)
}

// Started says that a Queued tool's call has its place in the queue, so the next call may begin.
func Started(ctx context.Context) {
	if started, ok := ctx.Value(startedKey{}).(func()); ok {
		started()
	}
}

// StepCommand describes a command that a recipe's step has as its run or its check.
type StepCommand struct {
	BeforeAgents, Check bool // see guard.Command
}

// WithStepCommand says that the call under the context is such a command.
func WithStepCommand(ctx context.Context, command StepCommand) context.Context {
	return context.WithValue(ctx, commandKey{}, command)
}

// StepCommandOf returns what WithStepCommand gave.
func StepCommandOf(ctx context.Context) (StepCommand, bool) {
	command, ok := ctx.Value(commandKey{}).(StepCommand)
	return command, ok
}

// ErrNoModel is the error of a tool that needs a Model in a call that no agent made.
var ErrNoModel = errors.New("this tool asks the model of the agent that calls it, so list it in an agent's tools")

// Model puts one question to the calling agent's model.
type Model func(ctx context.Context, system, prompt string, images []Image) (string, error)

// ModelOf returns the calling agent's model, or nil if no agent made the call.
func ModelOf(ctx context.Context) Model {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller.Model
}
