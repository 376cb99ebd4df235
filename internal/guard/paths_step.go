package guard

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Protected is the paths that one step may not change. Steps that run side by side each have their own.
type Protected struct {
	globs     []string // folded, and from the workspace's root
	outer     *Protected
	unguarded func()
}

type protectedKey struct{}

// WithProtected makes what the patterns match read-only under the context, besides what already is. As in .gitignore,
// a pattern with no slash before its end matches at any depth, and a folder stands for all that is in it.
// unguarded is called before anything runs that the guard cannot hold to this.
func WithProtected(ctx context.Context, patterns []string, unguarded func()) context.Context {
	p := &Protected{outer: protectedIn(ctx), unguarded: unguarded}
	if p.outer != nil {
		p.globs = slices.Clone(p.outer.globs)
	}
	for _, pattern := range patterns {
		if pattern = strings.TrimRight(pattern, "/"); !strings.Contains(pattern, "/") && pattern != "." {
			pattern = "**/" + pattern
		}
		p.globs = append(p.globs, fold(path.Join(pattern, "**")))
	}
	return context.WithValue(ctx, protectedKey{}, p)
}

func protectedIn(ctx context.Context) *Protected {
	p, _ := ctx.Value(protectedKey{}).(*Protected)
	return p
}

// Unguarded says that something is about to run under the context whose writes the guard does not see.
func Unguarded(ctx context.Context) {
	for p := protectedIn(ctx); p != nil; p = p.outer {
		p.unguarded()
	}
}

// For returns the guard that holds calls under the context to what WithProtected gave it. The run's state is shared.
func (g *Guard) For(ctx context.Context) *Guard {
	p := protectedIn(ctx)
	if p == g.protected {
		return g
	}
	step := *g
	step.protected = p
	return &step
}

func (p *Protected) patterns() []string {
	if p == nil {
		return nil
	}
	return p.globs
}

func stepProtected() rule {
	return rule{ReadOnly, "the step's protect names it", "change other files"}
}

// protects reports whether the step may not change an absolute path, which need not exist.
func (g *Guard) protects(abs string) bool {
	if g.protected == nil {
		return false
	}
	rel := g.Rel(abs)
	folded := fold(rel)
	return rel != abs && slices.ContainsFunc(g.protected.globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, folded) })
}

// leadsToProtected reports whether a pattern names an absolute path as a folder on its way, so that a symlink there
// would put files of its choice at protected paths. With deep set, a folder that only ** stands for counts too.
func (g *Guard) leadsToProtected(abs string, deep bool) bool {
	names := strings.Split(fold(g.Rel(abs)), "/")
	return slices.ContainsFunc(g.protected.patterns(), func(glob string) bool {
		for i, part := range strings.Split(glob, "/") {
			switch {
			case i == len(names):
				return true
			case part == "**" || strings.Count(part, "{") != strings.Count(part, "}"):
				return deep
			case !doublestar.MatchUnvalidated(part, names[i]):
				return false
			}
		}
		return false
	})
}
