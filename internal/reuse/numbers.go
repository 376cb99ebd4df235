package reuse

import (
	"context"
	"os"
	"sync"

	"praison/internal/journal"
	"praison/internal/llm"
)

// Numbers tells the identical requests of one run or one batch apart, so that each has a reply of its own.
// Whoever had a number last time gets it again, in whatever order parallel work arrives.
type Numbers struct {
	held    func() map[string]map[int]asker // by earlier attempts, whose replies now come from the journal
	present func(row string) bool

	mu     sync.Mutex
	groups map[[16]byte]*group
}

// asker is who makes a request.
type asker struct {
	Row   string `json:"row,omitempty"`
	Step  string `json:"step"`
	Round int    `json:"round"`
}

// group is the numbers of one request. Nearly every request is made once, and needs none of the maps.
type group struct {
	mu          sync.Mutex
	seen        bool
	first       asker // who came first in this attempt
	firstNumber int
	others      map[asker]int // and the numbers of the rest
	next        int           // all below it are taken
	taken       map[int]bool  // and these
	before      map[asker]int // who had each in the cache
}

// NewNumbers returns the numbers of the run with the journal at path, which need not exist.
// present, if set, reports whether the batch still has a row of an earlier attempt.
func NewNumbers(path string, present func(row string) bool) *Numbers {
	return &Numbers{held: sync.OnceValue(func() map[string]map[int]asker { return heldIn(path) }), present: present, groups: map[[16]byte]*group{}}
}

type numbersKey struct{}

// WithNumbers has all runs under a context share numbers, as the rows of a batch do.
func WithNumbers(ctx context.Context, numbers *Numbers) context.Context {
	return context.WithValue(ctx, numbersKey{}, numbers)
}

// NumbersOf returns what WithNumbers gave, or nil.
func NumbersOf(ctx context.Context) *Numbers {
	numbers, _ := ctx.Value(numbersKey{}).(*Numbers)
	return numbers
}

func heldIn(path string) map[string]map[int]asker {
	held := map[string]map[int]asker{}
	file, err := os.Open(path)
	if err != nil {
		return held
	}
	defer file.Close()
	for line := range journal.Scan(file, path) { // whoever resumes reports any damage
		if entry := entryOf(line.Event); entry != nil {
			if held[entry.Key] == nil {
				held[entry.Key] = map[int]asker{}
			}
			held[entry.Key][entry.Number] = asker{entry.Row, line.Step, line.Round}
		}
	}
	return held
}

// entryOf returns the entry that an event's reply is stored in, or nil.
func entryOf(e journal.Event) *llm.CacheEntry {
	if e.Type != journal.ModelReply {
		return nil
	}
	reply, _ := journal.Payload[llm.Reply](e)
	if reply.Cache == nil || len(reply.Cache.Key) != len(digest()) {
		return nil
	}
	return reply.Cache
}

// take gives a request a number that no other in the run has. One that comes again, as after a wave of --defer, keeps its number.
func (n *Numbers) take(s *Store, key string, who asker) (number int, again bool) {
	id := [16]byte([]byte(key))
	n.mu.Lock()
	g := n.groups[id]
	if g == nil {
		g = &group{}
		n.groups[id] = g
	}
	n.mu.Unlock()

	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.seen {
		n.survey(s, key, g)
		g.seen, g.first, g.firstNumber = true, who, n.choose(key, g, who)
		return g.firstNumber, false
	} else if who == g.first {
		return g.firstNumber, true
	} else if g.others == nil {
		g.others = map[asker]int{}
	}
	if number, again = g.others[who]; !again {
		number = n.choose(key, g, who)
		g.others[who] = number
	}
	return number, again
}

// choose returns the number that an asker had last time, or else the first that is free.
func (n *Numbers) choose(key string, g *group, who asker) int {
	if number, had := g.before[who]; had {
		delete(g.before, who)
		if holder, held := n.held()[key][number]; held && holder == who || number >= g.next && !g.taken[number] {
			g.taken[number] = true
			return number
		}
	}
	for g.taken[g.next] {
		g.next++
	}
	g.next++
	return g.next - 1
}

// survey finds who had a request's numbers before.
func (n *Numbers) survey(s *Store, key string, g *group) {
	held := n.held()[key]
	if held == nil && !s.read(name(key, 1), new(entry)) {
		return
	}
	g.taken, g.before = map[int]bool{}, map[asker]int{}
	for number := 0; ; number++ {
		var e entry
		if !s.read(name(key, number), &e) {
			break
		}
		g.before[e.Asker] = number
	}
	for number, who := range held {
		if n.present == nil || n.present(who.Row) {
			g.taken[number], g.before[who] = true, number
		}
	}
}
