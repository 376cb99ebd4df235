package changes

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"praison/internal/guard/sandbox"

	"praison/internal/dirtree"
)

// maxSummed is the size of the largest file that is read only to tell later whether it has changed.
// A larger one is known by its size and time.
const maxSummed = 64 << 20

// kind is what stands at a path.
type kind string

const (
	nothing kind = ""
	file    kind = "file"
	folder  kind = "folder"
	link    kind = "link"
	special kind = "special" // a pipe or a socket, which holds no data
)

// state is a path at one moment. A file's content is at At, in the Trash or, with InPlace, still at the start of the file.
// With none of these it was not kept.
type state struct {
	Kind   kind        `json:"kind,omitempty"`
	Mode   fs.FileMode `json:"mode,omitempty"`
	Size   int64       `json:"size,omitempty"`
	Time   int64       `json:"time,omitempty"` // of the last write, in nanoseconds
	Target name        `json:"target,omitempty"`
	Sum    string      `json:"sum,omitempty"`
	Owner  [2]int      `json:"owner,omitzero"` // user and group

	At      *int64 `json:"at,omitempty"`
	Trash   name   `json:"trash,omitempty"` // a path in the run's folder
	InPlace bool   `json:"in_place,omitempty"`
}

func (s state) unkept() bool { return s.Kind == file && s.At == nil && s.Trash == "" && !s.InPlace }

// sameContent reports whether two states are known to differ in no more than their modes.
func (s state) sameContent(other state) bool {
	if s.Kind != other.Kind || s.Size != other.Size || s.Target != other.Target {
		return false
	}
	if s.Sum != "" && other.Sum != "" {
		return s.Sum == other.Sum
	}
	return s.InPlace || s.Time == other.Time
}

func (s state) same(other state) bool { return s.Mode == other.Mode && s.sameContent(other) }

// look returns a path's state, without a sum. What lies behind a link to a folder is not at the path.
func look(path string) (state, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) || err == nil && !direct(filepath.Dir(path)) {
		return state{}, nil
	}
	if err != nil {
		return state{}, err
	}
	mode := info.Mode() & (fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky)
	switch info.Mode().Type() {
	case 0:
		return state{Kind: file, Mode: mode, Size: info.Size(), Time: info.ModTime().UnixNano(), Owner: owner(info)}, nil
	case fs.ModeDir:
		return state{Kind: folder, Mode: mode}, nil
	case fs.ModeSymlink:
		target, err := os.Readlink(path)
		return state{Kind: link, Target: name(target)}, err
	}
	return state{Kind: special}, nil
}

// direct reports whether a path exists and passes through no link.
func direct(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	return err == nil && resolved == path
}

// summed returns the state of the file at path with its sum, if it can be read.
func summed(path string, s state) state {
	if s.Kind != file || s.Sum != "" {
		return s
	}
	if source, err := dirtree.OpenDirect(path); err == nil {
		defer source.Close()
		s.Sum, _ = copySum(io.Discard, source, path, s.Size) // without a sum, its time tells
	}
	return s
}

// copySum copies the size bytes of the file at path, and returns their sum.
func copySum(to io.Writer, from io.Reader, path string, size int64) (string, error) {
	hash := sha256.New()
	if isIndex(path) {
		// Even `git status` writes the index anew, so only what is staged counts.
		index := make([]byte, size)
		if _, err := io.ReadFull(from, index); err != nil {
			return "", err
		}
		for _, staged := range sandbox.ParseIndex(index, sandbox.IDSize(filepath.Dir(path))) {
			hash.Write([]byte(staged.Path + "\x00" + staged.Content))
		}
		_, err := to.Write(index)
		return hex.EncodeToString(hash.Sum(nil)), err
	}
	if _, err := io.CopyN(io.MultiWriter(to, hash), from, size); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// still reports whether the path, which is in the state now, is as it was.
func still(path string, was, now state) bool {
	if was.Sum != "" && isIndex(path) {
		return was.Sum == summed(path, now).Sum
	}
	if was.Sum != "" && was.Size == now.Size {
		now = summed(path, now)
	}
	return was.same(now)
}

// store copies the first s.Size bytes of the file at path into the data file.
func (l *Log) store(path string, s state) (state, error) {
	source, err := dirtree.OpenDirect(path)
	if err != nil {
		return s, err
	}
	defer source.Close()
	at, err := l.data.Seek(0, io.SeekEnd)
	if err != nil {
		return s, err
	}
	if s.Sum, err = copySum(l.data, source, path, s.Size); err != nil {
		return s, errors.Join(err, l.data.Truncate(at))
	}
	s.At, s.Trash, s.InPlace = &at, "", false
	return s, nil
}

// fits reports whether the data file stays within the limit with size bytes more.
func (l *Log) fits(size int64) bool {
	used, err := l.data.Seek(0, io.SeekEnd)
	return err == nil && used+size <= l.limit
}

// copyOut writes a file's content as it was in a state. What the log does not hold comes from the path itself.
func (l *Log) copyOut(to io.Writer, path string, s state) error {
	var from io.Reader
	if s.At != nil {
		from = io.NewSectionReader(l.data, *s.At, s.Size)
	} else {
		open := dirtree.OpenDirect
		if s.Trash != "" {
			open, path = os.Open, filepath.Join(l.dir, string(s.Trash))
		}
		source, err := open(path)
		if err != nil {
			return err
		}
		defer source.Close()
		from = source
	}
	_, err := io.CopyN(to, from, s.Size)
	return err
}
