package runner

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"praison/internal/flow"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/reuse"
)

// Worker is an agent at work on a task: the task's own, or a coworker.
type Worker struct {
	Task  *recipe.Task
	Agent *recipe.Agent
}

// Reuse is what an opened recipe needs of the reply cache.
type Reuse struct {
	Store      *reuse.Store
	Ages       map[Worker]recipe.Reuse // of the workers that reuse replies
	Identities map[*recipe.Agent]func(*llm.Request) string
}

// ReuseAges returns the workers that reuse replies. The nearest reuse key counts: the step's, that of a step around it,
// the agent's, the recipe's, that of what includes or calls the recipe, and last the user's, whose age is also the greatest.
// A worker that is reached in several ways gets the shortest of their ages.
func ReuseAges(r *recipe.Recipe, options reuse.Options) map[Worker]recipe.Reuse {
	w := &ageWalk{Options: options, ages: map[Worker]recipe.Reuse{}, entered: map[*recipe.Recipe][]recipe.Reuse{}}
	w.enter(r, options.Default)
	for _, called := range r.Called { // a bot calls these from no step
		if w.entered[called.Recipe] == nil {
			w.enter(called.Recipe, options.Default)
		}
	}
	maps.DeleteFunc(w.ages, func(_ Worker, age recipe.Reuse) bool { return age <= 0 })
	return w.ages
}

type ageWalk struct {
	reuse.Options
	ages    map[Worker]recipe.Reuse
	entered map[*recipe.Recipe][]recipe.Reuse // with which ages
}

func (w *ageWalk) enter(r *recipe.Recipe, outer recipe.Reuse) {
	if outer = cmp.Or(r.Reuse, outer); !slices.Contains(w.entered[r], outer) {
		w.entered[r] = append(w.entered[r], outer)
		w.steps(r, r.Steps, 0, outer)
	}
}

func (w *ageWalk) steps(r *recipe.Recipe, steps []*recipe.Step, around, outer recipe.Reuse) {
	calls := func(names []recipe.Name, age recipe.Reuse) {
		for _, name := range names {
			if called := r.Calls(name.Name); called != nil {
				w.enter(called, age)
			}
		}
	}
	for _, step := range steps {
		own := cmp.Or(step.Reuse, around)
		w.steps(r, step.Children(), own, outer)
		switch {
		case step.Include != nil:
			w.enter(step.Include.Recipe, cmp.Or(own, outer))
		case step.Task == nil:
			calls(flow.ToolsOf(step), cmp.Or(own, outer))
		default:
			calls(flow.ToolsOf(step), cmp.Or(own, step.Task.Agent.Reuse, outer))
			for _, member := range step.Task.Agent.Team() {
				w.give(Worker{step.Task, member}, cmp.Or(own, member.Reuse, outer))
			}
		}
	}
}

func (w *ageWalk) give(worker Worker, age recipe.Reuse) {
	if w.Always {
		age = recipe.Always
	} else if w.Default > 0 {
		age = min(age, w.Default)
	}
	if earlier, reached := w.ages[worker]; reached {
		age = min(age, earlier)
	}
	w.ages[worker] = age
}

// cache returns what puts the reply cache in front of a worker's model, or nil if the run has no use for it.
func (o *Opened) cache(ctx context.Context, j *journal.Journal, options Options) func(*recipe.Task, *recipe.Agent, llm.Model) llm.Model {
	if len(o.Reuse.Ages) == 0 || options.Replay != nil {
		return nil
	}
	run := &reuse.Cache{Options: o.Settings.Reuse, Store: o.Reuse.Store,
		Machine: Machine(o.Recipe, o.Env, options.Workspace), User: cmp.Or[guard.User](options.User, o.Host.User)}
	run.UUID, _ = options.Clock.value("uuid")
	if row := options.History; row != nil {
		run.Row, run.Numbers = row.Key, reuse.NumbersOf(ctx)
		// a row that cannot know of the others, as on a worker, stays apart from them by its key
		if run.Numbers == nil {
			run.Numbers, run.Salt = reuse.NewNumbers("", nil), run.Salt+"\n"+run.Row
		}
		run.Resume(row.Past)
	} else {
		run.Numbers = reuse.NewNumbers(o.Host.Runs.Path(options.ID), nil)
		if options.Resume != nil {
			run.Resume(options.Resume.events)
		}
	}
	j.Watch(run.Watch)
	return func(task *recipe.Task, agent *recipe.Agent, model llm.Model) llm.Model {
		if age := o.Reuse.Ages[Worker{task, agent}]; age > 0 {
			return run.Wrap(model, o.Reuse.Identities[agent], age)
		}
		return model
	}
}
