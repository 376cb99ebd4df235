package batch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"praison/internal/batch/touch"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/plaintext"
)

// maxChanges is how many of a row's changed files are named.
const maxChanges = 20

// noted is a touch, and the step that made it. One of no single step has none.
type noted struct {
	*touch.Touch
	step string
}

// change is something that a row read and that is different now.
type change struct {
	noted
	what string
	ours bool // the batch had written it
}

// judge finds what has changed of all that some rows read. It looks at each thing once, however many rows read it.
type judge struct {
	*Batch
	seen    map[touch.Probe]*touch.Touch // nil until it has been looked at
	wanted  []touch.Probe
	differs map[[2]string][]string // the paths in which the results of two searches differ, by their hashes
}

// findChanges gives each row its changes. A search can lead to files, so this takes a few rounds.
func (b *Batch) findChanges(ctx context.Context, rows []*history) error {
	j := &judge{Batch: b, seen: map[touch.Probe]*touch.Touch{}, differs: map[[2]string][]string{}}
	for len(rows) > 0 {
		rows = slices.DeleteFunc(rows, j.settle)
		given := slices.DeleteFunc(slices.Clone(j.wanted), func(p touch.Probe) bool { return p.Kind != touch.Given })
		others := slices.DeleteFunc(j.wanted, func(p touch.Probe) bool { return p.Kind == touch.Given })
		if err := cmp.Or(j.fetch(ctx, given, b.source.files.look), j.fetch(ctx, others, b.engine.Look)); err != nil {
			return err
		}
		j.wanted = nil
	}
	return nil
}

func (j *judge) fetch(ctx context.Context, probes []touch.Probe, look func(context.Context, []touch.Probe) ([]touch.Touch, error)) error {
	if len(probes) == 0 {
		return nil
	}
	found, err := look(ctx, probes)
	for i := range found {
		j.seen[probes[i]] = &found[i]
	}
	return err
}

// settle gives a row its changes, and returns false if something has still to be looked at.
func (j *judge) settle(row *history) (settled bool) {
	settled, row.changes = true, nil
	look := func(p touch.Probe) *touch.Touch {
		now, asked := j.seen[p]
		if !asked {
			j.seen[p], j.wanted = nil, append(j.wanted, p)
		}
		settled = settled && now != nil
		return now
	}
	repeatable := j.unrepeatable(row) == ""
	for _, n := range row.touches {
		// left is how the batch has left a file since the row read it. What it wrote once the row was stale makes up for nothing.
		left := func(name string) *touch.Touch {
			if n.Root != "" {
				return nil
			}
			return j.past.left(name, n.At, cmp.Or(row.staleSince, math.MaxInt64))
		}
		differs := func(kind touch.Kind, then *touch.Touch) bool {
			p := then.Probe()
			p.Kind = kind
			now := look(p)
			return now != nil && !then.Same(now)
		}
		report := func(name string) {
			if n.Root != "" || !j.own[name] {
				row.changes = append(row.changes, change{n, n.Shown(name), n.Root == "" && j.past.left(name, 0, math.MaxInt64) != nil})
			}
		}
		switch n.Kind {
		case touch.Given, touch.Read:
			if (n.Kind == touch.Read || n.Used || row.unseen() != nil) && differs(n.Kind, cmp.Or(left(n.Path()), n.Touch)) {
				report(n.Name)
			}
		case touch.Wrote: // only a missing file is made again, since a changed one may have the user's edits
			if wrote := left(n.Name); repeatable && wrote != nil && wrote.Hash != touch.Missing && !slices.Contains(row.files, n.Name) {
				if now := look(touch.Probe{Kind: touch.Exists, Name: n.Name}); now != nil && now.Hash == touch.Missing {
					row.changes = append(row.changes, change{noted: n, what: n.Name})
				}
			}
		case touch.Called:
			if !j.previewing && differs(n.Kind, n.Touch) {
				row.changes = append(row.changes, change{noted: n, what: "the tool " + n.Name})
			}
		case touch.Variable:
			if differs(n.Kind, n.Touch) {
				row.changes = append(row.changes, change{noted: n, what: "$" + n.Name})
			}
		case touch.Searched:
			if now := look(n.Probe()); now != nil {
				for _, name := range j.difference(n.Touch, now) {
					if wrote := left(name); wrote == nil || differs(touch.Read, wrote) {
						report(name)
					}
				}
			}
		}
	}
	for _, file := range row.files {
		if wrote := j.past.left(file, 0, math.MaxInt64); wrote != nil && wrote.Hash != touch.Missing {
			if now := look(touch.Probe{Kind: touch.Exists, Name: file}); now != nil && now.Hash == touch.Missing {
				row.changes = append(row.changes, change{noted: noted{Touch: &touch.Touch{Kind: touch.Exists}}, what: file})
			}
		}
	}
	return settled
}

func (j *judge) difference(then, now *touch.Touch) []string {
	pair := [2]string{then.Hash, now.Hash + then.Root + string(then.Search.Kind)}
	names, known := j.differs[pair]
	if known || then.Hash == now.Hash {
		return names
	}
	for _, found := range []map[string]string{then.Found, now.Found} {
		for name := range found {
			was, had := then.Found[name]
			if is, has := now.Found[name]; (had != has || was != is) && (then.Root != "" || !then.Lists() || !j.past.creates(name)) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	j.differs[pair] = slices.Compact(names)
	return j.differs[pair]
}

// findStale judges all rows before any runs, since those that run change files.
func (b *Batch) findStale(ctx context.Context) error {
	var rows []*history
	for _, row := range b.past.rows {
		if row.touches != nil {
			rows = append(rows, row)
		}
	}
	return b.findChanges(ctx, rows)
}

// markStale journals since when each row is stale, for one that this attempt may not come to.
func (b *Batch) markStale(now int64) {
	for id, row := range b.past.rows {
		if is := row.changes != nil; is != (row.staleSince != 0) {
			mark := staleMark{Changed: row.changed()}
			if is {
				mark.Since = now
			}
			b.journal.Emit(journal.Event{Type: journal.Stale, Hash: id.String(), Data: mark})
		}
	}
}

// staleMark is the data of a journal.Stale event. It is empty if all has changed back.
type staleMark struct {
	Since   int64    `json:"since,omitempty"`
	Changed []string `json:"changed,omitempty"`
}

// changed names the first of the row's changes.
func (h *history) changed() []string {
	names := map[string]bool{}
	for _, c := range h.changes {
		names[c.what] = true
	}
	return slices.Sorted(maps.Keys(names))[:min(len(names), maxChanges)]
}

// reread reports whether the file that is the row has changed.
func (h *history) reread() bool {
	return slices.ContainsFunc(h.changes, func(c change) bool { return c.Kind == touch.Given })
}

// why says what has changed, in a few words.
func (h *history) why() string {
	if names := h.changed(); len(names) > 1 {
		return names[0] + " and more have changed"
	}
	return h.changes[0].what + " has changed"
}

// unseen names what the row used whose reads cannot be seen.
func (h *history) unseen() (names []string) {
	for _, n := range h.touches {
		if n.Kind == touch.Unseen {
			names = append(names, n.Name)
		}
	}
	if h.unwatched {
		names = append(names, "tools under an older praison")
	}
	return names
}

// held returns the error of a stale row that may not run again by itself, or nil.
// An edited tool is the author's wish, as any edit is, and a missing output file is only written again.
func (b *Batch) held(row *history) error {
	if b.RedoStale || row == nil || !slices.ContainsFunc(row.changes, func(c change) bool { return c.Kind != touch.Called && c.Kind != touch.Exists }) {
		return nil
	}
	did := b.unrepeatable(row)
	if did == "" {
		return nil
	}
	return fmt.Errorf("stale: %s, but the row %s, so only --redo-stale runs it again", row.why(), did)
}

// unrepeatable says what a row did that is not safe to do again, or returns "".
func (b *Batch) unrepeatable(row *history) (did string) {
	for _, n := range row.touches {
		if n.Kind == touch.Effect {
			return n.Name
		} else if did == "" && n.Kind == touch.Wrote && b.past.shared(n.Touch) {
			did = "wrote " + n.Name + " as another row did"
		}
	}
	return did
}

// staleRows is the error of a batch that has held rows back.
func staleRows(tally Tally) error {
	text := fmt.Sprintf("held back %s of %d, since running a row again would repeat what it did", plaintext.Count(tally.Stale, "stale row"), tally.Total)
	if others := tally.Failed - tally.Stale; others > 0 {
		text += fmt.Sprintf("; %d more failed", others)
	}
	return fault.New(fault.Failed, "%s", text).WithHint("add --redo-stale to do so; a Lua or Python tool can declare that it only reads")
}

// voided returns the test of whether a step's work is void after the row's changes, and whether that holds from the first step.
// From the step that read a change on, each step that used a tool is void. The others see by their requests whether they are.
func (h *history) voided(marks []flow.Mark, past []journal.Event) (void func(step string) bool, whole bool) {
	used := map[string]bool{}
	for _, e := range past {
		used[e.Step] = used[e.Step] || e.Type == journal.ToolStart || e.Type == journal.StepFailed
	}
	for _, n := range h.touches {
		used[n.step] = used[n.step] || n.Search.Kind != guard.Sources
	}
	from, sourced := map[string]bool{}, map[string]bool{}
	for _, c := range h.changes {
		step := c.step
		switch {
		case c.Kind == touch.Exists:
			continue
		case c.Search.Kind == guard.Sources:
			sourced[step] = true
		case c.ours: // an earlier step may be what writes it
			step = ""
		case c.Kind != touch.Called: // rounds and branches may pass files to each other in any order
			step, _, _ = strings.Cut(flow.WithoutRounds(step), "/")
		}
		from[step] = true
	}
	var later []func(string) bool
	for step := range from {
		if _, test, err := flow.Stale(marks, marks, step, false); err == nil { // a step that is gone is void as an edit
			later = append(later, test)
		}
	}
	return func(step string) bool {
		return sourced[""] || within(step, sourced) ||
			used[step] && (from[""] || slices.ContainsFunc(later, func(test func(string) bool) bool { return test(step) }))
	}, from[""]
}
