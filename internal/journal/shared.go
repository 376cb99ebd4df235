package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"praison/internal/atomicfile"
	"praison/internal/fault"
)

// minShared is the size from which a value is worth a file of its own, in bytes.
const minShared = 16 << 10

// Splice is a place in an event's data, and the stored value that belongs there.
type Splice struct {
	At    int    `json:"at"`    // in bytes, of the data as it is stored
	Value string `json:"value"` // the name of a file in the run's values folder
}

// sharedValue is a text as JSON spells it within a string, and the name that it is stored under.
type sharedValue struct {
	spelling []byte
	name     string
}

// Share stores a large text once, and keeps it out of the events that are appended from now on.
func (f *File) Share(text string) error {
	if text = strings.TrimSpace(text); len(text) < minShared {
		return nil
	}
	for range 2 { // as a prompt holds it, then as a call's arguments do
		quoted := JSON(text)
		value := sharedValue{quoted[1 : len(quoted)-1], Hash(text)}
		path := filepath.Join(filepath.Dir(f.Name()), "values", value.name)
		if _, err := os.Stat(path); err != nil {
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), atomicfile.Write(path, value.spelling, 0o600)); err != nil {
				return err
			}
		}
		f.shared, text = append(f.shared, value), string(value.spelling)
	}
	return nil
}

// stored returns an event's line without the shared values.
func (f *File) stored(e Event) []byte {
	line := e.Line()
	if len(f.shared) == 0 || len(line) < minShared {
		return line
	}
	var data []byte
	rest := []byte(gjson.GetBytes(line, "data").Raw)
	for {
		next, found := len(rest), sharedValue{}
		for _, value := range f.shared {
			if i := bytes.Index(rest[:min(len(rest), next+len(value.spelling))], value.spelling); i >= 0 && i < next {
				next, found = i, value
			}
		}
		data = append(data, rest[:next]...)
		rest = rest[next+len(found.spelling):]
		if found.name == "" {
			break
		}
		e.Shared = append(e.Shared, Splice{len(data), found.name})
	}
	e.Data = json.RawMessage(data)
	var short bytes.Buffer
	// Offsets hold only if the rest is still JSON and is written as it is, which a value outside a string could upset.
	if e.Shared == nil || Encode(&short, e) != nil || !bytes.Contains(short.Bytes(), data) {
		return line
	}
	return short.Bytes()
}

// spliced returns an event's data with its shared values in place.
func (e Event) spliced(data []byte) ([]byte, error) {
	for _, splice := range slices.Backward(e.Shared) {
		value, err := os.ReadFile(filepath.Join(e.dir, "values", filepath.Base(splice.Value)))
		if err != nil || splice.At < 0 || splice.At > len(data) {
			return nil, fault.New(fault.Invalid, "the journal in %s lacks the shared value %s", e.dir, splice.Value)
		}
		data = slices.Concat(data[:splice.At], value, data[splice.At:])
	}
	return data, nil
}
