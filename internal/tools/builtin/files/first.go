package files

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
)

// hit is a file, or a line of one, that a search found.
type hit struct {
	path  string
	line  int
	first int      // the number of rows[0]
	rows  []string // the line with its context
}

// size is about how many bytes the hit takes in a result.
func (h hit) size() (n int64) {
	for _, row := range h.rows {
		n += int64(len(h.path) + len(":1234:\n") + len(row))
	}
	return n
}

// firstHits keeps the hits that come first by path and line, in whatever order they arrive,
// so that a search gives the same result each time and its memory has a bound.
type firstHits struct {
	limit int

	mu    sync.Mutex
	hits  []hit
	total int
	last  atomic.Pointer[string] // the path of the last hit that can still be kept
}

func (f *firstHits) add(h hit) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.total++
	if f.tooLate(h.path) {
		return
	}
	if f.hits = append(f.hits, h); len(f.hits)/2 > f.limit {
		kept := f.sorted()
		f.last.Store(new(kept[len(kept)-1].path))
	}
}

// tooLate reports whether no hit at or below path would be kept.
func (f *firstHits) tooLate(path string) bool {
	last := f.last.Load()
	return last != nil && path > *last
}

// sorted returns the hits that are kept.
func (f *firstHits) sorted() []hit {
	slices.SortFunc(f.hits, func(a, b hit) int { return cmp.Or(strings.Compare(a.path, b.path), a.line-b.line) })
	f.hits = f.hits[:min(len(f.hits), f.limit)]
	return f.hits
}

// shown quotes a name that would otherwise break a listing's lines.
func shown(name string) string {
	if strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}
