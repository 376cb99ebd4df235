package flow

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"praison/internal/agent"
	"praison/internal/journal"
	"praison/internal/recipe"
	"praison/internal/template"
	"praison/internal/tools"
)

// markVersion goes up when an unchanged recipe would get other marks. A new key needs no new version,
// since a recipe that does not use it leaves it out.
const markVersion = 2

// Mark is a step's fingerprint, by which a resumed run tells whether the step was edited.
type Mark struct {
	Step    string `json:"step"` // its path, without the rounds of loops
	Hash    string `json:"hash"`
	Version int    `json:"version,omitempty"`
}

// Marks fingerprints every step in file order, those of included recipes too. A mark covers what the author wrote
// for the step, its agents, its own tools and the variables that it reads. It leaves out the limits that one raises
// to let a run go on, what we say of built-ins, and all that later steps ask of this one.
func (p *Program) Marks() []Mark {
	m := marker{known: map[any]string{}}
	m.steps(p, "", p.Recipe.Steps, variables(p.Recipe, nil))
	return m.marks
}

// marker collects marks.
type marker struct {
	marks []Mark
	known map[any]string // the hashes of agents and tools, which many steps may share
	// before has the controlFields of the steps that have just ended, which go into the next step's mark.
	// An edit of those, such as one more round of a repeat, keeps the work within its step and voids that of later steps.
	before []string
}

func (m *marker) steps(p *Program, parent string, steps []*recipe.Step, vars map[string][]*recipe.Variable) {
	if p.Recipe.Sources != nil {
		m.before = append(m.before, fields{"sources": textSource(p.Recipe.Sources...)}.hash())
	}
	for _, step := range steps {
		at, hashes := path.Join(parent, step.Name), append(m.before, stepFields(step).hash(), readFields(step, vars).hash())
		add := func(shared any, describe func() fields) {
			if m.known[shared] == "" {
				m.known[shared] = describe().hash()
			}
			hashes = append(hashes, m.known[shared])
		}
		for _, tool := range p.Offered(ToolsOf(step)) {
			if tool.Source != tools.FromBuiltin {
				add(tool, func() fields { return p.toolFields(tool) })
			}
		}
		if step.Task != nil {
			hashes = append(hashes, agent.WithoutRequired(p.Shapes[step.Task].Schema))
			for _, member := range step.Task.Agent.Team() {
				add(member, func() fields { return agentFields(member) })
			}
		}
		m.marks = append(m.marks, Mark{at, journal.Hash(hashes), markVersion})
		m.before = nil
		m.steps(p, at, step.Children(), vars)
		if step.Children() != nil || step.AllowFailure || step.SkipOnFailure {
			m.before = append(m.before, controlFields(step).hash())
		}
		if step.Include != nil {
			included := step.Include.Recipe
			m.steps(p.Included[included], at, included.Steps, variables(included, vars))
		}
	}
}

// variables has a recipe's declarations by name, after those of the recipes that include it.
func variables(r *recipe.Recipe, outer map[string][]*recipe.Variable) map[string][]*recipe.Variable {
	vars := map[string][]*recipe.Variable{}
	maps.Copy(vars, outer)
	for _, v := range r.Variables {
		vars[v.Name] = append(slices.Clip(vars[v.Name]), v)
	}
	return vars
}

// readFields has the defaults that a step reads, and those that these read.
func readFields(step *recipe.Step, vars map[string][]*recipe.Variable) fields {
	f := fields{}
	for refs := step.Refs(); len(refs) > 0; refs = refs[1:] {
		name := refs[0].Name
		if _, seen := f[name]; seen {
			continue
		}
		// Each of these stands in for the one before it, where that has no value.
		if next := map[string]string{previousVar: "input", "input": "topic"}[name]; next != "" {
			refs = append(refs, template.Ref{Name: next})
		}
		var defaults []string
		for _, v := range vars[name] {
			if v.Default != nil {
				defaults, refs = append(defaults, v.Default.Source), append(refs, v.Default.Refs()...)
			}
		}
		f[name] = defaults
	}
	return f
}

// Fingerprint changes with every edit that can change a run's result. While it stays the same, a finished run
// need not be walked again. When it changes, the marks say which steps' work is kept.
func (p *Program) Fingerprint() string {
	parts := []any{markVersion}
	for _, mark := range p.Marks() {
		parts = append(parts, mark.Step, mark.Hash)
	}
	for _, r := range p.Recipe.WithIncluded() {
		parts = append(parts, wiringHashes(r))
		// A class's validators judge an answer and complete it, and no schema shows them.
		for step := range r.Walk {
			if step.Task != nil && step.Task.Pydantic.Name != "" {
				code, _ := codeFields(r.Folder.FS) // Python cannot import what cannot be read
				parts = append(parts, code.hash())
				break
			}
		}
	}
	return journal.Hash(parts...)
}

// Digest tells whether two machines have the same recipe, with its limits, its permissions and the Lua and Python
// in its folder. It opens nothing, and is the same wherever the folder lies.
func Digest(top *recipe.Recipe) (string, error) {
	parts := []any{markVersion}
	for _, r := range top.WithIncluded() {
		code, err := codeFields(r.Folder.FS)
		if err != nil {
			return "", fmt.Errorf("%s: %w", r.Folder.Label, err)
		}
		parts = append(parts, code.hash(), wiringHashes(r), serverFields(r).hash(), fields{
			"hosts": r.Permissions.Hosts, "network": r.Permissions.Network, "env": r.Permissions.Env, "git": r.Permissions.Git,
			"tool_timeout": r.ToolTimeout, "context off": r.Compaction.Off, "context max_tokens": r.Compaction.MaxTokens,
			"max_tool_output_tokens": r.Compaction.MaxToolTokens, "tool_output_limits": r.Compaction.ToolTokens,
		}.hash())
		for _, a := range r.Agents {
			parts = append(parts, agentFields(a).hash(),
				fields{"max_iter": a.MaxIter, "max_tokens": a.LLM.MaxTokens, "max_execution_time": a.MaxExecutionTime, "tool_search": a.ToolSearch}.hash())
		}
		for step := range r.Walk {
			f := stepFields(step)
			f["name"] = step.Name
			if step.Task != nil {
				f["max_retries"] = step.Task.MaxRetries
				f["allow_tool_errors"] = step.Task.AllowToolErrors
			} else if step.Run != nil {
				f["timeout"] = step.Run.Timeout
			} else if step.Repeat != nil {
				f["max_iterations"] = step.Repeat.MaxIterations
			}
			parts = append(parts, f.hash())
		}
	}
	return journal.Hash(parts...), nil
}
