package flow

import (
	"path"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/recipe"
)

// Mark is a step's fingerprint, by which a resumed run tells whether the step was edited.
type Mark struct {
	Step string `json:"step"` // its path, without the rounds of loops
	Hash string `json:"hash"`
}

// Marks fingerprints every step in file order, those of included recipes too.
// A mark covers the step's own settings, its agents, and its tools' schemas and code.
func (p *Program) Marks() []Mark { return p.marks(nil, "", p.Recipe.Steps, personas{}) }

func (p *Program) marks(marks []Mark, parent string, steps []*recipe.Step, known personas) []Mark {
	for _, step := range steps {
		at := path.Join(parent, step.Name)
		parts := []any{bare(*step)}
		for _, tool := range p.Offered(ToolsOf(step)) {
			parts = append(parts, tool.Name, tool.Description, tool.Schema(), tool.Code)
		}
		if step.Task != nil {
			parts = append(parts, p.Shapes[step.Task].Schema)
			for _, member := range step.Task.Agent.Team() {
				parts = append(parts, known.hash(member))
			}
		}
		marks = p.marks(append(marks, Mark{at, journal.Hash(parts...)}), at, step.Children(), known)
		if step.Include != nil {
			marks = p.Included[step.Include.Recipe].marks(marks, at, step.Include.Recipe.Steps, known)
		}
	}
	return marks
}

// personas has the fingerprints of agents, which many steps may share.
type personas map[*recipe.Agent]string

// hash fingerprints one agent, without its coworkers and its limits.
func (known personas) hash(agent *recipe.Agent) string {
	if known[agent] == "" {
		who := *agent
		who.Coworkers, who.MaxIter, who.MaxRPM, who.MaxExecutionTime = nil, 0, 0, 0
		known[agent] = journal.Hash(&who)
	}
	return known[agent]
}

// bare returns a step without its children and its agent, and without the limits that one raises to let it go on.
func bare(step recipe.Step) recipe.Step {
	switch {
	case step.Task != nil:
		task := *step.Task
		task.Agent, task.MaxRetries, task.AllowToolErrors = nil, 0, false
		step.Task = &task
	case step.Parallel != nil:
		step.Parallel = &recipe.Parallel{}
	case step.Loop != nil:
		step.Loop = &recipe.Loop{Over: step.Loop.Over, OverFile: step.Loop.OverFile, Var: step.Loop.Var}
	case step.Route != nil:
		step.Route = &recipe.Route{}
	case step.If != nil:
		step.If = &recipe.If{Condition: step.If.Condition}
	case step.Repeat != nil:
		step.Repeat = &recipe.Repeat{Until: step.Repeat.Until}
	}
	return step
}

// Stale compares the marks of an earlier attempt with today's. It returns the first step that must run again with all
// later ones, because it was edited or because from names it, and a test for the journal's paths of those steps.
//
// Finished work that cannot have depended on from is spared: the other rounds of a loop whose round it names and,
// if from is the path of an unfinished step, all but that step.
func Stale(before, now []Mark, from string, unfinished bool) (first string, stale func(path string) bool, err error) {
	edited, forced := 0, len(now)
	for edited < min(len(before), len(now)) && before[edited] == now[edited] {
		edited++
	}
	places := map[string]int{}
	var names []string
	for i, mark := range now {
		places[mark.Step], names = i, append(names, path.Base(mark.Step))
	}
	if from != "" {
		if forced = slices.IndexFunc(now, func(m Mark) bool { return m.Step == WithoutRounds(from) || path.Base(m.Step) == from }); forced < 0 {
			return "", nil, fault.New(fault.Invalid, "--from: the recipe has no step %q", from).
				WithHint("praison recipe info shows the steps").Suggest(from, names)
		}
	}
	if i := min(edited, forced); i < min(len(before), len(now)) && (i == edited || !unfinished) {
		first = now[i].Step
	}
	return first, func(at string) bool {
		place, known := places[WithoutRounds(at)]
		switch {
		case !known || place >= edited:
			return true
		case unfinished:
			return at == from || strings.HasPrefix(at, from+"/") || strings.HasPrefix(at, from+"[")
		}
		return place >= forced && !otherRound(at, from)
	}, nil
}

// otherRound reports whether two paths lie in different rounds of one loop.
func otherRound(a, b string) bool {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	return strings.LastIndexByte(a[:same], '[') > strings.LastIndexByte(a[:same], ']')
}

// WithoutRounds returns the recipe's step that a journal's path belongs to. A delegated task belongs to the step that handed it down.
func WithoutRounds(at string) string {
	at, _, _ = strings.Cut(at, "/#")
	names := strings.Split(at, "/")
	for i, name := range names {
		names[i], _, _ = strings.Cut(name, "[")
	}
	return strings.Join(names, "/")
}
