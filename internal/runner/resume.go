package runner

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/recipe"
	"praison/internal/template"
	"praison/internal/toolbox"
)

// PastRun is what a run's earlier attempts left, with its journal held by this process.
type PastRun struct {
	id     string
	file   *journal.File
	events []journal.Event
	spent  Metrics
	Start
	Given
}

// given returns a run's input as its journal keeps it.
func (o *Opened) given(in Input) Given {
	given := Given{Input: in, Marks: o.Program.Marks(), Verbatim: map[string][]byte{}}
	given.Vars = maps.Clone(in.Vars)
	for _, name := range slices.Sorted(maps.Keys(in.Vars)) {
		if masked := o.Env.Redact(in.Vars[name].Text); masked != in.Vars[name].Text {
			given.Vars[name] = template.Value{Text: masked}
			given.Masked = append(given.Masked, name)
		} else if !utf8.ValidString(masked) || in.Vars[name].JSON && gjson.Get(masked, "@ugly").Raw != masked {
			given.Verbatim[name] = []byte(masked)
		}
	}
	given.Text = o.Env.Redact(in.Text)
	given.MaskedText = given.Text != in.Text
	if !utf8.ValidString(given.Text) {
		given.Verbatim[""] = []byte(given.Text)
	}
	return given
}

// unfinished reports whether the step at a path was begun, and did not succeed.
func (past *PastRun) unfinished(step string) bool {
	for _, event := range slices.Backward(past.events) {
		if event.Step == step && (event.Type == journal.StepStart || event.Type == journal.StepEnd) {
			return event.Status != fault.Success
		}
	}
	return false
}

// Claim takes over a run of the recipe, so that no other process goes on with it. The caller closes the result.
func Claim(runs journal.Runs, r *recipe.Recipe, id string) (past *PastRun, err error) {
	if err := runs.Check(id); err != nil {
		return nil, err
	}
	if err := NotUndone(runs, id); err != nil {
		return nil, err
	}
	past = &PastRun{id: id}
	if past.file, err = runs.Open(id); err != nil {
		return nil, err
	}
	past.events, err = journal.ReadFile(runs.Path(id))
	for _, event := range past.events {
		var decodeErr error
		past.spent.Count(event)
		switch event.Type {
		case journal.RunStart:
			past.Start, decodeErr = journal.Payload[Start](event)
		case journal.RunInput:
			past.Given, decodeErr = journal.Payload[Given](event)
		}
		err = errors.Join(err, decodeErr)
	}
	for name, text := range past.Verbatim {
		if name == "" {
			past.Text = string(text)
		} else {
			past.Set(name, template.Value{Text: string(text), JSON: past.Vars[name].JSON})
		}
	}
	switch {
	case err != nil:
	case past.Batch:
		err = fault.New(fault.Invalid, "run %s is a batch", id).WithHint("to go on with it, give the same command with --each again")
	case past.Replay:
		err = fault.New(fault.Invalid, "run %s is a replay, so its replies are no model's", id).WithHint("run the recipe without --resume")
	case past.Marks == nil:
		err = fault.New(fault.Invalid, "run %s was stopped before its first step", id).WithHint("run the recipe without --resume")
	case past.Recipe != toolbox.Identity(r):
		err = fault.New(fault.Invalid, "run %s is of another recipe: %s", id, past.Recipe)
	}
	if err != nil {
		return nil, errors.Join(err, past.file.Close())
	}
	return past, nil
}

// Succeeded reports whether the run's latest attempt did.
func (past *PastRun) Succeeded() bool {
	last := past.events[len(past.events)-1]
	return last.Type == journal.RunEnd && last.Status == fault.Success
}

// Close gives the run up.
func (past *PastRun) Close() error { return past.file.Close() }

// Last returns the newest run of a recipe in a workspace.
func Last(runs journal.Runs, r *recipe.Recipe, workspace string) (string, error) {
	ids, err := runs.IDs()
	if err != nil {
		return "", err
	}
	for _, id := range ids {
		first, _ := runs.First(id)
		if start, err := journal.Payload[Start](first); err == nil && start.Recipe == toolbox.Identity(r) && start.Workspace == workspace && !start.Replay {
			return id, nil
		}
	}
	return "", fault.New(fault.Invalid, "%s has no earlier run in this workspace", r.Name).WithHint("praison runs list shows the runs")
}

// Changed is the error for a resume that is given something else than its run had.
func (past *PastRun) Changed(what string) error {
	return fault.New(fault.Invalid, "run %s had another %s", past.id, what).
		WithHint("leave it out to resume the run as it was, or start a new run without --resume")
}

// Restore gives options the run's own variables. The caller may repeat them, but not change them.
func (past *PastRun) Restore(env *guard.Env, options *Options) error {
	if options.Text != "" && env.Redact(options.Text) != past.Text {
		return past.Changed("input")
	}
	if past.MaskedText && options.Text == "" {
		return fault.New(fault.Invalid, "the input held a secret, which the journal does not keep").WithHint("give it again")
	}
	in := past.Input
	in.Text = cmp.Or(options.Text, in.Text)
	for _, name := range slices.Sorted(maps.Keys(options.Vars)) {
		value := options.Vars[name]
		if had, ok := past.Vars[name]; ok && env.Redact(value.Text) != had.Text {
			return past.Changed("value of " + name)
		}
		in.Set(name, value) // a new variable is one that an edit of the recipe may need
	}
	for _, name := range past.Masked {
		if _, again := options.Vars[name]; !again {
			return fault.New(fault.Invalid, "the variable %s held a secret, which the journal does not keep", name).WithHint("give it again")
		}
	}
	in.Private = in.Private || options.Private
	options.Input, options.Workspace, options.Resume = in, past.Workspace, past
	return nil
}
