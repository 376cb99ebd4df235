package knowledge

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"praison/internal/dirtree"
	"praison/internal/document"
	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/store"
	"praison/internal/tools"
)

// format changes whenever the same files would give another index: its tables, its words or its passages.
const format = 1

const (
	// A kill loses at most so many passages, or the work of so long.
	commitPassages = 2000
	commitEvery    = 2 * time.Second
	// keptFor is how long an index that nobody searches stays on the disk.
	keptFor = 30 * 24 * time.Hour
)

// index is a run's hold on the index of some paths.
type index struct {
	store.Index
	run *tools.Run

	mu sync.Mutex
	// failed has the files that could not be read. That is not stored, since the cause may pass, so each run tries them once.
	failed map[string]store.File
}

// file is one that the paths lead to now.
type file struct {
	store.File
	guard *guard.Guard
	named bool // by itself, and not through a folder or a glob
}

// cachePath returns the file of the cache that a key stands for, in a folder of its own, and marks that as used.
func cachePath(run *tools.Run, key ...any) string {
	digest := store.DigestOf(fmt.Sprintf("%q", key))
	dir := filepath.Join(run.Indexes, fmt.Sprintf("v%d-%x", format, digest))
	if now := time.Now(); os.Chtimes(dir, now, now) != nil { // a new one, and so the time to make room
		others, _ := os.ReadDir(run.Indexes) // there may be none yet
		for _, other := range others {
			if info, err := other.Info(); err == nil && now.Sub(info.ModTime()) > keptFor {
				_ = os.RemoveAll(filepath.Join(run.Indexes, other.Name())) // the next new index tries again
			}
		}
	}
	return filepath.Join(dir, "index.db")
}

// openIndex lists the files, and returns the index for them. Runs share an index only if they have the same recipe's
// folder, the same paths in the same places and the same hidden folders, and so may read the very same files.
func openIndex(ctx context.Context, run *tools.Run, paths []tools.KnowledgePath) (x *index, files map[string]file, unread []string, err error) {
	policy := run.Guard.Policy
	key := []any{fmt.Sprint(document.Version), policy.RecipeDir, slices.Sorted(slices.Values(policy.OwnDirs))}
	files = map[string]file{}
	for _, path := range paths {
		found, err := locate(ctx, run.Guard, path)
		note(ctx, run.Guard, path, found)
		if errors.Is(err, errNoFiles) {
			unread = append(unread, path.Path+": "+errNoFiles.Error())
			continue
		} else if err != nil {
			return nil, nil, nil, err
		}
		root := found.guard.Policy.Workspace
		key = append(key, root, filepath.Clean(path.Path))
		unread = append(unread, found.unreadable...)
		for _, name := range found.names {
			f := file{store.File{Path: filepath.Join(root, name), Name: name}, found.guard, name == filepath.ToSlash(filepath.Clean(path.Path))}
			if stamp, settled := dirtree.Stamp(f.Path); settled {
				f.Stamp = stamp
			}
			f.named = f.named || files[f.Path].named
			files[f.Path] = f
		}
	}
	x, err = tools.State(run, fmt.Sprintf("index of %q", key), func() (*index, error) {
		return &index{Index: store.IndexAt(cachePath(run, key...)), run: run, failed: map[string]store.File{}}, nil
	})
	return x, files, unread, err
}

// update makes the index hold just these files as they are now, and returns what it lacks of them.
func (x *index) update(ctx context.Context, files map[string]file) (unread []string, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	env := x.run.Guard.Env
	if err := x.Scrub(ctx, env.SecretsDigest(), func(text string) bool { return env.Redact(text) != text }); err != nil {
		return nil, err
	}
	held, err := x.Files(ctx)
	if changed, gone := x.differences(files, held); err == nil && (changed != nil || gone != nil) {
		err = x.Alone(ctx, func() (err error) {
			if held, err = x.Files(ctx); err != nil { // another process may have done the work meanwhile
				return err
			}
			changed, gone := x.differences(files, held)
			if err := x.Remove(ctx, gone); err != nil {
				return err
			}
			if err := x.add(ctx, changed, held); err != nil {
				return err
			}
			held, err = x.Files(ctx)
			return err
		})
	}
	for path, f := range files {
		known, ok := held[path]
		if !ok {
			known = x.failed[path]
		}
		if known.Unread != "" && (f.named || known.Unread != noDocument) {
			unread = append(unread, f.Name+": "+known.Unread)
		}
	}
	return unread, err
}

func (x *index) differences(files map[string]file, held map[string]store.File) (changed []file, gone []string) {
	for path, f := range files {
		known, ok := held[path]
		if !ok {
			known = x.failed[path]
		}
		if f.Stamp == "" || f.Stamp != known.Stamp {
			changed = append(changed, f)
		}
	}
	for path := range held {
		if _, ok := files[path]; !ok {
			gone = append(gone, path)
		}
	}
	return changed, gone
}

// add reads files on every core, and stores them as it goes.
func (x *index) add(ctx context.Context, files []file, held map[string]store.File) error {
	var mu sync.Mutex
	var pending []store.File
	count, since := 0, time.Now()
	commit := func() error {
		err := x.Put(ctx, pending, x.run.Guard.Env.SecretsDigest())
		pending, count, since = nil, 0, time.Now()
		return err
	}
	group, reading := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range files {
		group.Go(func() error {
			read, err := x.read(reading, f, held[f.Path].Digest)
			if reading.Err() != nil {
				return context.Cause(reading)
			}
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				read.Unread = withoutName(err, f.Name)
				x.failed[f.Path] = read
				return x.Remove(ctx, []string{f.Path})
			}
			pending = append(pending, read)
			count = count + len(read.Passages)
			if count < commitPassages && time.Since(since) < commitEvery {
				return nil
			}
			return commit()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return commit()
}

// noDocument is why a program, a photo or a private key has no passages. That is worth saying only of a file that was asked for by name.
const noDocument = "it is no text or document that may be read"

// read returns a file with its passages, or without them if it still has the known digest.
func (x *index) read(ctx context.Context, f file, known string) (store.File, error) {
	if ctx.Err() != nil {
		return f.File, ctx.Err()
	}
	opened, err := f.guard.Open("./" + f.Name)
	if fault.StatusOf(err) == fault.Denied {
		f.Unread = noDocument
		return f.File, nil
	} else if err != nil {
		return f.File, err
	}
	defer opened.Close()
	if info, err := opened.Stat(); err == nil && info.Size() > document.MaxSize {
		return f.File, fmt.Errorf("it is larger than the limit of %d MiB", document.MaxSize>>20)
	}
	data, err := io.ReadAll(io.LimitReader(opened, document.MaxSize+1))
	if err != nil {
		return f.File, guard.PathError(f.Name, err)
	}
	if f.Digest = fmt.Sprintf("%x", sha256.Sum256(data)); f.Digest == known {
		return f.File, nil
	}
	doc, err := x.run.Documents.Read(ctx, f.Name, data)
	if errors.Is(err, document.ErrBinary) {
		f.Unread = noDocument
		return f.File, nil
	}
	f.Unread, f.Passages = doc.Unread(), passages(f.Name, doc, x.run.Guard.Env.Conceal)
	return f.File, err
}

// withoutName returns an error's text without the file's name at its start.
func withoutName(err error, name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(err.Error(), "./"), name+": ")
}
