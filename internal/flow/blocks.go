package flow

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/recipe"
	"praison/internal/template"
)

// sideBySide calls work for 0 to n-1, at most workers at once, and returns the first error in that order.
// After a failure it starts no more, and lets those finish that have started: they are being paid for.
// Work that waits for a person stops the rest only if there is one worker, since their order may then matter.
// A failure is returned in preference to such a wait.
func sideBySide(n, workers int, work func(i int) error) error {
	errs := make([]error, n)
	var next atomic.Int64
	var stop atomic.Bool
	var group sync.WaitGroup
	atOnce := min(n, cmp.Or(workers, n)) // these all start, whatever becomes of the others
	for range atOnce {
		group.Go(func() {
			for {
				i := int(next.Add(1)) - 1
				if i >= n || i >= atOnce && stop.Load() {
					return
				}
				errs[i] = work(i)
				if fails(errs[i]) || errs[i] != nil && workers == 1 {
					stop.Store(true)
				}
			}
		})
	}
	group.Wait()
	if i := slices.IndexFunc(errs, fails); i >= 0 {
		return errs[i]
	}
	return cmp.Or(errs...)
}

func fails(err error) bool { return err != nil && fault.StatusOf(err) != fault.Waiting }

func (w *walker) parallel(ctx context.Context, s *scope, at string, block *recipe.Parallel) (template.Value, error) {
	var joined atomic.Bool
	defer joined.Store(true)
	branches := make([]*scope, len(block.Steps))
	for i, step := range block.Steps {
		branches[i] = s.fork(path.Join(at, step.Name), &joined)
	}
	err := sideBySide(len(branches), block.MaxWorkers, func(i int) error {
		return w.step(ctx, branches[i], branches[i].branch.at, block.Steps[i])
	})
	values := []template.Value{}
	for i, branch := range branches {
		delete(s.named, block.Steps[i].Name) // an earlier round of a repeat may have run a branch that this one skips
		s.merge(branch)
		s.results = append(s.results, branch.results...)
		if out := branch.named[block.Steps[i].Name]; out != nil {
			values = append(values, out.value)
		}
	}
	if err != nil {
		return template.Value{}, err
	}
	if block.Last && len(values) > 0 {
		return values[len(values)-1], nil
	}
	return template.List(values), nil
}

func (w *walker) loop(ctx context.Context, s *scope, at string, step *recipe.Step) (template.Value, error) {
	loop := step.Loop
	items, err := w.items(ctx, s, loop)
	if err != nil {
		return template.Value{}, err
	}
	looped := s.looped
	if s.previous != nil && slices.ContainsFunc(loop.Over.Refs(), func(ref template.Ref) bool {
		return ref.Name == previousVar || slices.Contains(s.previous.sets, ref.Name)
	}) {
		looped = s.previous
	}
	var joined atomic.Bool
	defer joined.Store(true)
	values, results := make([]template.Value, len(items)), make([][]StepResult, len(items))
	err = sideBySide(len(items), loop.MaxWorkers, func(i int) error {
		round := s.fork(fmt.Sprintf("%s[%d]", at, i), &joined)
		round.branch.repeated = len(items) > 1
		w, item, err := w.openItem(ctx, round.branch.at, loop, items[i])
		if err != nil {
			return err
		}
		round.vars[loop.Var], round.vars[indexVar] = item.Cached(), template.Value{Text: strconv.Itoa(i), JSON: true}
		round.item, round.looped = &output{name: loop.Var, value: item}, looped
		err = w.steps(ctx, round, round.branch.at, loop.Steps)
		results[i] = round.results
		if round.previous != s.previous {
			values[i] = round.last()
		}
		return err
	})
	s.results = append(s.results, slices.Concat(results...)...)
	if err != nil {
		return template.Value{}, err
	}
	return template.List(values), nil
}

func (w *walker) route(ctx context.Context, s *scope, at string, route *recipe.Route) (template.Value, error) {
	subject, _, err := s.lookup(w.vars)(previousVar)
	if err != nil {
		return template.Value{}, failed(err)
	}
	branch, err := route.Choose(subject)
	if err != nil {
		return subject, failed(err)
	}
	return s.lastUnless(w.steps(ctx, s, at, branch.Steps))
}

func (w *walker) choice(ctx context.Context, s *scope, at string, choice *recipe.If) (template.Value, error) {
	holds, err := choice.Condition.Holds(s.lookup(w.vars))
	if err != nil {
		return template.Value{}, failed(err)
	}
	taken := choice.Else
	if holds {
		taken = choice.Then
	}
	return s.lastUnless(w.steps(ctx, s, at, taken))
}

func (w *walker) repeat(ctx context.Context, s *scope, at string, step *recipe.Step) (template.Value, error) {
	repeat := step.Repeat
	for round := 1; ; round++ {
		if err := w.steps(ctx, s, fmt.Sprintf("%s[%d]", at, round-1), repeat.Steps); err != nil {
			return template.Value{}, err
		}
		spent := round%repeat.MaxIterations == 0
		if repeat.Until == nil {
			if spent {
				return s.last(), nil
			}
			continue
		}
		done, err := repeat.Until.Holds(s.lookup(w.vars))
		if done || err != nil {
			return s.last(), failed(err)
		}
		if spent {
			err := fault.New(fault.Failed, "after %d rounds this is still false: %s", round, repeat.Until.Source).
				At(step.Pos).WithHint("raise max_iterations, or change the condition")
			if repeat.Until.IsVerdict() {
				err.Hint = "raise max_iterations, or ask for that word on a line of its own"
			}
			err.Hint += "; allow_failure: true on the repeat goes on with the last round's output"
			if failureAllowed(ctx) { // the run goes on from here, so a resume must not add rounds
				return s.last(), err
			}
			if err := w.Journal.GiveUp(journal.Addr{Step: at, Round: round}, err); err != nil {
				return template.Value{}, err
			}
		}
	}
}

// include runs another recipe with its own tools and guard. What either has seen, the other now may hold.
func (w *walker) include(ctx context.Context, s *scope, at string, include *recipe.Include) (template.Value, error) {
	inner := newScope(s.branch)
	parent, input := s.lookup(w.vars), s.previous
	if include.Input.Source != "" {
		value, err := include.Input.Value(parent)
		if err != nil {
			return template.Value{}, failed(err)
		}
		input = &output{value: value}
	}
	child := w.walker(w.program.Included[include.Recipe], include.Recipe.BindIncluded(func(name string) (template.Value, bool, error) {
		if (name == "input" || name == previousVar) && input != nil {
			return input.value, true, nil
		}
		return parent(name)
	}))
	child.includer = &includer{w, s}
	child.trusted = include.Recipe.BindIncluded(w.trusted)
	child.input = w.input
	child.looped = w.looped
	if input != nil {
		child.input = input.value.Text
	}
	ours, theirs := w.guard, child.guard
	if ours.Private() {
		theirs.SawPrivate()
	}
	err := child.recipe(ctx, inner, at)
	if theirs.Private() {
		ours.SawPrivate()
	}
	s.results = append(s.results, inner.results...)
	for _, name := range include.Exports {
		if value, set := inner.vars[name]; set {
			s.vars[name] = value
		}
	}
	return inner.lastUnless(err)
}
