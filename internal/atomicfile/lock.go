package atomicfile

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// maxLockWait is how long Locked waits. A change takes far less, so by then its process is stuck.
const maxLockWait = time.Minute

// Locked calls change while no other caller, in any process, has one of the entries. They need not exist.
func Locked(change func() error, entries ...Entry) error {
	for start := time.Now(); time.Since(start) < maxLockWait; time.Sleep(rand.N(2*time.Millisecond + time.Since(start)/100)) {
		if done, err := tryLocked(change, entries); done || err != nil {
			return err
		}
	}
	return fmt.Errorf("another run has been changing it for %s", maxLockWait)
}

// tryLocked takes all of the locks or none, so that two callers never wait for each other.
func tryLocked(change func() error, entries []Entry) (done bool, err error) {
	for i, e := range entries {
		if slices.ContainsFunc(entries[:i], func(held Entry) bool { return held.slot() == e.slot() && sameLocks(held.Dir, e.Dir) }) {
			continue
		}
		unlock, err := tryLock(e.Dir, e.slot())
		if unlock == nil {
			return false, err
		}
		defer unlock()
	}
	return true, change()
}

// slot numbers the entry's lock. Letter case does not count, since it does not on some file systems.
func (e Entry) slot() int64 {
	return int64(crc32.ChecksumIEEE([]byte(strings.ToLower(e.Name)))) % slots
}
