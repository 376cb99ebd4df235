package batch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"praison/internal/dirtree"
	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/recipe"
	"praison/internal/rows"
)

// maxRows bounds the disk that an endless input takes.
const maxRows = 10_000_000

// Shard is one of Count parts of the rows, from 1. The zero Shard is all of them.
type Shard struct{ Index, Count int }

// ParseShard reads I/N.
func ParseShard(text string) (Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	i, indexErr := strconv.Atoi(index)
	n, countErr := strconv.Atoi(count)
	if indexErr != nil || countErr != nil || i < 1 || i > n {
		return Shard{}, fault.New(fault.Invalid, "--shard is %q, but must be I/N with I from 1 to N, such as 1/4", text)
	}
	return Shard{i, n}, nil
}

func (s Shard) has(row int) bool { return s.Count == 0 || (row-1)%s.Count == s.Index-1 }

// index is a row's place among the shard's, from 0.
func (s Shard) index(row int) int { return (row - 1) / max(1, s.Count) }

// source is the input of a batch.
type source struct {
	*Options
	recipe *recipe.Recipe
	name   string
	path   string // absolute; empty for a stream, which has no lasting name
	digest string // of the file, or of a stream's first row
	table  *rows.Table
	first  *rows.Row
	files  *fileRows // nil unless the rows are files
	closer []io.Closer

	leftOut  func(path string) bool // if set, reports whether the batch created a file, which then is no row
	cut      bool                   // Limit ended the rows
	overflow error
	declared map[string]*recipe.Variable
}

// open reads the input's header, and refuses a batch whose every row would fail.
func (b *Batch) open(ctx context.Context) (err error) {
	if b.env, err = b.app.Env(b.recipe); err != nil {
		return err
	}
	b.source = &source{Options: &b.Options, recipe: b.recipe, name: b.Each}
	if b.workspace, err = b.app.Workspace(""); err != nil {
		return err
	}
	b.own = map[string]bool{}
	for _, name := range []string{b.Out, b.EventsFile} {
		abs, _ := dirtree.Real(name) // one that does not exist yet has been in no search
		if rel, inside := dirtree.Below(b.workspace, abs); inside && name != "" {
			b.own[filepath.ToSlash(rel)] = true
		}
	}
	if namesFiles(b.Each) && b.Sheet != "" {
		err = fault.New(fault.Invalid, "--sheet needs --each to name one .xlsx file")
	} else if namesFiles(b.Each) {
		err = b.openFiles(ctx)
	} else {
		err = b.source.open(ctx)
	}
	if err == nil {
		err = b.source.check(b.app.User.Notify)
	}
	if err != nil {
		b.source.Close()
	}
	return b.env.RedactError(err)
}

func (s *source) open(ctx context.Context) error {
	reader := s.Stdin
	if s.Each == "-" {
		s.name = "stdin"
	} else {
		file, err := os.Open(s.Each)
		if err == nil {
			s.closer = append(s.closer, file)
			reader, err = s.identify(file)
		}
		if err != nil {
			return fault.New(fault.Invalid, "--each: %w", err)
		}
	}
	if s.path == "" {
		// No context can end a read of stdin, so a goroutine is left to it, which ends with the process.
		stream := reader
		pipe, into := io.Pipe()
		go func() {
			_, err := io.Copy(into, stream)
			into.CloseWithError(err)
		}()
		context.AfterFunc(ctx, func() { into.CloseWithError(context.Cause(ctx)) })
		reader, s.closer = pipe, append(s.closer, pipe)
	}
	var err error
	wanted := s.wanted()
	wanted.Sheet = s.Sheet
	if s.Sheet != "" && s.path != "" {
		s.path += "#" + strings.ToLower(s.Sheet) // each sheet is a batch of its own
	}
	if s.table, err = rows.Open(reader, s.name, wanted); err != nil {
		return err
	}
	for row := range s.table.All() {
		s.first = &row
		if s.path == "" {
			s.digest = journal.Hash(rows.Object(row.Fields))
		}
		break
	}
	return s.table.Err()
}

// identify gives a regular file's path and digest to the source, and returns what reads the rows.
func (s *source) identify(file *os.File) (io.Reader, error) {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return file, err
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(file, 0, info.Size())); err != nil {
		return nil, err
	}
	s.digest = hex.EncodeToString(hash.Sum(nil))
	s.path, err = filepath.Abs(s.Each)
	if dir, linkErr := filepath.EvalSymlinks(filepath.Dir(s.path)); linkErr == nil {
		s.path = filepath.Join(dir, filepath.Base(s.path))
	}
	return unchanged{file, info}, err
}

// unchanged reads a file for as long as it is what it was when it was opened, so that no row is made of two versions.
type unchanged struct {
	file *os.File
	was  fs.FileInfo
}

func (u unchanged) Read(p []byte) (int, error) {
	n, err := u.file.Read(p)
	if now, statErr := u.file.Stat(); statErr != nil || now.Size() != u.was.Size() || !now.ModTime().Equal(u.was.ModTime()) {
		return 0, fault.New(fault.Failed, "the file was changed while its rows were read").WithHint("give the same command again once it is whole")
	}
	return n, err
}

// all yields the rows of this batch, with their numbers in the whole input.
func (s *source) all(yield func(int, rows.Row) bool) {
	number := 0
	take := func(row rows.Row) bool {
		if s.files != nil && s.leftOut != nil && s.leftOut(pathOf(row.Fields)) {
			return true
		}
		if number++; number > maxRows {
			s.overflow = fault.New(fault.Invalid, "%s is over the limit of %d rows", s.name, maxRows).WithHint("split it")
			return false
		}
		s.cut = number == s.Limit
		return (!s.Shard.has(number) || yield(number, row)) && !s.cut
	}
	if s.files != nil || s.first != nil && take(*s.first) {
		s.table.All()(take)
	}
}

// err returns what ended all before the end of the input, if anything did.
func (s *source) err() error { return errors.Join(s.table.Err(), s.overflow) }

func (s *source) Close() {
	for _, closer := range s.closer {
		closer.Close()
	}
}
