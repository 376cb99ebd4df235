package sandbox

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// The layout of versions 2 to 4 of gitformat-index(5). An entry has its file's times and mode, its object's id,
// 16 bits of flags, perhaps 16 more, and its path.
const (
	indexHeader   = 12
	entryTimes    = 40
	extendedFlag  = 0x40 // in the first byte of the flags: there are 16 more
	skipFlag      = 0x40 // in the first byte of those
	prefixVersion = 4    // a path is given by how it differs from the one before, and entries are not padded
)

// Staged is an entry of Git's index.
type Staged struct {
	Path    string
	Content string // its mode and its object's id

	start, name, end, next int // where it begins, where its path begins and ends, and where the next one begins
}

// ParseIndex returns the entries of an index, as far as it is whole.
func ParseIndex(index []byte, idSize int) (all []Staged) {
	if len(index) < indexHeader {
		return nil
	}
	previous := Staged{next: indexHeader}
	for range binary.BigEndian.Uint32(index[8:]) {
		s := Staged{start: previous.next, name: previous.next + entryTimes + idSize + 2}
		if len(index) < s.name+2 {
			break
		}
		if index[s.name-2]&extendedFlag != 0 {
			s.name += 2
		}
		at, shared := s.name, 0
		if index[7] == prefixVersion {
			drop := -1
			for more := true; more && at < len(index) && drop <= len(previous.Path); at++ {
				drop, more = (drop+1)<<7|int(index[at]&0x7f), index[at]&0x80 != 0
			}
			shared = len(previous.Path) - drop
		}
		own, _, ended := bytes.Cut(index[at:], []byte{0})
		s.end = at + len(own) + 1
		if s.next = s.end + padding(index, s.end-s.start); !ended || shared < 0 || shared > len(previous.Path) || s.next > len(index) {
			break
		}
		s.Path = previous.Path[:shared] + string(own)
		s.Content = string(index[s.start+24:s.start+28]) + string(index[s.start+entryTimes:][:idSize])
		all, previous = append(all, s), s
	}
	return all
}

func padding(index []byte, size int) int {
	if index[7] == prefixVersion {
		return 0
	}
	return -size & 7
}

// skipWorktree returns an index in which Git is told, or no longer told, to leave the named files and folders alone,
// and the paths for which that is a change.
func skipWorktree(index []byte, idSize int, names []string, skip bool) (result []byte, changed []string) {
	done := 0
	for _, s := range ParseIndex(index, idSize) {
		flags := s.start + entryTimes + idSize
		var more [2]byte
		copy(more[:], index[flags+2:s.name])
		if (more[0]&skipFlag != 0) == skip || !WithinAny(names, s.Path) {
			continue
		}
		entry := slices.Clone(index[s.start : flags+2])
		entry[len(entry)-2] &^= extendedFlag
		if more[0] ^= skipFlag; more != [2]byte{} {
			entry[len(entry)-2] |= extendedFlag
			entry = append(entry, more[:]...)
		}
		entry = append(entry, index[s.name:s.end]...)
		result = append(append(append(result, index[done:s.start]...), entry...), make([]byte, padding(index, len(entry)))...)
		done, changed = s.next, append(changed, s.Path)
	}
	if changed == nil || len(index)-done < idSize {
		return index, nil
	}
	result = append(result, index[done:len(index)-idSize]...)
	result[7] = max(result[7], 3) // version 2 has no more flags
	sum := sha1.New()
	if idSize == sha256.Size {
		sum = sha256.New()
	}
	sum.Write(result)
	return sum.Sum(result), changed
}
