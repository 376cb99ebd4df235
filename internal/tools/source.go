package tools

import (
	"context"

	"praison/internal/fault"
)

// Source is one place where tools are found. An opened recipe owns its sources, and its runs share them.
// A source that cannot load returns an error, never a shorter list.
type Source interface {
	// Origin says what kind of source this is, and names it for people: "my-recipe/tools.lua".
	Origin() (Kind, string)
	// List tells what the source has without trusting it: it runs no Python of the recipe,
	// starts no server, writes no file and opens no connection.
	List(ctx context.Context) (Listing, error)
	// Open returns callable tools: at least those whose Name or Group is in names, and none that it would
	// have to start something for otherwise. With nil names it returns all, whatever that costs. The registry
	// asks for nil only when a name was found nowhere, or when the user asked for it with --load.
	// Open may be called many times, from many goroutines.
	Open(ctx context.Context, names []string) ([]*Tool, error)
	// Close stops all that Open started.
	Close() error
}

// Listing is what can be known of a source without opening it.
type Listing struct {
	Tools   []*Tool
	Unknown []Unknown
}

// Unknown marks tools whose names are known only at run time.
type Unknown struct {
	Pos    fault.Pos `json:"position"`
	Reason string    `json:"reason"`
	Group  string    `json:"group,omitempty"` // a name that lists them all, such as an MCP server's
}

// Static is a Source whose tools need nothing started.
type Static struct {
	Kind  Kind
	Label string
	Tools func() []*Tool // a function, so that a list which is never asked for costs nothing
}

// Origin implements Source.
func (s Static) Origin() (Kind, string) { return s.Kind, s.Label }

// List implements Source.
func (s Static) List(context.Context) (Listing, error) { return Listing{Tools: s.Tools()}, nil }

// Open implements Source.
func (s Static) Open(context.Context, []string) ([]*Tool, error) { return s.Tools(), nil }

// Close implements Source.
func (s Static) Close() error { return nil }
