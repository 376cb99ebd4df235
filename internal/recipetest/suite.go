package recipetest

import (
	"cmp"
	"context"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"praison/internal/app"
	"praison/internal/dirtree"
	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/recipe"
	"praison/internal/runner"
)

// Suite runs cases of one recipe.
type Suite struct {
	App    *app.App
	Recipe *recipe.Recipe

	Update bool   // cases without replies run live, and are recorded
	Live   bool   // all cases run live, and rubrics are graded
	Judge  string // the model that grades; default: the user's
	Jobs   int    // how many cases run at once
}

// Verdict is how a case went.
type Verdict string

// The verdicts.
const (
	Passed  Verdict = "passed"
	Failed  Verdict = "failed"
	Errored Verdict = "error"   // it could not be tried: a broken recipe, no key, an outage
	Skipped Verdict = "skipped" // it has only a rubric, and the run is not live
)

// Result is how one case went.
type Result struct {
	Name     string         `json:"name"`
	File     string         `json:"file"`
	Verdict  Verdict        `json:"status"`
	Failures []Failure      `json:"failures"`
	Ungraded bool           `json:"ungraded,omitempty"` // it has a rubric, which no judge saw
	Recorded string         `json:"recorded,omitempty"` // the recording that was written
	Log      []string       `json:"log,omitempty"`
	Metrics  runner.Metrics `json:"metrics"`

	err error
}

// Failure is one way in which a case went wrong.
type Failure struct {
	Message string `json:"message"`
	fault.Pos
	Got *string `json:"got,omitempty"` // the start of the text that was checked
}

// String gives the place and the message, and what was checked on the lines below.
func (f Failure) String() string {
	text := unless(f.File == "", "%s: ", f.Pos) + f.Message
	if f.Got != nil {
		text += "\ngot: " + strings.ReplaceAll(cmp.Or(strings.TrimRight(*f.Got, "\n"), "(nothing)"), "\n", "\n     ")
	}
	return text
}

// Report is how all the cases went. Its JSON form is what --json prints.
type Report struct {
	OK      bool           `json:"ok"`
	Status  fault.Status   `json:"status"`
	Recipe  string         `json:"recipe"`
	Passed  int            `json:"passed"`
	Failed  int            `json:"failed"`
	Errors  int            `json:"errors"`
	Skipped int            `json:"skipped"`
	Cases   []Result       `json:"cases"`
	Metrics runner.Metrics `json:"metrics"`

	Err error `json:"-"` // nil only if a case passed and none went wrong
}

// Run runs the cases, and gives done each result, in their order.
func (s *Suite) Run(ctx context.Context, cases []*Case, done func(Result)) Report {
	began := time.Now()
	ctx, cancel := s.App.Settings.Limit(ctx, time.Now())
	defer cancel()
	results := make([]chan Result, len(cases))
	for i := range results {
		results[i] = make(chan Result, 1)
	}
	report := Report{Recipe: s.Recipe.Name}
	var group errgroup.Group
	group.SetLimit(max(1, s.Jobs) + 1)
	group.Go(func() error {
		for _, result := range results {
			report.Add(<-result)
			done(report.Cases[len(report.Cases)-1])
		}
		return nil
	})
	for i, c := range cases {
		group.Go(func() error {
			results[i] <- s.run(ctx, c)
			return nil
		})
	}
	_ = group.Wait() // errors are in the results
	report.conclude(context.Cause(ctx))
	report.Metrics.Seconds = journal.SecondsSince(began)
	return report
}

func (s *Suite) run(ctx context.Context, c *Case) Result {
	began := time.Now()
	t := &trial{Suite: s, world: &world{Case: c, answered: map[int]int{}}, env: guard.NewEnv(s.App.Environ),
		live:   s.Live && !c.offline || s.Update && !c.scripted,
		result: Result{Name: c.Name, File: c.Pos.File, Verdict: Passed, Ungraded: c.expect.rubric != ""}}
	if c.expect.onlyRubric && !t.live {
		t.result.Verdict = Skipped
		return t.report(began)
	}
	scratch, err := os.MkdirTemp("", "praison-test-")
	if err == nil {
		defer func() { _ = dirtree.Remove(scratch) }() // the verdict does not depend on it
		if err = context.Cause(ctx); err == nil {
			err = t.try(ctx, scratch)
		}
	}
	switch {
	case err != nil:
		t.result.Verdict, t.result.err = Errored, t.env.RedactError(err)
		for _, each := range fault.Split(err) {
			failure := Failure{Message: each.Error(), Pos: c.Pos}
			if e, ok := fault.Outermost(each); ok && e.Pos.File != "" {
				failure = Failure{Message: strings.TrimPrefix(e.Error(), e.Pos.String()+": "), Pos: e.Pos}
			}
			t.result.Failures = append(t.result.Failures, failure)
		}
	case len(t.result.Failures) > 0:
		t.result.Verdict = Failed
	case c.expect.onlyRubric && t.result.Ungraded:
		t.result.Verdict = Skipped
	}
	return t.report(began)
}

// report returns the trial's result, without secrets.
func (t *trial) report(began time.Time) Result {
	result := t.result
	result.Failures = append([]Failure{}, result.Failures...)
	for i := range result.Failures {
		failure := &result.Failures[i]
		failure.Message = t.env.Conceal(failure.Message)
		if failure.Got != nil {
			failure.Got = new(t.env.Conceal(*failure.Got))
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, line := range t.log {
		result.Log = append(result.Log, t.env.Conceal(line))
	}
	result.Metrics.Seconds = journal.SecondsSince(began)
	return result
}

// Add counts a case in.
func (r *Report) Add(result Result) {
	r.Cases = append(r.Cases, result)
	*map[Verdict]*int{Passed: &r.Passed, Failed: &r.Failed, Errored: &r.Errors, Skipped: &r.Skipped}[result.Verdict]++
	r.Metrics.Merge(result.Metrics)
	if result.err != nil && r.Err == nil {
		r.Err = fault.New(fault.StatusOf(result.err), "the case %s could not be tried", result.Name)
	}
}

// conclude gives the report its status. That of a case which could not be tried wins, so that an outage is no rejection.
func (r *Report) conclude(stopped error) {
	switch {
	case r.Err != nil:
		r.Err = cmp.Or(stopped, r.Err)
	case r.Failed > 0:
		r.Err = fault.New(fault.Rejected, "%d of %d cases failed", r.Failed, len(r.Cases))
	case r.Passed == 0:
		r.Err = fault.New(fault.Invalid, "no case was checked: each has only a judge").WithHint("add --live, or an expectation that needs no model")
	}
	r.OK, r.Status = r.Err == nil, fault.StatusOf(r.Err)
}
