package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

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
