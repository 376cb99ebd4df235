package dirtree

import (
	"fmt"
	"os"
)

// Stamp returns what the system knows of a regular file without reading it, or "" for anything else.
// A program can set these times back, so no stamp is settled enough to stand for the content.
func Stamp(path string) (stamp string, settled bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	return fmt.Sprintf("%x-%x", info.Size(), info.ModTime().UnixNano()), false
}
