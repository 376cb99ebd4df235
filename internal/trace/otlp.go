package trace

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Span is a piece of work that has ended.
type Span struct {
	Context
	Parent     [8]byte
	Name       string
	Client     bool // it is a request to another service
	Start, End time.Time
	Attributes map[string]any // texts, ints, floats and booleans; an empty text is left out
	Failed     bool
	Error      string
}

// message is one of OTLP's, from which both of its encodings are made.
type message []field

type field struct {
	number int
	name   string
	value  any // a string, an id, an int, a float64, a bool, a time.Time, a message or a list of messages
}

type id []byte

func request(resource map[string]any, spans []Span) message {
	encoded := make([]message, len(spans))
	for i, s := range spans {
		kind := 1
		if s.Client {
			kind = 3
		}
		encoded[i] = message{{1, "traceId", id(s.Trace[:])}, {2, "spanId", id(s.Span[:])}, {3, "traceState", s.State}, {5, "name", s.Name},
			{6, "kind", kind}, {7, "startTimeUnixNano", s.Start}, {8, "endTimeUnixNano", s.End}, {9, "attributes", attributes(s.Attributes)}}
		if s.Parent != [8]byte{} {
			encoded[i] = append(encoded[i], field{4, "parentSpanId", id(s.Parent[:])})
		}
		if s.Failed {
			encoded[i] = append(encoded[i], field{15, "status", message{{2, "message", s.Error}, {3, "code", 2}}})
		}
	}
	return message{{1, "resourceSpans", []message{{
		{1, "resource", message{{1, "attributes", attributes(resource)}}},
		{2, "scopeSpans", []message{{{1, "scope", message{{1, "name", "praison"}}}, {2, "spans", encoded}}}},
	}}}}
}

func attributes(values map[string]any) (list []message) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value := field{1, "stringValue", values[key]}
		switch values[key].(type) {
		case bool:
			value.number, value.name = 2, "boolValue"
		case int:
			value.number, value.name = 3, "intValue"
		case float64:
			value.number, value.name = 4, "doubleValue"
		}
		if value.value != "" {
			list = append(list, message{{1, "key", key}, {2, "value", message{value}}})
		}
	}
	return list
}

// protobuf returns the message in the binary encoding.
func (m message) protobuf() (out []byte) {
	const varint, fixed64, sized = 0, 1, 2
	for _, f := range m {
		tag := func(kind int) []byte { return binary.AppendUvarint(out, uint64(f.number<<3|kind)) }
		add := func(content []byte) { out = append(binary.AppendUvarint(tag(sized), uint64(len(content))), content...) }
		switch value := f.value.(type) {
		case string:
			add([]byte(strings.ToValidUTF8(value, "\uFFFD"))) // a collector refuses the whole request otherwise
		case id:
			add(value)
		case int:
			out = binary.AppendUvarint(tag(varint), uint64(value))
		case bool:
			out, _ = binary.Append(tag(varint), binary.LittleEndian, value) // a bool always has a size
		case float64:
			out = binary.LittleEndian.AppendUint64(tag(fixed64), math.Float64bits(value))
		case time.Time:
			out = binary.LittleEndian.AppendUint64(tag(fixed64), uint64(value.UnixNano()))
		case message:
			add(value.protobuf())
		case []message:
			for _, item := range value {
				add(item.protobuf())
			}
		}
	}
	return out
}

// MarshalJSON returns the message in OTLP's JSON encoding.
func (m message) MarshalJSON() ([]byte, error) {
	object := map[string]any{}
	for _, f := range m {
		switch value := f.value.(type) {
		case id:
			f.value = hex.EncodeToString(value)
		case time.Time:
			f.value = strconv.FormatInt(value.UnixNano(), 10)
		}
		object[f.name] = f.value
	}
	return json.Marshal(object)
}
