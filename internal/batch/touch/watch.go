package touch

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"sync"
	"time"

	"praison/internal/dirtree"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/tools"
	"praison/internal/tools/builtin/files"
)

// Watcher is the guard.Watcher of one row. It puts each touch among the row's events at once, so a kill loses none.
type Watcher struct {
	ctx  context.Context
	disk *Disk
	code func(tool string) string
	emit func(journal.Event)

	mu      sync.Mutex
	calls   map[journal.Addr]string // the tool of each call that has not ended
	custom  map[string]bool         // the tools among those that are no built-ins
	noted   map[note]bool
	read    map[string]bool // files of the workspace
	writing map[string]int
}

// note tells a touch from those that say nothing new.
type note struct {
	Probe
	step, hash string
}

// Watch returns the watcher of a row, which passes events to emit one at a time. code digests a tool's code.
func (d *Disk) Watch(ctx context.Context, code func(tool string) string, emit func(journal.Event)) *Watcher {
	return &Watcher{ctx: ctx, disk: d, code: code, emit: emit, calls: map[journal.Addr]string{}, custom: map[string]bool{},
		noted: map[note]bool{}, read: map[string]bool{}, writing: map[string]int{}}
}

// Event passes on one of the row's own events.
func (w *Watcher) Event(e journal.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch e.Type {
	case journal.ToolStart:
		w.calls[e.Addr] = e.Name
	case journal.ToolEnd:
		delete(w.calls, e.Addr)
	case journal.StepEnd: // a call that ran out of time has no end
		maps.DeleteFunc(w.calls, func(at journal.Addr, _ string) bool { return journal.Delegator(at.Step) == e.Step })
	case journal.Discard: // which voids the touches of that step
		clear(w.noted)
	}
	w.emit(e)
}

// End stops the watcher. A call that was left behind may still touch things.
func (w *Watcher) End() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.emit = func(journal.Event) {}
}

// add notes a touch under the step whose call is at work. If several steps have one, it is the whole row's.
func (w *Watcher) add(t Touch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	step := ""
	for at := range w.calls {
		if step != "" && step != journal.Delegator(at.Step) {
			step = ""
			break
		}
		step = journal.Delegator(at.Step)
	}
	w.addAt(step, t)
}

func (w *Watcher) addAt(step string, t Touch) {
	if key := (note{t.Probe(), step, t.Hash}); t.Kind == Wrote || !w.noted[key] {
		w.noted[key] = true
		w.emit(journal.Event{Type: journal.Touch, Addr: journal.Addr{Step: step}, Data: t})
	}
}

// locate returns a touch with its path, or false if the guard refuses that path.
func (w *Watcher) locate(kind Kind, g *guard.Guard, name string) (t Touch, ok bool) {
	t = Touch{Kind: kind, Root: w.rootOf(g)}
	abs, err := g.Resolve(name, false)
	t.Name = g.Rel(abs)
	if err != nil {
		return t, false
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(g.Policy.Workspace, name)
	}
	// A link counts by its own name, since it may come to lead elsewhere.
	if typed := g.Rel(filepath.Clean(name)); typed != t.Name && filepath.IsLocal(typed) && kind != Wrote {
		t.Name, t.Real = typed, t.Name
	}
	return t, true
}

func (w *Watcher) rootOf(g *guard.Guard) string {
	for root, known := range w.disk.roots {
		if g.IsRecipeView() && root != "" && known.Policy.Workspace == g.Policy.Workspace {
			return root
		}
	}
	return ""
}

// state completes the touch of a file.
func (w *Watcher) state(t Touch, how guard.Access) Touch {
	t.Database, t.At = how == guard.Database, time.Now().UnixNano()
	now := w.disk.file(Probe{Kind: Read, Root: t.Root, Name: t.Name, Database: t.Database, StampOnly: how == guard.Appended})
	t.Hash, t.Stamp = now.Hash, now.Stamp
	return t
}

// Also has the watcher look out for changes that the row's commands make to a file that the row was given.
func (w *Watcher) Also(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.read[name] = true
}

// Reading implements guard.Watcher.
func (w *Watcher) Reading(g *guard.Guard, name string, how guard.Access) {
	t, ok := w.locate(Read, g, name)
	w.mu.Lock()
	// A write opens the old file for its encoding and line ends, which makes it no input.
	ok = ok && (how == guard.Database || t.Root != "" || w.writing[t.Path()] == 0)
	if ok && t.Root == "" && how != guard.Database {
		w.read[t.Path()] = true
	}
	w.mu.Unlock()
	if ok {
		w.add(w.state(t, how))
	}
}

// Searching implements guard.Watcher.
func (w *Watcher) Searching(g *guard.Guard, search guard.Search) {
	step, at := search.Step, time.Now().UnixNano()
	search.Step = ""
	t, err := w.disk.search(w.ctx, Probe{Root: w.rootOf(g), Search: search})
	if w.ctx.Err() != nil {
		return // so the row's own search gives nothing either
	} else if errors.Is(err, files.ErrTooMany) {
		w.Unseen(err.Error())
	}
	t.Kind, t.Root, t.Search, t.At = Searched, w.rootOf(g), search, at
	if search.Kind != guard.Sources {
		w.add(t)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for name := range t.Found {
		if t.Root == "" {
			w.read[name] = true
		}
	}
	w.addAt(step, t)
}

// Changing implements guard.Watcher.
func (w *Watcher) Changing(g *guard.Guard, name string, how guard.Access) (done func()) {
	t, ok := w.locate(Wrote, g, name)
	if !ok {
		return func() {}
	}
	for at := t.Name; at != "."; at = path.Dir(at) {
		if _, err := os.Lstat(filepath.Join(g.Policy.Workspace, at)); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		t.Created = at
	}
	if how == guard.Appended {
		w.add(Touch{Kind: Effect, Name: "appended to " + t.Name})
	}
	count := func(by int) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.writing[t.Name] += by
	}
	count(1)
	return func() {
		count(-1)
		if t = w.state(t, how); t.Hash != Missing || t.Created == "" {
			w.add(t)
		}
	}
}

// Unseen implements guard.Watcher.
func (w *Watcher) Unseen(what string) { w.add(Touch{Kind: Unseen, Name: what}) }

// Intercept is the row's tools.Interceptor.
func (w *Watcher) Intercept(tool *tools.Tool, _ json.RawMessage, call func() (tools.Result, error)) (tools.Result, error) {
	custom, guardrail := tool.Source != tools.FromBuiltin && !tool.Has(tools.Delegates), false
	w.mu.Lock()
	w.custom[tool.Name] = custom
	var callers []string
	for at, name := range w.calls {
		guardrail = guardrail || name == tool.Name && at.Call == 0
		if custom && name != tool.Name && w.custom[name] {
			callers = append(callers, journal.Delegator(at.Step))
		}
	}
	w.mu.Unlock()
	// No step's fingerprint has a tool that only another tool calls.
	for _, step := range callers {
		code := w.code(tool.Name)
		w.mu.Lock()
		w.addAt(step, Touch{Kind: Called, Name: tool.Name, Hash: code})
		w.mu.Unlock()
	}
	if custom && !tool.Guarded {
		w.Unseen(tool.Name)
	}
	if tool.Has(tools.Changes|tools.Command) && !tool.Replaces && !guardrail {
		w.add(Touch{Kind: Effect, Name: "called " + tool.Name})
		if custom || tool.Has(tools.Command) {
			defer w.unseenWrites()()
		}
	}
	return call()
}

// unseenWrites takes what happens to the row's files until done is called for the row's own doing, as a formatter's work is.
func (w *Watcher) unseenWrites() (done func()) {
	stamp := func(name string) string {
		stamp, _ := dirtree.Stamp(filepath.Join(w.disk.roots[""].Policy.Workspace, name))
		return stamp
	}
	w.mu.Lock()
	before := make(map[string]string, len(w.read))
	for name := range w.read {
		before[name] = stamp(name)
	}
	w.mu.Unlock()
	return func() {
		for name, was := range before {
			if stamp(name) != was {
				w.add(w.state(Touch{Kind: Wrote, Name: name}, guard.Whole))
			}
		}
	}
}
