package runner

import (
	"cmp"
	"os"

	"praison/internal/atomicfile"
	"praison/internal/fault"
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
	return recording.Machine{Workspace: workspace, Recipe: r.Folder.Dir, Home: home, Redact: env.Redact}
}

// Header returns what the recording of a run with this clock and these tools begins with.
func Header(clock *Clock, boxes []*toolbox.Toolbox) recording.Header {
	var registries []*tools.Registry
	for _, box := range boxes {
		registries = append(registries, box.Registry)
	}
	return recording.Header{Builtins: clock.Used(), Served: recording.ServedBy(registries...)}
}

// replayed reports whether Taping.Replay answers an exchange.
func (o *Opened) replayed(name string, effects tools.Effects) bool {
	return effects == tools.Network && (name == "images" || o.Host.Builtins.Find(name) != nil)
}

// tape puts a job's models and tools behind a player or a recorder. finish takes the job's error and returns the run's.
func (o *Opened) tape(taping Taping, job *Options) (finish func(error) error) {
	if taping.Replay == nil && taping.Record == nil {
		return func(err error) error { return err }
	}
	machine, steps := Machine(o.Recipe, o.Env, job.Workspace), recording.StepsOf(o.Program)
	if taping.Replay != nil {
		player := taping.Replay.Play(machine, steps, o.replayed)
		job.Clock.Fix(taping.Replay.Builtins)
		job.Tape, job.Wrap = player, func(llm.Model) llm.Model { return player }
		return func(err error) error {
			parted := player.Parted(journal.Finished(fault.StatusOf(err)))
			// The step's own error also knows its line.
			if parted == nil || err != nil && err.Error() == parted.Error() {
				return err
			}
			return parted
		}
	}
	recorder, inner := recording.NewRecorder(machine, steps), job.Wrap
	job.Tape, job.Wrap = recorder, func(model llm.Model) llm.Model {
		if inner != nil {
			model = inner(model)
		}
		return recorder.Model(model)
	}
	return func(err error) error {
		if !journal.Finished(fault.StatusOf(err)) {
			return err
		}
		return cmp.Or(recorder.Save(taping.Record, o.Recipe.Name, Header(job.Clock, o.Toolboxes())), err)
	}
}
