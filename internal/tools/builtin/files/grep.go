package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"praison/internal/document"
	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/tools"
	"praison/internal/wildcard"
)

// The limits of grep's result.
const (
	maxMatches = 200 // for a model
	maxContext = 20
)

type grepArgs struct {
	Pattern    string `json:"pattern" jsonschema:"regular expression"`
	Path       string `json:"path,omitempty" jsonschema:"file or folder to search"`
	Glob       string `json:"glob,omitempty" jsonschema:"only such files, as *.py"`
	IgnoreCase bool   `json:"ignore_case,omitempty"`
	Context    int    `json:"context,omitempty" jsonschema:"lines to show around each match"`
	FilesOnly  bool   `json:"files_only,omitempty" jsonschema:"give only paths"`
	NoIgnore   bool   `json:"no_ignore,omitempty" jsonschema:"include what .gitignore names"`
}

func grep(ctx context.Context, run *tools.Run, args grepArgs) (tools.Result, error) {
	g := run.Guard
	if args.Context < 0 || args.Context > maxContext {
		return tools.Result{}, fault.New(fault.Invalid, "context must be from 0 to %d", maxContext)
	}
	expr, err := compile(args.Pattern, args.IgnoreCase)
	if err != nil {
		return tools.Result{}, err
	}
	top, info, err := open(g, args.Path)
	if err != nil {
		return tools.Result{}, err
	}
	defer top.Close()
	abs, err := g.Resolve(args.Path, false)
	if err != nil {
		return tools.Result{}, err
	}
	s := &search{expr: expr, env: g.Env, documents: run.Documents, context: args.Context, perFile: most(ctx, maxMatches+1), rowSize: most(ctx, maxRow)}
	s.conceal, s.hits.limit = run.Conceal, most(ctx, maxMatches)
	if args.FilesOnly {
		s.context, s.perFile, s.rowSize, s.hits.limit = 0, 1, 0, most(ctx, maxNames)
	}
	w := &walk{guard: g, noIgnore: args.NoIgnore}
	if info.IsDir() {
		g.NoteSearch(guard.Search{Kind: guard.FindText, Dir: args.Path, Glob: args.Glob, Pattern: args.Pattern, Context: args.Context,
			IgnoreCase: args.IgnoreCase, NoIgnore: args.NoIgnore, NamesOnly: args.FilesOnly})
		err = s.folder(ctx, w, top, g.Rel(abs), args.Glob)
	} else {
		err = guard.PathError(args.Path, s.named(ctx, w, top, g.Rel(abs)))
	}
	if err != nil {
		return tools.Result{}, err
	}
	if s.size.Load() > maxWhole {
		return tools.Result{}, fault.New(fault.Invalid, "the matches are over the limit of %d MiB", maxWhole>>20).WithHint("narrow the pattern, path or glob")
	}
	hits := s.hits.sorted()
	var notes []string
	if s.hits.total > len(hits) {
		notes = append(notes, fmt.Sprintf("[The first %d matches; there are more. Narrow the pattern, path or glob.]", len(hits)))
	}
	if info.IsDir() && args.Glob != "" && !s.searched.Load() {
		notes = append(notes, "[No file fits the glob. Write one such as *.md or *.{js,ts}.]")
	}
	result := w.result(s.lines(hits, args.FilesOnly), notes)
	for _, hit := range hits {
		if result.Incomplete == "" && slices.ContainsFunc(hit.rows, func(row string) bool { return !utf8.ValidString(row) }) {
			result.Incomplete = fmt.Sprintf("the match at %s:%d is not UTF-8 text; save the file as UTF-8, or set files_only", shown(hit.path), hit.line)
		}
	}
	return result, nil
}

// search is one call of grep.
type search struct {
	expr      *expression
	env       *guard.Env
	documents *document.Reader
	context   int
	perFile   int // how many matches of one file can matter
	rowSize   int // how many bytes of a line are shown; 0 where only paths are
	conceal   func(string) string
	hits      firstHits

	size     atomic.Int64 // about how many bytes the hits take, where their number has no limit
	searched atomic.Bool  // some file of the folder fit the glob
}

// named searches a file that the call names.
func (s *search) named(ctx context.Context, w *walk, file *os.File, rel string) error {
	switch head, err := readHead(file); {
	case err != nil:
		return err
	case document.Is(rel, head):
		return s.newScanner().scanDocument(ctx, w, rel, file)
	case !isText(head):
		return fault.New(fault.Invalid, "%s is a binary file (%s), so it is not searched", rel, binaryType(head))
	default:
		return s.newScanner().scan(ctx, rel, textOf(file, head))
	}
}

func (s *search) folder(ctx context.Context, w *walk, top *os.File, rel, only string) error {
	only, except := strings.CutPrefix(filepath.ToSlash(only), "!")
	if !doublestar.ValidatePattern(only) {
		return badGlob(only)
	}
	wanted := wildcard.New(strings.TrimPrefix(only, "./"), !strings.Contains(only, "/"))
	prefix := prefixOf(rel)
	w.enters = func(rel string) bool { return !s.hits.tooLate(rel) }
	w.wants = func(rel, name string) bool {
		// Models write the glob from the folder that they search, or from the top.
		return !s.hits.tooLate(rel) && (only == "" || except != (wanted.Matches(rel[len(prefix):], name) || wanted.Matches(rel, name)))
	}
	scanners := sync.Pool{New: func() any { return s.newScanner() }}
	w.visit = func(f found) error {
		s.searched.Store(true)
		file, err := f.in.Open(f.entry)
		if err != nil {
			return err
		}
		defer file.Close()
		scanner := scanners.Get().(*scanner)
		defer scanners.Put(scanner)
		n, err := file.Read(scanner.head[:])
		head := scanner.head[:n]
		if document.Is(f.rel, head) {
			return scanner.scanDocument(ctx, w, f.rel, io.MultiReader(bytes.NewReader(head), file))
		}
		if errors.Is(err, io.EOF) || err == nil && (!isText(head) || guard.PrivateKey(head)) {
			return nil
		}
		if err != nil {
			return err
		}
		return scanner.scan(ctx, f.rel, decoded(head, io.MultiReader(bytes.NewReader(head), file)))
	}
	return w.run(ctx, top, rel)
}

// lines writes the hits as grep does: path:line:text, with dashes for the lines around.
func (s *search) lines(hits []hit, filesOnly bool) []string {
	var lines []string
	next := 0 // the first line of this file that is not yet written
	for i, hit := range hits {
		if filesOnly {
			lines = append(lines, shown(hit.path))
			continue
		}
		newFile := i == 0 || hits[i-1].path != hit.path
		if newFile {
			next = 0
		}
		if s.context > 0 && i > 0 && (newFile || hit.first > next) {
			lines = append(lines, "--")
		}
		end := hit.first + len(hit.rows)
		if i+1 < len(hits) && hits[i+1].path == hit.path {
			end = min(end, hits[i+1].line)
		}
		for next = max(next, hit.first); next < end; next++ {
			mark := '-'
			if next == hit.line {
				mark = ':'
			}
			lines = append(lines, fmt.Sprintf("%s%c%d%c%s", shown(hit.path), mark, next, mark, hit.rows[next-hit.first]))
		}
	}
	return lines
}
