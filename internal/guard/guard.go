// Package guard decides what a run may touch: paths, hosts, processes and secrets.
// Built-in tools and Lua's host modules ask the same Guard, and a refusal is a fault.Denied that names the way to allow it.
package guard

import (
	"context"
	"errors"
	"sync"

	"praison/internal/changes"
	"praison/internal/fault"
)

// Policy is what the user and the recipe's author allow.
type Policy struct {
	Workspace   string       // absolute, with symlinks resolved: the tools' root
	RecipeDir   string       // likewise; read-only. Empty for an embedded recipe.
	RelatedDirs []string     // the folders of recipes that include this one or that it includes: read-only in the same way
	Python      []string     // the files of a CrewAI project's code, which are protected as a tools.py is
	OwnDirs     []string     // praison's config, state and cache folders: hidden
	Skills      []string     // folders of skills that change only with approval: read-only, except through ForSkills
	Net         *Network     // the hosts that may be fetched
	Network     bool         // commands may use the network
	NoSandbox   bool         // commands run unconfined
	PassEnv     []string     // more variables that commands receive, secret or not
	Git         bool         // commands may add, commit, stash and branch
	BuildCaches string       // the folder of the workspaces' build caches; empty for none
	Changes     *changes.Log // if set, keeps what the run replaces
	Watcher     Watcher      // if set, hears what is read and changed
}

// User is whoever started the run. Its methods may be called from several goroutines.
type User interface {
	// Ask puts a question and returns the answer. It returns ErrNobody at once when no one can answer,
	// and ErrLater when the answer will come as the next message of a chat.
	Ask(ctx context.Context, question string, choices []string) (string, error)
	// Approve asks whether one action may go ahead. It returns ErrNobody at once when no one can answer.
	Approve(ctx context.Context, action string) (bool, error)
	// Present reports whether anyone can answer.
	Present() bool
	// Notify shows a warning. The same text is shown once, with its secrets masked.
	Notify(message string)
}

// The ways in which a question goes unanswered.
var (
	ErrNobody = errors.New("nobody is there to answer")
	ErrLater  = errors.New("the answer comes as the next message")
)

// Nobody is the User of a run that nobody watches.
type Nobody struct{}

func (Nobody) Ask(context.Context, string, []string) (string, error) { return "", ErrNobody }
func (Nobody) Approve(context.Context, string) (bool, error)         { return false, ErrNobody }
func (Nobody) Present() bool                                         { return false }
func (Nobody) Notify(string)                                         {}

// Guard holds one run to its policy. It is safe for concurrent use, and opens nothing until asked.
type Guard struct {
	Policy Policy
	Env    *Env
	User   User

	protected *Protected // of the step that this guard was made For
	*shared
}

// shared is the state of a run, which all the guards that For makes of one have in common.
type shared struct {
	// Values holds what tools keep for the length of the run.
	Values sync.Map

	paths    pathState
	urls     urlState
	commands commandState

	mu       sync.Mutex
	cleanups []func() error
}

// New returns the guard of one run.
func New(policy Policy, env *Env, user User) *Guard {
	return &Guard{Policy: policy, Env: env, User: user, shared: &shared{}}
}

// TellRefusal shows the user a refusal that will not reach them as the error of a call. It ignores any other error.
func (g *Guard) TellRefusal(err error) {
	if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Status == fault.Denied {
		g.User.Notify(refusal.Error())
	}
}

// OnClose registers something to release when the run ends.
func (g *Guard) OnClose(cleanup func() error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cleanups = append(g.cleanups, cleanup)
}

// Close releases all that the run opened, last first.
func (g *Guard) Close() error {
	g.mu.Lock()
	cleanups := g.cleanups
	g.cleanups = nil
	g.mu.Unlock()
	var errs []error
	for i := len(cleanups) - 1; i >= 0; i-- {
		errs = append(errs, cleanups[i]())
	}
	return errors.Join(errs...)
}
