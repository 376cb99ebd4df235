// Package mcp gives a recipe the tools of its MCP servers, over stdio or HTTP.
// A server starts when a tool of it is first needed, is shared by all runs of the recipe, and ends with the source.
package mcp

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/tools"
)

// Server is a server as the recipe describes it, with ${VAR} not yet expanded. It has a Command or a URL.
type Server struct {
	Name    string
	Command string
	Args    []string
	Env     map[string]string
	URL     string
	Headers map[string]string
	OAuth   map[string]string
	Pos     fault.Pos
}

// Options says which servers there are, and what surrounds them. The functions may be nil.
type Options struct {
	Servers []Server
	Dir     string   // where commands run: the recipe's folder
	Recipe  string   // as the user typed it
	Logins  string   // the folder of stored logins
	Hosts   []string // the private ones that may be asked for a token
	Env     *guard.Env
	Warn    func(message string)   // for what the user should know
	Log     func(line string)      // for what servers print, which is often much
	Taken   func(name string) bool // reports a built-in's name, which no server's tool gets
}

// Source is a tools.Source of all the servers of one recipe.
type Source struct {
	options Options
	clients []*client

	mu     sync.Mutex
	opened map[*client][]*tools.Tool
	given  map[string]bool // the names that opened tools have
}

// New returns a source that has started nothing.
func New(options Options) *Source {
	if options.Warn == nil {
		options.Warn = func(string) {}
	}
	if options.Log == nil {
		options.Log = func(string) {}
	}
	if options.Taken == nil {
		options.Taken = func(string) bool { return false }
	}
	s := &Source{options: options, opened: map[*client][]*tools.Tool{}, given: map[string]bool{}}
	for _, server := range options.Servers {
		s.clients = append(s.clients, newClient(server, &s.options))
	}
	return s
}

// Origin names the servers.
func (s *Source) Origin() (tools.Kind, string) {
	var names []string
	for _, c := range s.clients {
		names = append(names, c.Name)
	}
	return tools.FromMCP, "MCP servers (" + strings.Join(names, ", ") + ")"
}

// List says that each server's tools are known only once it runs.
func (s *Source) List(context.Context) (tools.Listing, error) {
	var listing tools.Listing
	for _, c := range s.clients {
		listing.Unknown = append(listing.Unknown, tools.Unknown{
			Pos: c.Pos, Group: c.Name, Reason: "the MCP server " + c.Name + " tells its tools only when it runs"})
	}
	return listing, nil
}

// Open starts, together, the servers that names point to as server or server.tool, and returns the tools of all that run.
func (s *Source) Open(ctx context.Context, names []string) ([]*tools.Tool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var needed []*client
	var unset []error
	for _, c := range s.clients {
		_, open := s.opened[c]
		if !open && (names == nil || slices.ContainsFunc(names, c.owns)) {
			needed, unset = append(needed, c), append(unset, c.unset)
		}
	}
	if err := errors.Join(unset...); err != nil {
		return nil, err
	}
	lists := make([][]*tools.Tool, len(needed))
	group, groupCtx := errgroup.WithContext(ctx)
	for i, c := range needed {
		group.Go(func() (err error) {
			lists[i], err = c.list(groupCtx)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, c := range needed {
		s.name(c.Name, lists[i])
		s.opened[c] = lists[i]
	}
	var all []*tools.Tool
	for _, c := range s.clients {
		all = append(all, s.opened[c]...)
	}
	return all, s.missing(names, all)
}

// missing reports each name that points to a server which lacks it. No other server need be started to look for those.
func (s *Source) missing(names []string, all []*tools.Tool) error {
	var known []string
	for _, tool := range all {
		known = append(append(known, tool.Group), tool.Also...)
	}
	var errs []error
	for _, name := range names {
		i := slices.IndexFunc(s.clients, func(c *client) bool { return c.owns(name) })
		switch {
		case i < 0 || slices.Contains(known, name):
		case name == s.clients[i].Name:
			errs = append(errs, s.clients[i].fail(fault.Invalid, "has no tools"))
		default:
			errs = append(errs, s.clients[i].fail(fault.Invalid, "has no tool %q", name[len(s.clients[i].Name)+1:]).
				WithHint("praison tools list --load shows its tools").Suggest(name, known))
		}
	}
	return errors.Join(errs...)
}

// Close ends the servers, together.
func (s *Source) Close() error {
	var wg sync.WaitGroup
	for _, c := range s.clients {
		wg.Go(c.close)
	}
	wg.Wait()
	return nil
}
