package files

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"praison/internal/guard"
	"praison/internal/tools"
)

const (
	maxRow  = 400      // bytes of a line that a model is shown
	maxLine = 64 << 20 // bytes of a line with its context that can be searched
)

// scanner searches one file after another, a chunk at a time. It sees text only after secrets are masked,
// so a pattern cannot test a guess at one.
type scanner struct {
	*search
	matcher *matcher
	masker  *guard.MaskReader
	buf     []byte
	head    [headSize]byte
}

func (s *search) newScanner() *scanner {
	return &scanner{search: s, matcher: s.expr.newMatcher(), masker: s.env.NewMaskReader(), buf: make([]byte, 2*chunkSize)}
}

func (s *scanner) scan(ctx context.Context, rel string, text io.Reader) error {
	text = s.masker.Mask(text)
	filled, from := 0, 0 // buf[:from] is searched already, and kept as context
	line, matches := 1, 0
	for {
		n, err := io.ReadFull(text, s.buf[filled:])
		ended := err == io.EOF || err == io.ErrUnexpectedEOF
		if err != nil && !ended {
			return err
		}
		filled += n
		data, to := s.buf[:filled], filled
		if !ended { // the last lines wait for their ends and their context
			to = linesBack(data, bytes.LastIndexByte(data, '\n')+1, s.context)
		}
		if to <= from && !ended {
			if len(s.buf) >= maxLine {
				return fmt.Errorf("line %d, with its context, is over the limit of %d MiB", line, maxLine>>20)
			}
			s.buf = slices.Grow(s.buf, len(s.buf))[:2*len(s.buf)]
			continue
		}
		counted := from // line is the number of the line here
		for start, end := range s.matcher.lines(data[from:to]) {
			line += bytes.Count(data[counted:from+start], []byte("\n"))
			counted = from + start
			h := s.hit(rel, line, data, from+start, from+end)
			s.hits.add(h)
			if matches++; matches == s.perFile || s.hits.limit == endless && s.size.Add(h.size()) > maxWhole {
				return nil
			}
		}
		if ended || ctx.Err() != nil {
			return ctx.Err()
		}
		line += bytes.Count(data[counted:to], []byte("\n"))
		keep := linesBack(data, to, s.context)
		filled, from = copy(s.buf, data[keep:]), to-keep
	}
}

// linesBack returns the start of the line that is n before the one that starts at at.
func linesBack(data []byte, at, n int) int {
	for ; n > 0 && at > 0; n-- {
		at = bytes.LastIndexByte(data[:at-1], '\n') + 1
	}
	return at
}

// hit describes the matching line data[start:end].
func (s *scanner) hit(rel string, line int, data []byte, start, end int) hit {
	h := hit{path: rel, line: line, first: line}
	if s.rowSize == 0 {
		h.rows = []string{""}
		return h
	}
	for row := range bytes.Lines(data[linesBack(data, start, s.context):start]) {
		h.rows = append(h.rows, s.clip(row))
		h.first--
	}
	h.rows = append(h.rows, s.clip(data[start:end]))
	_, after, _ := bytes.Cut(data[end:], []byte("\n"))
	for row := range bytes.Lines(after) {
		if h.first+len(h.rows) > line+s.context {
			break
		}
		h.rows = append(h.rows, s.clip(row))
	}
	return h
}

// clip shortens a long line to the part around its match or, if it has none, to its start.
func (s *scanner) clip(row []byte) string {
	text := string(bytes.TrimRight(row, "\r\n"))
	if len(text) <= s.rowSize {
		return text
	}
	text, skipped := s.conceal(text), "" // before the cut, which could leave a part of a token that has no shape
	if from := s.matcher.automaton.firstEnd([]byte(text)) - s.rowSize/2; from > 0 {
		for from < len(text) && !utf8.RuneStart(text[from]) {
			from++
		}
		text, skipped = text[from:], "…"
	}
	return strings.Clone(skipped + tools.Clip(text, s.rowSize)) // so that the whole line is not kept
}
