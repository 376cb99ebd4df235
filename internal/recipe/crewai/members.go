package crewai

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"praison/internal/fault"
	"praison/internal/recipe/crewai/pyread"
	"praison/internal/yamldoc"
)

// Member is an agent or a task of a crew.
type Member struct {
	Name   string          // of its method, else its key in the YAML
	Fields *yamldoc.Fields // its keys, as a recipe's agent or task would have them
	Agent  *Member         // who does a task; nil if the manager chooses

	kind  string
	key   string        // in the YAML
	entry yamldoc.Node  // absent if the code does not use the YAML for it
	call  *pyread.Value // nil if no code that could be read builds it
	at    yamldoc.Node  // where messages place it
	dated bool          // inject_date
}

// entryOf returns the YAML that the code builds an agent or a task from.
func entryOf(call *pyread.Value) yamldoc.Node {
	for _, from := range []*pyread.Value{call.Get("config"), call} {
		for _, key := range []string{"role", "goal", "backstory", "description", "expected_output"} {
			if from != nil && from.Get(key) != nil && from.Get(key).Parent.Exists() {
				return from.Get(key).Parent
			}
		}
	}
	return yamldoc.Node{}
}

// place returns where a value is, in the YAML or in the code.
func (c *reader) place(v *pyread.Value) yamldoc.Node {
	if v.Node.Present() {
		return v.Node
	} else if v.File == "" {
		return c.Docs[0].At(0)
	}
	if c.foreign[v.File] == nil {
		c.foreign[v.File] = yamldoc.Foreign(filepath.Join(c.Folder.Label, v.File), c.reading.Sources[v.File])
		c.Docs = append(c.Docs, c.foreign[v.File])
	}
	return c.foreign[v.File].At(v.Line)
}

// membersOf lists a crew's tasks, its agents, its manager and the agents of its tasks.
func membersOf(crew *pyread.Crew) (calls []*pyread.Value) {
	if crew == nil {
		return nil
	}
	for _, kind := range []string{tasksKey, agentsKey} {
		calls = append(calls, cmp.Or(crew.Get(kind), &pyread.Value{}).Items...)
	}
	agents := []*pyread.Value{crew.Get("manager_agent")}
	for _, call := range calls {
		agents = append(agents, call.Get("agent"))
	}
	return append(calls, slices.DeleteFunc(agents, func(v *pyread.Value) bool { return v == nil || !v.Is("Agent") })...)
}

// listMembers lists the agents and tasks: those of the crew, the others that the code builds, and the rest of the YAML's.
func (c *reader) listMembers() {
	type origin struct {
		file  string
		line  int
		entry yamldoc.Node
	}
	own, used, built := membersOf(c.built), map[yamldoc.Node]bool{}, map[origin]bool{}
	for i, call := range append(own, c.reading.Members...) {
		from := origin{call.File, call.Line, entryOf(call)}
		if i < len(own) || !built[from] {
			c.memberOf(call)
		}
		used[from.entry], built[from] = true, true
	}
	for _, kind := range []string{agentsKey, tasksKey} {
		for _, entry := range c.yaml[kind] {
			if key := entry.MemberName(); !used[entry] {
				c.join(&Member{kind: kind, Name: key, key: key, entry: entry, at: entry})
			}
		}
	}
}

// join adds a member, under a name that no other of its kind has.
func (c *reader) join(m *Member) *Member {
	base := m.Name
	for n := 2; c.byName[[2]string{m.kind, m.Name}] != nil; n++ {
		m.Name = base + "_" + strconv.Itoa(n)
	}
	c.all = append(c.all, m)
	c.byName[[2]string{m.kind, m.Name}] = m
	c.byCall[m.call] = m
	return m
}

// memberOf returns the member that a value is, or nil.
func (c *reader) memberOf(v *pyread.Value) *Member {
	if c.byCall[v] != nil || !v.Is("Agent", "Task", "ConditionalTask") {
		return c.byCall[v]
	}
	m := &Member{kind: tasksKey, call: v, entry: entryOf(v), at: c.place(v)}
	if v.Is("Agent") {
		m.kind = agentsKey
	}
	if m.entry.Exists() {
		m.key = m.entry.MemberName()
	}
	if m.Name = cmp.Or(v.Method, m.key); m.Name == "" && v.Home != nil {
		m.Name = v.Home.Path
	}
	m.Name = cmp.Or(m.Name, strings.TrimSuffix(m.kind, "s"))
	return c.join(m)
}

func (c *reader) ofKind(kind string) []*Member {
	return slices.DeleteFunc(slices.Clone(c.all), func(m *Member) bool { return m.kind != kind })
}

// lookup finds a member by its name, else by its key in the YAML or its role.
func (c *reader) lookup(kind, name string) *Member {
	if m := c.byName[[2]string{kind, name}]; m != nil {
		return m
	}
	for _, m := range c.all {
		if role := m.entry.Fields().Peek("role"); m.kind == kind && (m.key == name || role.IsScalar() && strings.EqualFold(strings.TrimSpace(role.Text()), name)) {
			return m
		}
	}
	return nil
}

// memberNamed is lookup for a name that must exist.
func (c *reader) memberNamed(kind string, n yamldoc.Node) *Member {
	m := c.lookup(kind, strings.TrimSpace(n.Text()))
	if m == nil {
		c.unknownMember(kind, n, n.Text())
	}
	return m
}

func (c *reader) unknownMember(kind string, at yamldoc.Node, name string) {
	known := namesOf(c.ofKind(kind))
	_ = at.Errorf("there is no %s %q", strings.TrimSuffix(kind, "s"), name).WithHint("the %s are %s", kind, strings.Join(known, ", ")).Suggest(name, known)
}

func namesOf(all []*Member) (names []string) {
	for _, m := range all {
		names = append(names, m.Name)
	}
	return names
}

// chosen returns the members that a list names. Without code, no list means all of them.
func (c *reader) chosen(kind string, names yamldoc.Node) (all []*Member) {
	if !names.Exists() {
		return c.ofKind(kind)
	}
	for _, name := range names.List() {
		if m := c.memberNamed(kind, name); m != nil {
			all = append(all, m)
		}
	}
	return all
}

// team returns the agents that work can be handed to.
func (c *reader) team(names yamldoc.Node) []*Member {
	if c.built != nil && !names.Exists() {
		agents := cmp.Or(c.built.Get(agentsKey), c.built.Value)
		var ok bool
		if names, ok = c.memberList("team", agentsKey, agents); !ok {
			_ = c.lack(c.place(agents), nil, "team", flowList(namesOf(c.ofKind(agentsKey))), "only running the code would tell the crew's agents")
		}
	}
	return c.chosen(agentsKey, names)
}

// checkOverrides reports the settings for an agent or task that does not exist.
func (c *reader) checkOverrides() {
	for _, kind := range []string{agentsKey, tasksKey} {
		for _, entry := range c.Settings.Get(kind).Entries() {
			if c.lookup(kind, entry.Key()) == nil {
				c.unknownMember(kind, entry, entry.Key())
			}
		}
	}
}

// gap is a line that the settings file must have, for a member or else for the crew.
type gap struct {
	member     *Member
	key, value string
}

// lack reports what keeps a crew from running, and notes the line that would settle it.
func (c *reader) lack(at yamldoc.Node, m *Member, key, value, format string, args ...any) *fault.Error {
	if !c.lacks(m, key) {
		c.gaps = append(c.gaps, gap{m, key, value})
	}
	return at.Errorf(format, args...)
}

func (c *reader) lacks(m *Member, key string) bool {
	return slices.ContainsFunc(c.gaps, func(each gap) bool { return each.member == m && each.key == key })
}

// reportGaps ends the errors with all the lines to add, as one piece of YAML.
func (c *reader) reportGaps() {
	if c.gaps == nil {
		return
	}
	var lines []string
	sections := map[string]map[string]string{agentsKey: {}, tasksKey: {}}
	for _, each := range c.gaps {
		if line := each.key + ": " + each.value; each.member == nil {
			lines = append(lines, line)
		} else {
			sections[each.member.kind][each.member.Name] += "\n    " + line
		}
	}
	for _, kind := range []string{agentsKey, tasksKey} {
		for i, name := range slices.Sorted(maps.Keys(sections[kind])) {
			if i == 0 {
				lines = append(lines, kind+":")
			}
			lines = append(lines, "  "+name+":"+sections[kind][name])
		}
	}
	file := cmp.Or(c.Folder.yamlIn(c.Config, settingsFile), path.Join(c.Config, settingsFile+".yaml"))
	c.Gaps = fault.New(fault.Invalid, "the crew needs these lines in %s, which CrewAI ignores", filepath.Join(c.Folder.Label, file)).
		WithHint("add them, with your own values for words in capitals:\n%s", strings.Join(lines, "\n"))
}

func flowList(items []string) string { return fmt.Sprintf("[%s]", strings.Join(items, ", ")) }
