// Package reuse is the reply cache: a model that wraps another, and answers a request that was answered before.
// Its folder can be shared by processes and carried between machines, and damage to it costs only misses.
package reuse

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"praison/internal/atomicfile"
	"praison/internal/guard"
	"praison/internal/journal"
)

// version is the format of entries. One of another format is a miss.
const version = "1"

// block is what the smallest file takes on disk, in bytes. Sizes are counted in these.
const block = 4096

// Store is a folder of entries, one to a file, so that no reader waits and a start costs the same at any size.
type Store struct {
	parent, dir string
	maxBlocks   int64

	// Open checks the folder and makes it. It comes before any other use.
	Open func() error
}

// At returns the store within an absolute folder, and opens nothing.
func At(parent string, maxBytes int64) *Store {
	s := &Store{parent: parent, dir: filepath.Join(parent, guard.RepliesFolder), maxBlocks: maxBytes / block}
	s.Open = sync.OnceValue(s.open)
	return s
}

// Dir is the folder that tools must not reach.
func (s *Store) Dir() string { return s.dir }

func digest(values ...string) string {
	sum := sha256.New()
	for _, value := range values {
		part := sha256.Sum256([]byte(value))
		sum.Write(part[:])
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func (s *Store) path(name string) string { return filepath.Join(s.dir, name[:2], name[2:]) }

// header is an entry's first line. It holds only for these bytes under this name.
func header(name string, body []byte) string { return version + " " + digest(name, string(body)) }

// read reports whether there is a whole entry of that name.
func (s *Store) read(name string, into any) bool {
	data, _ := os.ReadFile(s.path(name))
	first, body, whole := bytes.Cut(data, []byte("\n"))
	return whole && string(first) == header(name, body) && json.Unmarshal(body, into) == nil
}

// touch marks an entry as just used. In a folder that cannot be written nothing is dropped either.
func (s *Store) touch(name string) { _ = os.Chtimes(s.path(name), time.Time{}, time.Now()) }

func (s *Store) remove(name string) error {
	if err := os.Remove(s.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (s *Store) write(name string, value any) error {
	path, body := s.path(name), journal.Marshal(value)
	data := append([]byte(header(name, body)+"\n"), body...)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// Counted first, so that a kill leaves the count too high, which only brings the next trim forward.
	if err := s.count(blocks(int64(len(data)))); err != nil {
		return err
	}
	// A new entry needs no temporary file: until it is whole, its header makes it the miss that it was before.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return atomicfile.Write(path, data, 0o600)
	} else if err != nil {
		return err
	}
	_, err = file.Write(data)
	return cmp.Or(err, file.Close())
}

func blocks(size int64) int64 { return max(1, (size+block-1)/block) }

// count makes room for more blocks. The length of the file named size is the number of blocks in use,
// since any number of processes can append to it without a lock.
func (s *Store) count(more int64) error {
	size, err := os.OpenFile(filepath.Join(s.dir, "size"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer size.Close()
	info, err := size.Stat()
	if err == nil && (info.Size() == 0 || info.Size()+more > s.maxBlocks) {
		err = s.trim(size.Name(), info.Size(), more)
	}
	if err == nil {
		_, err = size.Write(make([]byte, more))
	}
	return err
}

// trim drops the least recently used entries until a tenth of the limit is free, and corrects the count.
func (s *Store) trim(size string, counted, more int64) error {
	lock := flock.New(filepath.Join(s.dir, "lock"))
	defer lock.Close()
	if locked, err := lock.TryLock(); !locked {
		return err // another is at it
	}
	type file struct {
		path         string
		used, blocks int64
	}
	var files []file
	var total int64
	err := filepath.WalkDir(s.dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Dir(path) == s.dir {
			return err
		}
		if info, err := entry.Info(); err == nil { // else another process has dropped it
			files, total = append(files, file{path, info.ModTime().UnixNano(), blocks(info.Size())}), total+blocks(info.Size())
		}
		return nil
	})
	slices.SortFunc(files, func(a, b file) int { return cmp.Compare(a.used, b.used) })
	for ; len(files) > 0 && total+more > s.maxBlocks-s.maxBlocks/10; files = files[1:] {
		if removed := os.Remove(files[0].path); !errors.Is(removed, fs.ErrNotExist) {
			err = cmp.Or(err, removed)
		}
		total -= files[0].blocks
	}
	if now, err := os.Stat(size); err == nil {
		total += max(0, now.Size()-counted) // what others have written meanwhile
	}
	return errors.Join(err, os.Truncate(size, total))
}

// Put keeps a value under a key, for as long as a reply.
func (s *Store) Put(value any, key ...string) error { return s.write(digest(key...), value) }

// Get reads what Put kept, and reports whether it is still there.
func (s *Store) Get(into any, key ...string) bool {
	name := digest(key...)
	if !s.read(name, into) {
		return false
	}
	s.touch(name)
	return true
}
