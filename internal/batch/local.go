package batch

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"praison/internal/app"
	"praison/internal/batch/touch"
	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/toolbox"
	"praison/internal/tools"
)

// Local is the Engine that runs rows in this process. Every other engine ends in one.
type Local struct {
	opened    *runner.Opened
	setup     Setup
	workspace string
	disk      *touch.Disk
	codes     sync.Map // by the name of a tool
}

// Open opens a recipe for rows, and fails on all that would fail each of them.
func Open(ctx context.Context, a *app.App, r *recipe.Recipe, models runner.Models) (*Local, error) {
	workspace, err := a.Workspace("")
	if err != nil {
		return nil, err
	}
	opened, err := a.Open(ctx, r, models)
	if err != nil {
		return nil, err
	}
	if err := opened.Allowed(toolbox.Owner{Workspace: workspace}); err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	disk, err := newDisk(opened.Boxes[r], r)
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return &Local{opened: opened, setup: Setup{fingerprint(opened), opened.Program.Marks(), opened.Models}, workspace: workspace, disk: disk}, nil
}

// Opened returns the recipe that the engine runs.
func (l *Local) Opened() *runner.Opened { return l.opened }

// Setup implements Engine.
func (l *Local) Setup() Setup { return l.setup }

// Look implements Engine.
func (l *Local) Look(ctx context.Context, probes []touch.Probe) ([]touch.Touch, error) {
	found, err := l.disk.Look(ctx, probes)
	for i, probe := range probes {
		if probe.Kind == touch.Called {
			found[i].Hash = l.Code(ctx, probe.Name)
		}
	}
	return found, cmp.Or(err, context.Cause(ctx))
}

// Code digests what a tool's name means in the recipe, and in those that it includes.
func (l *Local) Code(ctx context.Context, name string) string {
	if code, known := l.codes.Load(name); known {
		return code.(string)
	}
	var parts []any
	for _, member := range l.opened.Recipe.WithIncluded() {
		if tool, err := l.opened.Boxes[member].Tool(ctx, recipe.Name{Name: name}); err == nil {
			parts = append(parts, tool.Source, tool.Code, tool.Description)
			for _, server := range member.MCP {
				if tool.Source == tools.FromMCP && server.Name == tool.Group {
					parts = append(parts, server.URL, server.Command, server.Args)
				}
			}
		}
	}
	if ctx.Err() == nil {
		l.codes.Store(name, journal.Hash(parts...))
	}
	return journal.Hash(parts...)
}

// Close implements Engine.
func (l *Local) Close() error { return l.opened.Close() }

// Run implements Engine.
func (l *Local) Run(ctx context.Context, common *Common, row Row, emit func(journal.Event)) (Result, error) {
	var product Product
	var mu sync.Mutex
	clock := row.clock()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watcher := l.disk.Watch(ctx, func(tool string) string { return l.Code(ctx, tool) }, emit)
	defer watcher.End()
	if row.File != "" {
		watcher.Also(row.File)
	}
	common.host.Store(l.opened.Host)
	opened := *l.opened
	opened.Settings.Reuse.Fresh = opened.Settings.Reuse.Fresh || row.Fresh
	ended := opened.Run(ctx, runner.Options{Input: row.Input, Clock: clock,
		History:   &runner.History{Row: row.Row, Key: row.Key, Past: row.Past},
		Observers: runner.Observers{Watch: watcher.Event},
		Owner: toolbox.Owner{ID: row.Batch, Workspace: l.workspace, Store: common.store, Protected: common.protected,
			Watcher: watcher, Intercept: watcher.Intercept,
			Scope: "row " + row.Key + " of " + row.Since.UTC().Format(time.RFC3339Nano)},
		Wrap: func(model llm.Model) llm.Model { return WaitOutOutages(ctx, stop, model) },
		Claim: func(abs string) error {
			file, err := filepath.Rel(l.workspace, abs)
			file = filepath.ToSlash(file)
			if err == nil {
				err = common.claim(row.Row, file)
			}
			mu.Lock()
			defer mu.Unlock()
			if err == nil && !slices.Contains(product.Files, file) {
				product.Files = append(product.Files, file)
			}
			return err
		}})
	err := ended.Err
	if err != nil && (ctx.Err() != nil || errors.Is(err, fault.ErrFatal)) {
		return Result{}, err
	}
	product.Output, product.Clock = ended.Output, clock.Used()
	result := Result{Status: ended.Status, Product: product}
	if err != nil {
		result.Error = err.Error()
	}
	return result, nil
}
