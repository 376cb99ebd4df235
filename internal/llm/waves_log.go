package llm

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"praison/internal/atomicfile"
	"praison/internal/fault"
	"praison/internal/journal"
)

const (
	waveLogName    = "deferred.jsonl"
	waveLogVersion = 1
)

// waveRecord is a line of the log. It has one of these groups of fields.
type waveRecord struct {
	Version int      `json:"version,omitempty"`
	Earlier []string `json:"earlier,omitempty"` // the batches of which nothing else is kept

	Wave int `json:"wave,omitempty"` // from 1; it goes with each of the next three groups

	// The last bytes of the wave are about to be sent.
	Account string          `json:"account,omitempty"`
	Sent    time.Time       `json:"sent,omitzero"`
	Items   map[string]hold `json:"items,omitempty"`

	Batch string `json:"batch,omitempty"` // the server's id for it

	Closed bool `json:"closed,omitempty"` // no more results will come

	ID     string          `json:"id,omitempty"` // of an item
	Result json.RawMessage `json:"result,omitempty"`
	Usage  Usage           `json:"usage,omitzero"`

	Counted []string `json:"counted,omitempty"` // the items whose usage is in the run's journal
	Spent   []string `json:"spent,omitempty"`   // those that are not needed any more either
}

// wave is one batch at the server.
type wave struct {
	number, size int
	account      string
	sent         time.Time
	batch        string // empty while it is not known whether the wave arrived
}

// waveItem is one request.
type waveItem struct {
	wave    *wave        // nil while it is only queued
	result  journal.Span // in the log
	held    hold         // its greatest cost, then its real one until that is counted
	counted bool
}

// waveLog is the file from which a later process learns what was submitted, and what the file adds up to.
type waveLog struct {
	file    *os.File
	budgets budgets
	size    int64

	items   map[string]*waveItem
	open    []*wave
	waves   int
	batches map[string]bool // the ids of all that are known to be this run's
}

// openWaveLog returns nil if there is no log and none is to be created.
func openWaveLog(dir string, create bool, budgets budgets) (*waveLog, error) {
	flags := os.O_RDWR
	if create {
		flags |= os.O_CREATE
	}
	file, err := os.OpenFile(filepath.Join(dir, waveLogName), flags, 0o600)
	if errors.Is(err, fs.ErrNotExist) && !create {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	l := &waveLog{file: file, budgets: budgets, items: map[string]*waveItem{}, batches: map[string]bool{}}
	if err = l.read(); err == nil && l.size == 0 {
		err = l.add(waveRecord{Version: waveLogVersion})
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return l, nil
}

// read takes in the whole lines, and cuts off one that a kill has torn.
func (l *waveLog) read() error {
	for lines, number := bufio.NewReader(l.file), 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return l.file.Truncate(l.size)
		} else if err != nil {
			return err
		}
		var record waveRecord
		if err := json.Unmarshal(line, &record); err != nil {
			return fault.New(fault.Invalid, "%s is damaged at line %d: %w", l.file.Name(), number, err).WithHint("without that file, its requests are asked again")
		} else if record.Version > waveLogVersion {
			return fault.New(fault.Invalid, "%s is of a newer praison", l.file.Name()).WithHint("use that one")
		}
		l.apply(record, len(line))
	}
}

func (l *waveLog) add(record waveRecord) error {
	line := journal.Marshal(record)
	if _, err := l.file.WriteAt(line, l.size); err != nil {
		return fault.New(fault.Failed, "the deferred requests cannot be recorded: %w", err)
	}
	l.apply(record, len(line))
	return nil
}

func (l *waveLog) decode(at journal.Span) (record waveRecord, err error) {
	err = (&journal.Lines{File: l.file}).Decode(at, &record)
	return record, err
}

func (l *waveLog) apply(record waveRecord, length int) {
	at := journal.Span{Offset: l.size, End: l.size + int64(length)}
	l.size += int64(length)
	i := slices.IndexFunc(l.open, func(w *wave) bool { return w.number == record.Wave })
	switch item := l.items[record.ID]; {
	case record.Items != nil:
		sent := &wave{number: record.Wave, size: len(record.Items), account: record.Account, sent: record.Sent}
		l.open, l.waves = append(l.open, sent), record.Wave
		for id, held := range record.Items {
			l.forget(id)
			l.items[id] = &waveItem{wave: sent}
			l.hold(l.items[id], held)
		}
	case record.Batch != "" && i >= 0:
		l.open[i].batch, l.batches[record.Batch] = record.Batch, true
	case record.Closed && i >= 0:
		for id, item := range l.items {
			if item.wave == l.open[i] && item.result == (journal.Span{}) {
				l.forget(id)
			}
		}
		l.open = slices.Delete(l.open, i, i+1)
	case item != nil:
		item.result = at
		l.hold(item, holdOf(record.Usage))
	}
	for _, batch := range record.Earlier {
		l.batches[batch] = true
	}
	for _, id := range record.Counted {
		if item := l.items[id]; item != nil {
			l.hold(item, hold{})
			item.counted = true
		}
	}
	for _, id := range record.Spent {
		l.forget(id)
	}
}

// hold changes what the budget has set aside for an item.
func (l *waveLog) hold(item *waveItem, held hold) {
	l.budgets.setAside(hold{held.Tokens - item.held.Tokens, held.Cost - item.held.Cost})
	item.held = held
}

func (l *waveLog) forget(id string) {
	if item := l.items[id]; item != nil {
		l.hold(item, hold{})
		delete(l.items, id)
	}
}

// close empties a log whose answers are all in the journal.
func (l *waveLog) close() error {
	if err := l.file.Close(); err != nil || len(l.items) > 0 || len(l.open) > 0 {
		return err
	}
	return atomicfile.Write(l.file.Name(), journal.Marshal(waveRecord{Version: waveLogVersion, Earlier: slices.Sorted(maps.Keys(l.batches))}), 0o600)
}
