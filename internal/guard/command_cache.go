package guard

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"praison/internal/dirtree"
)

// The bounds of the build caches: one that outgrows its size starts again, and the least recently used make room.
const (
	maxCacheBytes = 2e9
	maxCaches     = 8
)

// maxCopied is the size up to which a cached file is copied, since programs rewrite their small index files in place.
// A larger one is linked to.
const maxCopied = 4 << 10

// buildCache is the $XDG_CACHE_HOME that a workspace keeps from run to run. Without it commands are only slower,
// so its failures are not errors.
type buildCache struct {
	dir string // holds the lock and the files; empty if there is to be none

	mu      sync.Mutex
	files   string // resolved, once the cache is open
	lock    *flock.Flock
	written bool
	copies  map[string]bool
}

func newBuildCache(all, workspace string) *buildCache {
	if all == "" {
		return &buildCache{}
	}
	return &buildCache{dir: filepath.Join(all, fmt.Sprintf("%.12x", sha256.Sum256([]byte(workspace)))), copies: map[string]bool{}}
}

// open returns the folder of the cache's files, or "" if there is none. Only a command that may write it makes one.
func (c *buildCache) open(write bool) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if files := filepath.Join(c.dir, "files"); c.dir != "" && c.files == "" {
		if write {
			_ = os.MkdirAll(files, 0o700)
		}
		if existing(files) != "" {
			c.lock = cacheLock(c.dir)
			if c.lock.RLock() == nil {
				c.files = existing(files)
				_ = os.Chtimes(c.dir, time.Time{}, time.Now())
			}
		}
	}
	c.written = c.written || write
	return c.files
}

func cacheLock(dir string) *flock.Flock { return flock.New(filepath.Join(dir, "lock")) }

// copyTo gives a command a cache that starts as the kept one, and whose changes stay its own. It does so once for a folder.
func (c *buildCache) copyTo(dir string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.copies[dir] {
		return
	}
	c.copies[dir] = true
	// A command may have made the folder before there was a kept cache, and have put links in it.
	home, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return
	}
	defer home.Close()
	c.copyFolder(c.files, home, filepath.Base(dir))
}

func (c *buildCache) copyFolder(from string, parent *os.Root, name string) {
	entries, _ := os.ReadDir(from)
	if len(entries) == 0 || parent.Mkdir(name, 0o700) != nil {
		return
	}
	to, err := parent.OpenRoot(name)
	if err != nil {
		return
	}
	defer to.Close()
	for _, entry := range entries {
		path := filepath.Join(from, entry.Name())
		switch info, err := entry.Info(); {
		case err != nil:
		case info.IsDir():
			c.copyFolder(path, to, entry.Name())
		case !info.Mode().IsRegular():
		case info.Size() > maxCopied:
			_ = to.Symlink(path, entry.Name())
		default:
			if content, err := readCached(path); err == nil && to.WriteFile(entry.Name(), content, info.Mode().Perm()) != nil {
				_ = to.Remove(entry.Name())
			}
		}
	}
}

// readCached reads a small file, unless a command of another run has just put a link on the way to it.
func readCached(path string) ([]byte, error) {
	file, err := dirtree.OpenDirect(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxCopied))
}

// close brings the caches back within their bounds, if this run may have added to them.
func (c *buildCache) close() error {
	if c.lock == nil {
		return nil
	}
	err := c.lock.Close()
	if !c.written {
		return err
	}
	if size := treeSize(c.dir); size == 0 || size > maxCacheBytes {
		err = errors.Join(err, removeCache(c.dir))
	}
	var caches []fs.FileInfo
	entries, _ := os.ReadDir(filepath.Dir(c.dir))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			caches = append(caches, info)
		}
	}
	slices.SortFunc(caches, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range caches[min(len(caches), maxCaches):] {
		err = errors.Join(err, removeCache(filepath.Join(filepath.Dir(c.dir), old.Name())))
	}
	return err
}

// removeCache leaves a cache that another run is using.
func removeCache(dir string) error {
	lock := cacheLock(dir)
	defer lock.Close()
	if free, _ := lock.TryLock(); !free {
		return nil
	}
	return dirtree.Remove(dir)
}

func treeSize(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return nil
	})
	return size
}
