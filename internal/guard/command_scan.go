package guard

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// maxSniffed is how many files of a run, nearest the top first, are opened to see whether they are private keys.
const maxSniffed = 1000

// settleTime is how long ago a folder must have changed for its time to show the next change, on any file system.
const settleTime = 2 * time.Second

// scanner finds the hidden paths that exist in some trees. It lists a folder again only if that has changed.
type scanner struct {
	guard *Guard
	skip  string

	mu      sync.Mutex
	folders map[string]*folder
	sniffed map[string]bool // whether each file that was opened is a key
}

type folder struct {
	info                     fs.FileInfo // nil if it cannot vouch for the lists
	folders, hidden, suspect []string
	checkout                 bool // it has a .git
}

func newScanner(g *Guard, skip string) *scanner {
	return &scanner{guard: g, skip: skip, sniffed: map[string]bool{}}
}

// scan also returns the folders that have a .git.
func (s *scanner) scan(level []string) (hidden, checkouts []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := make(map[string]*folder, len(s.folders))
	for len(level) > 0 {
		var next []string
		for i, f := range s.listAll(level) {
			seen[level[i]] = f
			next, hidden = append(next, f.folders...), append(hidden, f.hidden...)
			if f.checkout {
				checkouts = append(checkouts, level[i])
			}
			for _, path := range f.suspect {
				if _, done := s.sniffed[path]; !done && len(s.sniffed) < maxSniffed {
					s.sniffed[path] = startsAsKey(path)
				}
			}
		}
		level = slices.DeleteFunc(next, func(dir string) bool { return seen[dir] != nil }) // one tree may lie in another
	}
	s.folders = seen
	for path, key := range s.sniffed {
		if key {
			hidden = append(hidden, path)
		}
	}
	slices.Sort(hidden)
	return slices.Compact(hidden), checkouts
}

func (s *scanner) listAll(dirs []string) []*folder {
	const dirsPerWorker = 16
	listed := make([]*folder, len(dirs))
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < len(dirs); i = int(next.Add(1)) - 1 {
			listed[i] = s.list(dirs[i])
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0)-1, len(dirs)/dirsPerWorker) {
		workers.Go(work)
	}
	work()
	workers.Wait()
	return listed
}

func (s *scanner) list(dir string) *folder {
	info, err := os.Lstat(dir)
	if old := s.folders[dir]; err == nil && old != nil && old.info != nil && os.SameFile(info, old.info) && info.ModTime().Equal(old.info.ModTime()) {
		return old
	}
	entries, failure := os.ReadDir(dir)
	switch err = errors.Join(err, failure); {
	case errors.Is(err, fs.ErrNotExist):
		return &folder{}
	case err != nil: // a command could make it readable, and then read whatever is in it
		return &folder{hidden: []string{dir}}
	}
	f := &folder{}
	if time.Since(info.ModTime()) > settleTime {
		f.info = info
	}
	hides := s.guard.Hides(dir)
	for _, entry := range entries {
		name := entry.Name()
		switch path := func() string { return dir + separator + name }; {
		case name == ".git":
			f.checkout = true
		case !hides(name):
			if entry.IsDir() && path() != s.skip {
				f.folders = append(f.folders, path())
			} else if entry.Type().IsRegular() && len(s.sniffed) < maxSniffed && mayBeKey(name) {
				f.suspect = append(f.suspect, path())
			}
		case entry.Type() != fs.ModeSymlink:
			f.hidden = append(f.hidden, path())
		case isFile(path()): // a link named .env is hidden wherever it leads
			f.hidden = append(f.hidden, existing(path()))
		}
	}
	return f
}

func mayBeKey(name string) bool {
	switch filepath.Ext(name) {
	case "", name, ".json", ".pem", ".asc", ".txt", ".priv", ".rsa":
		return true
	}
	return false
}

func startsAsKey(path string) bool {
	file, err := openAtOnce(path)
	if err != nil {
		return errors.Is(err, fs.ErrPermission) // as with a folder
	}
	defer file.Close()
	return holdsKey(file)
}
