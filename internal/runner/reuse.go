package runner

import (
	"cmp"
	"context"
	"strings"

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
// the agent's, the recipe's, that of what includes the recipe, and last the user's, whose age is also the greatest.
func ReuseAges(r *recipe.Recipe, options reuse.Options) map[Worker]recipe.Reuse {
	user := options.Default
	ages := map[Worker]recipe.Reuse{}
	var walk func(steps []*recipe.Step, around, outer recipe.Reuse)
	walk = func(steps []*recipe.Step, around, outer recipe.Reuse) {
		for _, step := range steps {
			own := cmp.Or(step.Reuse, around)
			walk(step.Children(), own, outer)
			if step.Include != nil {
				walk(step.Include.Recipe.Steps, 0, cmp.Or(step.Include.Recipe.Reuse, own, outer))
			}
			if step.Task == nil {
				continue
			}
			for _, member := range step.Task.Agent.Team() {
				if age := cmp.Or(own, member.Reuse, outer); options.Always {
					ages[Worker{step.Task, member}] = recipe.Always
				} else if age > 0 {
					ages[Worker{step.Task, member}] = min(age, cmp.Or(max(user, 0), age))
				}
			}
		}
	}
	walk(r.Steps, 0, cmp.Or(r.Reuse, user))
	return ages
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
		run.Row, run.Numbers = strings.TrimPrefix(options.Clock.seed, options.ID), reuse.NumbersOf(ctx) // a row's seed is its batch's id and its key
		if run.Numbers == nil {                                                                         // a row that cannot know of the others, as on a worker, stays apart from them by its key
			run.Numbers, run.Salt = reuse.NewNumbers("", nil), run.Salt+"\n"+run.Row
		}
		run.Recall(row.Past)
	} else {
		if run.Numbers = reuse.NewNumbers(o.Host.Runs.Path(options.ID), nil); options.Resume != nil {
			run.Recall(options.Resume.events)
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
