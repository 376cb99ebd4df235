package toolbox

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/tools"
	"praison/internal/tools/lua"
	"praison/internal/tools/mcp"
	"praison/internal/tools/packages"
	"praison/internal/tools/python"
)

// The files of a folder that define tools.
const (
	luaFile      = lua.File
	pythonFile   = "tools.py"
	pythonFolder = "tools"
)

const workspaceGroup = "workspace"

// Toolbox is the tools of one recipe's folder, in resolution order, and the rules that they run under.
// It owns compiled Lua, Python children and MCP servers, and starts none until a tool needs it.
type Toolbox struct {
	*tools.Registry
	Env  *guard.Env
	Host *Host

	recipe      *recipe.Recipe
	python      *python.Source // nil without a tools.py
	pythonFiles []string       // of all the recipes that run together, beside their tools.py
	network     *guard.Network
	together    []*recipe.Recipe // the recipe that was opened, and all that it includes
}

// Open returns the toolbox of one among the recipes that run together. Its .env goes beneath environ.
func (h *Host) Open(r *recipe.Recipe, environ map[string]string, together []*recipe.Recipe, secrets []string) (*Toolbox, error) {
	env, err := h.Env(r, environ, together, secrets)
	if err != nil {
		return nil, err
	}
	t := &Toolbox{Host: h, recipe: r, together: together, Env: env}
	if t.network, err = guard.NewNetwork(t.Env, slices.Concat(r.Permissions.Hosts, h.Hosts)); err != nil {
		return nil, err
	}
	for _, each := range together {
		t.pythonFiles = append(t.pythonFiles, t.pythonSources(each)...)
	}
	var sources []tools.Source
	sources, t.python = t.ownSources(r, tools.FromRecipe)
	outer, err := t.outerSources()
	t.Registry = tools.NewRegistry(slices.Concat(sources, []tools.Source{h.Builtins}, outer)...)
	return t, err
}

// Env returns the variables that Open would give a recipe.
func (h *Host) Env(r *recipe.Recipe, environ map[string]string, together []*recipe.Recipe, secrets []string) (*guard.Env, error) {
	dotenv, err := DotEnv(r.Folder)
	if err != nil {
		return nil, err
	}
	vars := Beneath(environ, dotenv)
	models := ModelsOf(together...)
	for _, each := range together {
		for _, embedding := range each.Embeddings() {
			models = append(models, *embedding)
		}
	}
	keys := h.LLM.Secrets(func(name string) string { return vars[name] }, models...)
	env := guard.NewEnv(vars, slices.Concat(secrets, keys, guard.GitSecrets(h.Workspace))...)
	h.User.Hide(env)
	return env, nil
}

func (t *Toolbox) pythonOptions(folder recipe.Folder, kind tools.Kind) python.Options {
	return python.Options{Dir: folder.Dir, Workspace: t.Host.Workspace, Cache: t.Host.Cache,
		Label: path.Join(folder.Label, pythonFile), Kind: kind, Env: t.Env, Warn: t.Host.User.Notify, Log: t.Host.User.Log}
}

// outerSources returns what is searched after the built-ins: listed recipes, packages, then MCP servers.
func (t *Toolbox) outerSources() ([]tools.Source, error) {
	installed, err := packages.Installed(t.Host.Packages)
	if err != nil {
		return nil, err
	}
	var sources []tools.Source
	if t.recipe.Called != nil {
		sources = append(sources, t.called())
	}
	for _, pkg := range installed {
		folder, err := FolderAt(pkg.Dir)
		if err != nil {
			return nil, err
		}
		own, _ := t.ownSources(&recipe.Recipe{Folder: folder}, tools.FromPackage)
		sources = append(sources, own...)
	}
	if t.recipe.MCP != nil && t.Host.Servers != nil {
		sources = append(sources, t.Host.Servers)
	} else if t.recipe.MCP != nil {
		sources = append(sources, t.Servers())
	}
	// Last, because asking it for any name starts Python.
	return append(sources, python.Installed(t.pythonOptions(t.recipe.Folder, tools.FromPackage))), nil
}

// Close stops all that the tools started.
func (t *Toolbox) Close() error {
	t.network.Close()
	return t.Registry.Close()
}

// Resolve makes the named tools callable. It reports at once every name that resolves nowhere.
func (t *Toolbox) Resolve(ctx context.Context, names []recipe.Name) (map[string][]*tools.Tool, error) {
	var wanted []string
	for _, name := range names {
		wanted = append(wanted, name.Name)
	}
	slices.Sort(wanted)
	wanted = slices.Compact(wanted)
	found, err := t.Open(ctx, wanted)
	if err != nil || len(found) == len(wanted) {
		return found, cmp.Or(err, t.checkCalled(found), Shadowed(recipe.Name{Name: workspaceGroup}, found[workspaceGroup]))
	}
	catalog, err := t.Catalog(ctx, false)
	errs := []error{err}
	for _, name := range Distinct(names) {
		if found[name.Name] == nil {
			errs = append(errs, UnknownTool(name, catalog))
		}
	}
	return nil, errors.Join(errs...)
}

// Distinct keeps the first mention of each name.
func Distinct(names []recipe.Name) []recipe.Name {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(names), func(name recipe.Name) bool {
		again := seen[name.Name]
		seen[name.Name] = true
		return again
	})
}

// UnknownTool is the error for a name that resolves nowhere.
func UnknownTool(name recipe.Name, catalog tools.Catalog) error {
	var places []string
	for _, section := range catalog {
		if len(section.Tools) > 0 || section.Kind == tools.FromRecipe || section.Kind == tools.FromMCP {
			places = append(places, section.Label)
		}
	}
	return fault.New(fault.Invalid, "unknown tool %q (searched: %s)", name.Name, strings.Join(places, ", ")).At(name.Pos).
		WithHint("define it in the recipe's tools.lua or tools.py, or install it with praison tools add").Suggest(name.Name, catalog.Names())
}

func (t *Toolbox) find(ctx context.Context, name string, builtin bool) (*tools.Tool, error) {
	if builtin {
		if tool := t.Host.Builtins.Find(name); tool != nil {
			return tool, nil
		}
		return nil, fault.New(fault.Invalid, "there is no built-in tool %q", name)
	}
	return t.Tool(ctx, recipe.Name{Name: name})
}

// Tool returns the one tool that a name stands for.
func (t *Toolbox) Tool(ctx context.Context, name recipe.Name) (*tools.Tool, error) {
	found, err := t.Resolve(ctx, []recipe.Name{name})
	if err == nil {
		err = Single(name, found[name.Name])
	}
	if err != nil {
		return nil, err
	}
	return found[name.Name][0], nil
}

// Shadowed refuses the workspace group if the recipe has a tool with a member's name. The model would take that for
// the built-in, which keeps to the workspace and can be undone.
func Shadowed(name recipe.Name, found []*tools.Tool) error {
	if name.Name != workspaceGroup || !slices.ContainsFunc(found, func(tool *tools.Tool) bool { return tool.Source == tools.FromBuiltin }) {
		return nil
	}
	var errs []error
	for _, tool := range found {
		if tool.Source != tools.FromBuiltin {
			errs = append(errs, fault.New(fault.Invalid, "%s takes the name of a workspace tool, and an agent lists workspace", tool.Name).At(tool.Pos).
				WithHint("rename it, or list the agent's tools one by one"))
		}
	}
	return errors.Join(errs...)
}

// Single refuses a name that stands for a group, where one tool is needed.
func Single(name recipe.Name, found []*tools.Tool) error {
	if len(found) == 0 || found[0].Group != name.Name && len(found) == 1 || found[0].Name == name.Name {
		return nil
	}
	return fault.New(fault.Invalid, "%s is a group of tools, and one tool is needed here", name.Name).At(name.Pos).
		WithHint("name one, such as %s", found[0].Name)
}

// ModelsOf lists the models that recipes' agents name, fallbacks included.
func ModelsOf(recipes ...*recipe.Recipe) []llm.Spec {
	var specs []llm.Spec
	for _, r := range recipes {
		for _, agent := range r.Agents {
			specs = append(append(specs, agent.LLM), agent.LLM.Fallback...)
		}
	}
	return specs
}

// CheckClass refuses an output_pydantic in a recipe without Python.
func (t *Toolbox) CheckClass(class recipe.Name) error {
	if t.python != nil {
		return nil
	}
	return fault.New(fault.Invalid, "output_pydantic names the class %s, but the recipe has no %s", class.Name, pythonFile).
		At(class.Pos).WithHint("define it there, or give a JSON Schema as output_json")
}

// Class returns the Python class that an output_pydantic names.
func (t *Toolbox) Class(ctx context.Context, class recipe.Name) (*python.Class, error) {
	if err := t.CheckClass(class); err != nil {
		return nil, err
	}
	return t.python.Class(ctx, class.Name)
}

// Interpreter describes the Python that the recipe's tools would run in.
func (t *Toolbox) Interpreter() (string, error) {
	return python.Interpreter(t.pythonOptions(t.recipe.Folder, tools.FromRecipe))
}

// Servers returns the recipe's MCP servers, none of them started. The caller closes the result.
func (t *Toolbox) Servers() *mcp.Source {
	options := mcp.Options{Dir: t.recipe.Folder.Dir, Recipe: t.recipe.Folder.Label, Logins: t.Host.Logins, Env: t.Env,
		Hosts: slices.Concat(t.recipe.Permissions.Hosts, t.Host.Hosts), Warn: t.Host.User.Notify, Log: t.Host.User.Detail,
		Taken: func(name string) bool { return t.Host.Builtins.Find(name) != nil }}
	for _, server := range t.recipe.MCP {
		options.Servers = append(options.Servers, mcp.Server(server))
	}
	return mcp.New(options)
}
