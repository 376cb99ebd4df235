//go:build !linux

package atomicfile

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// slots is how many lock files all names share, so that they do not pile up.
const slots = 64

// tryLock locks the file in the user's temporary folder that stands for a slot. It returns nil if another has the lock.
func tryLock(_ *os.Root, slot int64) (unlock func(), err error) {
	lock := flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("praison-%d-%d.lock", os.Getuid(), slot)))
	if locked, err := lock.TryLock(); !locked {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// sameLocks reports whether a slot is one lock in both folders.
func sameLocks(_, _ *os.Root) bool { return true }
