package reuse

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

func opened(t *testing.T, dir string, blocks int64) *Store {
	t.Helper()
	s := At(dir, blocks*block)
	if err := s.Open(); err != nil {
		t.Fatal(err)
	}
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

func TestDamageIsAMiss(t *testing.T) {
	s, name, other := opened(t, t.TempDir(), 100), digest("a"), digest("b")
	must(t, s.write(name, "the reply"))
	must(t, s.write(other, "another reply"))
	whole, _ := os.ReadFile(s.path(name))
	misplaced, _ := os.ReadFile(s.path(other))
	damaged := [][]byte{misplaced}
	for i := range whole {
		flipped := []byte(string(whole))
		flipped[i] ^= 1
		damaged = append(damaged, whole[:i], flipped)
	}
	var got string
	for _, data := range damaged {
		if must(t, os.WriteFile(s.path(name), data, 0o600)); s.read(name, &got) {
			t.Errorf("%q was read", data)
		}
	}
	if must(t, s.write(name, "again")); !s.read(name, &got) || got != "again" {
		t.Errorf("the entry that replaced a damaged one is %q", got)
	}
}

func TestLeastRecentlyUsedGoesFirst(t *testing.T) {
	s := opened(t, t.TempDir(), 20)
	for i := range 50 {
		name := digest(strconv.Itoa(i))
		must(t, s.write(name, i))
		must(t, os.Chtimes(s.path(name), time.Time{}, time.Unix(int64(1000+i), 0)))
		s.touch(digest("0"))
		if i == 30 {
			must(t, os.Remove(filepath.Join(s.dir, "size")))
		}
		if files, _ := filepath.Glob(filepath.Join(s.dir, "*", "*")); len(files) > 20 {
			t.Fatalf("there are %d entries after %d", len(files), i+1)
		}
	}
	for i, want := range map[int]bool{0: true, 1: false, 25: false, 35: true, 49: true} {
		if s.read(digest(strconv.Itoa(i)), new(int)) != want {
			t.Errorf("entry %d is kept: %t", i, !want)
		}
	}
}

func TestStoresShareAFolder(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	for writer := range 4 {
		s := opened(t, dir, 30)
		writers.Go(func() {
			for i := range 60 {
				n := strconv.Itoa((i + writer) % 25)
				want, got := strings.Repeat(n, 3000), ""
				if must(t, s.write(digest(n), want)); s.read(digest(n), &got) && got != want {
					t.Errorf("entry %s holds another text", n)
				}
			}
		})
	}
	writers.Wait()
}
