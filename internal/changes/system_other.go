//go:build !linux

package changes

import (
	"io/fs"
)

// owner leaves a restored file to whoever restores it.
func owner(fs.FileInfo) [2]int { return [2]int{-1, -1} }
