package wire

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Malformed says how a response broke its format, in words that follow the model's name.
type Malformed string

func (m Malformed) Error() string { return string(m) }

// Error is an error as a server states it, in the body of a response or in an event of a stream.
type Error struct {
	Status int // 0 in a stream that gives none
	Header http.Header
	Body   string
}

func (e *Error) Error() string { return e.Body }

// Mentions reports whether any of the lower-case phrases is in the body. Providers agree on no codes.
func (e *Error) Mentions(phrases ...string) bool {
	body := strings.ToLower(e.Body)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(body, phrase) })
}

// RetryAfter returns the wait that the headers ask for, if they do.
func (e *Error) RetryAfter() *time.Duration {
	for _, form := range [][2]string{{"Retry-After-Ms", "ms"}, {"Retry-After", "s"}} {
		if n, err := strconv.ParseFloat(e.Header.Get(form[0]), 64); err == nil && n >= 0 {
			unit, _ := time.ParseDuration("1" + form[1])
			return new(time.Duration(min(n, 1e9) * float64(unit)))
		}
	}
	if date, err := http.ParseTime(e.Header.Get("Retry-After")); err == nil {
		return new(max(time.Until(date), 0))
	}
	return nil
}

// Problem is what an Error means.
type Problem struct {
	Kind    Kind
	Message string         // the server's own words
	After   *time.Duration // the wait that it asks for
}

// Kind decides what follows an error: another attempt, a shorter conversation, or the end of a row or a batch.
type Kind int

// The kinds.
const (
	BadRequest  Kind = iota
	Unavailable      // for now
	RateLimited
	BadSample // the server could not read what its model wrote
	TooLong
	Filtered
	NoImages
	NoTools
	NoQuota
	NotFound
	BadKey
)
