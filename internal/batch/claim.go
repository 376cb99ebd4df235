package batch

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"praison/internal/atomicfile"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/journal"
	"praison/internal/runner"
	"praison/internal/toolbox"
)

const (
	stateFile    = "batch.json"
	stateVersion = 2 // version 1 differs only in its fingerprint, which cannot be compared
)

// state is what a batch's last attempt was, by which a command finds the batch that it goes on with.
type state struct {
	Version     int       `json:"version"`
	Out         string    `json:"out,omitempty"` // absolute; empty for stdout
	Fingerprint string    `json:"print"`         // of the recipe, its tools, its models and the variables that all rows share
	Rows        string    `json:"rows"`          // a digest of the file, or of a stream's first row
	Began       time.Time `json:"began"`
	Trial       bool      `json:"trial,omitempty"`    // --limit ended it
	Complete    bool      `json:"complete,omitempty"` // no row is missing or has failed

	// A preview opens no tool, so it takes the Setup's fingerprint from an attempt with the same flow.Digest.
	Setup  string `json:"setup,omitempty"`
	Digest string `json:"digest,omitempty"`
}

// claimedRun is the run that holds a batch, claimed by this process.
type claimedRun struct {
	state
	id, suffix, dir, workspace string

	file    *journal.File
	out     *outFile // nil for stdout
	stop    chan struct{}
	syncing sync.WaitGroup
}

// find claims the run that this command goes on with, if there is one. It also returns the ids of all runs with the same
// recipe, workspace, rows and shard. Those end alike, so finding them opens no other.
func (b *Batch) find(now time.Time) (p *claimedRun, earlier []string, err error) {
	runs := b.app.Runs()
	p = &claimedRun{state: state{Version: stateVersion, Setup: b.engine.Setup().Fingerprint, Rows: b.source.digest, Began: now}, workspace: b.workspace}
	p.Digest, _ = flow.Digest(b.recipe) // without it, a preview says that the recipe may have changed
	if _, missing := os.Stat(filepath.Dir(b.Out)); b.previewing && missing != nil {
		p.Out, err = filepath.Abs(b.Out) // resolveOut would make the folder
	} else {
		p.Out, err = resolveOut(b.Out)
	}
	if err != nil {
		return nil, nil, err
	}
	p.suffix = "-" + journal.Hash(toolbox.Identity(b.recipe), p.workspace, b.source.path, b.Shard)[:8]
	if b.Scoring != nil { // its results are no outputs
		p.suffix = "-" + journal.Hash(p.suffix)[:8]
	}
	if earlier, err = runs.IDs(); err != nil {
		return nil, nil, noJournal(err)
	}
	earlier = slices.DeleteFunc(earlier, func(id string) bool { return !strings.HasSuffix(id, p.suffix) })
	for i := 0; p.Setup == "" && p.Digest != "" && i < len(earlier); i++ {
		if s, ok := readState(runs, earlier[i]); ok && s.Digest == p.Digest && s.Fingerprint == journal.Hash(s.Setup, b.basis()) {
			p.Setup = s.Setup
		}
	}
	p.Fingerprint = journal.Hash(p.Setup, b.basis())
	return p, earlier, p.resume(runs, earlier, b.source.path == "", b.Fresh)
}

// readState returns false for a batch that was killed before its first row.
func readState(runs journal.Runs, id string) (s state, ok bool) {
	data, err := os.ReadFile(filepath.Join(runs.Dir(id), stateFile))
	ok = err == nil && json.Unmarshal(data, &s) == nil
	return s, ok
}

// claim claims the run that this command goes on with, or a new one, and the --out file.
func (b *Batch) claim(now time.Time) (_ *claimedRun, err error) {
	runs := b.app.Runs()
	p, earlier, err := b.find(now)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil && p.file != nil {
			p.file.Close()
		}
	}()
	if err := checkOut(b.Out, p.Out, runs, earlier); err != nil && !b.notedOut(p.Out) {
		return nil, err
	}
	if p.file == nil {
		p.id = journal.NewID() + p.suffix
		if p.file, err = runs.Open(p.id); err != nil {
			return nil, noJournal(err)
		}
	}
	p.dir = runs.Dir(p.id)
	if err := p.save(); err != nil {
		return nil, err
	}
	if b.Out != "" {
		if p.out, err = openOut(b.Out, p.Out, p.dir); err != nil {
			return nil, err
		}
	}
	p.stop = make(chan struct{})
	p.syncing.Go(p.sync)
	return p, nil
}

func noJournal(err error) error {
	return fault.New(fault.Failed, "a batch needs a journal: %w", err).WithHint("PRAISON_HOME names another folder for it")
}

// resume claims the one among earlier, newest first, that the command goes on with, if there is one.
func (p *claimedRun) resume(runs journal.Runs, earlier []string, stream, fresh bool) error {
	_, statErr := os.Stat(p.Out)
	var own, trial []string
	states, superseded := map[string]state{}, false
	for _, id := range earlier {
		s, ok := readState(runs, id)
		if !ok {
			continue
		}
		if s.Version > stateVersion {
			return fault.New(fault.Invalid, "batch %s is of a newer praison", id).WithHint("use that one")
		}
		alike := (s.Fingerprint == p.Fingerprint || s.Version == 1) && (!stream || s.Rows == p.Rows)
		switch states[id] = s; {
		case s.Out == p.Out && (p.Out != "" || alike):
			// As with make, finished work stays done only while its target is there.
			if !superseded && (!s.Complete || statErr == nil) {
				own = append(own, id)
			}
			superseded = true
		case s.Trial && alike && !superseded:
			trial = append(trial, id)
		}
	}
	// Two commands may print the same batch, but only one may write a file.
	if len(own) > 0 && p.Out != "" {
		lock, err := runs.Lock(own[0])
		if err != nil {
			return err
		}
		lock.Close()
	}
	choices := slices.Concat(trial, own)
	if fresh {
		choices = nil
	} else if len(own) > 0 && states[own[0]].Fingerprint == p.Fingerprint {
		choices = own
	}
	for _, id := range choices {
		if runner.NotUndone(runs, id) != nil { // what its rows wrote is gone
			break
		}
		file, err := runs.Open(id)
		if err != nil {
			continue
		}
		if s := states[id]; (s.Fingerprint == p.Fingerprint || s.Version == 1) && s.Rows == p.Rows && !s.Complete && !s.Trial {
			p.Began = s.Began
		}
		p.id, p.file = id, file
		break
	}
	return nil
}

func (p *claimedRun) save() error {
	data, err := json.Marshal(p.state)
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(p.dir, stateFile), data, 0o600)
}

// sync bounds what a power cut can take to a second's results, without a wait for the disk in any row.
func (p *claimedRun) sync() {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-p.stop:
			return
		case <-tick:
			_ = p.file.Sync() // a disk that fails also fails the next write
		}
	}
}

func (p *claimedRun) Close() error {
	close(p.stop)
	p.syncing.Wait()
	if p.out != nil {
		return errors.Join(p.out.Close(), p.file.Close())
	}
	return p.file.Close()
}
