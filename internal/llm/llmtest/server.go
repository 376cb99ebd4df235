// Package llmtest is a stand-in model server on loopback, for tests and benchmarks.
// It speaks Chat Completions and the Responses and Messages APIs, refuses what their makers' servers refuse, and can bill as they do.
package llmtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Func chooses the reply to a valid request. It is called from many goroutines.
type Func func(request *Request) Reply

// Server is a running stand-in.
type Server struct {
	URL string // the base address, which ends in /v1

	reply  Func
	server *httptest.Server
	closed chan struct{}
	close  func()

	requests, received, connections atomic.Int64

	last   atomic.Pointer[Request] // the latest valid one
	props  atomic.Pointer[string]
	ledger atomic.Pointer[ledger]

	batches batchService

	mu      sync.Mutex
	log     io.Writer
	refused []string
}

// Stats counts what a server has seen since it started.
type Stats struct {
	Requests    int
	Bytes       int // of request bodies
	Connections int
}

// New starts a server. The caller closes it.
func New(reply Func) *Server {
	s := &Server{reply: reply, closed: make(chan struct{})}
	s.server = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	s.close = sync.OnceFunc(func() {
		close(s.closed)
		s.server.Close()
	})
	s.server.Start()
	s.URL = s.server.URL + "/v1"
	return s
}

// Start starts a server that lasts as long as the test, and fails the test if it had to refuse a request.
func Start(t testing.TB, reply Func) *Server {
	s := New(reply)
	t.Cleanup(func() {
		s.Close()
		for _, why := range s.Refused() {
			t.Errorf("the stand-in model refused a request: %s", why)
		}
	})
	return s
}

// Close ends the server, and any reply that is still waiting.
func (s *Server) Close() { s.close() }

// Log writes each later request's body to w as one line, before the reply is sent.
func (s *Server) Log(w io.Writer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = w
}

// PlayLlamaCpp has the server name itself as llama.cpp does, and answer /props with some JSON.
func (s *Server) PlayLlamaCpp(props string) { s.props.Store(&props) }

// Stats returns the counts so far.
func (s *Server) Stats() Stats {
	return Stats{int(s.requests.Load()), int(s.received.Load()), int(s.connections.Load())}
}

// Refused says why each invalid or unscripted request was refused.
func (s *Server) Refused() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]string(nil), s.refused...)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, batchesPath) {
		s.serveBatches(w, r)
		return
	}
	request := &Request{Path: r.URL.Path, Header: r.Header, Responses: strings.HasSuffix(r.URL.Path, "/responses"),
		Claude: strings.HasSuffix(r.URL.Path, "/messages") || strings.HasSuffix(r.URL.Path, vertexMethod)}
	if props := s.props.Load(); props != nil {
		w.Header().Set("Server", "llama.cpp")
		if r.URL.Path == "/props" {
			_, _ = io.WriteString(w, *props) // the client may have left
			return
		}
	}
	if r.Method != http.MethodPost || !request.Responses && !request.Claude && !strings.HasSuffix(r.URL.Path, "/chat/completions") {
		http.NotFound(w, r)
		return
	}
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	if _, err := body.ReadFrom(r.Body); err != nil {
		return
	}
	request.Body = body.Bytes()
	s.arrive(request.Body)

	var reply Reply
	if err := request.parse(s.last.Load()); err != nil {
		reply.refuse = err.Error()
	} else {
		s.last.Store(request)
		reply = s.reply(request)
	}
	if reply.refuse != "" {
		reply = s.refuse(reply.refuse)
	}
	begin := func() {}
	if ledger := s.ledger.Load(); ledger != nil && reply.Status < http.StatusBadRequest {
		reply.Usage, begin = ledger.charge(request, reply, request.tier())
	}
	if reply.Delay > 0 && !s.wait(r, time.After(reply.Delay)) {
		return
	}
	begin()
	s.send(w, r, request, reply)
}

func (s *Server) arrive(body []byte) {
	s.requests.Add(1)
	s.received.Add(int64(len(body)))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.log == nil {
		return
	}
	var line bytes.Buffer
	if json.Compact(&line, body) == nil {
		_, _ = s.log.Write(append(line.Bytes(), '\n')) // a test that reads the log finds the line missing
	}
}

// wait reports whether the moment came before the client left or the server closed.
func (s *Server) wait(r *http.Request, moment <-chan time.Time) bool {
	select {
	case <-moment:
		return true
	case <-r.Context().Done():
	case <-s.closed:
	}
	return false
}

func (s *Server) send(w http.ResponseWriter, r *http.Request, request *Request, reply Reply) {
	body := reply.render(request)
	w.Header().Set("Content-Type", "text/event-stream")
	if bytes.HasPrefix(body, []byte("{")) || bytes.HasPrefix(body, []byte("[")) {
		w.Header().Set("Content-Type", "application/json")
	}
	for name, value := range reply.Headers {
		w.Header().Set(name, value)
	}
	if len(body) > 0 || !reply.Hang && !reply.Reset {
		w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
		_, _ = w.Write(body) // the client may have left
	}
	if !reply.Hang && !reply.Reset {
		return
	}
	if len(body) > 0 {
		_ = http.NewResponseController(w).Flush()
	}
	if reply.Hang {
		s.wait(r, nil)
	}
	panic(http.ErrAbortHandler)
}
