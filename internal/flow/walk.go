package flow

import (
	"context"
	"errors"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"praison/internal/agent"
	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/template"
	"praison/internal/tools"
)

// Execution is one walk through a program, and what its steps share.
type Execution struct {
	Journal *journal.Journal
	Tools   func(*Program) *tools.Run // called once for the recipe, and once for each included recipe that runs
	Input   string                    // the caller's text, which the first task sees even if no placeholder asks for it
	Images  []Attachment
	Under   string // the path that all steps lie under, where a call runs the recipe as a tool
	// Untrusted says that a model wrote the variables, so they vouch for no URL.
	Untrusted bool
	// OtherRow is set for a row of a batch. It returns the variables with Varying for those that another row gives.
	OtherRow func() template.Lookup

	OnText func(step, delta string)   // if set, gets the model's text as it streams
	Wrap   func(llm.Model) llm.Model  // if set, stands between each agent and its model
	Claim  func(absPath string) error // if set, may refuse an output_file that another run writes
	// FileText returns a file as a variable has it: its text, or the label of the image that it attaches.
	FileText func(ctx context.Context, path string, data []byte) (template.Value, []Attachment, error)

	// Cache, if set, stands in front of Wrap, and knows which task asks.
	Cache func(*recipe.Task, *recipe.Agent, llm.Model) llm.Model

	mu      sync.Mutex
	loops   map[*Program]*agent.Loop
	writers map[string]*branch // the branch that wrote each output_file
	written sync.Map           // the output files that this attempt has written

	modelBegan atomic.Bool // an agent may have changed the workspace by now
}

// Outcome is what a run produced, up to its end or its failure.
type Outcome struct {
	Output template.Value
	Steps  []StepResult
}

// StepResult is the output of a step that called a model or a tool. It is also the data of a journal.StepEnd event.
type StepResult struct {
	Name   string         `json:"name"`
	Agent  string         `json:"agent"`
	Output template.Value `json:"output"`
}

// Reused is the text of a journal.StepEnd event whose step an earlier attempt had finished.
const Reused = "reused"

// Execute runs the program with variables that its recipe has bound. If the recipe's fail_if holds,
// the error is fault.Rejected and the outcome is whole.
func (x *Execution) Execute(ctx context.Context, program *Program, vars template.Lookup) (Outcome, error) {
	x.loops, x.writers = map[*Program]*agent.Loop{}, map[string]*branch{}
	w, top := x.walker(program, vars), newScope(nil)
	w.input, w.looped = x.Input, callersImages(ctx)
	if err := CheckOutputFiles(w.guard, program.Recipe, vars); err != nil {
		return Outcome{}, err
	}
	x.modelBegan.Store(x.Under != "")
	err := w.recipe(ctx, top, x.Under)
	if x.Under == "" {
		x.noteWaiting(err)
	}
	outcome := Outcome{Steps: top.results}
	if rejected, ok := errors.AsType[rejection](err); ok {
		outcome.Output = rejected.output
	} else if err == nil {
		outcome.Output = top.last()
	}
	return outcome, err
}

// rejection carries the output that a fail_if said no to, which may be that of a recipe included at any depth.
type rejection struct {
	condition string
	output    template.Value
}

func (r rejection) Error() string { return "rejected by fail_if: " + r.condition }

// walker walks the steps of one recipe.
type walker struct {
	*Execution
	program *Program
	agents  *agent.Loop
	guard   *guard.Guard    // that of the agents' tools
	vars    template.Lookup // the caller's and the recipe's
	trusted template.Lookup // those of vars that no model or tool had a hand in
	input   string
	looped  []Attachment // the images that the loops around it have as their items, and those of a recipe that calls it

	includer *includer // nil for the recipe that the run started with
}

func (x *Execution) walker(program *Program, vars template.Lookup) *walker {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.loops[program] == nil {
		x.loops[program] = &agent.Loop{Tools: x.Tools(program), Journal: x.Journal, OnText: x.OnText}
	}
	agents := x.loops[program]
	w := &walker{Execution: x, program: program, agents: agents, guard: agents.Tools.Guard, vars: vars, trusted: vars}
	if x.Untrusted {
		w.trusted = template.None
	}
	return w
}

func (w *walker) recipe(ctx context.Context, s *scope, parent string) error {
	if err := w.noteSources(s, parent, w.program.Recipe.Sources); err != nil {
		return err
	}
	if err := w.steps(ctx, s, parent, w.program.Recipe.Steps); err != nil {
		return err
	}
	failIf := w.program.Recipe.FailIf
	if failIf == nil {
		return nil
	}
	rejected, err := failIf.Holds(s.lookup(w.vars))
	if rejected && err == nil {
		return fault.New(fault.Rejected, "%w", rejection{failIf.Source, s.last()})
	}
	return failed(err)
}

func (w *walker) steps(ctx context.Context, s *scope, parent string, steps []*recipe.Step) error {
	for _, step := range steps {
		if err := w.step(ctx, s, path.Join(parent, step.Name), step); err != nil {
			return err
		}
	}
	return nil
}

// step runs one step and leaves its output in the scope.
func (w *walker) step(ctx context.Context, s *scope, at string, step *recipe.Step) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	event := journal.Event{Type: journal.StepEnd, Addr: journal.Addr{Step: at}, Name: actorOf(step)}
	if step.When != nil {
		holds, err := step.When.Holds(s.lookup(w.vars))
		if err != nil {
			return blame(at, step, failed(err))
		}
		if !holds {
			w.Journal.Emit(journal.Event{Type: journal.Notice, Addr: event.Addr, Text: "skipped, since this is false: " + step.When.Source})
			return nil
		}
	}
	start := time.Now()
	w.Journal.Emit(journal.Event{Type: journal.StepStart, Addr: event.Addr, Name: event.Name})
	file, err := w.outputFile(ctx, s, step)
	if err == nil {
		err = w.noteSources(s, at, step.Sources)
	}
	if err == nil {
		ctx, err = w.withKnowledge(ctx, s, step)
	}
	var value template.Value
	if err == nil {
		value, err = w.tolerate(ctx, s, at, step)
		if err != nil && step.SkipOnFailure && !stopsRun(ctx, err) {
			w.Journal.Emit(journal.Event{Type: journal.Notice, Addr: event.Addr, Text: "failed, and skip_on_failure skips it: " + firstLine(w.cause(err))})
			w.Journal.Emit(event.Ended(start, nil))
			return nil
		}
	}
	if err == nil {
		event.Hash = journal.Hash(value, file)
		// A file that an earlier attempt wrote may have been edited since, by a later step or by the user.
		if past, _ := w.Journal.Past(journal.StepEnd, event.Addr); past.Status == fault.Success && past.Hash == event.Hash {
			event.Text = Reused
		}
		err = w.write(ctx, file, value, event.Text == Reused)
	}
	if err == nil {
		s.finish(step, value, step.Children() == nil || step.Loop != nil || step.AllowFailure)
		if isLeaf(step) {
			result := StepResult{Name: at, Output: value}
			if step.Task != nil {
				result.Agent = event.Name
			}
			s.results, event.Data = append(s.results, result), result
		}
	}
	w.Journal.Emit(event.Ended(start, err))
	return blame(at, step, err)
}

// isLeaf reports whether a step does its work itself, and not through other steps.
func isLeaf(step *recipe.Step) bool { return step.Children() == nil && step.Include == nil }

func (w *walker) perform(ctx context.Context, s *scope, at string, step *recipe.Step) (template.Value, error) {
	together := step.Parallel != nil || step.Loop != nil && step.Loop.MaxWorkers > 1
	if together {
		ctx = context.WithValue(ctx, togetherKey{}, true)
	}
	if !w.modelBegan.Load() && (isLeaf(step) || together) && w.program.Recipe.MayRunAgent(step) {
		w.modelBegan.Store(true)
	}
	if isLeaf(step) && w.program.Recipe.Called != nil {
		ctx = context.WithValue(ctx, imagesKey{}, slices.Concat(w.Images, w.looped))
	}
	switch {
	case step.Run != nil:
		return w.run(ctx, s, at, step)
	case step.Ask != nil:
		return w.ask(ctx, s, at, step.Ask)
	case step.Task != nil:
		return w.task(ctx, s, at, step.Task)
	case step.Tool != nil:
		return w.tool(ctx, s, at, step)
	case step.Parallel != nil:
		return w.parallel(ctx, s, at, step.Parallel)
	case step.Loop != nil:
		return w.loop(ctx, s, at, step)
	case step.Route != nil:
		return w.route(ctx, s, at, step.Route)
	case step.If != nil:
		return w.choice(ctx, s, at, step.If)
	case step.Repeat != nil:
		return w.repeat(ctx, s, at, step)
	}
	return w.include(ctx, s, at, step.Include)
}

// actorOf names who does a step's work: an agent, a tool or an included recipe. It is empty for a step of steps.
func actorOf(step *recipe.Step) string {
	switch {
	case step.Task != nil:
		return step.Task.Agent.Name
	case step.Tool != nil:
		return step.Tool.Tool.Name
	case step.Run != nil:
		return CommandTool
	case step.Include != nil:
		return step.Include.Recipe.Name
	}
	return ""
}
