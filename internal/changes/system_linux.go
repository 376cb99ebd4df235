package changes

import (
	"io/fs"
	"syscall"
)

func owner(info fs.FileInfo) [2]int {
	stat := info.Sys().(*syscall.Stat_t)
	return [2]int{int(stat.Uid), int(stat.Gid)}
}
