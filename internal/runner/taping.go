package runner

import (
	"cmp"
	"os"

	"praison/internal/atomicfile"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/recording"
	"praison/internal/toolbox"
	"praison/internal/tools"
)

// Taping says whether a run is recorded, or answered from a recording.
type Taping struct {
	Record *atomicfile.Target // the file to write, if the run reaches its end
	// Replay answers the models and the built-ins that only read the web. All other tools run for real.
	Replay *recording.Recording
}

// Machine returns what a recording of a run in the workspace must not hold.
func Machine(r *recipe.Recipe, env *guard.Env, workspace string) recording.Machine {
	home, _ := os.UserHomeDir() // with no home there is none to hide
	return recording.Machine{Workspace: workspace, Recipe: r.Folder.Dir, Home: home, Env: env}
}

// Header returns what the recording of a run with this clock and these tools begins with.
func Header(clock *Clock, boxes []*toolbox.Toolbox) recording.Header {
	var registries []*tools.Registry
	for _, box := range boxes {
		registries = append(registries, box.Registry)
	}
	return recording.Header{Builtins: clock.Used(), MCPTools: recording.MCPToolsOf(registries...)}
}

// replayed reports whether Taping.Replay answers an exchange.
func (o *Opened) replayed(name string, effects tools.Effects) bool {
	if effects == tools.Asks {
		return name == flow.AskExchange
	}
	return effects == tools.Network && (name == flow.ImageExchange || o.Host.Builtins.Find(name) != nil)
}

// tape puts a run's models and tools behind a player, or has it recorded. finish takes the run's error and returns the final one.
func (o *Opened) tape(j *journal.Journal, options *Options) (finish func(error) error) {
	taping := options.Taping
	if taping.Replay == nil && taping.Record == nil {
		return func(err error) error { return err }
	}
	machine, steps := Machine(o.Recipe, o.Env, options.Workspace), recording.StepsOf(o.Program)
	if taping.Replay != nil {
		player := taping.Replay.Play(machine, steps, o.replayed)
		j.Watch(player.Watch)
		options.Clock.Fix(taping.Replay.Builtins)
		options.Tape, options.Wrap = player, func(llm.Model) llm.Model { return player }
		return func(err error) error {
			difference := player.Difference(journal.Finished(fault.StatusOf(err)))
			// The step's own error also knows its line.
			if difference == nil || err != nil && err.Error() == difference.Error() {
				return err
			}
			return difference
		}
	}
	var events []journal.Event
	j.Watch(func(e journal.Event) { events = append(events, e) })
	options.Tape = recording.Exchanges(j.Emit)
	return func(err error) error {
		if !journal.Finished(fault.StatusOf(err)) {
			return err
		}
		recorded, saveErr := recording.Of(events, Header(options.Clock, o.Toolboxes()), machine, steps)
		if saveErr == nil {
			saveErr = recorded.Save(taping.Record, o.Recipe.Name)
		}
		return cmp.Or(saveErr, err)
	}
}
