package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"praison/internal/batch"
	"praison/internal/batch/touch"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recipetest"
	"praison/internal/runner"
	"praison/internal/template"
	"praison/internal/toolbox"
	"praison/internal/tools"
)

// engine is the batch.Engine of one repeat of one variant. A row succeeds once it has a score, however low,
// so that the batch keeps it. Its output is a Try. A row that fails has no score, and is run again next time.
type engine struct {
	*resources
	variant *openVariant
	repeat  int // from 0
}

// Setup implements batch.Engine.
func (e *engine) Setup() batch.Setup {
	setup := e.variant.Setup()
	setup.Fingerprint = journal.Hash(setup.Fingerprint, e.fingerprint, e.repeat)
	return setup
}

// salt keeps each repeat's replies apart, and all of them from those of plain runs, which drop the replies of a step that fails.
func (e *engine) salt() string { return "eval " + strconv.Itoa(e.repeat) }

// Look implements batch.Engine.
func (e *engine) Look(ctx context.Context, probes []touch.Probe) ([]touch.Touch, error) {
	return e.variant.Look(ctx, probes)
}

// Close does nothing, since the next repeat uses the same recipe.
func (e *engine) Close() error { return nil }

// Run implements batch.Engine. A row always starts from its first step, since its workspace is new.
func (e *engine) Run(ctx context.Context, _ *batch.Common, row batch.Row, emit func(journal.Event)) (batch.Result, error) {
	workspace, err := e.workspaces.take()
	if err != nil {
		return batch.Result{}, err
	}
	defer e.workspaces.release(workspace)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	t := &trial{engine: e, row: row, stop: stop, emit: emit, meter: meter{delegated: map[string]bool{}},
		owner: toolbox.Owner{ID: row.Batch, Workspace: workspace, NoUndo: true, User: e.App.User, Store: e.store, Scope: row.Batch + row.Key, Hidden: e.hidden}}
	try, err := t.run(ctx)
	question, asks := errors.AsType[*flow.Question](err)
	err = e.variant.Opened().Env.RedactError(err)
	switch {
	case err == nil:
		data, err := json.Marshal(try)
		return batch.Result{Status: fault.Success, Product: batch.Product{Output: new(template.FromJSON(data))}}, err
	case ctx.Err() != nil || errors.Is(err, fault.ErrFatal):
		return batch.Result{}, cmp.Or(context.Cause(ctx), err)
	case asks:
		return batch.Result{}, fault.New(fault.Invalid, "step %s asks a person, and an eval has nobody", question.Step).WithHint("give the eval block answers, as in a test case")
	case fault.StatusOf(err) == fault.Waiting: // for a provider
		return batch.Result{Status: fault.Waiting, Error: err.Error()}, nil
	}
	return batch.Result{Status: fault.Failed, Error: err.Error()}, nil
}

// trial is one row as it runs and is scored.
type trial struct {
	*engine
	row   batch.Row
	owner toolbox.Owner
	stop  context.CancelCauseFunc
	emit  func(journal.Event)
	meter meter
}

// run returns an error if the row has no score.
func (t *trial) run(ctx context.Context) (try Try, err error) {
	opened := *t.variant.Opened()
	opened.Settings.Reuse.Salt = t.salt()
	for _, column := range t.columns() {
		if _, ok := t.row.Input.Vars[column]; !ok {
			return try, fmt.Errorf("it has no %s", column)
		}
	}
	checks, err := t.checks.fill(t.lookup(nil))
	if err != nil {
		return try, fault.Within("its values do not fit the checks", err)
	}
	owner := t.owner
	stage, err := t.scene.Stage(ctx, &owner, opened.Toolboxes(), checks)
	if err != nil {
		return try, err
	}
	input := t.row.Input
	input.Vars = maps.Clone(input.Vars)
	maps.DeleteFunc(input.Vars, func(name string, _ template.Value) bool { return !batch.Uses(opened.Recipe, name) })

	ended := opened.Run(ctx, runner.Options{Owner: owner, Input: input, History: &runner.History{Row: t.row.Row, Key: t.row.Key},
		Clock: runner.NewClock(t.row.Key+t.salt(), t.row.Began),
		Wrap:  func(model llm.Model) llm.Model { return rowModel{batch.WaitOutOutages(ctx, t.stop, model), t, ctx} },
		Observers: runner.Observers{Watch: func(event journal.Event) {
			t.meter.count(event)
			t.emit(event)
		}}})
	if err := cmp.Or(context.Cause(ctx), t.meter.outage, stage.Unanswered()); err != nil {
		return try, err
	}
	if errors.Is(ended.Err, fault.ErrFatal) || ended.Status == fault.MissingDeps || ended.Status == fault.Waiting {
		return try, ended.Err
	}
	try = Try{Score: 1, Output: clipped(ended.Output), Seconds: t.meter.seconds, Usage: t.meter.used}
	if ended.Output == nil {
		try.Error = tools.Clip(*ended.Error, maxKept)
	}
	if try.Marks, err = t.score(ctx, ended, stage, input); err != nil {
		return try, err
	}
	for i := range try.Marks {
		m := &try.Marks[i]
		try.Score, m.Want, m.Got, m.Reason = min(try.Score, m.Score), clipped(m.Want), clipped(m.Got), tools.Clip(m.Reason, maxKept)
	}
	return try, nil
}

// lookup has the row's columns and, once there is one, the output.
func (t *trial) lookup(output *template.Value) template.Lookup {
	return func(name string) (template.Value, bool, error) {
		if name == wholeOutput && output != nil {
			return *output, true, nil
		}
		value, ok := t.row.Input.Vars[name]
		return value, ok, nil
	}
}

// score returns a mark for each of the settings' names. All are 0 if the recipe failed.
func (t *trial) score(ctx context.Context, ended runner.Result, stage *recipetest.Stage, input runner.Input) (marks []Mark, err error) {
	for _, e := range t.expected {
		m, err := e.mark(ended.Output, t.row.Input.Vars[e.column])
		marks = append(marks, m)
		if err != nil {
			return nil, err
		}
	}
	add := func(name string, mark func() (float64, string, error)) {
		m := Mark{Name: name}
		if ended.Output != nil && err == nil {
			m.Score, m.Reason, err = mark()
		}
		marks = append(marks, m)
	}
	if t.checks != nil {
		add(checksScore, func() (float64, string, error) {
			broken := stage.Check(ended)
			return scoreOf(broken == ""), broken, nil
		})
	}
	if t.tool.Name != "" {
		add(t.tool.Name, func() (float64, string, error) { return t.askTool(ctx, ended.Output) })
	}
	if t.judge != nil {
		add(judgeScore, func() (float64, string, error) { return t.askJudge(ctx, input, ended.Output) })
	}
	return marks, err
}
