// Package python gives the tools of a tools.py, unchanged, in one Python process for each run.
// The processes run the embedded praison_host, which needs only Python's standard library.
package python

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/tools"
)

// Options says whose Python this is.
type Options struct {
	Dir       string   // the folder that holds tools.py, and perhaps a .venv
	Label     string   // names the file for people, "my-recipe/tools.py", or with Files the folder
	Files     []string // the files whose tools these are, relative to Dir; tools.py by default
	Roots     []string // more import roots, relative to Dir. A file takes its module's name from the first that holds it.
	Partial   Partial
	Workspace string // the current folder of an import outside any run; the process's by default
	Cache     string // praison's cache folder, where a child keeps the compiled host; none if empty
	Kind      tools.Kind
	Env       *guard.Env
	Warn      func(string) // shows a warning
	Log       func(string) // shows a line that the file printed outside any run
}

// Partial is code that would start a run of its own if it were imported, so only what defines its tools is run.
// Its paths are relative to Options.Dir.
type Partial struct {
	Builders []string   `json:"builders"` // files of which only the statements that lead to the Wanted names are run
	Wanted   []string   `json:"wanted"`
	Tools    []Assigned `json:"tools"`
}

// Assigned is a tool that such code gives to an agent or a task.
type Assigned struct {
	Name     string          `json:"name"`
	File     string          `json:"file"` // one of Options.Files; empty for a tool of an installed package
	Path     string          `json:"path"` // dotted, within the file or else from the package
	Args     json.RawMessage `json:"args"` // if set, what Path names is called, and its result is the tool
	Keywords json.RawMessage `json:"keywords"`
	User     string          `json:"user"` // the file and line that assign it
	Line     int             `json:"line"`
}

// Source is the tools.Source of one tools.py.
type Source struct {
	options   Options
	project   project
	processes *processes
	sources   func() (sources, error)

	mu     sync.Mutex
	asked  map[string]bool          // names that the recipe lists, and that no earlier source has
	opened map[string][]*tools.Tool // by each name that a child was asked for: a tool, a registry's tools or none
	warned map[string]bool
}

// New returns the source for options.Dir/tools.py. It starts and reads nothing. A file that is not there has no tools.
func New(options Options) *Source { return newSource(options, projectOf(options)) }

func newSource(options Options, p project) *Source {
	return &Source{
		options: options, project: p, processes: newProcesses(options, p),
		sources: sync.OnceValues(func() (sources, error) { return p.sources(p.Files) }),
		asked:   map[string]bool{}, opened: map[string][]*tools.Tool{}, warned: map[string]bool{},
	}
}

// Origin implements tools.Source.
func (s *Source) Origin() (tools.Kind, string) { return s.options.Kind, s.options.Label }

// List implements tools.Source. It parses the files with the machine's Python, never the recipe's .venv.
func (s *Source) List(ctx context.Context) (tools.Listing, error) {
	var listing tools.Listing
	if text, err := s.sources(); text == nil {
		return listing, err
	}
	c, err := startReader(s.project)
	if err != nil {
		return listing, err
	}
	defer c.stop()
	var found description
	if err := c.prompt(ctx, "list", map[string]any{"project": s.project, "site": siteFolders(s.options)}, &found); err != nil {
		return listing, err
	}
	code, err := found.digest(s.project)
	for _, each := range found.Tools {
		tool := each.tool(s.project, code)
		tool.Available = func(*guard.Env) error { return s.lacks(append(slices.Clip(found.Lacking), each.Problem)) }
		listing.Tools = append(listing.Tools, tool)
	}
	for _, each := range found.Unknown {
		listing.Unknown = append(listing.Unknown, tools.Unknown{Pos: s.project.pos(each.location), Reason: each.Reason})
	}
	return listing, err
}

// lacks explains the problems that a listing foresees.
func (s *Source) lacks(problems []*problem) error {
	program, err := Interpreter(s.options)
	errs := []error{err}
	for _, each := range problems {
		if each != nil {
			errs = append(errs, s.project.explain(each, program))
		}
	}
	return errors.Join(errs...)
}

// Mentions reports whether the files have one of the names in their text.
func Mentions(options Options, names []string) bool {
	text, err := projectOf(options).sources(projectOf(options).Files)
	return err != nil || slices.ContainsFunc(names, text.mention)
}

// Open implements tools.Source. It starts Python only for a name that the files mention. A name that they compute,
// or import from a package, is found when no other source has it, and so never hides a built-in.
func (s *Source) Open(ctx context.Context, names []string) ([]*tools.Tool, error) {
	text, err := s.sources()
	if text == nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if names == nil {
		return s.describe(ctx, slices.Sorted(maps.Keys(s.asked)), true)
	}
	for _, name := range names {
		s.asked[name] = true
	}
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		assigned := slices.ContainsFunc(s.project.Partial.Tools, func(tool Assigned) bool { return tool.Name == name })
		return s.opened[name] == nil && !assigned && !text.mention(name)
	})
	list, err := s.open(ctx, names)
	if err != nil && !s.mayDeclare(ctx, names) {
		for _, name := range names {
			s.opened[name] = nil
		}
		return nil, nil // a file that cannot be imported stops only the recipes that need it
	}
	return list, err
}

// mayDeclare is false if a listing leaves no doubt that the files have none of the names.
func (s *Source) mayDeclare(ctx context.Context, names []string) bool {
	listing, err := s.List(ctx)
	return err != nil || listing.Unknown != nil ||
		slices.ContainsFunc(listing.Tools, func(tool *tools.Tool) bool { return among(names, tool.Name, tool.Group, tool.Also) })
}

func among(names []string, name, group string, also []string) bool {
	return slices.ContainsFunc(names, func(each string) bool { return each == name || each == group || slices.Contains(also, each) })
}

func (s *Source) open(ctx context.Context, names []string) ([]*tools.Tool, error) {
	fresh := slices.DeleteFunc(slices.Clone(names), func(name string) bool { _, ok := s.opened[name]; return ok })
	if len(fresh) > 0 {
		found, err := s.describe(ctx, fresh, false)
		if err != nil {
			return nil, err
		}
		for _, name := range fresh {
			s.opened[name] = nil
		}
		for _, tool := range found {
			if slices.Contains(fresh, tool.Group) {
				s.opened[tool.Group] = append(s.opened[tool.Group], tool)
			}
		}
		for _, tool := range slices.Backward(found) {
			for _, name := range append([]string{tool.Name}, tool.Also...) {
				s.opened[name] = []*tools.Tool{tool}
			}
		}
	}
	var list []*tools.Tool
	for _, name := range names {
		for _, tool := range s.opened[name] {
			if !slices.ContainsFunc(list, func(each *tools.Tool) bool {
				return each.Name == tool.Name && each.Pos == tool.Pos && each.Group == tool.Group
			}) {
				list = append(list, tool)
			}
		}
	}
	return list, nil
}

// describe imports the files. What is wrong with a tool matters if it is among names, or if no names are given.
func (s *Source) describe(ctx context.Context, names []string, everything bool) ([]*tools.Tool, error) {
	var found description
	with := map[string]any{"names": append([]string{}, names...), "everything": everything}
	if err := s.processes.prompt(ctx, "describe", with, &found); err != nil {
		return nil, err
	}
	code, err := found.digest(s.project)
	errs := []error{err}
	program, _ := Interpreter(s.options) // it has just run
	var list []*tools.Tool
	for _, each := range found.Tools {
		listed := among(names, each.Name, each.Group, each.Also)
		matters := listed || len(names) == 0
		if each.Problem != nil {
			err := fault.Within(each.Name, s.options.Env.RedactError(s.project.explain(each.Problem, program)))
			if listed {
				errs = append(errs, err)
			} else if matters {
				s.warn(err.Error())
			}
			continue
		}
		for _, warning := range each.Warnings {
			if matters {
				s.warn(s.project.pos(warning.location).String() + ": " + each.Name + " " + warning.Text)
			}
		}
		list = append(list, s.bind(each.tool(s.project, code), "call", each.Key, each.Async))
	}
	return list, errors.Join(errs...)
}

func (s *Source) warn(text string) {
	if !s.warned[text] && s.options.Warn != nil {
		s.warned[text] = true
		s.options.Warn(text)
	}
}

// Close implements tools.Source.
func (s *Source) Close() error {
	s.processes.close()
	return nil
}

// Missing returns those of packages, distribution or import names, that the recipe's interpreter lacks.
// Unless the recipe is trusted, that interpreter is not run, and its folders are searched instead.
func Missing(ctx context.Context, options Options, packages []string, trusted bool) (missing []string, err error) {
	if len(packages) == 0 {
		return nil, nil
	}
	var c *child
	with := map[string]any{"packages": packages}
	if trusted {
		c, err = startHost(options, projectOf(options), options.Log, nil)
	} else {
		with["site"] = siteFolders(options)
		c, err = startReader(projectOf(options))
	}
	if err != nil {
		return nil, err
	}
	defer c.stop()
	err = c.prompt(ctx, "missing", with, &missing)
	return missing, err
}
