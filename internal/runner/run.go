package runner

import (
	"cmp"
	"context"
	"time"

	"praison/internal/flow"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/toolbox"
)

// Options describe one run of a recipe.
type Options struct {
	toolbox.Owner
	Input
	Taping
	Observers

	NewID  string   // of a new run with a journal of its own, if the caller has made it known already
	Resume *PastRun // the run to go on with
	From   string   // with Resume, the step to run again from
	// Answer, with Resume, answers the question that the run waits on: see Result.Waiting and PastRun.Question.
	// If there is none, or this is not among its choices, the result is fault.Invalid and the run is left as it was.
	Answer *string

	// History is set by a caller that keeps the run's events itself, as a batch does for its rows. That caller gives
	// the Clock and the owner's ID, and has asked Allowed. Any other run gets a journal of its own.
	History *History
	Clock   *Clock

	OnText func(step, delta string)   // if set, gets the model's text as it streams
	Wrap   func(llm.Model) llm.Model  // if set, stands between each agent and its model
	Claim  func(absPath string) error // if set, may refuse an output_file that another run writes

	under string                                                 // the journal's path of the call that runs the recipe as a tool
	cache func(*recipe.Task, *recipe.Agent, llm.Model) llm.Model // which such a recipe shares with its caller
}

// Start is the data of a journal.RunStart event.
type Start struct {
	Recipe    string    `json:"recipe"`    // an absolute path, or `ready:NAME` for a ready recipe
	Workspace string    `json:"workspace"` // an absolute path
	Began     time.Time `json:"began"`     // when the first attempt did, in the user's zone
	Models
	Batch  bool `json:"batch,omitempty"`  // the run is a batch
	Replay bool `json:"replay,omitempty"` // the replies came from a recording
}

// Given is the data of a journal.RunInput event.
type Given struct {
	Input
	Masked     []string    `json:"masked,omitempty"`      // variables that held a secret, so a resume needs them again
	MaskedText bool        `json:"masked_text,omitempty"` // the same of `text`
	Marks      []flow.Mark `json:"steps"`                 // each `step` with a `hash` of what its author wrote, and the hash's `version`; a resume finds edits by them
	// In base64, the bytes of each value that JSON would not give back as it was: spaced JSON, or text that is not UTF-8.
	// `text` is under the empty name.
	Verbatim map[string][]byte `json:"verbatim,omitempty"`
}

// Run runs the recipe once. Whatever goes wrong is in the result.
func (o *Opened) Run(ctx context.Context, options Options) Result {
	if err := o.keepAnswer(options); err != nil {
		return NewResult(o.Recipe.Name, flow.Outcome{}, o.Env.RedactError(err))
	}
	options.Workspace = cmp.Or(options.Workspace, o.Host.Workspace)
	attempt := Attempt{Name: o.Recipe.Name, Env: o.Env, Settings: o.Settings, Observers: options.Observers}
	if options.History != nil {
		attempt.History = *options.History
		return attempt.Do(ctx, func(ctx context.Context, active *Active) (flow.Outcome, error) { return o.taped(ctx, active, options) })
	}
	result, err := o.runAlone(ctx, attempt, options)
	if err != nil {
		return NewResult(o.Recipe.Name, flow.Outcome{}, o.Env.RedactError(err))
	}
	return result
}

// runAlone runs the recipe with a journal of its own.
func (o *Opened) runAlone(ctx context.Context, attempt Attempt, options Options) (result Result, err error) {
	if err := o.Allowed(options.Owner); err != nil {
		return result, err
	}
	given := o.given(options.Input)
	past := options.Resume
	if past == nil {
		past = &PastRun{id: cmp.Or(options.NewID, journal.NewID()), Start: Start{Began: time.Now()}}
	}
	first, stale, err := flow.Stale(past.Marks, given.Marks, options.From, past.unfinished(options.From))
	if err != nil {
		return result, err
	}
	if user := cmp.Or[guard.User](options.User, o.Host.User); past.file == nil {
		if past.file, err = o.Host.Runs.Open(past.id); err != nil {
			options.NoUndo = true
			user.Notify("this run has no journal, so it cannot be resumed: " + err.Error() + "; PRAISON_HOME names another folder for it")
		} else {
			defer past.Close()
			defer o.Settings.Prune(o.Host.Runs, user)
		}
	}
	var kept []journal.Span
	attempt.Past = past.events
	if past.file != nil {
		attempt.Keep = func(e journal.Event) error {
			at, err := past.file.Append(e)
			kept = append(kept, at)
			return err
		}
	}
	attempt.Start = &journal.Event{Text: past.id,
		Data: Start{Recipe: toolbox.Identity(o.Recipe), Workspace: options.Workspace, Began: past.Began, Models: o.Models, Replay: options.Replay != nil}}
	options.ID, options.Clock = past.id, NewClock(past.id, past.Began)
	result = attempt.Do(ctx, func(ctx context.Context, active *Active) (flow.Outcome, error) {
		llm.Spend(ctx, past.spent.Usage)
		// Stale steps are discarded before the new marks are written, so that a crash between the two loses neither.
		if first != "" {
			active.Emit(journal.Event{Type: journal.Notice, Text: "step " + first + " and all later ones run again"})
		}
		active.DiscardWhere(stale)
		active.Emit(journal.Event{Type: journal.RunInput, Data: given})
		return o.inWaves(ctx, active, options, past, &kept)
	})
	result.RunID, result.Resumable = past.id, past.file != nil && options.Replay == nil
	return result, nil
}

// taped is walk, recorded or replayed if the options say so.
func (o *Opened) taped(ctx context.Context, active *Active, options Options) (flow.Outcome, error) {
	finish := o.tape(active.Journal, &options)
	outcome, err := o.walk(ctx, active, options)
	return outcome, finish(err)
}
