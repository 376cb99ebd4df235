package atomicfile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/sys/windows"
)

func keepOwner(*os.File, fs.FileInfo) {}

// hasOtherNames reports whether a file is a hard link, or may be one.
func hasOtherNames(file *os.File, _ fs.FileInfo) bool {
	var info windows.ByHandleFileInformation
	return windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info) != nil || info.NumberOfLinks > 1
}

func rename(from, to Entry) error {
	source, err := windows.UTF16PtrFromString(filepath.Join(from.Dir.Name(), from.Name))
	if err != nil {
		return err
	}
	target, err := windows.UTF16PtrFromString(filepath.Join(to.Dir.Name(), to.Name))
	if err != nil {
		return err
	}
	return windows.MoveFileEx(source, target, 0)
}

func crossesDevices(err error) bool { return errors.Is(err, windows.ERROR_NOT_SAME_DEVICE) }

// tryLock locks a temporary file that stands for the folder, since a folder takes no lock. It returns nil if another has the lock.
func tryLock(dir *os.Root) (unlock func(), err error) {
	id := sha256.Sum256([]byte(strings.ToLower(filepath.Clean(dir.Name()))))
	lock := flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("praison-%x.lock", id[:8])))
	if locked, err := lock.TryLock(); !locked {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}
