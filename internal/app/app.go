// Package app is the only wiring: it loads a recipe, plans it, and opens it for the runner.
// An App lasts as long as the process.
package app

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"praison/internal/agent"
	"praison/internal/dirtree"
	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/reuse"
	"praison/internal/runner"
	"praison/internal/store"
	"praison/internal/toolbox"
	"praison/internal/tools"
	"praison/internal/tools/builtin"
)

// Settings are the user's choices for one command.
type Settings struct {
	Model string // for every agent, over the recipe's own
	LLM   llm.Config
	toolbox.Access
	runner.Settings

	CacheDir   string // holds the reply cache; default: Home.Cache
	CacheBytes int64  // its limit; 0 is DefaultCacheMB
}

// App holds what the recipes and runs of a process share.
type App struct {
	Home
	Settings Settings
	User     toolbox.Console

	Pool     *llm.Pool
	Store    *store.Store
	Replies  *reuse.Store
	Builtins *builtin.Source

	servers tools.Source // if set, stands in for every recipe's MCP servers
}

// New opens nothing: the store and the connections are made when they are first used.
func New(home Home, settings Settings, user toolbox.Console) *App {
	return &App{Home: home, Settings: settings, User: user,
		Pool:     llm.NewPool(settings.LLM, settings.Limits).Defer(settings.Defer),
		Store:    store.At(home.storeFile()),
		Replies:  newReplies(home, settings),
		Builtins: builtin.New(agent.DelegateTool)}
}

// Isolated returns an app for a trial, with a state folder, a workspace and a user of its own, and vars over the environment.
// If servers is not nil, it stands in for MCP servers. The two apps share their connections and budget,
// so the caller closes only the new one's Store.
func (a *App) Isolated(state, workspace string, vars map[string]string, servers tools.Source, user toolbox.Console) *App {
	isolated := &App{Home: a.Home, Settings: a.Settings, User: user, Pool: a.Pool, Replies: a.Replies, Builtins: a.Builtins, servers: servers}
	isolated.State, isolated.Settings.Workspace, isolated.Environ = state, workspace, toolbox.Beneath(vars, a.Environ)
	isolated.Store = store.At(isolated.storeFile())
	isolated.Settings.Reuse.Off = true // a live case tests the model
	return isolated
}

// Close releases the store and the connections.
func (a *App) Close() error {
	a.Pool.Close()
	a.Documents.Close()
	return a.Store.Close()
}

// Workspace returns the tools' root as the guard needs it. An empty dir is the one in the settings.
func (a *App) Workspace(dir string) (string, error) {
	dir = expandHome(cmp.Or(dir, a.Settings.Workspace, "."))
	abs, err := dirtree.Real(dir)
	if err == nil {
		var info fs.FileInfo
		if info, err = os.Stat(abs); err == nil && !info.IsDir() {
			err = errors.New("it is not a folder")
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", fault.New(fault.Invalid, "the workspace %s does not exist", dir).WithHint("create it first")
	}
	if err != nil {
		return "", fault.New(fault.Invalid, "the workspace %s cannot be used: %w", dir, err)
	}
	return abs, nil
}

// host returns what toolboxes need of the app, for a workspace as Workspace takes it.
func (a *App) host(dir string) (*toolbox.Host, error) {
	access := a.Settings.Access
	var err error
	access.Workspace, err = a.Workspace(dir)
	return &toolbox.Host{Access: access, Environ: a.Environ, OwnDirs: []string{a.Config, a.State, a.Cache, a.Replies.Dir()}, Cache: a.Cache, Packages: a.Packages(),
		Logins: filepath.Join(a.Config, "logins"),
		Runs:   a.Runs(), LLM: a.Settings.LLM, User: a.User, Store: a.Store, Documents: a.Documents, Builtins: a.Builtins, Servers: a.servers}, err
}

// Toolbox returns the tools of a recipe, of which a bot fills in only the folder, agents, permissions and servers.
// The secrets are masked besides those of the environment.
func (a *App) Toolbox(r *recipe.Recipe, secrets ...string) (*toolbox.Toolbox, error) {
	host, err := a.host("")
	if err != nil {
		return nil, err
	}
	return host.Open(r, a.Environ, r.WithIncluded(), secrets)
}

// Env returns the variables that a recipe sees, which know all that is secret to it.
func (a *App) Env(r *recipe.Recipe) (*guard.Env, error) {
	host, err := a.host("")
	if err != nil {
		return nil, err
	}
	return host.Env(r, a.Environ, r.WithIncluded(), nil)
}

// AddPackage installs a tool package.
func (a *App) AddPackage(ctx context.Context, source, name string) (toolbox.Added, error) {
	host, err := a.host(".")
	if err != nil {
		return toolbox.Added{}, err
	}
	return host.AddPackage(ctx, source, name)
}
