package guard

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"praison/internal/fault"
	"praison/internal/guard/sandbox"
)

// commandScratch is where the sandboxed commands of one run live.
type commandScratch struct {
	dir       sandbox.Scratch
	fixedView func() (*fixedView, error)
	cache     *buildCache
	checks    atomic.Int64 // how many have had a home folder
}

func (g *Guard) commandScratch() (*commandScratch, error) {
	state := &g.commands
	state.once.Do(func() {
		if state.err = g.checkWorkspace(); state.err != nil {
			return
		}
		scratch, err := sandbox.NewScratch()
		if err != nil {
			state.err = fault.New(fault.Failed, "make the commands' scratch folder: %w", err).WithHint("set TMPDIR to a folder that can be written")
			return
		}
		g.OnClose(scratch.Remove)
		state.scratch = &commandScratch{dir: scratch, cache: newBuildCache(g.Policy.BuildCaches, g.Policy.Workspace),
			fixedView: sync.OnceValues(func() (*fixedView, error) { return g.fixedView(scratch) })}
		g.OnClose(state.scratch.cache.close)
	})
	return state.scratch, state.err
}

// folders is the home and cache folders of one command.
type folders struct {
	home, cache, temp string
	kept              string // the workspace's build cache, if the command may read it
}

// folders keeps a model's commands from what a check or a later run will trust. Only the author's first steps write
// the kept cache. Each check has a new home folder, whose cache starts as the kept one.
func (c *commandScratch) folders(command Command) folders {
	f := folders{home: c.dir.Home(), temp: c.dir.Temp()}
	if command.Check {
		f.home = filepath.Join(string(c.dir), "check-"+strconv.FormatInt(c.checks.Add(1), 10))
	}
	f.cache, f.kept = filepath.Join(f.home, ".cache"), c.cache.open(command.BeforeAgents)
	if command.BeforeAgents && f.kept != "" {
		f.cache = f.kept
	}
	return f
}

// view readies a command's folders, and returns what it sees.
func (c *commandScratch) view(f folders) (sandbox.View, error) {
	s, err := c.fixedView()
	if err != nil {
		return sandbox.View{}, err
	}
	if f.home != c.dir.Home() {
		if err := errors.Join(os.Mkdir(f.home, 0o700), fillHome(f.home, s.home, s.fixed)); err != nil {
			return sandbox.View{}, err
		}
	}
	if f.kept != "" && f.cache != f.kept {
		c.cache.copyTo(f.cache)
	}
	v, err := s.view(f.kept)
	v.Free = []string{f.home, f.temp}
	if f.cache == f.kept {
		v.Free = append(v.Free, f.kept)
	}
	return v, err
}

func (g *Guard) checkWorkspace() error {
	if g.Policy.Workspace == separator {
		return fault.New(fault.Denied, "the workspace is /, so the sandbox would confine nothing").
			WithHint("set --workspace to a folder, or use --no-sandbox")
	}
	if g.Protection(g.Policy.Workspace) == Hidden {
		return ownFolder().refuse("the workspace")
	}
	return nil
}

// fixedView is the part of the commands' view that holds for a whole run, and the means to find the rest.
type fixedView struct {
	fixed    sandbox.View
	projects []string // the trees in which any file may be hidden by its name
	scanner  *scanner
	home     string // the user's
}

func (g *Guard) fixedView(scratch sandbox.Scratch) (*fixedView, error) {
	if err := scratch.Divide(); err != nil {
		return nil, err
	}
	home := existing(g.Env.Get("HOME"))
	// A tree that holds the home folder would show all that the lists below leave out.
	broad := func(path string) bool {
		return path == "" || sandbox.HoldsAny(path, []string{home, "/home", "/tmp", "/var", "/run", string(scratch)})
	}
	projects := slices.Clone(g.layout().recipes)
	readable := g.toolchains(home)
	var git []string
	if repo, ok := sandbox.FindRepository(g.Policy.Workspace); ok {
		if g.Policy.Git && (!broad(repo.Top) || repo.Top == g.Policy.Workspace) {
			git = slices.Compact([]string{existing(repo.Dir), existing(repo.Common)})
		}
		projects = append(projects, repo.Top)
		if !broad(repo.Top) {
			readable = append(readable, existing(repo.Dir), existing(repo.Common))
		}
	}
	projects = slices.DeleteFunc(projects, broad)
	readable = slices.DeleteFunc(append(readable, projects...), func(path string) bool {
		return broad(path) || sandbox.Within(g.Policy.Workspace, path)
	})
	projects = append(projects, g.Policy.Workspace)
	slices.Sort(projects)
	projects = slices.Compact(projects)
	s := &fixedView{
		fixed: sandbox.View{
			Workspace: g.Policy.Workspace, Scratch: scratch, Readable: sandbox.Outermost(readable), Pinned: g.Fixed(),
			Git: git, Rules: g.packRules(git),
		},
		projects: projects, home: home,
		scanner: newScanner(g, string(scratch)),
	}
	s.fixed.Hidden = g.credentials()
	s.fixed.Pinned = append(s.fixed.Pinned, s.fixed.Hidden...)
	return s, fillHome(scratch.Home(), home, s.fixed)
}

// view adds the hidden paths that exist now, and the kept build cache unless that is empty.
func (s *fixedView) view(cache string) (sandbox.View, error) {
	v := s.fixed
	if _, err := os.ReadDir(v.Workspace); err != nil {
		return v, err
	}
	trees := append([]string{v.Workspace}, v.Readable...)
	needed := append([]string{string(v.Scratch)}, s.projects...)
	if cache != "" {
		needed, v.Readable = append(needed, cache), append(slices.Clip(v.Readable), cache)
	}
	v.Hidden = nil
	hidden, checkouts := s.scanner.scan(s.projects)
	for _, path := range slices.Concat(s.fixed.Hidden, hidden) {
		if !sandbox.WithinAny(trees, path) && !sandbox.HoldsAny(path, s.fixed.Readable) {
			continue
		}
		if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) {
			continue
		}
		// The workspace or a recipe may lie in a hidden folder, such as praison's cache.
		v.Hidden = append(v.Hidden, sandbox.Around(path, needed)...)
	}
	v.StandIns = s.scanner.guard.gitStandIns(checkouts, v)
	v.Hidden = slices.AppendSeq(v.Hidden, maps.Keys(v.StandIns))
	return v, nil
}

// existing resolves an absolute path, or returns "" if there is nothing at it.
func existing(path string) string {
	if _, err := os.Lstat(path); err != nil || !filepath.IsAbs(path) {
		return ""
	}
	target, _ := filepath.EvalSymlinks(path)
	return target
}
