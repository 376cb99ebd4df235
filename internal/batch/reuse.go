package batch

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"praison/internal/reuse"
	"praison/internal/runner"
)

// numbered has the rows under a context number their identical requests together.
func (b *Batch) numbered(ctx context.Context) context.Context {
	keys := sync.OnceValue(b.rowKeys)
	present := func(row string) bool {
		var id key
		return b.source.path == "" || id.UnmarshalText([]byte(row)) != nil || keys()[id] // a stream may still bring any row
	}
	return reuse.WithNumbers(ctx, reuse.NewNumbers(b.app.Runs().Path(b.run.id), present))
}

// rowKeys waits until all rows are read.
func (b *Batch) rowKeys() map[key]bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for !b.summary.Rows.Counted {
		b.changed.Wait()
	}
	keys := map[key]bool{}
	for _, s := range b.slots {
		var e entry
		_ = b.spool.Decode(s.entry, &e) // the writer reports a spool that cannot be read
		keys[e.Key] = true
	}
	return keys
}

// replies returns the reply cache, or nil if the recipe does not use it.
func (b *Batch) replies() *reuse.Store {
	if len(runner.ReuseAges(b.recipe, b.app.Settings.Reuse)) == 0 || b.app.Replies.Open() != nil { // the engine reports that
		return nil
	}
	return b.app.Replies
}

// wroteOut is the fact that this batch wrote a file's present content. It names no folder, so it holds on any machine.
func (b *Batch) wroteOut(content io.Reader) ([]string, error) {
	sum := sha256.New()
	_, err := io.Copy(sum, content)
	return []string{"out", b.recipe.Name, filepath.Base(b.Each), fmt.Sprint(b.Shard), string(sum.Sum(nil))}, err
}

// noteOut tells the cache what the --out file holds, for a machine that has both and no journal.
// It reads the batch's own copy, which nobody else can have edited.
func (b *Batch) noteOut() {
	store, out := b.replies(), b.run.out
	if store == nil || out == nil || out.copy == nil {
		return
	}
	file, err := os.Open(out.copy.Name())
	if err == nil {
		defer file.Close()
		var fact []string
		if fact, err = b.wroteOut(io.LimitReader(file, out.size)); err == nil {
			err = store.Put(true, fact...)
		}
	}
	if err != nil {
		b.app.User.Notify("another machine will refuse to overwrite " + b.Out + ", since the reply cache cannot be written: " + err.Error())
	}
}

// notedOut reports whether a file is, to the byte, one that this batch told the cache of.
func (b *Batch) notedOut(abs string) bool {
	file, err := os.Open(abs)
	if err != nil {
		return false
	}
	defer file.Close()
	if store := b.replies(); store != nil {
		fact, err := b.wroteOut(file)
		return err == nil && store.Get(new(bool), fact...)
	}
	return false
}
