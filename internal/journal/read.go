package journal

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"praison/internal/fault"
)

// Line is an event and where in its file it stands.
type Line struct {
	Event
	Span
}

// Scan yields the events of a journal or a recording, which name names in errors.
// A torn last line is passed over. Any other damage, or a newer format, ends the sequence with an error.
func Scan(r io.Reader, name string) iter.Seq2[Line, error] { return ScanRows(r, name, nil) }

// ScanRows is Scan for a few rows of a long batch. The events of the rows that wanted refuses have only their Row and Time.
func ScanRows(r io.Reader, name string, wanted func(row int) bool) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		reader := bufio.NewReader(r)
		dir, line := filepath.Dir(name), Line{}
		for number := 1; ; number++ {
			text, readErr := reader.ReadBytes('\n')
			last := errors.Is(readErr, io.EOF)
			if readErr != nil && !last {
				yield(Line{}, readErr)
				return
			}
			line = Line{Event{dir: dir}, Span{line.End, line.End + int64(len(text))}}
			text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF")))
			if len(text) == 0 && !last {
				continue
			}
			if wanted != nil && !last {
				if row := int(gjson.GetBytes(text, "row").Int()); row > 0 && !wanted(row) {
					if line.Row, line.Time = row, gjson.GetBytes(text, "time").Time(); !yield(line, nil) {
						return
					}
					continue
				}
			}
			at := fault.Pos{File: name, Line: number}
			switch err := line.UnmarshalJSON(text); {
			case line.Version > Version:
				yield(Line{}, fault.New(fault.Invalid, "this file has format %d, and this praison reads up to %d", line.Version, Version).
					At(at).WithHint("use a newer praison"))
				return
			case err != nil && last:
				return
			case err != nil:
				yield(Line{}, fault.New(fault.Invalid, "this line is not an event: %w", err).At(at))
				return
			}
			if !yield(line, nil) || last {
				return
			}
		}
	}
}

// ReadFile returns all the events of a journal or a recording.
func ReadFile(path string) ([]Event, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Read(file, path)
}

// Read is ReadFile for a file that is already open.
func Read(r io.Reader, name string) ([]Event, error) {
	var events []Event
	for line, err := range Scan(r, name) {
		if err != nil {
			return nil, err
		}
		events = append(events, line.Event)
	}
	return events, nil
}
