package runner

import (
	"cmp"
	"context"
	"io"
	"time"

	"praison/internal/flow"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/toolbox"
)

// Options describe one run with a journal of its own.
type Options struct {
	toolbox.Owner // its ID is made up
	Input

	Resume *Claimed // the run to go on with
	From   string   // with Resume, the step to run again from
	Taping

	Events io.Writer                 // if set, gets the journal's new lines as well
	Watch  func(journal.Event)       // if set, sees each event
	OnText func(step, delta string)  // if set, gets the model's text as it streams
	Wrap   func(llm.Model) llm.Model // if set, stands between each agent and its model
}

// Start is the data of a journal.RunStart event.
type Start struct {
	Recipe    string    `json:"recipe"` // its Identity
	Workspace string    `json:"workspace"`
	Began     time.Time `json:"began"` // when the first attempt did, in the user's zone
	Models
	Batch  bool `json:"batch,omitempty"`
	Replay bool `json:"replay,omitempty"` // the replies came from a recording
}

// Given is the data of a journal.RunInput event.
type Given struct {
	Input
	Masked     []string    `json:"masked,omitempty"`      // variables that held a secret, so a resume needs them again
	MaskedText bool        `json:"masked_text,omitempty"` // the same of Text
	Marks      []flow.Mark `json:"steps"`
	// Verbatim has the bytes of each value that JSON would not give back as it was: spaced JSON, or text that is not UTF-8.
	// Text is under the empty name.
	Verbatim map[string][]byte `json:"verbatim,omitempty"`
}

// Run runs the recipe once.
func (o *Opened) Run(ctx context.Context, request Options) Result {
	result, err := o.run(ctx, request)
	if err != nil {
		return NewResult(o.Recipe.Name, flow.Outcome{}, o.Env.RedactError(err))
	}
	return result
}

func (o *Opened) run(ctx context.Context, request Options) (result Result, err error) {
	began := time.Now()
	request.Workspace = cmp.Or(request.Workspace, o.Host.Workspace)
	if err := o.Allowed(request.Owner); err != nil {
		return result, err
	}
	given := o.given(request.Input)
	past := request.Resume
	if past == nil {
		past = &Claimed{id: journal.NewID(), Start: Start{Began: began}}
	}
	first, stale, err := flow.Stale(past.Marks, given.Marks, request.From, past.unfinished(request.From))
	if err != nil {
		return result, err
	}
	user := cmp.Or[guard.User](request.User, o.Host.User)
	log := journal.NewLog(user.Notify)
	if past.file == nil {
		if past.file, err = o.Host.Runs.Open(past.id); err != nil {
			user.Notify("this run has no journal, so it cannot be resumed: " + err.Error() + "; PRAISON_HOME names another folder for it")
		} else {
			defer past.file.Close()
			defer o.Settings.Prune(o.Host.Runs, user)
		}
	}
	if past.file != nil {
		log.To(past.file, "the journal is cut short, so a resume would repeat what follows")
	}
	if request.Events != nil {
		log.To(request.Events, "--events is cut short")
	}
	var metrics Metrics
	watchers := []func(journal.Event){metrics.Count}
	if request.Watch != nil {
		watchers = append(watchers, request.Watch)
	}
	request.ID = past.id
	job := Job{Owner: request.Owner, Input: request.Input, Clock: NewClock(past.id, past.Began), OnText: request.OnText, Wrap: request.Wrap,
		Journal: journal.New(log, 0, past.events, watchers...)}
	job.Journal.Emit(journal.Event{Type: journal.RunStart, Version: journal.Version, Name: o.Recipe.Name, Text: past.id,
		Data: Start{Recipe: toolbox.Identity(o.Recipe), Workspace: request.Workspace, Began: past.Began, Models: o.Models, Replay: request.Replay != nil}})
	// Stale steps are discarded before the new marks are written, so that a crash between the two loses neither.
	if first != "" {
		job.Journal.Emit(journal.Event{Type: journal.Notice, Text: "step " + first + " and all later ones run again"})
	}
	job.Journal.DiscardWhere(stale)
	job.Journal.Emit(journal.Event{Type: journal.RunInput, Data: given})

	finish := o.tape(request.Taping, &job)
	outcome, err := o.Execute(ctx, job)
	result = NewResult(o.Recipe.Name, outcome, finish(err))
	end := journal.Event{Type: journal.RunEnd, Name: o.Recipe.Name}.Ended(began, result.Err)
	metrics.Seconds = end.Seconds
	end.Data = metrics
	job.Journal.Emit(end)
	result.RunID, result.Metrics, result.Resumable = past.id, metrics, past.file != nil && request.Replay == nil
	return result, nil
}
