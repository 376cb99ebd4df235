//go:build unix

package atomicfile

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestKeepsModeAndLink(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "run.sh"), filepath.Join(dir, "link")
	if err := errors.Join(Write(target, []byte("old"), 0o600), os.Chmod(target, 0o751), os.Symlink("run.sh", link), Write(link, []byte("new"), 0o600)); err != nil {
		t.Fatal(err)
	}
	info, _ := os.Stat(target)
	if data, _ := os.ReadFile(target); string(data) != "new" || info.Mode() != 0o751 {
		t.Errorf("got %q with mode %v", data, info.Mode())
	}
	if _, err := os.Readlink(link); err != nil {
		t.Errorf("the link was replaced: %v", err)
	}
}

func TestFailureChangesNothing(t *testing.T) {
	dir := t.TempDir()
	path, full := filepath.Join(dir, "f"), errors.New("disk full")
	if err := Write(path, []byte("old"), 0o666); err != nil {
		t.Fatal(err)
	}
	err := Stream(path, 0o666, func(w io.Writer) error { return errors.Join(fillWith([]byte("part"))(w), full) })
	entries, _ := os.ReadDir(dir)
	if data, _ := os.ReadFile(path); !errors.Is(err, full) || string(data) != "old" || len(entries) != 1 {
		t.Errorf("got %v, %q and %v", err, data, entries)
	}
	if err := Write(dir, nil, 0o666); err == nil || !strings.Contains(err.Error(), dir+": is a folder") {
		t.Errorf("writing over a folder: %v", err)
	}
}

func TestReaderNeverSeesAPart(t *testing.T) {
	const size = 256 << 10
	path := filepath.Join(t.TempDir(), "f")
	write := func(c byte) {
		if err := Write(path, bytes.Repeat([]byte{c}, size), 0o666); err != nil {
			t.Error(err)
		}
	}
	write(0)
	var writers sync.WaitGroup
	defer writers.Wait()
	for c := range byte(8) {
		writers.Go(func() { write(c) })
	}
	for range 50 {
		if data, err := os.ReadFile(path); err != nil || len(data) != size || bytes.Count(data, data[:1]) != size {
			t.Fatalf("read %d bytes of mixed content: %v", len(data), err)
		}
	}
}

func entryIn(t *testing.T, dir string) Entry {
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { root.Close() })
	return Entry{root, "f"}
}

func TestAFileHasNoNameWhileItIsWritten(t *testing.T) {
	dir := t.TempDir()
	file, _ := createUnnamed(entryIn(t, dir), "probe", 0o600)
	if file == nil {
		t.Skip("this file system has no unnamed files")
	}
	file.Close()
	for before := range 2 { // first a new file, then one that exists
		err := Stream(filepath.Join(dir, "f"), 0o666, func(io.Writer) error {
			if entries, _ := os.ReadDir(dir); len(entries) != before {
				t.Errorf("a kill would leave %v", entries)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestReplaceUndoesNoChangeMadeWithoutTheLock(t *testing.T) {
	entry := entryIn(t, t.TempDir())
	for _, c := range []struct {
		interruptions int
		want          string
		err           error
	}{{2, "++edit", nil}, {100, "++edit" + strings.Repeat("+", 10), errChanged}} {
		err := entry.Replace(0o666, func() (data []byte, err error) {
			old, _ := entry.Dir.ReadFile("f")
			if c.interruptions--; c.interruptions >= 0 {
				err = entry.Append(0o666, []byte("+"))
			}
			return append(old, "edit"...), err
		})
		if got, _ := entry.Dir.ReadFile("f"); string(got) != c.want || !errors.Is(err, c.err) {
			t.Errorf("got %q, %v; want %q, %v", got, err, c.want, c.err)
		}
	}
}

func TestLocksExcludeEachOtherInAnyOrder(t *testing.T) {
	dir := t.TempDir()
	a, b, upper := entryIn(t, dir), entryIn(t, dir), entryIn(t, dir)
	b.Name, upper.Name = "g", "F"
	var inside atomic.Int32
	var callers sync.WaitGroup
	for _, entries := range [][]Entry{{a}, {a, b}, {b, a}, {a, upper}, {upper}} {
		callers.Go(func() {
			for range 100 {
				err := Locked(func() error {
					defer inside.Add(-1)
					if inside.Add(1) != 1 {
						return errors.New("two callers have the lock")
					}
					_, err := os.ReadDir(dir) // takes long enough for another to come in
					return err
				}, entries...)
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	callers.Wait()
}
