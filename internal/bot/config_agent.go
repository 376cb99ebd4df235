package bot

import (
	"cmp"
	"slices"
	"strings"

	"praison/internal/agent"
	"praison/internal/fault"
	"praison/internal/recipe"
	"praison/internal/yamldoc"
)

// agentConfig is an agent as the file describes it. What tools it has also depends on the channel.
type agentConfig struct {
	*recipe.Agent
	system      string
	listed      bool          // it has a tools key
	extra       []recipe.Name // tools that keys such as web_search ask for
	autoApprove *bool         // over the channel's
}

func (r *reader) readAgents(one, many yamldoc.Node) {
	if one.Exists() {
		r.readAgent("", one)
	}
	if many.IsList() {
		for _, item := range many.List() {
			r.readAgent("", item)
		}
	} else {
		for _, entry := range many.Entries() {
			r.readAgent(entry.Key(), entry)
		}
	}
	if len(r.agents) == 0 {
		r.readAgent("", one)
	}
}

func (r *reader) readAgent(key string, n yamldoc.Node) {
	f := n.Fields()
	f.Accept("description", "verbose", "stream")
	f.Refuse("a turn is one agent with its tools; for more, list a recipe among them",
		"planning", "reasoning", "reflection", "self_reflect", "autonomy", "guardrails", "handoffs", "tool_choice")
	f.Refuse("put them in a skills folder beside this file", "skills")
	if provider := f.Get("web_search_provider"); provider.Exists() && provider.Text() != "duckduckgo" {
		_ = provider.Errorf("web_search_provider is not supported").WithHint("the search provider is the one whose key is in the environment")
	}
	model := f.Get("llm") // PraisonAI allows both keys, and llm wins
	if other := f.Get("model"); !model.Exists() {
		model = other
	}
	p := &agentConfig{Agent: &recipe.Agent{Name: cmp.Or(key, f.Get("name").Text(), "assistant"), LLM: r.Model(model, f),
		MaxIter: f.Get("max_iter").Int(1), MaxExecutionTime: f.Get("max_execution_time").Duration(), Pos: n.Pos()}}
	if search := f.Get("tool_search"); search.Exists() {
		p.ToolSearch = new(search.Bool())
	}
	if auto := f.Get("auto_approve"); auto.Exists() {
		p.autoApprove = new(auto.Bool())
	}
	p.LLM.Model, p.LLM.BaseURL = r.expand(p.LLM.Model, model.Pos()), r.expand(p.LLM.BaseURL, model.Pos())
	instructions := strings.TrimSpace(f.Get("backstory").Text() + "\n" + f.Get("instructions").Text())
	p.system = cmp.Or(agent.SystemPrompt(f.Get("role").Text(), f.Get("goal").Text(), instructions), "You are a helpful assistant.")
	if list := f.Get("tools"); list.Present() {
		p.listed, p.Tools = true, r.toolNames(list)
	}
	p.Knowledge = r.Knowledge(f)
	p.extra = p.Knowledge.Tools()
	if web := f.Get("web_search", "web"); web.Bool() {
		p.extra = append(p.extra, recipe.Name{Name: "search_web", Pos: web.Pos()})
	}
	if memory := f.Get("memory"); memory.Bool() {
		p.extra = append(p.extra, recipe.Name{Name: "store_memory", Pos: memory.Pos()}, recipe.Name{Name: "search_memory", Pos: memory.Pos()})
	}
	f.Done("an agent")
	if slices.ContainsFunc(r.agents, func(other *agentConfig) bool { return other.Name == p.Name }) {
		_ = n.Errorf("there are two agents named %q", p.Name)
	}
	r.agents, r.Recipe.Agents = append(r.agents, p), append(r.Recipe.Agents, p.Agent)
}

// toolNames reads a list of tools, in which a recipe is a path, ready:NAME or {recipe: PATH}.
func (r *reader) toolNames(n yamldoc.Node) []recipe.Name {
	names := []recipe.Name{}
	for _, item := range n.List() {
		if item.IsMap() {
			f := item.Fields()
			names = append(names, recipeName(f.Need("recipe").Text(), item.Pos()))
			f.Done("a tool")
			continue
		}
		for _, name := range r.Names(item) {
			if ref, marked := strings.CutPrefix(name.Name, "recipe:"); marked {
				name = recipeName(strings.TrimSpace(ref), name.Pos)
			}
			names = append(names, name)
		}
	}
	return names
}

func (r *reader) findAgent(n yamldoc.Node) *agentConfig {
	var names []string
	for _, p := range r.agents {
		names = append(names, p.Name)
		if strings.EqualFold(p.Name, n.Text()) {
			return p
		}
	}
	_ = n.Errorf("there is no agent %q", n.Text()).WithHint("the agents are %s", strings.Join(names, ", ")).Suggest(n.Text(), names)
	return r.agents[0]
}

// recipeName makes a path of a bare name, which would otherwise be a tool's.
func recipeName(ref string, pos fault.Pos) recipe.Name {
	if !recipe.IsRecipeRef(ref) {
		ref = "./" + ref
	}
	return recipe.Name{Name: ref, Pos: pos}
}
