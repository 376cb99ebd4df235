package touch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"

	"praison/internal/dirtree"
	"praison/internal/document"
	"praison/internal/guard"
	"praison/internal/tools/builtin/files"
)

const (
	// lookers is how many files are looked at together, which hides the waits of a cold or remote disk.
	lookers = 8
	// maxRemembered is how many hashes are kept for the rows that read the same files.
	maxRemembered = 100_000
)

// Disk looks at files as a row's tools would find them. It is safe for concurrent use.
type Disk struct {
	roots     map[string]*guard.Guard
	documents *document.Reader

	mu     sync.Mutex
	hashes map[string]string // by absolute path and settled stamp
}

// NewDisk returns the disk that has some folders, each under its Touch.Root. The guards have no watcher.
func NewDisk(roots map[string]*guard.Guard, documents *document.Reader) *Disk {
	return &Disk{roots: roots, documents: documents, hashes: map[string]string{}}
}

// Look returns what each probe finds now. It answers nothing for a tool.
func (d *Disk) Look(ctx context.Context, probes []Probe) ([]Touch, error) {
	found := make([]Touch, len(probes))
	var group errgroup.Group
	for first := range min(lookers, len(probes)) {
		group.Go(func() error {
			for i := first; i < len(probes) && ctx.Err() == nil; i += lookers {
				switch p := probes[i]; {
				case d.roots[p.Root] == nil || p.Kind == Called:
				case p.Kind == Variable:
					found[i] = d.variable(p.Root, p.Name)
				case p.Kind == Searched:
					found[i], _ = d.search(ctx, p) // the touch has the error as its result
				default:
					found[i] = d.file(p)
				}
			}
			return context.Cause(ctx)
		})
	}
	return found, group.Wait()
}

// file returns the state of a file, with only a Hash and a Stamp.
func (d *Disk) file(p Probe) Touch {
	g := d.roots[p.Root]
	abs := filepath.Join(g.Policy.Workspace, p.Name)
	if !filepath.IsLocal(p.Name) {
		var err error
		if abs, err = g.Resolve(p.Name, false); err != nil {
			return Touch{Hash: unreadable}
		}
	}
	stamp, settled := dirtree.Stamp(abs)
	if stamp == "" {
		if info, err := os.Stat(abs); errors.Is(err, fs.ErrNotExist) {
			return Touch{Hash: Missing}
		} else if err == nil && info.IsDir() {
			return Touch{Hash: folder}
		}
		return Touch{Hash: unreadable}
	}
	if p.Database {
		// Opening the log can change its inode, so that part of its stamp is left out.
		if log, err := os.Stat(resolved(abs) + "-wal"); err == nil && log.Size() > 0 {
			stamp += fmt.Sprintf("-%x-%x", log.Size(), log.ModTime().UnixNano())
		}
	}
	if p.Database || p.StampOnly || p.Kind == Exists || stamp == p.Stamp {
		return Touch{Stamp: stamp}
	}
	if !settled {
		return Touch{Hash: hashOf(g, p.Name)}
	}
	d.mu.Lock()
	hash := d.hashes[abs+stamp]
	d.mu.Unlock()
	if hash == "" {
		hash = hashOf(g, p.Name)
		d.mu.Lock()
		if len(d.hashes) == maxRemembered {
			clear(d.hashes)
		}
		d.hashes[abs+stamp] = hash
		d.mu.Unlock()
	}
	return Touch{Hash: hash, Stamp: stamp}
}

func resolved(abs string) string {
	if target, err := filepath.EvalSymlinks(abs); err == nil {
		return target
	}
	return abs
}

func hashOf(g *guard.Guard, name string) string {
	abs, err := g.Resolve(filepath.Join(g.Policy.Workspace, name), false)
	if err != nil {
		return unreadable
	}
	// Guard.Open would take several times as long, to keep from a model bytes that none gets here.
	file, err := os.OpenFile(abs, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return unreadable
	}
	defer file.Close()
	hash := sha256.New()
	info, err := file.Stat()
	if err != nil {
		return unreadable
	}
	if _, err := io.CopyN(hash, file, info.Size()); err != nil { // the limit also keeps the buffer small
		return unreadable
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// search returns what a search finds. One that fails finds its error, under its own folder.
func (d *Disk) search(ctx context.Context, p Probe) (Touch, error) {
	found, err := files.Survey(ctx, d.roots[p.Root], d.documents, p.Search)
	if err != nil {
		found = map[string]string{filepath.ToSlash(filepath.Clean(p.Search.Dir)): err.Error()}
	} else if p.Search.Kind == guard.Sources {
		for path := range found {
			found[path] = d.file(Probe{Kind: Read, Root: p.Root, Name: path}).Hash
		}
	}
	var t Touch
	t.SetFound(found)
	return t, err
}
