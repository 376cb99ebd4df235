package journal

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"
)

// Journal takes the events of one run or one row, and knows those of its earlier attempts.
// It is safe for concurrent use.
type Journal struct {
	mask     func(string) string
	row      int
	watchers []func(Event)

	mu     sync.Mutex
	past   map[string]map[key]Event // by step path
	within map[string][]string      // the paths in past at and under each step
}

type key struct {
	Type
	round, call int
}

// New returns a journal that passes each event through mask, unless that is nil, and shows it to the watchers, one at a time.
// past holds the earlier events of the same run or row, oldest first.
func New(mask func(string) string, row int, past []Event, watchers ...func(Event)) *Journal {
	j := &Journal{mask: mask, row: row, watchers: watchers, past: map[string]map[key]Event{}, within: map[string][]string{}}
	for _, e := range past {
		if e.Type == Discard {
			j.forget(e.Step)
			continue
		}
		if j.past[e.Step] == nil {
			j.past[e.Step] = map[key]Event{}
			for outer := range Enclosing(e.Step) {
				j.within[outer] = append(j.within[outer], e.Step)
			}
		}
		j.past[e.Step][key{e.Type, e.Round, e.Call}] = e
		if e.Type == ToolStart { // the call was made again, so its earlier end is void
			delete(j.past[e.Step], key{ToolEnd, e.Round, e.Call})
		}
	}
	return j
}

// Emit records an event. One that has a time comes from another journal, such as a row's, and keeps its time and its row.
func (j *Journal) Emit(e Event) {
	if e.Time.IsZero() {
		e.Time, e.Row = time.Now().UTC().Truncate(time.Microsecond), cmp.Or(e.Row, j.row)
	}
	if j.mask != nil && e.line == nil {
		e = e.masked(j.mask)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, watch := range j.watchers {
		watch(e)
	}
}

// Watch adds a watcher, which sees the events from now on.
func (j *Journal) Watch(watch func(Event)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.watchers = append(j.watchers, watch)
}

// Past returns the event of a type that an earlier attempt recorded at an address.
func (j *Journal) Past(t Type, addr Addr) (Event, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	e, ok := j.past[addr.Step][key{t, addr.Round, addr.Call}]
	return e, ok
}

// Discard voids what earlier attempts recorded of a step and of the steps within it, so that they run again.
func (j *Journal) Discard(step string) {
	j.mu.Lock()
	forgot := j.forget(step)
	j.mu.Unlock()
	if forgot {
		j.Emit(Event{Type: Discard, Addr: Addr{Step: step}})
	}
}

// DiscardWhere discards each step whose path stale accepts.
func (j *Journal) DiscardWhere(stale func(step string) bool) {
	j.mu.Lock()
	steps := slices.Sorted(maps.Keys(j.past))
	j.mu.Unlock()
	for _, step := range steps {
		if step != "" && stale(step) {
			j.Discard(step)
		}
	}
}

// GiveUp records that a step ran out of attempts at addr, and returns err. If an earlier attempt
// gave up at that very place it returns nil, and the step goes on with fresh attempts.
func (j *Journal) GiveUp(addr Addr, err error) error {
	if _, before := j.Past(GiveUp, addr); before {
		return nil
	}
	j.Emit(Event{Type: GiveUp, Addr: addr, Error: err.Error()})
	return err
}

func (j *Journal) forget(step string) (forgot bool) {
	for _, path := range j.within[step] {
		forgot = forgot || j.past[path] != nil
		delete(j.past, path)
	}
	delete(j.within, step)
	return forgot
}
