package pyread

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// build does what CrewAI does when one of its objects is made or a hook is registered.
func (r *Reading) build(v *Value, at *node) {
	pkg, name := v.Name()
	if (pkg == "crewai_tools" || v.Is("Agent", "Task", "Crew", "LLM")) && !slices.Contains(r.Builders, v.File) {
		r.Builders = append(r.Builders, v.File)
	}
	if isHook(v.Callee) && strings.HasPrefix(name, "register") {
		r.Hook = cmp.Or(r.Hook, v)
	}
	if !v.isPart() {
		return
	}
	r.detach(v, at)
	if config := v.Get("config"); config != nil && config.Kind == Dict {
		config = r.clone(config, at)
		r.detach(config, at)
		v.put("config", config, r.clock)
	}
	if v.Is("Crew") {
		r.crew(v)
		return
	}
	// A task without tools shares the list that its agent has now, and keeps it if the agent is given another.
	if agent := v.setting("agent"); agent != nil && isEmpty(v.setting("tools")) && !isEmpty(agent.setting("tools")) && !v.unread() {
		v.put("tools", agent.setting("tools"), r.clock)
	}
	if r.Members = append(r.Members, v); len(r.Members) > maxMembers {
		fail(at.line, "the code builds more than the limit of %d agents and tasks", maxMembers)
	}
}

func isHook(v *Value) bool { return v.Kind == External && strings.HasPrefix(v.Text, "crewai.hooks.") }

// isPart reports whether v is a crew, an agent or a task.
func (v *Value) isPart() bool { return v.Is("Crew", "Agent", "Task", "ConditionalTask") }

// setting returns an argument of an agent or a task, else that key of its config, else nil.
func (v *Value) setting(key string) *Value {
	if own, config := v.Get(key), v.Get("config"); config == nil || own != nil && own.Kind != None {
		return own
	}
	return v.Get("config").Get(key)
}

// unread reports whether an agent or a task may have settings that are not known.
func (v *Value) unread() bool {
	return v.Get(Spread) != nil || !isEmpty(v.Get("config")) && v.Get("config").Kind != Dict
}

func isEmpty(v *Value) bool {
	if v == nil {
		return true
	}
	truth, known := v.Truth()
	return known && !truth
}

func (r *Reading) clone(v *Value, at *node) *Value {
	r.spend(1+len(v.Items)+len(v.Keys), at)
	c := *v
	c.Items, c.Keys, c.entries, c.born = slices.Clone(v.Items), nil, nil, r.clock
	for _, key := range v.Keys {
		c.put(key, v.Get(key), r.clock)
	}
	return &c
}

// detach gives v its own copy of each list, as pydantic does.
func (r *Reading) detach(v *Value, at *node) {
	for _, key := range v.Keys {
		if list := v.Get(key); list.Kind == List {
			v.put(key, r.clone(list, at), r.clock)
		}
	}
}

// tools returns the list that the attribute of an agent or a task is, so that appending to it is seen.
func (r *Reading) tools(owner *Value, at *node) *Value {
	list := owner.setting("tools")
	if agent := owner.setting("agent"); isEmpty(list) && agent != nil && !agent.Is("Agent") || list == nil && owner.unread() {
		list = r.unknown(at)
	} else if list == nil || list.Kind == None {
		list = &Value{Kind: List, File: owner.File, Line: at.line, born: owner.born}
	}
	if owner.Get("tools") != list {
		owner.put("tools", list, owner.born)
	}
	return list
}

// gather sets self.tasks and self.agents, as CrewAI does before it calls a @crew method. It skips a base class's.
func (r *Reading) gather(object *Value, at *node) {
	tasks, agents := r.make(List, "", at), r.make(List, "", at)
	enlist := func(agent *Value) {
		if r.spend(len(agents.Items)/16, at); !slices.Contains(agents.Items, agent) {
			agents.Items = append(agents.Items, agent)
		}
	}
	for _, kind := range []string{"task", "agent"} {
		for _, name := range object.Callee.Keys {
			method := object.Callee.Get(name)
			if !method.decorated(kind) {
				continue
			}
			v := r.call(r.bound(object, method, at), &Value{}, at)
			if kind == "agent" {
				enlist(v)
				continue
			}
			if tasks.Items = append(tasks.Items, v); v.Get("agent") != nil && v.Get("agent").Is("Agent") {
				enlist(v.Get("agent"))
			}
		}
	}
	object.attributes.put("tasks", tasks, r.clock)
	object.attributes.put("agents", agents, r.clock)
}

// doubt makes an attribute unknown. If it is not known whose it is, it may be that of any agent, task or crew.
func (r *Reading) doubt(owner *Value, key string, at *node) {
	if owner.isPart() {
		r.set(owner, key, r.unknown(at), at)
		return
	}
	if pkg, _ := owner.Name(); owner.Kind != Unknown && owner.Kind != String && (owner.Kind != Call || owner.Callee.Kind != Unknown && pkg != "builtins") {
		return
	}
	parts := slices.Clone(r.Members)
	for _, crew := range r.Crews {
		if !crew.started {
			parts = append(parts, crew.Value)
		}
	}
	r.spend(len(parts), at)
	for _, part := range parts {
		keys := "tools agent context description expected_output output_file output_json output_pydantic async_execution guardrail human_input"
		if part.Is("Agent") {
			keys = "tools llm allow_delegation role goal backstory"
		} else if part.Is("Crew") {
			keys = "tasks agents process manager_llm manager_agent"
		}
		if part.born >= r.reach && slices.Contains(strings.Fields(keys), key) {
			if shared := part.Get(key); shared != nil {
				r.spoil(shared, at)
			}
			r.set(part, key, r.unknown(at), at)
		}
	}
}

// start records a crew as it is when it is kicked off. What the code does to it later is no part of that run.
func (r *Reading) start(crew *Crew, at *node) {
	run := *crew
	run.program = cmp.Or(r.running, run.program)
	run.Value, run.started, run.replaced = r.snapshot(crew.Value, map[*Value]*Value{}, at), true, false
	r.Crews, crew.replaced = append(r.Crews, &run), true
}

func (r *Reading) snapshot(v *Value, copies map[*Value]*Value, at *node) *Value {
	if copies[v] != nil || v.Kind != List && !v.isPart() && !v.Is("LLM") {
		return cmp.Or(copies[v], v)
	}
	defer r.deeper(at)()
	c := r.clone(v, at)
	copies[v] = c
	for i, item := range c.Items {
		c.Items[i] = r.snapshot(item, copies, at)
	}
	for _, key := range c.Keys {
		c.put(key, r.snapshot(c.Get(key), copies, at), r.clock)
	}
	if agent := v.setting("agent"); agent != nil && v.Get("tools") != nil && v.Get("tools") == agent.setting("tools") {
		c.put("tools", &Value{Kind: List}, r.clock) // they are its agent's, whatever those turn out to be
	}
	return c
}

// distinct returns the crews that are to run, without those that the same code built again in the same way.
func (r *Reading) distinct() (crews []*Crew) {
	r.running = ""
	for _, crew := range slices.Clone(r.Crews) {
		if !crew.started && !crew.replaced {
			r.start(crew, &node{line: crew.Line})
		}
	}
	declared := slices.ContainsFunc(r.Crews, func(c *Crew) bool { return c.declared })
	seen := map[string]bool{}
	for _, crew := range r.Crews {
		if crew.replaced || declared && !crew.declared {
			continue
		}
		var shape strings.Builder
		if r.describe(&shape, crew.Value, map[*Value]int{}); !seen[shape.String()] {
			seen[shape.String()], crews = true, append(crews, crew)
		}
	}
	return crews
}

// describe writes a text that differs for values that differ.
func (r *Reading) describe(out *strings.Builder, v *Value, seen map[*Value]int) {
	if v == nil || seen[v] > 0 {
		fmt.Fprint(out, "#", seen[v])
		return
	}
	at := &node{line: v.Line}
	defer r.deeper(at)()
	r.spend(1+len(v.Text)/16, at)
	if v.Kind == Unknown || v.Kind == Call && v.Callee.Kind == Unknown {
		out.WriteString("?")
		return
	}
	if len(v.Items)+len(v.Keys) > 0 {
		seen[v] = len(seen) + 1
	}
	if v.isPart() || v.Kind >= Function {
		fmt.Fprint(out, v.File, v.Line)
	}
	if fmt.Fprintf(out, "(%d%q", v.Kind, v.Text); v.Kind < Function {
		for _, part := range append([]*Value{v.Callee, v.Environ}, v.Items...) {
			r.describe(out, part, seen)
		}
		for _, key := range v.Keys {
			out.WriteString(key)
			r.describe(out, v.Get(key), seen)
		}
	}
	out.WriteString(")")
}
