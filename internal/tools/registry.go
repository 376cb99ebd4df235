package tools

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
)

// Registry resolves names against sources, in order: the first source that has a name wins.
type Registry struct {
	sources []Source

	mu     sync.Mutex
	opened map[string][]*Tool // by the name that was asked for
}

// NewRegistry returns a registry that owns the sources, which are given in resolution order.
func NewRegistry(sources ...Source) *Registry {
	return &Registry{sources: sources, opened: map[string][]*Tool{}}
}

// Open makes the named tools callable, and starts only the sources that they need.
// A name stands for one tool or for a group. One that resolves nowhere is missing from the result.
func (r *Registry) Open(ctx context.Context, names []string) (map[string][]*Tool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// The second pass finds names that a source learns only by starting.
	for _, everything := range []bool{false, true} {
		for _, source := range r.sources {
			ask := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return r.opened[name] != nil })
			if len(ask) == 0 {
				break
			}
			if err := r.take(ctx, source, ask, everything); err != nil {
				return nil, err
			}
		}
	}
	found := map[string][]*Tool{}
	for _, name := range names {
		if r.opened[name] != nil {
			found[name] = r.opened[name]
		}
	}
	return found, nil
}

// Resolved returns what each name that was asked for so far stands for.
func (r *Registry) Resolved() map[string][]*Tool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.opened)
}

func (r *Registry) take(ctx context.Context, source Source, names []string, everything bool) error {
	ask := names
	if everything {
		ask = nil
	}
	list, err := source.Open(ctx, ask)
	if err != nil {
		return err
	}
	kind, _ := source.Origin()
	byName := index(label(list, kind))
	for _, name := range names {
		r.opened[name] = byName[name]
		if len(byName[name]) > 0 && byName[name][0].Group == name {
			if r.opened[name], err = r.shadow(ctx, source, byName[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

// shadow replaces each member of a group that the recipe has a tool of its own for.
func (r *Registry) shadow(ctx context.Context, owner Source, members []*Tool) ([]*Tool, error) {
	members = slices.Clone(members)
	names := make([]string, len(members))
	for i, member := range members {
		names[i] = member.Name
	}
	for _, source := range slices.Backward(r.sources[:slices.Index(r.sources, owner)]) {
		kind, _ := source.Origin()
		if kind != FromRecipe {
			continue
		}
		list, err := source.Open(ctx, names)
		if err != nil {
			return nil, err
		}
		for _, tool := range label(list, kind) {
			if i := slices.Index(names, tool.Name); i >= 0 {
				members[i] = tool
			}
		}
	}
	return members, nil
}

// Close stops all that the sources started.
func (r *Registry) Close() error {
	errs := make([]error, len(r.sources))
	var wg sync.WaitGroup
	for i, source := range r.sources {
		wg.Go(func() { errs[i] = source.Close() })
	}
	wg.Wait()
	return errors.Join(errs...)
}

// label returns copies of a source's tools, marked with its kind.
func label(list []*Tool, kind Kind) []*Tool {
	labelled := make([]*Tool, len(list))
	for i, tool := range list {
		labelled[i] = new(*tool)
		labelled[i].Source = kind
	}
	return labelled
}

// index maps each name and group to its tools. A tool's own name wins over a group's.
func index(list []*Tool) map[string][]*Tool {
	byName := make(map[string][]*Tool, len(list))
	for _, tool := range list {
		if tool.Group != "" && tool.AliasOf == "" {
			byName[tool.Group] = append(byName[tool.Group], tool)
		}
	}
	for _, tool := range slices.Backward(list) {
		byName[tool.Name] = []*Tool{tool}
		for _, other := range tool.Also {
			byName[other] = []*Tool{tool}
		}
	}
	return byName
}
