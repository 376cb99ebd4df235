package recipe

import (
	"encoding/json"
	"slices"

	"praison/internal/fault"
	"praison/internal/template"
)

// Step is a node of a recipe's tree. Exactly one of the fields from Task to Include is set.
// Steps run in order, and each one's output is the next one's previous_output.
type Step struct {
	Name       string     // unique in the recipe, made up if the file gives none; without "/", "[" or "#"
	Sets       []string   // the variables that later steps find its output in
	When       *Condition // if false, the step is skipped and changes no variable
	Reuse      Reuse      // also for the steps under it
	OutputFile template.Text
	Sources    []template.Text // globs of the files that it depends on, where a batch cannot see that
	// AllowFailure lets the run go on if the step fails. Its output is then an object that says how it ended.
	AllowFailure  bool
	OnlyTooLong   bool            // the one failure that is allowed is a request too long for its model
	SkipOnFailure bool            // a failure makes it a step that was skipped
	Aside         bool            // its output goes only into Sets, and is not the next step's previous output
	Protect       []template.Text // each fills to a pattern, or a list of them, of the paths that it and the steps under it may not change
	Pos           fault.Pos

	Task     *Task
	Tool     *ToolCall
	Run      *Command
	Ask      *Ask
	Parallel *Parallel
	Loop     *Loop
	Route    *Route
	If       *If
	Repeat   *Repeat
	Include  *Include

	named   bool   // the file gives its name
	overlap bool   // async_execution
	after   []Name // the steps and agents that dependencies puts before it
}

// Task is work for an agent.
type Task struct {
	Agent          *Agent
	Action         template.Text
	ExpectedOutput template.Text
	Tools          []Name // exactly what the agent is offered here: the task's own list, else the agent's
	ToolChoice     string // for the first request; as llm.Request has it
	Images         []template.Text

	Sees    Sees
	Context []string // the steps that it sees, with SeesNamed

	Schema          json.RawMessage // output_json, with the fields that later steps read made required
	Pydantic        Name            // output_pydantic: a class in tools.py
	Reads           [][]string      // paths into the output that later steps read; "*" is each item
	Guardrail       Name
	Criteria        template.Text // a guardrail in words, which the agent's model judges
	Checks          []*Command    // each must exit 0 before an answer counts
	HumanInput      bool          // a person accepts the answer, or sends it back
	MaxRetries      int           // further attempts after a failed check, with the default filled in
	AllowToolErrors bool

	context []Name // as written: steps or agents
}

// Sees says which earlier outputs go into a task's prompt, besides those that its placeholders put there.
type Sees int

// The choices.
const (
	SeesPrevious Sees = iota // the previous output
	SeesAll                  // every earlier step's
	SeesNamed                // those in Context, which may be none
)

// ToolCall calls one tool with no model.
type ToolCall struct {
	Tool      Name
	Args      Args
	Knowledge Knowledge // the recipe's
}

// Parallel runs its steps side by side. Its output is the list of theirs, in file order, and their Sets hold afterwards.
type Parallel struct {
	Steps      []*Step
	MaxWorkers int  // 0 is all at once
	Last       bool // the output is only the last step's, as for a role's asynchronous tasks
}

// Loop runs its steps once for each item, which they see as Var, with loop_index counting from 0.
// Its output is the list of each round's last output, in input order. Sets within it end with their round.
type Loop struct {
	Over       template.Text // its Value is the list
	OverFile   template.Text // or a workspace file whose rows (CSV) or lines are the items
	Files      template.Text // or a glob or folder whose files are the items
	Var        string
	Steps      []*Step
	MaxWorkers int // at least 1
}

// Route runs the branch that the previous output names.
type Route struct {
	Branches []Branch
	Pos      fault.Pos
}

// Branch is one way out of a Route.
type Branch struct {
	Key   string
	Steps []*Step
}

// If runs one of two lists of steps. An empty one leaves the previous output as it is.
type If struct {
	Condition  *Condition
	Then, Else []*Step
}

// Repeat runs its steps until Until holds of their output, and fails if it never does.
// Without Until it runs them MaxIterations times.
type Repeat struct {
	Steps         []*Step
	Until         *Condition
	MaxIterations int
}

// Include runs another recipe with its own tools and this one's variables.
type Include struct {
	Recipe  *Recipe
	Input   template.Text // its input; default: the previous output, if there is one
	Exports []string      // variables that its steps set and that later steps here read
}

// Presets returns the variables that the step sets for the included recipe, with their placeholders unfilled.
func (i *Include) Presets() map[string]string {
	presets := map[string]string{}
	for _, preset := range i.Recipe.preset {
		presets[preset.Name] = preset.Value.Source()
	}
	return presets
}

// Children lists the steps directly under s, in file order. It does not enter an included recipe.
func (s *Step) Children() []*Step {
	switch {
	case s.Parallel != nil:
		return s.Parallel.Steps
	case s.Loop != nil:
		return s.Loop.Steps
	case s.Repeat != nil:
		return s.Repeat.Steps
	case s.If != nil:
		return append(s.If.Then[:len(s.If.Then):len(s.If.Then)], s.If.Else...)
	case s.Route != nil:
		var all []*Step
		for _, branch := range s.Route.Branches {
			all = append(all, branch.Steps...)
		}
		return all
	}
	return nil
}

// HasTask reports whether an agent works in the step or under it, in included recipes too.
func (s *Step) HasTask() bool {
	if s.Include != nil {
		return slices.ContainsFunc(s.Include.Recipe.Steps, (*Step).HasTask)
	}
	return s.Task != nil || slices.ContainsFunc(s.Children(), (*Step).HasTask)
}

// walk visits steps and all those under them, in file order, until visit returns false.
func walk(steps []*Step, visit func(*Step) bool) bool {
	for _, step := range steps {
		if !visit(step) || !walk(step.Children(), visit) {
			return false
		}
	}
	return true
}

// Refs lists the placeholders and names that a step reads, with its agents' but without those of the steps under it.
func (s *Step) Refs() []template.Ref {
	refs, texts := s.When.reads(), slices.Concat([]template.Text{s.OutputFile}, s.Sources, s.texts())
	switch {
	case s.Task != nil:
		for _, member := range s.Task.Agent.Team() {
			texts = append(texts, member.Role, member.Goal, member.Instructions)
		}
	case s.If != nil:
		refs = append(refs, s.If.Condition.reads()...)
	case s.Repeat != nil:
		refs = append(refs, s.Repeat.Until.reads()...)
	}
	for _, text := range texts {
		refs = append(refs, text.Refs()...)
	}
	return refs
}

// texts lists the step's own texts, without those of its agent or of the steps under it.
func (s *Step) texts() []template.Text {
	return slices.Concat(s.workTexts(), s.Protect, s.knowledgePaths())
}

func (s *Step) workTexts() []template.Text {
	switch {
	case s.Task != nil:
		texts := append([]template.Text{s.Task.Action, s.Task.ExpectedOutput, s.Task.Criteria}, s.Task.Images...)
		for _, check := range s.Task.Checks {
			texts = append(texts, check.texts()...)
		}
		return texts
	case s.Tool != nil:
		return s.Tool.Args.texts
	case s.Ask != nil:
		return append([]template.Text{s.Ask.Question}, s.Ask.Choices...)
	case s.Run != nil:
		return s.Run.texts()
	case s.Loop != nil:
		return []template.Text{s.Loop.Over, s.Loop.OverFile, s.Loop.Files}
	case s.Include != nil && s.Include.Recipe != nil:
		texts := []template.Text{s.Include.Input}
		for _, preset := range s.Include.Recipe.preset {
			texts = append(texts, preset.Value.texts...)
		}
		return texts
	}
	return nil
}
