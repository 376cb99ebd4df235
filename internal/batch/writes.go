package batch

import (
	"cmp"
	"path"
	"slices"
	"sync"

	"praison/internal/batch/touch"
	"praison/internal/journal"
)

// write is a change that a row made to a file.
type write struct {
	*touch.Touch
	row     key
	attempt *start
}

// ledger is what the rows of a batch have written and found, in all its attempts. It is safe for concurrent use.
type ledger struct {
	mu      sync.Mutex
	writes  map[string][]write // by path, oldest first
	created map[string]bool    // files and folders
	found   map[string]map[string]string
	stored  map[string]bool // the hashes of the results of searches that this attempt has put in the journal
}

func newLedger() *ledger {
	return &ledger{writes: map[string][]write{}, created: map[string]bool{}, found: map[string]map[string]string{}, stored: map[string]bool{}}
}

// take takes in a touch from the journal, and gives a search the results that are stored with an earlier one.
func (l *ledger) take(t *touch.Touch, row key, attempt *start) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch t.Kind {
	case touch.Searched:
		if l.found[t.Hash] == nil {
			l.found[t.Hash] = t.Found
		}
		t.Found = l.found[t.Hash]
	case touch.Wrote:
		at, _ := slices.BinarySearchFunc(l.writes[t.Name], t.At, byTime)
		l.writes[t.Name] = slices.Insert(l.writes[t.Name], at, write{t, row, attempt})
		for name := t.Name; t.Created != "" && len(name) >= len(t.Created) && name != "."; name = path.Dir(name) {
			l.created[name] = true
		}
	}
}

func byTime(w write, at int64) int { return cmp.Compare(w.At, at) }

// store passes a touch of this attempt to emit. The results of a search go with the first touch that has them,
// and a listing leaves out what the batch created, so that most rows have the same.
func (l *ledger) store(e journal.Event, t touch.Touch, emit func(journal.Event)) {
	if t.Kind != touch.Searched {
		emit(e)
		return
	}
	if t.Lists() && t.Root == "" {
		kept := map[string]string{}
		for name, shows := range t.Found {
			if !l.creates(name) {
				kept[name] = shows
			}
		}
		t.SetFound(kept)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stored[t.Hash] {
		t.Found = nil
	}
	l.stored[t.Hash] = true
	emit(journal.Event{Type: e.Type, Row: e.Row, Addr: e.Addr, Data: t})
}

// creates reports whether the batch created a file or folder.
func (l *ledger) creates(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.created[name]
}

// left returns the batch's last change between two times of a file, or of a folder that it was in, or nil.
func (l *ledger) left(name string, after, before int64) (last *touch.Touch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for ; len(l.writes) > 0 && name != "." && name != "/"; name = path.Dir(name) {
		if i, _ := slices.BinarySearchFunc(l.writes[name], before, byTime); i > 0 && l.writes[name][i-1].At >= after {
			last = l.writes[name][i-1].Touch
			after = last.At
		}
	}
	return last
}

// shared reports whether another row wrote a file after a row did, or in the same attempt.
func (l *ledger) shared(own *touch.Touch) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	writes := l.writes[own.Name]
	at, _ := slices.BinarySearchFunc(writes, own.At, byTime)
	for i := len(writes) - 1; i >= 0 && (i > at || writes[i].attempt == writes[at].attempt); i-- {
		if writes[i].row != writes[at].row {
			return true
		}
	}
	return false
}
