package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"praison/internal/changes"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/runner"
	"praison/internal/tools"
)

// The statuses of a run or a step that has no end in its journal.
const (
	Running fault.Status = "running"
	Killed  fault.Status = "killed"
	Damaged fault.Status = "damaged" // the journal cannot be read
)

// The most failed rows that a summary names, and the most bytes of each one's error.
const (
	maxFailures = 20
	maxFailure  = 2000
)

// Summary sums up a run over all its attempts.
type Summary struct {
	ID        string         `json:"run_id"`             // what `--resume` takes
	Recipe    string         `json:"recipe"`             // its name
	Source    string         `json:"source"`             // what `recipe run` takes for it
	Workspace string         `json:"workspace"`          // an absolute path
	Status    fault.Status   `json:"status"`             // of the latest attempt; also `running`, `killed` or `damaged`
	Error     string         `json:"error,omitempty"`    // of the latest attempt
	Question  *flow.Question `json:"question,omitempty"` // if the run waits for a person's answer
	Began     time.Time      `json:"began"`              // when the first attempt did
	Attempts  int            `json:"attempts"`           // the run and its resumes
	Replay    bool           `json:"replay,omitempty"`   // the replies came from a recording
	Row       int            `json:"row,omitempty"`      // set if this is one row of a batch
	Models    []string       `json:"models"`             // those that answered
	StepsDone int            `json:"steps_done"`         // by an agent or a tool
	Metrics   runner.Metrics `json:"metrics"`            // of all attempts
	Rows      *Rows          `json:"rows,omitempty"`     // of a batch
	Steps     []*Step        `json:"steps,omitempty"`
	Changes   []changes.File `json:"changes,omitempty"` // what it did to the workspace
	Undone    bool           `json:"undone,omitempty"`  // its changes were taken back
}

// Step sums up a step of the recipe over all its rounds, rows and attempts.
type Step struct {
	Name    string         `json:"name"`            // its path
	Actor   string         `json:"actor,omitempty"` // its agent, tool or included recipe
	Status  fault.Status   `json:"status"`          // in the latest attempt that reached it
	Done    int            `json:"done"`            // how often it succeeded
	Failed  int            `json:"failed"`          // how often it failed
	Metrics runner.Metrics `json:"metrics"`         // the calls of the steps within it are theirs
}

// Rows is how far the latest attempt at a batch came. Total and Reused are known only once that has ended.
type Rows struct {
	Total    int       `json:"total"`              // 0 until the attempt ends
	Done     int       `json:"done"`               // whatever their outcome
	Reused   int       `json:"reused"`             // from an earlier attempt; 0 until this one ends
	Failed   int       `json:"failed"`             // those that failed
	Rejected int       `json:"rejected"`           // by `fail_if`
	Waiting  int       `json:"waiting,omitempty"`  // for somebody else to act
	Failures []Failure `json:"failures,omitempty"` // the first few
}

// Failure is a row that failed.
type Failure struct {
	Row   int    `json:"row"`
	Error string `json:"error"`
}

// Resumable reports whether --resume can go on with the run.
func (r *Summary) Resumable() bool {
	return !journal.Finished(r.Status) && r.Status != Running && r.Rows == nil && r.Row == 0 && !r.Replay
}

// tally is a summary in the making. It can be stored, and go on from there when the journal has grown.
type tally struct {
	Summary
	Start, Latest time.Time      // of the attempt that is open
	Open          map[string]int // for each step that this attempt reached, how many of its rounds are at work

	byName map[string]*Step
}

func (t *tally) take(e journal.Event) {
	if e.Type == journal.RunStart {
		t.begin(e)
	}
	t.Latest = e.Time
	var used runner.Metrics
	used.Count(e)
	t.Metrics.Merge(used)
	if e.Type == journal.ModelReply && e.Name != "" && !slices.Contains(t.Models, e.Name) {
		t.Models = append(t.Models, e.Name)
	}
	switch {
	case e.Type == journal.RunEnd && e.Row == 0:
		t.end(e)
	case e.Type == journal.RunEnd && t.Rows != nil:
		t.Rows.take(e)
	case (e.Type == journal.StepStart || e.Type == journal.StepEnd) && journal.IsDelegated(e.Step):
		// A recipe that is called as a tool counts towards the step that calls it.
	case e.Type == journal.Question && t.Rows == nil:
		t.Question = new(payload[flow.Question](e))
		t.Question.Text = guard.MaskTokens(t.Question.Text)
		for i, choice := range t.Question.Choices {
			t.Question.Choices[i] = guard.MaskTokens(choice)
		}
	case e.Type == journal.Wave:
		for name := range t.Open {
			if step := t.step(name); step.Status == fault.Waiting {
				step.Status = fault.Success
			}
		}
	case e.Type == journal.StepStart:
		step := t.step(e.Step)
		if _, reached := t.Open[step.Name]; !reached {
			step.Status, step.Actor = fault.Success, e.Name
		}
		t.Open[step.Name]++
	case e.Type == journal.StepEnd:
		t.endStep(e)
	case used != runner.Metrics{}:
		t.step(e.Step).Metrics.Merge(used)
	}
}

func (t *tally) begin(e journal.Event) {
	t.settle(Killed, t.Latest)
	start := payload[runner.Start](e)
	if t.Attempts++; t.Attempts == 1 {
		t.Began = e.Time
	}
	t.Recipe = e.Name
	t.Source = start.Recipe
	t.Workspace = start.Workspace
	t.Replay = start.Replay
	t.Status, t.Error, t.Question, t.Start = "", "", nil, e.Time
	if start.Batch {
		t.Rows = &Rows{}
	}
}

func (t *tally) end(e journal.Event) {
	t.Error = guard.MaskTokens(e.Error)
	t.settle(e.Status, t.Start.Add(duration(e.Seconds)))
	if t.Rows != nil {
		ended := payload[struct{ Rows Rows }](e).Rows
		ended.Failures = t.Rows.Failures
		t.Rows = &ended
	}
}

// settle closes the open attempt, and gives its status to the steps that were at work.
func (t *tally) settle(status fault.Status, at time.Time) {
	if t.Status != "" {
		return
	}
	t.Status = status
	if t.Attempts > 0 {
		t.Metrics.Seconds += at.Sub(t.Start).Seconds()
	}
	for name, open := range t.Open {
		if open > 0 {
			t.step(name).Status = status
		}
	}
	clear(t.Open)
}

func (t *tally) endStep(e journal.Event) {
	step := t.step(e.Step)
	t.Open[step.Name]--
	step.Metrics.Seconds += e.Seconds
	switch {
	case e.Status == fault.Waiting:
		step.Status = e.Status
	case e.Status != fault.Success:
		step.Status = e.Status
		step.Failed++
	case e.Text != flow.Reused:
		step.Done++
		if e.Data != nil {
			t.StepsDone++
		}
	}
}

// step returns the summary that a path counts towards. A new one is placed after the last that shares its parent.
func (t *tally) step(at string) *Step {
	name := flow.WithoutRounds(at)
	if t.byName == nil {
		t.byName = map[string]*Step{}
		for _, step := range t.Steps {
			t.byName[step.Name] = step
		}
	}
	if t.byName[name] == nil {
		i := len(t.Steps)
		parent := name[:strings.LastIndexByte(name, '/')+1]
		for i > 0 && !strings.HasPrefix(t.Steps[i-1].Name+"/", parent) {
			i--
		}
		t.byName[name] = &Step{Name: name}
		t.Steps = slices.Insert(t.Steps, cmp.Or(i, len(t.Steps)), t.byName[name])
	}
	return t.byName[name]
}

func (r *Rows) take(end journal.Event) {
	r.Done++
	if end.Status == fault.Rejected {
		r.Rejected++
	}
	if end.Status == fault.Waiting {
		r.Waiting++
		return
	}
	if journal.Finished(end.Status) {
		return
	}
	r.Failed++
	r.Failures = append(r.Failures, Failure{end.Row, tools.Clip(end.Error, maxFailure)})
	slices.SortFunc(r.Failures, func(a, b Failure) int { return a.Row - b.Row })
	r.Failures = r.Failures[:min(len(r.Failures), maxFailures)]
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
