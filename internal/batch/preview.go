package batch

import (
	"context"
	"errors"
	"time"

	"praison/internal/batch/touch"
	"praison/internal/rows"
	"praison/internal/runner"
)

// Preview is what a batch would do.
type Preview struct {
	Tally               // Failed counts the rows that cannot run, and the stale ones that would be held back
	Run    []Pending    `json:"would_run"`
	First  runner.Input `json:"-"` // of the first row that can run
	Broken error        `json:"-"` // the first few rows that cannot
}

// Pending is a row that would run.
type Pending struct {
	Row  int    `json:"row"`
	Path string `json:"path,omitempty"` // if it is a file
	Why  string `json:"why"`
}

// unopened is the Engine of a preview, which may run none of the recipe's code. It only looks at files.
type unopened struct {
	Engine
	setup Setup
	disk  *touch.Disk
}

func (u *unopened) Setup() Setup { return u.setup }

func (u *unopened) Look(ctx context.Context, probes []touch.Probe) ([]touch.Touch, error) {
	return u.disk.Look(ctx, probes)
}

// Preview reads and checks every row, and passes the variables of each that would run to visit, unless that is nil.
// It runs none, and writes nothing.
func (b *Batch) Preview(ctx context.Context, visit func(runner.Input)) (p Preview, err error) {
	const shown = 20
	b.previewing = true
	if err := b.open(ctx); err != nil {
		return p, err
	}
	defer b.source.Close()
	if err := b.previewPast(ctx); err != nil {
		return p, err
	}
	p.Run = []Pending{}
	var broken []error
	keys := keys{}
	for number, row := range b.source.all {
		if err := context.Cause(ctx); err != nil {
			return p, err
		}
		p.Total++
		e, s := b.entryOf(number, row, keys), slot{}
		b.fillFromPast(e, &s)
		reused := s.result.End > 0
		var in runner.Input
		if row.Err == nil && (!reused || p.First.Vars == nil) {
			if in, _, row.Err = b.source.load(ctx, row.Line, row.Fields); row.Err == nil && p.First.Vars == nil {
				p.First = in
			}
		}
		if held := b.held(s.earlier); held != nil {
			row.Err = b.source.blameRow(number, row.Fields, held)
			p.Stale++
		}
		switch {
		case reused:
			p.Reused++
		case row.Err != nil:
			if p.Failed++; p.Failed <= shown {
				broken = append(broken, row.Err)
			}
		default:
			p.Run = append(p.Run, b.pending(e, row.Fields))
			if visit != nil {
				visit(in)
			}
		}
	}
	p.Broken = errors.Join(broken...)
	return p, b.source.err()
}

// previewPast finds the batch that the command would go on with, and its stale rows.
func (b *Batch) previewPast(ctx context.Context) error {
	box, err := b.app.Toolbox(b.recipe)
	if err != nil {
		return err
	}
	defer box.Close()
	setup := Setup{Models: b.app.Models(b.recipe, b.env, runner.Models{})}
	disk, err := newDisk(box, b.recipe)
	if err != nil {
		return err
	}
	b.engine = &unopened{setup: setup, disk: disk}
	b.common = &Common{writers: map[key]int32{}}
	if b.run, _, err = b.find(time.Now()); err != nil {
		return err
	}
	if b.past, err = b.readPast(); err != nil || b.run.file == nil {
		return err
	}
	b.source.leftOut = b.past.creates
	b.source.closer = append(b.source.closer, b.run.file)
	return b.findStale(ctx)
}

func (b *Batch) pending(e entry, fields []rows.Field) Pending {
	p := Pending{Row: e.Row}
	if b.source.files != nil {
		p.Path = pathOf(fields)
	}
	switch earlier := b.past.rows[e.Key]; {
	case earlier == nil:
		p.Why = "it has no result yet"
	case earlier.changes != nil:
		p.Why = earlier.why()
	case earlier.result.End == 0:
		p.Why = "it has not finished"
	case earlier.latest.fingerprint != b.run.Fingerprint:
		p.Why = "the recipe may have changed, so it goes on from its first changed step, if any"
	default:
		p.Why = "a built-in variable or the owner of its output file has changed"
	}
	return p
}
