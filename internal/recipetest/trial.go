package recipetest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"praison/internal/app"
	"praison/internal/atomicfile"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recording"
	"praison/internal/runner"
	"praison/internal/template"
	"praison/internal/toolbox"
	"praison/internal/tools"
)

// trial is one case as it runs.
type trial struct {
	*Suite
	*world
	result Result

	live      bool // real models, hosts and commands answer
	workspace string
	isolated  *app.App
	clock     *runner.Clock
	env       *guard.Env
	boxes     []*toolbox.Toolbox

	machine recording.Machine
	steps   recording.Steps

	// Replies come from one of these, unless they are live.
	script *script
	replay *recording.Recording
	player *recording.Player

	events []journal.Event // of a live run, for its recording; world's lock guards them
}

// try runs a case in a scratch folder. An error means that it could not be tried.
func (t *trial) try(ctx context.Context, scratch string) error {
	if err := t.prepare(scratch); err != nil {
		return err
	}
	defer t.isolated.Store.Close()
	execute := t.runRecipe
	if t.tool.Name != "" {
		execute = t.callTool
	}
	ended, err := execute(ctx)
	if err := cmp.Or(context.Cause(ctx), err, t.outage); err != nil {
		return err
	}
	t.result.Failures = t.verify(ended)
	if t.unanswered != nil || !t.expect.endedWell(ended) {
		return nil
	}
	if t.Update {
		if err := t.record(); err != nil {
			return err
		}
	}
	over, err := t.expect.limits.check(t.used)
	t.result.Failures = append(t.result.Failures, over...)
	if err != nil {
		return err
	}
	if t.Live && t.expect.rubric != "" && len(t.result.Failures) == 0 {
		t.result.Failures, err = t.grade(ctx, ended)
	}
	return err
}

// prepare makes the workspace, finds the recording, and sets up an app that keeps nothing outside scratch.
func (t *trial) prepare(scratch string) (err error) {
	t.workspace = filepath.Join(scratch, "workspace")
	if err := os.Mkdir(t.workspace, 0o777); err != nil {
		return err
	}
	if t.workspace, err = t.App.Workspace(t.workspace); err != nil {
		return err
	}
	if err := t.writeFiles(t.workspace); err != nil {
		return err
	}
	t.clock = runner.NewClock(t.Name, time.Now())
	var servers tools.Source
	if !t.live && !t.Update {
		recorded, err := t.readRecording()
		if err != nil {
			return err
		}
		if recorded != nil && !t.scripted {
			t.replay = recorded
			t.clock.Fix(recorded.Builtins)
		}
		if t.replay != nil || recorded != nil && recorded.MCPTools != nil {
			servers = &recorded.MCPTools
		} else if len(t.Recipe.MCP) > 0 {
			t.Log("the recipe's MCP servers are asked for their tools, until --update has recorded those")
		}
	}
	vars := maps.Clone(t.Case.env)
	if t.live { // a case's made-up key must not take the place of the real one
		dotenv, _ := toolbox.DotEnv(t.Recipe.Folder) // its error comes again when the recipe is opened
		maps.DeleteFunc(vars, func(name, _ string) bool { return guard.SecretName(name) && t.App.Environ[name]+dotenv[name] != "" })
	}
	t.isolated = t.App.Isolated(filepath.Join(scratch, "state"), t.workspace, vars, servers, t.world)
	return nil
}

// readRecording returns the case's recording, or nil if it has none.
func (t *trial) readRecording() (*recording.Recording, error) {
	data, err := fs.ReadFile(t.Recipe.Folder.FS, t.recording)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fault.New(fault.Invalid, "%w", err)
	}
	return recording.Read(bytes.NewReader(data), path.Join(t.Recipe.Folder.Label, t.recording))
}

// connect puts the case's world around the tools, and returns who calls them.
func (t *trial) connect(ctx context.Context, steps recording.Steps, boxes ...*toolbox.Toolbox) (toolbox.Owner, error) {
	t.boxes, t.env, t.steps = boxes, boxes[0].Env, steps
	switch t.machine = runner.Machine(t.Recipe, t.env, t.workspace); {
	case t.live:
		t.tape = recording.Exchanges(t.watch)
	case t.replay != nil:
		t.player = t.replay.Play(t.machine, steps, func(string, tools.Effects) bool { return true })
		t.tape = t.player
	default:
		t.script = &script{world: t.world, left: slices.Clone(t.replies)}
	}
	return toolbox.Owner{ID: journal.NewID(), Workspace: t.workspace, Hidden: []string{t.App.State},
		Tape: t.world, Intercept: t.intercept}, t.resolve(ctx, boxes)
}

// watch sees the events of the case's run.
func (t *trial) watch(event journal.Event) {
	if t.player != nil {
		t.player.Watch(event)
	} else if t.Update && !t.scripted {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.events = append(t.events, event)
	}
}

// model returns what answers in place of an agent's own model.
func (t *trial) model(own llm.Model) llm.Model {
	agent := own.(agentModel)
	model := reckoned{t.script, t.world, agent.estimate}
	if t.live {
		model.Model = liveModel{agent.Model, t.world}
	} else if t.player != nil {
		model.Model = t.player
	}
	return model
}

func (t *trial) runRecipe(ctx context.Context) (runner.Result, error) {
	opened, err := t.isolated.Open(ctx, t.Recipe, runner.Models{None: !t.live})
	if err != nil {
		// A refusal to start is the case's result only where the case says so, and a live run's lack of a key never is.
		ended := runner.NewResult(t.Recipe.Name, flow.Outcome{}, err)
		if !t.live && t.expect.exit != nil && t.expect.endedWell(ended) {
			return ended, nil
		}
		return ended, err
	}
	defer opened.Close()
	t.tagModels(opened)
	caller, err := t.connect(ctx, recording.StepsOf(opened.Program), opened.Toolboxes()...)
	if err != nil {
		return runner.Result{}, err
	}
	ended := opened.Run(ctx, runner.Options{Owner: caller, Input: t.input, History: &runner.History{}, Clock: t.clock, Wrap: t.model,
		Observers: runner.Observers{Watch: t.watch}})
	t.result.Metrics.Merge(ended.Metrics)
	return ended, nil
}

func (t *trial) callTool(ctx context.Context) (runner.Result, error) {
	box, err := t.isolated.Toolbox(t.Recipe)
	if err != nil {
		return runner.Result{}, err
	}
	defer box.Close()
	caller, err := t.connect(ctx, nil, box)
	if err != nil {
		return runner.Result{}, err
	}
	called, err := t.isolated.Call(ctx, box, caller, t.tool.Name, t.args)
	t.result.Metrics.ToolCalls++
	return runner.NewResult(t.Recipe.Name, flow.Outcome{Output: template.Value{Text: called.Text}}, called.Err()), err
}

// verify returns the ways in which a run was not what the case says.
func (t *trial) verify(ended runner.Result) []Failure {
	if t.player != nil {
		if e, ok := errors.AsType[*fault.Error](t.player.Difference(ended.Output != nil)); ok {
			return failed(t.Pos, "%v\nif the change is meant, record it again with --update", e.Err)
		}
	}
	if t.unanswered != nil {
		return append(t.failures, *t.unanswered)
	}
	failures := append(t.failures, t.expect.check(ended, t.world, t.workspace)...)
	if t.expect.endedWell(ended) {
		failures = append(failures, t.unusedAnswers()...)
	}
	if t.script != nil && t.expect.endedWell(ended) {
		failures = append(failures, t.script.unused()...)
	}
	return failures
}

// record replaces the case's recording. That of a case with replies has only the tools of MCP servers,
// and a run that asked nothing of the outside needs none.
func (t *trial) record() error {
	file, header := filepath.Join(t.Recipe.Folder.Dir, t.recording), runner.Header(t.clock, t.boxes)
	if t.scripted {
		header.Builtins = nil
	}
	recorded, err := recording.Of(t.events, header, t.machine, t.steps)
	if err != nil {
		return err
	}
	if _, err := os.Stat(file); recorded.Empty() && (err != nil || t.scripted) {
		return nil
	}
	target, err := atomicfile.Reserve(file)
	if err != nil {
		return err
	}
	defer target.Close()
	if err := recorded.Save(target, t.Recipe.Name); err != nil {
		return err
	}
	t.result.Recorded = path.Join(t.Recipe.Folder.Label, t.recording)
	return nil
}
