package guard

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"praison/internal/needle"
)

// Span is the bytes of a text from Start up to End.
type Span struct{ Start, End int }

// SecretSpans returns where text holds secrets, in order. Those that overlap make one span.
func (e *Env) SecretSpans(text []byte) []Span { return e.NewMaskReader().spans(text) }

func (m *MaskReader) spans(text []byte) []Span {
	var spans []Span
	for _, secret := range m.secrets {
		for at := 0; ; at += secret.Len() {
			i := secret.In(text[at:])
			if i < 0 {
				break
			}
			at += i
			spans = append(spans, Span{at, at + secret.Len()})
		}
	}
	if spans != nil {
		m.env.masked.Store(true)
	}
	return merge(spans)
}

// merge sorts spans, and joins those that overlap.
func merge(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int { return a.Start - b.Start })
	merged := spans[:0]
	for _, span := range spans {
		if last := len(merged) - 1; last >= 0 && span.Start < merged[last].End {
			merged[last].End = max(merged[last].End, span.End)
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

// MaskReader gives a stream with Mask in place of each secret, so that what cuts or searches it never meets one.
// A secret of several lines leaves its line breaks, so lines keep their numbers. It can be reused.
type MaskReader struct {
	env      *Env
	secrets  []needle.Needle
	holdBack int // an end this long may be the start of a secret
	source   io.Reader
	raw      []byte // read from source; the first used bytes are dealt with
	used     int
	masked   []byte
	ready    []byte
	err      error
}

// NewMaskReader returns a reader for Mask to start.
func (e *Env) NewMaskReader() *MaskReader {
	m := &MaskReader{env: e}
	for _, secret := range e.secrets() {
		m.secrets = append(m.secrets, needle.New(secret))
		m.holdBack = max(m.holdBack, len(secret)-1)
	}
	return m
}

// Mask starts on a new source, and returns the masked stream.
func (m *MaskReader) Mask(source io.Reader) io.Reader {
	if m.holdBack == 0 {
		return source
	}
	m.raw = slices.Grow(m.raw[:0], 64<<10+2*m.holdBack)
	m.source, m.used, m.ready, m.err = source, 0, nil, nil
	return m
}

func (m *MaskReader) Read(p []byte) (int, error) {
	for len(m.ready) == 0 {
		if m.err != nil {
			return 0, m.err
		}
		m.fill()
	}
	n := copy(p, m.ready)
	m.ready = m.ready[n:]
	return n, nil
}

func (m *MaskReader) fill() {
	m.raw = m.raw[:copy(m.raw, m.raw[m.used:])]
	for len(m.raw) < cap(m.raw) && m.err == nil {
		var n int
		n, m.err = m.source.Read(m.raw[len(m.raw):cap(m.raw)])
		m.raw = m.raw[:len(m.raw)+n]
	}
	m.used = len(m.raw)
	if !errors.Is(m.err, io.EOF) {
		m.used = max(0, m.used-m.holdBack)
	}
	m.masked = m.masked[:0]
	at := 0
	for _, span := range m.spans(m.raw) {
		if span.Start >= m.used {
			break
		}
		m.masked = append(append(m.masked, m.raw[at:span.Start]...), Mask...)
		for range bytes.Count(m.raw[span.Start:span.End], []byte{'\n'}) {
			m.masked = append(m.masked, '\n')
		}
		at, m.used = span.End, max(m.used, span.End)
	}
	m.ready = m.raw[at:m.used]
	if at > 0 {
		m.masked = append(m.masked, m.ready...)
		m.ready = m.masked
	}
}
