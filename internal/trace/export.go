package trace

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	maxQueued = 8192 // spans that wait to be sent; more are dropped, so that no run waits for a collector
	maxBatch  = 512
	// maxBatchBytes bounds the texts of one request. Collectors refuse large ones, often from 4 MB.
	maxBatchBytes = 2 << 20
	sendEvery     = 2 * time.Second
	// closeWithin is the longest that a collector can delay the end of a command.
	closeWithin = 900 * time.Millisecond
)

// Exporter sends spans in the background. It warns of what it cannot send, and never fails a run.
type Exporter struct {
	*settings
	client *http.Client
	warn   func(string)
	queue  chan Span

	closing, closed chan struct{}
	giveUp          context.CancelFunc
}

type exporterKey struct{}

// Start reads the OTEL_ variables and TRACEPARENT, and returns a context that has what they set up.
// stop sends the spans that are left. Without such variables nothing is started.
func Start(ctx context.Context, environ map[string]string, warn func(string)) (_ context.Context, stop func()) {
	ctx = Within(ctx, Parse(environ["TRACEPARENT"], environ["TRACESTATE"]))
	s, err := readSettings(environ)
	if err != nil {
		warn("no traces are sent: " + err.Error())
	}
	if s == nil || err != nil {
		return ctx, func() {}
	}
	sending, giveUp := context.WithCancel(context.Background())
	e := &Exporter{settings: s, warn: warn, queue: make(chan Span, maxQueued), closing: make(chan struct{}), closed: make(chan struct{}), giveUp: giveUp,
		client: &http.Client{Timeout: s.timeout, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: s.tls},
			// A redirect would take the headers, which often hold a key, to a server that the user did not name.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
	go e.work(sending)
	return context.WithValue(ctx, exporterKey{}, e), e.stop
}

// From returns the context's exporter, or nil.
func From(ctx context.Context) *Exporter {
	e, _ := ctx.Value(exporterKey{}).(*Exporter)
	return e
}

// CapturesContent reports whether the user has asked for prompts and results in spans.
func (e *Exporter) CapturesContent() bool { return e.captureContent }

// Begin returns a new span under parent, or the first of a new trace, and decides whether it is sampled.
func (e *Exporter) Begin(parent Context) Context {
	c := parent.Child()
	if parent == (Context{}) {
		_, _ = rand.Read(c.Trace[:]) // it never fails
	}
	if parent == (Context{}) || !e.followsParent {
		c.Sampled = float64(binary.BigEndian.Uint64(c.Trace[8:])>>11) < e.ratio*(1<<53)
	}
	return c
}

// Export queues a span, if it is sampled.
func (e *Exporter) Export(span Span) {
	if !span.Sampled {
		return
	}
	select {
	case e.queue <- span:
	default:
		e.warn("spans are dropped, since the trace collector does not keep up")
	}
}

func (e *Exporter) stop() {
	close(e.closing)
	defer time.AfterFunc(closeWithin, e.giveUp).Stop()
	<-e.closed
}

func (e *Exporter) work(ctx context.Context) {
	defer close(e.closed)
	var batch []Span
	size := 0
	flush := func() {
		if err := e.send(ctx, batch); err != nil {
			e.warn("traces could not be sent: " + err.Error())
		}
		batch, size = batch[:0], 0
	}
	for tick := time.Tick(sendEvery); ctx.Err() == nil; {
		select {
		case span := <-e.queue:
			for _, value := range span.Attributes {
				text, _ := value.(string)
				size += len(text)
			}
			if batch = append(batch, span); len(batch) == maxBatch || size > maxBatchBytes {
				flush()
			}
		case <-tick:
			flush()
		case <-e.closing:
			if len(e.queue) == 0 {
				flush()
				return
			}
		}
	}
}

// send posts spans, and tries again where OTLP says that this may help.
func (e *Exporter) send(ctx context.Context, spans []Span) error {
	if len(spans) == 0 {
		return nil
	}
	body, header := e.encode(request(e.resource, spans))
	var last error
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		var again error
		last, again = e.post(ctx, body, header)
		return struct{}{}, again
	}, backoff.WithMaxTries(4))
	if ctx.Err() != nil && errors.Is(last, context.Canceled) {
		return errors.New("the collector did not answer in time")
	}
	return cmp.Or(last, err)
}

func (e *Exporter) encode(m message) ([]byte, http.Header) {
	header := http.Header{}
	for name, value := range e.headers {
		header.Set(name, value.(string))
	}
	var body []byte
	if e.json {
		body, _ = json.Marshal(m) // of texts and finite numbers
		header.Set("Content-Type", "application/json")
	} else {
		body = m.protobuf()
		header.Set("Content-Type", "application/x-protobuf")
	}
	if !e.gzip {
		return body, header
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(body) // a buffer takes all
	packer.Close()
	header.Set("Content-Encoding", "gzip")
	return packed.Bytes(), header
}

// post returns what went wrong, and an error for backoff if another try may work.
func (e *Exporter) post(ctx context.Context, body []byte, header http.Header) (failure, again error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return err, nil
	}
	request.Header = header
	response, err := e.client.Do(request)
	if err != nil {
		select {
		case <-e.closing: // the user is waiting, and a collector that is not there will not be in a moment
			return err, nil
		default:
			return err, err
		}
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil, nil
	}
	failure = fmt.Errorf("the collector answered %s", response.Status)
	if !slices.Contains([]int{429, 502, 503, 504}, response.StatusCode) {
		return failure, nil
	}
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
		return failure, backoff.RetryAfter(min(seconds, 30))
	}
	return failure, failure
}
