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
func (b *Batch) find(now time.Time) (run *claimedRun, earlier []string, err error) {
	runs := b.app.Runs()
	run = &claimedRun{state: state{Version: stateVersion, Setup: b.engine.Setup().Fingerprint, Rows: b.source.digest, Began: now}, workspace: b.workspace}
	run.Digest, _ = flow.Digest(b.recipe) // without it, a preview says that the recipe may have changed
	if _, missing := os.Stat(filepath.Dir(b.Out)); b.previewing && missing != nil {
		run.Out, err = filepath.Abs(b.Out) // resolveOut would make the folder
	} else {
		run.Out, err = resolveOut(b.Out)
	}
	if err != nil {
		return nil, nil, err
	}
	run.suffix = "-" + journal.Hash(toolbox.Identity(b.recipe), run.workspace, b.source.path, b.Shard)[:8]
	if b.Scoring != nil { // its results are no outputs
		run.suffix = "-" + journal.Hash(run.suffix)[:8]
	}
	if earlier, err = runs.IDs(); err != nil {
		return nil, nil, noJournal(err)
	}
	earlier = slices.DeleteFunc(earlier, func(id string) bool { return !strings.HasSuffix(id, run.suffix) })
	for i := 0; run.Setup == "" && run.Digest != "" && i < len(earlier); i++ {
		if s, ok := readState(runs, earlier[i]); ok && s.Digest == run.Digest && s.Fingerprint == journal.Hash(s.Setup, b.basis()) {
			run.Setup = s.Setup
		}
	}
	run.Fingerprint = journal.Hash(run.Setup, b.basis())
	return run, earlier, run.resume(runs, earlier, b.source.path == "", b.Fresh)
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
	run, earlier, err := b.find(now)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil && run.file != nil {
			run.file.Close()
		}
	}()
	if err := checkOut(b.Out, run.Out, runs, earlier); err != nil && !b.notedOut(run.Out) {
		return nil, err
	}
	if run.file == nil {
		run.id = journal.NewID() + run.suffix
		if run.file, err = runs.Open(run.id); err != nil {
			return nil, noJournal(err)
		}
	}
	run.dir = runs.Dir(run.id)
	if err := run.save(); err != nil {
		return nil, err
	}
	if b.Out != "" {
		if run.out, err = openOut(b.Out, run.Out, run.dir); err != nil {
			return nil, err
		}
	}
	run.stop = make(chan struct{})
	run.syncing.Go(run.sync)
	return run, nil
}

func noJournal(err error) error {
	return fault.New(fault.Failed, "a batch needs a journal: %w", err).WithHint("PRAISON_HOME names another folder for it")
}

// resume claims the one among earlier, newest first, that the command goes on with, if there is one.
func (run *claimedRun) resume(runs journal.Runs, earlier []string, stream, fresh bool) error {
	_, statErr := os.Stat(run.Out)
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
		alike := (s.Fingerprint == run.Fingerprint || s.Version == 1) && (!stream || s.Rows == run.Rows)
		states[id] = s
		switch {
		case s.Out == run.Out && (run.Out != "" || alike):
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
	if len(own) > 0 && run.Out != "" {
		lock, err := runs.Lock(own[0])
		if err != nil {
			return err
		}
		lock.Close()
	}
	choices := slices.Concat(trial, own)
	if fresh {
		choices = nil
	} else if len(own) > 0 && states[own[0]].Fingerprint == run.Fingerprint {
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
		if s := states[id]; (s.Fingerprint == run.Fingerprint || s.Version == 1) && s.Rows == run.Rows && !s.Complete && !s.Trial {
			run.Began = s.Began
		}
		run.id, run.file = id, file
		break
	}
	return nil
}

func (run *claimedRun) save() error {
	data, err := json.Marshal(run.state)
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(run.dir, stateFile), data, 0o600)
}

// sync bounds what a power cut can take to a second's results, without a wait for the disk in any row.
func (run *claimedRun) sync() {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-run.stop:
			return
		case <-tick:
			_ = run.file.Sync() // a disk that fails also fails the next write
		}
	}
}

func (run *claimedRun) Close() error {
	close(run.stop)
	run.syncing.Wait()
	if run.out != nil {
		return errors.Join(run.out.Close(), run.file.Close())
	}
	return run.file.Close()
}
