package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/tools"
)

// maxOverlap is how many calls of one reply run at once.
const maxOverlap = 64

// bytesPerToken turns the limits that recipes give in tokens into bytes.
const bytesPerToken = 4

var errNoSuchTool = errors.New("unknown tool")

// callAll runs a reply's calls and returns their results in call order. They overlap, except that one which needs
// approval, or a built-in which changes something or asks the user, waits for the calls before it and holds back those after it.
func (c *conversation) callAll(ctx context.Context, calls []llm.Call, used []*tools.Tool) ([]CallEnd, error) {
	results := make([]CallEnd, len(calls))
	var group errgroup.Group
	group.SetLimit(maxOverlap)
	for i, call := range calls {
		tool := used[i]
		addr, approval := c.addr, c.approval(tool)
		addr.Call = i + 1
		do := func(ctx context.Context) (err error) {
			results[i], err = c.Call(journal.At(ctx, addr), ToolCall{Tool: tool, Args: call.Args, Limit: c.resultLimit(tool), Approval: approval})
			return err
		}
		if len(calls) == 1 || approval != nil || tool.Source == tools.FromBuiltin && tool.Has(tools.Changes|tools.Command|tools.Asks) {
			if err := group.Wait(); err != nil {
				return nil, err
			}
			if err := do(ctx); err != nil {
				return nil, err
			}
			continue
		}
		queued := make(chan struct{})
		started := sync.OnceFunc(func() { close(queued) })
		group.Go(func() error {
			defer started()
			return do(tools.WithStarted(ctx, started))
		})
		if tool.Queued {
			<-queued
		}
	}
	return results, group.Wait()
}

func (c *conversation) resultLimit(tool *tools.Tool) int {
	if tokens, ok := c.agent.Compaction.ToolTokens[tool.Name]; ok {
		return tokens * bytesPerToken
	}
	return c.agent.Compaction.MaxToolTokens * bytesPerToken
}

// find returns the offered tool of that name, or one that tells the model which tools there are.
func (c *conversation) find(name string) *tools.Tool {
	for _, tool := range []*tools.Tool{c.own.read, c.own.search, c.own.call} {
		if tool.Name == name {
			return tool
		}
	}
	var names []string
	for _, tool := range c.offered {
		if tool.Name == name {
			return tool
		}
		names = append(names, tool.Name)
	}
	return &tools.Tool{Name: name, Schema: tools.Fixed(json.RawMessage("{}")),
		Call: func(context.Context, *tools.Run, json.RawMessage) (tools.Result, error) {
			return tools.Result{}, fmt.Errorf("%w %q; you have: [%s]", errNoSuchTool, name, tools.Clip(strings.Join(names, ", "), maxNames))
		}}
}
