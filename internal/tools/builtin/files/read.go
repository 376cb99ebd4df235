package files

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"praison/internal/document"
	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/plaintext"
	"praison/internal/tools"
)

// The most text that one call returns. The pipeline shows a model its share a page at a time.
const (
	maxRead  = 4 << 20  // to a model
	maxWhole = 64 << 20 // to a step or a script
)

// chunkSize is how much of a file is in memory while it is scanned.
const chunkSize = 64 << 10

type readArgs struct {
	Path      string `json:"path"`
	StartLine int    `json:"start_line,omitempty" jsonschema:"first line, from 1; -20 gives the last 20 lines"`
	EndLine   int    `json:"end_line,omitempty" jsonschema:"last line"`
}

func readFile(ctx context.Context, run *tools.Run, args readArgs) (tools.Result, error) {
	file, info, err := openFile(run.Guard, args.Path)
	if err != nil {
		return tools.Result{}, err
	}
	defer file.Close()
	head, err := readHead(file)
	if err != nil {
		return tools.Result{}, guard.PathError(args.Path, err)
	}
	if mime := ImageType(head); mime != "" && !isText(head) {
		return readImage(args.Path, file, mime, info.Size())
	}
	if document.Is(args.Path, head) {
		return readDocument(ctx, run, args, file)
	}
	if !isText(head) {
		what := fmt.Sprintf("%s is a binary file (%s, %s)", args.Path, binaryType(head), size(info.Size()))
		return tools.Result{Note: what + ", so it is not shown.", Incomplete: what + ", so it has no text"}, nil
	}
	masker := run.Guard.Env.NewMaskReader()
	return readLines(ctx, args, info.Size(), func() io.Reader { return masker.Mask(textOf(file, head)) })
}

// textOf reads a text file from its start. It is not bounded by the file's size, since a log may be growing.
func textOf(file *os.File, head []byte) io.Reader {
	return decoded(head, io.NewSectionReader(file, 0, 1<<62))
}

func readImage(name string, file *os.File, mime string, length int64) (tools.Result, error) {
	if length > MaxImage {
		return tools.Result{}, fault.New(fault.Invalid, "%s is an image of %s, and the limit is %d MiB", name, size(length), MaxImage>>20).
			WithHint("scale it down first")
	}
	data := make([]byte, length)
	if _, err := io.ReadFull(file, data); err != nil {
		return tools.Result{}, guard.PathError(name, err)
	}
	what := fmt.Sprintf("%s is an image (%s, %s)", name, mime, size(length))
	return tools.Result{Images: []tools.Image{{MIME: mime, Data: data}}, Note: what + ".", Incomplete: what + ", which only a model can look at"}, nil
}

func readLines(ctx context.Context, args readArgs, length int64, text func() io.Reader) (tools.Result, error) {
	first, last := max(args.StartLine, 1), args.EndLine
	if args.StartLine < 0 || last < -1 {
		all, err := scanLines(ctx, text(), endless, endless, 0)
		if err != nil {
			return tools.Result{}, guard.PathError(args.Path, err)
		}
		if args.StartLine < 0 {
			first = max(all.lines+1+args.StartLine, 1)
		}
		if last < -1 {
			last = max(all.lines+1+last, 1)
		}
	}
	if last <= 0 {
		last = endless
	}
	if last < first {
		return tools.Result{}, fault.New(fault.Invalid, "end_line %d is before start_line %d", last, first)
	}
	limit := maxWhole
	if tools.ForModel(ctx) {
		limit = maxRead
	}
	got, err := scanLines(ctx, text(), first, last, limit)
	switch {
	case err != nil:
		return tools.Result{}, guard.PathError(args.Path, err)
	case got.lines == 0:
		return tools.Result{Note: fmt.Sprintf("[%s is empty.]", args.Path)}, nil
	case len(got.text) == 0:
		return tools.Result{}, fault.New(fault.Invalid, "%s has %s, so there is no line %d", args.Path, plaintext.Count(got.lines, "line"), first)
	}
	result := tools.Result{NoteFirst: true} // a model may not page to the end
	if len(got.text) > limit {
		got.text = got.text[:limit]
		result.Incomplete = fmt.Sprintf("the text of %s is over the limit of %d MiB; set start_line and end_line to read a part", args.Path, limit>>20)
		result.Note = fmt.Sprintf("[This is only the first %d MiB of line %d.]", limit>>20, first)
		if end := bytes.LastIndexByte(got.text, '\n') + 1; end > 0 {
			got.text = got.text[:end]
			result.Note = fmt.Sprintf("[%s is %s, and this is only lines %d to %d. Set start_line and end_line for others.]",
				args.Path, size(length), first, first-1+bytes.Count(got.text, []byte("\n")))
		}
	} else if !utf8.Valid(got.text) {
		result.Incomplete = args.Path + " is not UTF-8 text; save the file as UTF-8"
		result.Note = fmt.Sprintf("[%s is not valid UTF-8, so some characters show as \uFFFD.]", args.Path)
	}
	result.Text = string(got.text)
	return result, nil
}

// endless is a line number that no file reaches.
const endless = int(^uint(0) >> 1)

type scanned struct {
	text  []byte
	lines int // how many were begun when the scan stopped
}

// scanLines collects lines first to last, and stops as soon as it has them or more than limit bytes.
func scanLines(ctx context.Context, r io.Reader, first, last, limit int) (scanned, error) {
	var got scanned
	buf := make([]byte, chunkSize)
	line := 1 // of the next byte
	for line <= last && len(got.text) <= limit {
		if err := ctx.Err(); err != nil {
			return got, err
		}
		n, err := r.Read(buf)
		chunk := buf[:n]
		if breaks := bytes.Count(chunk, []byte("\n")); line+breaks < first {
			line += breaks
			chunk = nil
		}
		for len(chunk) > 0 && line <= last {
			piece := chunk
			if end := bytes.IndexByte(chunk, '\n'); end >= 0 {
				piece = chunk[:end+1]
			}
			if line >= first {
				got.text = append(got.text, piece...)
			}
			chunk = chunk[len(piece):]
			if piece[len(piece)-1] == '\n' {
				line++
			}
		}
		if n > 0 {
			got.lines = line
			if buf[n-1] == '\n' {
				got.lines--
			}
		}
		if err == io.EOF {
			break
		}
		if err != nil {
			return got, err
		}
	}
	return got, nil
}
