package recipetest

import (
	"context"
	"encoding/json"
	"strings"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/toolbox"
	"praison/internal/tools"
	"praison/internal/yamldoc"
)

// Scene is the files, the stubs and the answers that a case starts with, or each row of an eval.
type Scene struct {
	files   []fixture
	stubs   []stub
	answers map[string][]yamldoc.Node // what a person says, by step
}

// ReadScene reads the keys files, stubs and answers, and leaves mistakes in their document.
func ReadScene(r *recipe.Recipe, f *yamldoc.Fields) *Scene {
	s := &Scene{files: reader{recipe: r}.fixtures(f.Get("files")), answers: readAnswers(f.Get("answers"))}
	for _, item := range f.Get("stubs").List() {
		s.stubs = append(s.stubs, reader{recipe: r}.stub(item.Fields()))
	}
	return s
}

// Checks are a case's expectations of a run that reached its end.
type Checks struct{ expect expectation }

// ReadChecks leaves mistakes in the node's document.
func ReadChecks(n yamldoc.Node) *Checks {
	f := n.Fields()
	c := &Checks{readOfResult(f, true)}
	f.Done("checks")
	if len(f.Entries()) == 0 {
		assertsNothing(n)
	}
	return c
}

// Stage is a scene around one live run that is no case.
type Stage struct {
	world     *world
	workspace string
}

// Stage fills the owner's workspace, and has its calls stubbed and noted. Its User gets only the warnings. checks may be nil.
func (s *Scene) Stage(ctx context.Context, owner *toolbox.Owner, boxes []*toolbox.Toolbox, checks *Checks) (*Stage, error) {
	w := &world{Case: &Case{Scene: *s}, answered: map[int]int{}, tape: untaped{}}
	owner.User = warned{w, owner.User}
	if checks != nil {
		w.expect = checks.expect
	}
	if len(w.stubs)+len(w.expect.calls) > 0 {
		owner.Tape, owner.Intercept = w, w.intercept
		if err := w.resolve(ctx, boxes); err != nil {
			return nil, err
		}
	}
	return &Stage{w, owner.Workspace}, s.writeFiles(owner.Workspace)
}

// Unanswered returns an error if the run made a call that none of its tool's stubs fitted.
func (s *Stage) Unanswered() error {
	if failure := s.world.unanswered; failure != nil {
		return fault.New(fault.Failed, "%s", failure.Message)
	}
	return nil
}

// Check says which checks do not hold of a run that has an output, or returns "". A verdict of fail_if is no fault.
func (s *Stage) Check(ended runner.Result) string {
	ended.OK = true
	var messages []string
	for _, failure := range s.world.expect.check(ended, s.world, s.workspace) {
		messages = append(messages, failure.Message)
	}
	return strings.Join(messages, "; ")
}

// warned is a world whose warnings reach a real user.
type warned struct {
	*world
	user guard.User
}

func (w warned) Notify(message string) { w.user.Notify(message) }

// untaped is the tools.Tape that lets each exchange happen.
type untaped struct{}

func (untaped) Exchange(_ context.Context, _ string, _ tools.Effects, _ json.RawMessage, do func() (json.RawMessage, error)) (json.RawMessage, error) {
	return do()
}
