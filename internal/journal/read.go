package journal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"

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
	return scan(r, name, func(text []byte, e *Event) bool {
		if wanted == nil {
			return false
		}
		row := int(gjson.GetBytes(text, "row").Int())
		if row == 0 || wanted(row) {
			return false
		}
		e.Row, e.Time = row, gjson.GetBytes(text, "time").Time()
		return true
	})
}

// skim reads the line of a row's event several times faster than package json, and leaves out its times and its texts for people.
func skim(text []byte, e *Event) bool {
	if !gjson.ValidBytes(text) {
		return false
	}
	brief, plain := *e, true
	gjson.ParseBytes(text).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "type":
			brief.Type = Type(value.Str)
		case "row":
			brief.Row = int(value.Num)
		case "step":
			brief.Step = strings.Clone(value.Str) // so that it does not keep the whole line in memory
		case "round":
			brief.Round = int(value.Num)
		case "status":
			brief.Status = fault.Status(strings.Clone(value.Str))
		case "text":
			brief.Text = value.Str
		case "hash":
			brief.Hash = value.Str
		case "data":
			brief.Data = json.RawMessage(text[value.Index:][:len(value.Raw)])
		case "shared":
			plain = false
		}
		return plain
	})
	if plain = plain && brief.Row > 0; plain {
		*e = brief
	}
	return plain
}

// scan is Scan that decodes only the lines for which brief returns false.
func scan(r io.Reader, name string, brief func(text []byte, e *Event) bool) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		reader := bufio.NewReaderSize(r, 64<<10)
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
			if !last && brief(text, &line.Event) {
				if !yield(line, nil) {
					return
				}
				continue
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
