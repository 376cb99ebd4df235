package changes

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"

	"praison/internal/dirtree"
	"praison/internal/fault"
	"praison/internal/guard/sandbox"
)

// maxPatched is the size of the largest file in a patch, which is made in memory.
const maxPatched = 128 << 20

// PatchOptions say what a patch may show.
type PatchOptions struct {
	// Hidden reports whether a file may not be shown, by its absolute path and its content before or after the run.
	Hidden   func(path string, content []byte) bool
	NoBinary bool // a binary file is only named, so the patch is for reading and cannot be applied
}

// Patch returns the run's changes as `git apply` takes them, with paths from the top of the checkout, and the hidden files
// that it left out. It has no file that Git ignores.
func (l *Log) Patch(options PatchOptions) (patch []byte, hidden []string, err error) {
	if !l.Exists() {
		return nil, nil, nil
	}
	var out bytes.Buffer
	err = l.with(func() error {
		idSize := sha1.Size
		if repo, ok := sandbox.FindRepository(string(l.Top)); ok {
			idSize = sandbox.IDSize(repo.Dir)
		}
		for _, e := range l.settled() {
			f, ok := l.file(e)
			if !ok || f.Ignored {
				continue
			}
			before, after, err := l.sides(e)
			if err != nil {
				return fault.New(fault.Failed, "there is no patch, because of %s: %w", f.Path, err)
			}
			path := string(e.Path)
			if options.Hidden(path, before.content) || options.Hidden(path, after.content) {
				hidden = append(hidden, f.Path)
				continue
			}
			rel, _ := dirtree.Below(string(l.Top), path)
			p := filePatch{&out, filepath.ToSlash(rel), idSize, options.NoBinary}
			if before.mode != "" && after.mode != "" && (before.mode == linkMode) != (after.mode == linkMode) {
				p.write(before, side{})
				before = side{}
			}
			p.write(before, after)
		}
		return nil
	})
	return out.Bytes(), hidden, err
}

// side is a file as Git knows it. It has no mode if there is no file.
type side struct {
	mode    string
	content []byte
}

const linkMode = "120000"

func (l *Log) sides(e entry) (before, after side, err error) {
	path := string(e.Path)
	if e.After == nil {
		return before, after, errors.New("the run closed its folder, or was killed while it wrote it")
	}
	if e.Before.InPlace || e.After.unkept() { // the log does not hold both sides
		if now, err := look(path); err != nil || !still(path, *e.After, now) {
			return before, after, errors.New("it was changed since the run wrote it")
		}
	}
	if before, err = l.side(path, e.Before); err == nil {
		after, err = l.side(path, *e.After)
	}
	return before, after, err
}

func (l *Log) side(path string, s state) (side, error) {
	switch {
	case s.Kind == link:
		return side{linkMode, []byte(filepath.ToSlash(string(s.Target)))}, nil
	case s.Kind != file:
		return side{}, nil
	case s.Size > maxPatched:
		return side{}, fmt.Errorf("it is over the limit of %d MiB", maxPatched>>20)
	}
	mode, content := "100644", bytes.NewBuffer(make([]byte, 0, s.Size+bytes.MinRead))
	if s.Mode&0o100 != 0 {
		mode = "100755"
	}
	err := l.copyOut(content, path, s)
	return side{mode, content.Bytes()}, err
}

// filePatch writes the part of a patch that is about one path.
type filePatch struct {
	*bytes.Buffer
	path     string
	idSize   int
	noBinary bool
}

func (p filePatch) write(before, after side) {
	sameContent := bytes.Equal(before.content, after.content)
	if sameContent && before.mode == after.mode {
		return
	}
	from, to := quote("a/"+p.path), quote("b/"+p.path)
	fmt.Fprintf(p, "diff --git %s %s\n", from, to)
	switch {
	case before.mode == "":
		from = "/dev/null"
		fmt.Fprintf(p, "new file mode %s\n", after.mode)
	case after.mode == "":
		to = "/dev/null"
		fmt.Fprintf(p, "deleted file mode %s\n", before.mode)
	case before.mode != after.mode:
		fmt.Fprintf(p, "old mode %s\nnew mode %s\n", before.mode, after.mode)
		if sameContent {
			return
		}
	}
	fmt.Fprintf(p, "index %x..%x", p.id(before), p.id(after))
	if before.mode == after.mode {
		p.WriteString(" " + after.mode)
	}
	p.WriteByte('\n')
	switch {
	case sameContent:
	case IsText(before.content) && IsText(after.content):
		hunks := bytes.SplitN(diff.Diff("a", before.content, "b", after.content), []byte("\n"), 4)[3]
		fmt.Fprintf(p, "--- %s\n+++ %s\n%s", endName(from), endName(to), hunks)
	case p.noBinary:
		fmt.Fprintf(p, "Binary files %s and %s differ\n", from, to)
	default:
		p.WriteString("GIT binary patch\n")
		p.literal(after.content)
		p.literal(before.content) // for git apply --reverse
	}
}

// IsText reports whether a patch shows a file by its lines. A patch is always UTF-8, so that it can be a step's output.
func IsText(content []byte) bool { return utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 }

// id is the name of a file's object in Git, without which it applies no binary patch.
func (p filePatch) id(s side) []byte {
	if s.mode == "" {
		return make([]byte, p.idSize)
	}
	hash := sha1.New()
	if p.idSize == sha256.Size {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "blob %d\x00", len(s.content))
	hash.Write(s.content)
	return hash.Sum(nil)
}

// literal writes content deflated, in Git's own base 85. A letter at the start of each line gives its length.
func (p filePatch) literal(content []byte) {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	var packed bytes.Buffer
	deflate := zlib.NewWriter(&packed)
	_, _ = deflate.Write(content) // a buffer takes everything
	_ = deflate.Close()
	fmt.Fprintf(p, "literal %d\n", len(content))
	for line := range slices.Chunk(packed.Bytes(), 52) {
		p.WriteByte(digits[9+len(line)])
		for group := range slices.Chunk(line, 4) {
			var word [4]byte
			copy(word[:], group)
			var text [5]byte
			for i, n := 4, binary.BigEndian.Uint32(word[:]); i >= 0; i, n = i-1, n/85 {
				text[i] = digits[n%85]
			}
			p.Write(text[:])
		}
		p.WriteByte('\n')
	}
	p.WriteByte('\n')
}

// quote spells a path as Git does.
func quote(path string) string {
	var quoted strings.Builder
	for _, b := range []byte(path) {
		switch {
		case b == '"' || b == '\\':
			quoted.Write([]byte{'\\', b})
		case b < ' ' || b > '~':
			fmt.Fprintf(&quoted, `\%03o`, b)
		default:
			quoted.WriteByte(b)
		}
	}
	if quoted.Len() == len(path) {
		return path
	}
	return `"` + quoted.String() + `"`
}

// endName marks the end of a name that has a space in it.
func endName(path string) string {
	if strings.Contains(path, " ") {
		return path + "\t"
	}
	return path
}
