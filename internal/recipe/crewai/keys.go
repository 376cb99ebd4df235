package crewai

import (
	"cmp"
	"slices"
	"strings"

	"praison/internal/recipe/crewai/pyread"
	"praison/internal/yamldoc"
)

// keyKinds sorts the keys of one of CrewAI's classes. CrewAI ignores any other key.
type keyKinds struct{ read, inert, refused string }

func keysOf(kind string) keyKinds {
	switch kind {
	case agentsKey:
		return keyKinds{
			read: "role goal backstory llm tools max_iter max_rpm max_execution_time allow_delegation inject_date approval tool_choice allow_tool_errors memory planning knowledge knowledge_sources embedding",
			inert: `name verbose cache cache_handler use_system_prompt respect_context_window use_better_compaction max_retry_limit
				code_execution_mode max_reasoning_attempts embedder knowledge_config guardrail_max_retries security_config checkpoint`,
			refused: `knowledge_storage reasoning planning_config allow_code_execution multimodal
				function_calling_llm system_template prompt_template response_template date_format step_callback callbacks guardrail
				mcps apps skills a2a artifacts from_repository tool_failure_policy conversational executor_class i18n`,
		}
	case tasksKey:
		return keyKinds{
			read: `description expected_output agent context tools async_execution output_file output_json output_pydantic guardrail
				max_retries guardrail_max_retries markdown condition output_variable tool_choice allow_tool_errors check protect allow_failure human_input`,
			inert:   "name verbose create_directory security_config allow_crewai_trigger_context",
			refused: "callback guardrails input_files artifact converter_cls response_model tool_failure_policy",
		}
	}
	return keyKinds{
		read: "process order manager_llm manager_agent max_rpm memory planning knowledge knowledge_sources",
		inert: `agents name verbose cache embedder share_crew stream tracing output_log_file planning_llm chat_llm security_config
			checkpoint full_output`,
		refused: `short_term_memory long_term_memory entity_memory external_memory skills artifacts
			function_calling_llm step_callback task_callback before_kickoff after_kickoff before_kickoff_callbacks after_kickoff_callbacks
			hooks prompt_file trained_agents_file tool_failure_policy`,
	}
}

func among(words, key string) bool { return slices.Contains(strings.Fields(words), key) }

// insteadOf says what takes the place of a refused key.
func insteadOf(key string) string {
	switch {
	case strings.Contains(key, "memory"):
		return "memory: true keeps memories in praison's own store"
	case strings.HasPrefix(key, "knowledge"):
		return "list its files under knowledge_sources"
	case strings.Contains(key, "kickoff"), strings.Contains(key, "callback"), key == "hooks":
		return "do that work before or after the run; --var passes values in, and --events follows the run"
	case key == "reasoning", strings.HasPrefix(key, "planning"):
		return "ask for a plan in the task, or set reasoning_effort in llm"
	case key == "allow_code_execution":
		return "give the agent execute_command"
	case key == "mcps":
		return "list the servers under mcp, and their names in the agent's tools"
	}
	return ""
}

// given is the values of an agent, a task or the crew, each from the strongest place that has it.
type given struct {
	keys    []string
	values  map[string]*pyread.Value
	settled map[string]bool // by the settings file
}

func (g *given) set(key string, v *pyread.Value) {
	if g.values == nil {
		g.values, g.settled = map[string]*pyread.Value{}, map[string]bool{}
	}
	if g.values[key] == nil {
		g.keys = append(g.keys, key)
	}
	g.values[key] = v
}

// take adds the entries of a dict or the arguments of a call. As in CrewAI, None leaves what was there.
func (g *given) take(from *pyread.Value) {
	for _, key := range from.Keys {
		if v := from.Get(key); v.Kind != pyread.None && key != "config" {
			g.set(key, v)
		}
	}
}

func (g *given) settle(entry yamldoc.Node) {
	g.set(entry.Key(), pyread.FromYAML(entry, yamldoc.Node{}))
	g.settled[entry.Key()] = true
}

// fields returns the keys of an agent or a task: the settings file's over the code's over its own YAML's.
func (c *reader) fields(m *Member) *yamldoc.Fields {
	var g given
	call, config := &pyread.Value{}, pyread.FromYAML(m.entry, yamldoc.Node{})
	if m.call != nil {
		call, config = m.call, cmp.Or(m.call.Get("config"), &pyread.Value{Kind: pyread.Dict})
	}
	g.take(config)
	unsure := func(v *pyread.Value, keys ...string) {
		for _, key := range keys {
			if call.Get(key) == nil {
				g.set(key, unknownAt(v))
			}
		}
	}
	switch isAgent := m.kind == agentsKey; {
	case m.call == nil && c.code != nil && isAgent && g.values["tools"] == nil:
		unsure(&pyread.Value{Node: m.entry, Text: "no code that could be followed builds it"}, "tools")
	case config.Kind != pyread.Dict && config.Kind != pyread.None:
		unsure(config, map[bool]string{true: "role", false: "description"}[isAgent], "tools")
	case call.Get(pyread.Spread) != nil:
		unsure(call.Get(pyread.Spread), "tools", map[bool]string{true: "llm", false: "context"}[isAgent])
		if !isAgent && g.values["description"] == nil {
			unsure(call.Get(pyread.Spread), "description")
		}
	}
	g.take(call)
	if none := cmp.Or(call.Get("context"), config.Get("context")); m.kind == tasksKey && none != nil && g.values["context"] == nil {
		g.set("context", &pyread.Value{Kind: pyread.List}) // to CrewAI, None is no context, where no key is all of it
	}
	if m.kind == agentsKey && g.values["llm"] == nil && choosesModel(call.Environ) && !c.Settings.Get("llm", "model").Exists() {
		g.set("llm", &pyread.Value{Kind: pyread.Call, Callee: &pyread.Value{Kind: pyread.External, Text: "crewai.LLM"}, File: call.File, Line: call.Line})
	}
	for _, entry := range c.Settings.Get(m.kind).Entries() {
		if entry.Key() == m.Name || entry.Key() == m.key {
			for _, each := range entry.Entries() {
				g.settle(each)
			}
		}
	}
	return m.at.Joined(c.effective(m, keysOf(m.kind), g))
}

// unknownAt returns an unknown value in v's place, which is v itself if that is unknown.
func unknownAt(v *pyread.Value) *pyread.Value {
	if v.Kind == pyread.Unknown {
		return v
	}
	return &pyread.Value{File: v.File, Line: v.Line}
}

// crewFields returns the keys of the crew itself.
func (c *reader) crewFields() *yamldoc.Fields {
	var g given
	keys := keysOf("")
	for _, entry := range c.loose {
		g.set(entry.Key(), pyread.FromYAML(entry, yamldoc.Node{}))
	}
	if crew := c.built; crew != nil {
		g.take(crew.Value)
		g.keys = slices.DeleteFunc(g.keys, func(key string) bool { return key == tasksKey })
		g.set("order", cmp.Or(crew.Get(tasksKey), crew.Value))
		if spread := crew.Get(pyread.Spread); spread != nil && g.values["process"] == nil {
			g.set("process", spread)
		}
		for _, hook := range crew.Hooks {
			g.set(hook.Hook(), hook)
		}
		if hook := c.reading.Hook; hook != nil {
			g.set("hooks", hook)
		}
	} else if c.code != nil {
		g.set("order", &pyread.Value{File: c.code[0], Text: "no code that could be followed builds a Crew from these YAML files; " +
			"also write down each llm, tools and context that the code sets"})
	}
	for _, key := range strings.Fields(keys.read + " " + keys.refused) {
		if entry := c.Settings.Get(key); entry.Present() {
			g.settle(entry)
		}
	}
	f := c.Settings.Joined(c.effective(nil, keys, g))
	for _, problem := range c.reading.Problems {
		if at := c.place(&pyread.Value{File: problem.File, Line: problem.Line}); c.lacks(nil, "order") {
			_ = at.Errorf("this file could not be read: %s", problem.Why)
		} else {
			c.warn(at, "nothing that it assigns is known", "this file could not be read: %s", problem.Why)
		}
	}
	return f
}

// effective returns the values that have an effect, as YAML. It reports those that cannot be read or are not supported.
func (c *reader) effective(m *Member, keys keyKinds, g given) (entries []yamldoc.Node) {
	owner, call := "the crew", cmp.Or(c.built, &pyread.Crew{}).Value
	if m != nil {
		owner, call = m.Name, m.call
	}
	for _, key := range g.keys {
		v := g.values[key]
		at := c.place(v)
		truth, known := v.Truth()
		switch {
		case among(keys.refused, key):
			if off := known && !truth || v.Node.Present() && v.Node.IsOff(); !off {
				_ = c.lack(at, m, key, "false", "%s is not supported, and %s uses it", key, owner).WithHint("%s", insteadOf(key))
			}
		case key == pyread.Spread, among(keys.inert, key), v.Kind == pyread.None, strings.HasPrefix(key, "x-"):
		case key == "tools" && m != nil && m.kind == tasksKey && known && !truth && !g.settled[key]: // CrewAI then gives it its agent's
		case among(keys.read, key):
			c.reason = unknownAt(v).Text
			var environ *pyread.Value
			if call != nil && !g.settled[key] {
				environ = call.Environ
			}
			if entry, example := c.convert(key, v, environ); entry.Present() {
				entries = append(entries, entry)
			} else {
				_ = c.lack(at, m, key, example, "the %s of %s cannot be read from the code", key, owner).WithHint("%s", c.reason)
			}
		case g.settled[key]:
			entries = append(entries, v.Node)
		default:
			c.warn(at, "remove it, or correct its name", "%s of %s has no effect, here or in CrewAI", key, owner)
		}
	}
	return entries
}

// convert returns a value as the YAML that means the same. If there is none, it returns an example of that YAML.
func (c *reader) convert(key string, v, environ *pyread.Value) (entry yamldoc.Node, example string) {
	at := c.place(v)
	written := v.Node.Exists() && v.Node.Key() == key && v.Kind != pyread.Unknown
	scalar := v.Kind == pyread.String || v.Kind == pyread.Number || v.Kind == pyread.Bool
	switch key {
	case "tools":
		return c.tools(v)
	case "knowledge", "knowledge_sources":
		return c.knowledge(v)
	case "llm", "manager_llm":
		return c.model(key, v, environ)
	case "guardrail":
		return c.guardrail(v), "TOOL"
	case "memory", "planning":
		if !written && !scalar {
			return entry, "true"
		}
	case "output_json", "output_pydantic":
		if written && v.Kind != pyread.String {
			return v.Node, ""
		}
		return c.outputClass(key, v), "CLASS"
	case "context", "order":
		entry, _ = c.memberList(key, tasksKey, v)
		if key == "order" {
			return entry, flowList(namesOf(c.ofKind(tasksKey)))
		}
		return entry, "[TASK]"
	case "agent", "manager_agent":
		if m := c.memberOf(v); m != nil {
			return at.WithText(key, m.Name), ""
		}
	case "process":
		if pkg, name := v.Name(); pkg == "crewai" && v.Kind == pyread.External {
			return at.WithText(key, name), ""
		}
	}
	if written {
		return v.Node, ""
	} else if scalar {
		return at.WithText(key, v.Text), ""
	}
	return entry, strings.ToUpper(key)
}

// memberList returns a list of agents or tasks as a list of their names.
func (c *reader) memberList(key, kind string, v *pyread.Value) (entry yamldoc.Node, ok bool) {
	items, ok := itemsOf(v)
	var names []string
	for _, item := range items {
		switch m := c.memberOf(item); {
		case m != nil:
			names = append(names, m.Name)
		case item.Kind != pyread.String && item.Kind != pyread.Number || item.Open:
			ok = false
		default:
			names = append(names, cmp.Or(c.lookup(kind, item.Text), &Member{Name: item.Text}).Name)
		}
	}
	if ok {
		entry = c.place(v).WithList(key, names)
	}
	return entry, ok
}

// itemsOf returns the items of a list, which YAML may write as names with commas between them.
func itemsOf(v *pyread.Value) (items []*pyread.Value, ok bool) {
	if v.Kind != pyread.String || !v.Node.Exists() {
		return v.Items, v.Kind == pyread.List
	}
	for name := range strings.SplitSeq(v.Text, ",") {
		items = append(items, &pyread.Value{Kind: pyread.String, Text: strings.TrimSpace(name), Node: v.Node})
	}
	return items, true
}
