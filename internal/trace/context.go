// Package trace sends spans to an OpenTelemetry collector, and passes W3C trace context on.
// It speaks OTLP itself, because OpenTelemetry's SDK would add its start-up work to every run that has no collector.
package trace

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
)

// Context is a span as other programs know it. The zero Context is no span.
type Context struct {
	Trace   [16]byte
	Span    [8]byte
	Sampled bool
	State   string
}

// Parse reads a traceparent and a tracestate. One that is malformed is no span, as the standard says.
func Parse(parent, state string) (c Context) {
	fields := strings.Split(strings.TrimSpace(parent), "-")
	if len(fields) < 4 || fields[0] == "ff" || fields[0] == "00" && len(fields) > 4 {
		return Context{}
	}
	var version, flags [1]byte
	for i, into := range [][]byte{version[:], c.Trace[:], c.Span[:], flags[:]} {
		value, err := hex.DecodeString(fields[i])
		if err != nil || len(value) != len(into) || fields[i] != strings.ToLower(fields[i]) {
			return Context{}
		}
		copy(into, value)
	}
	if c.Trace == [16]byte{} || c.Span == [8]byte{} {
		return Context{}
	}
	c.Sampled = flags[0]&1 != 0
	if !strings.ContainsFunc(state, func(r rune) bool { return r < ' ' && r != '\t' || r > '~' }) {
		c.State = state
	}
	return c
}

// Fields returns the traceparent and the tracestate by those names, or nil for no span.
func (c Context) Fields() map[string]string {
	if c == (Context{}) {
		return nil
	}
	fields := map[string]string{"traceparent": fmt.Sprintf("00-%x-%x-00", c.Trace, c.Span)}
	if c.Sampled {
		fields["traceparent"] = fields["traceparent"][:54] + "1"
	}
	if c.State != "" {
		fields["tracestate"] = c.State
	}
	return fields
}

// Child returns a new span of the same trace.
func (c Context) Child() Context {
	binary.BigEndian.PutUint64(c.Span[:], max(1, rand.Uint64()))
	return c
}

type currentKey struct{}

// Within makes what runs under the context a part of another program's span, if that is one.
func Within(ctx context.Context, parent Context) context.Context {
	if parent == (Context{}) {
		return ctx
	}
	return WithCurrent(ctx, func(context.Context) Context { return parent })
}

// WithCurrent leaves it to find to say which span a later context belongs to.
func WithCurrent(ctx context.Context, find func(context.Context) Context) context.Context {
	return context.WithValue(ctx, currentKey{}, find)
}

// Current returns the span that work under the context belongs to.
func Current(ctx context.Context) Context {
	if find, ok := ctx.Value(currentKey{}).(func(context.Context) Context); ok {
		return find(ctx)
	}
	return Context{}
}
