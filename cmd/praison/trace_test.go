package main

import (
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	collector "go.opentelemetry.io/proto/slim/otlp/collector/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"praison/internal/journal"
)

// TestTraces gives each script a collector at $COLLECTOR, which decodes with OpenTelemetry's own definitions and adds a line
// to spans.jsonl for each span. It wants the header "Key: a b". Under /busy it first answers 503, and under /silent never.
func TestTraces(t *testing.T) {
	runScripts(t, "traces", testscript.Params{Setup: func(env *testscript.Env) error {
		var refused atomic.Bool
		var sent *collector.ExportTraceServiceRequest
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			request, err := decodeTraces(r)
			switch {
			case err != nil || !strings.HasSuffix(r.URL.Path, "/v1/traces"):
				t.Errorf("%s: %v", r.URL, err)
			case r.Header.Get("Key") != "a b":
				w.WriteHeader(http.StatusUnauthorized)
			case strings.HasPrefix(r.URL.Path, "/silent"):
				<-r.Context().Done()
			case strings.HasPrefix(r.URL.Path, "/busy") && !refused.Swap(true):
				w.Header().Set("Retry-After", "0")
				w.WriteHeader(http.StatusServiceUnavailable)
			default:
				// A run sends in several parts when it is slow.
				name := filepath.Join(env.WorkDir, "spans.jsonl")
				if _, err := os.Stat(name); err == nil {
					request.ResourceSpans[0].ScopeSpans[0].Spans = append(sent.ResourceSpans[0].ScopeSpans[0].Spans, request.ResourceSpans[0].ScopeSpans[0].Spans...)
				}
				sent = request
				if err := os.WriteFile(name, spanLines(request), 0o600); err != nil {
					t.Error(err)
				}
			}
		}))
		env.Defer(server.Close)
		env.Setenv("COLLECTOR", server.URL)
		return nil
	}})
}

func decodeTraces(r *http.Request) (request *collector.ExportTraceServiceRequest, err error) {
	var reader io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		if reader, err = gzip.NewReader(reader); err != nil {
			return nil, err
		}
	}
	body, err := io.ReadAll(reader)
	request = &collector.ExportTraceServiceRequest{}
	if r.Header.Get("Content-Type") == "application/x-protobuf" {
		return request, errors.Join(err, proto.Unmarshal(body, request))
	}
	// OTLP's JSON has ids in hexadecimal, where that of protobuf has base64.
	body = regexp.MustCompile(`Id":"[0-9a-f]+`).ReplaceAllFunc(body, func(field []byte) []byte {
		id, _ := hex.DecodeString(string(field[5:]))
		return base64.StdEncoding.AppendEncode([]byte(`Id":"`), id)
	})
	return request, errors.Join(err, protojson.Unmarshal(body, request))
}

// spanLines gives each span with its attributes, whose dots become underscores, and its parent by name.
func spanLines(request *collector.ExportTraceServiceRequest) (lines []byte) {
	resource := request.ResourceSpans[0]
	names := map[string]string{}
	for _, span := range resource.ScopeSpans[0].Spans {
		names[string(span.SpanId)] = span.Name
	}
	for _, span := range resource.ScopeSpans[0].Spans {
		line := map[string]any{"name": span.Name, "trace": hex.EncodeToString(span.TraceId), "id": hex.EncodeToString(span.SpanId),
			"parent": cmp.Or(names[string(span.ParentSpanId)], hex.EncodeToString(span.ParentSpanId)), "kind": span.Kind.String(),
			"status": span.Status.GetCode().String(), "lasts": span.StartTimeUnixNano > 0 && span.EndTimeUnixNano >= span.StartTimeUnixNano}
		for _, attribute := range slices.Concat(resource.Resource.Attributes, span.Attributes) {
			for _, value := range attribute.Value.ProtoReflect().Range {
				line[strings.ReplaceAll(attribute.Key, ".", "_")] = value.Interface()
			}
		}
		lines = append(lines, journal.Marshal(line)...)
	}
	return lines
}
