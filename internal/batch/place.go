package batch

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"praison/internal/atomicfile"
	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/toolbox"
)

const (
	stateFile    = "batch.json"
	stateVersion = 1
)

// state is what a batch's last attempt was, by which a command finds the batch that it goes on with.
type state struct {
	Version  int       `json:"version"`
	Out      string    `json:"out,omitempty"` // absolute; empty for stdout
	Print    string    `json:"print"`         // of the recipe, its tools, its models and the variables that all rows share
	Rows     string    `json:"rows"`          // a digest of the file, or of a stream's first row
	Began    time.Time `json:"began"`
	Trial    bool      `json:"trial,omitempty"`    // --limit ended it
	Complete bool      `json:"complete,omitempty"` // no row is missing or has failed
}

// place is the run that holds a batch, claimed by this process.
type place struct {
	state
	id, dir, workspace string
	edited             bool // the last attempt had another Print

	file    *journal.File
	journal *ledger
	out     *outFile // nil for stdout
	stop    chan struct{}
	syncing sync.WaitGroup
}

// settle claims the run that this command goes on with, or a new one, and the --out file.
// The ids of runs with the same recipe, workspace, file of rows and shard end alike, so finding them opens no other.
func (b *Batch) settle(now time.Time) (_ *place, err error) {
	runs := b.app.Runs()
	p := &place{state: state{Version: stateVersion, Print: journal.Hash(b.engine.Setup().Print, b.Input), Rows: b.source.digest, Began: now}}
	if p.workspace, err = b.app.Workspace(""); err != nil {
		return nil, err
	}
	if p.Out, err = resolveOut(b.Out); err != nil {
		return nil, err
	}
	suffix := "-" + journal.Hash(toolbox.Identity(b.recipe), p.workspace, b.source.path, b.Shard)[:8]
	kin, err := runs.IDs()
	if err != nil {
		return nil, homeless(err)
	}
	kin = slices.DeleteFunc(kin, func(id string) bool { return !strings.HasSuffix(id, suffix) })
	if err := p.resume(runs, kin, b.source.path == "", b.Fresh); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil && p.file != nil {
			p.file.Close()
		}
	}()
	if err := checkOut(b.Out, p.Out, runs, kin); err != nil {
		return nil, err
	}
	if p.edited {
		b.app.User.Notify("the recipe, its tools, the model or a variable has changed, so the last attempt's results are not used")
	}
	if p.file == nil {
		p.id = journal.NewID() + suffix
		if p.file, err = runs.Open(p.id); err != nil {
			return nil, homeless(err)
		}
	}
	p.dir, p.journal = runs.Dir(p.id), &ledger{file: p.file.File}
	if p.journal.size, err = p.file.Seek(0, io.SeekCurrent); err != nil {
		return nil, err
	}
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

func homeless(err error) error {
	return fault.New(fault.Failed, "a batch needs a journal: %w", err).WithHint("PRAISON_HOME names another folder for it")
}

// resume claims the one among kin, newest first, that the command goes on with, if there is one.
func (p *place) resume(runs journal.Runs, kin []string, stream, fresh bool) error {
	_, statErr := os.Stat(p.Out)
	var own, trial []string
	states, superseded := map[string]state{}, false
	for _, id := range kin {
		var s state
		data, err := os.ReadFile(filepath.Join(runs.Dir(id), stateFile))
		if err != nil || json.Unmarshal(data, &s) != nil {
			continue // it was killed before its first row
		}
		if s.Version > stateVersion {
			return fault.New(fault.Invalid, "batch %s is of a newer praison", id).WithHint("use that one")
		}
		alike := s.Print == p.Print && (!stream || s.Rows == p.Rows)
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
	} else if len(own) > 0 && states[own[0]].Print == p.Print {
		choices = own
	}
	for _, id := range choices {
		file, err := runs.Open(id)
		if err != nil {
			continue
		}
		if s := states[id]; s.Print == p.Print && s.Rows == p.Rows && !s.Complete && !s.Trial {
			p.Began = s.Began
		}
		p.id, p.file, p.edited = id, file, states[id].Print != p.Print
		break
	}
	return nil
}

func (p *place) save() error {
	data, err := json.Marshal(p.state)
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(p.dir, stateFile), data, 0o600)
}

// sync bounds what a power cut can take to a second's results, without a wait for the disk in any row.
func (p *place) sync() {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-p.stop:
			return
		case <-tick:
			_ = p.file.Sync() // a disk that fails also fails the next write
		}
	}
}

func (p *place) Close() error {
	close(p.stop)
	p.syncing.Wait()
	if p.out != nil {
		return errors.Join(p.out.Close(), p.file.Close())
	}
	return p.file.Close()
}
