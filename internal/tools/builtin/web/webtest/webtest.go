// Package webtest sets up a run for tests of the web tools.
// No request of such a run can leave the machine.
package webtest

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/tools"
)

// WithoutDNS runs a package's tests so that only the hosts file resolves names.
func WithoutDNS(m *testing.M) {
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("tests use no DNS")
	}}
	m.Run()
}

// Run is a run with a family of tools.
type Run struct {
	*tools.Run

	t     *testing.T
	tools []*tools.Tool
	user  user
}

// user is only ever told things.
type user struct {
	guard.User

	mu      sync.Mutex
	notices []string
}

// NewRun returns a run that ends with the test. Unless vars names another proxy, whatever is not for loopback
// goes to one that fails the test.
func NewRun(t *testing.T, family []*tools.Tool, vars map[string]string, hosts ...string) *Run {
	trap := Serve(t, func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("a request for %s would have left the machine", r.Host)
		w.WriteHeader(http.StatusForbidden)
	})
	all := map[string]string{"ALL_PROXY": trap.URL}
	maps.Copy(all, vars)
	env := guard.NewEnv(all)
	network, err := guard.NewNetwork(env, hosts)
	if err != nil {
		t.Fatal(err)
	}
	for _, tool := range family {
		tool.Source = tools.FromBuiltin
	}
	r := &Run{t: t, tools: family}
	r.Run = &tools.Run{Guard: guard.New(guard.Policy{Net: network}, env, &r.user)}
	t.Cleanup(func() {
		if err := r.Guard.Close(); err != nil {
			t.Error(err)
		}
		network.Close()
	})
	return r
}

// Serve starts a loopback server that ends with the test.
func Serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func (u *user) Notify(message string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.notices = append(u.notices, message)
}

// Notices returns what the user was told.
func (r *Run) Notices() string {
	r.user.mu.Lock()
	defer r.user.mu.Unlock()
	return strings.Join(r.user.notices, "\n")
}

// Args are the arguments of a call.
type Args map[string]any

// Try calls a tool through the pipeline.
func (r *Run) Try(name string, args Args) (tools.Result, error) {
	raw, err := json.Marshal(args)
	if err != nil {
		r.t.Fatal(err)
	}
	return r.Call(r.t.Context(), r.tools[slices.IndexFunc(r.tools, func(t *tools.Tool) bool { return t.Name == name })], raw)
}

// Want fails the test unless the call succeeds with all of the texts.
func (r *Run) Want(name string, args Args, texts ...string) tools.Result {
	r.t.Helper()
	result, err := r.Try(name, args)
	if err != nil {
		r.t.Fatalf("%v: %v", args, err)
	}
	r.holds(args, result.Prose(), texts)
	return result
}

// WantError fails the test unless the call fails with all of the texts. The status of an error that is an answer is "".
func (r *Run) WantError(name string, args Args, status fault.Status, texts ...string) {
	r.t.Helper()
	result, err := r.Try(name, args)
	if err == nil {
		r.t.Fatalf("%v: no error, but:\n%s", args, result.Text)
	}
	var got fault.Status
	if tools.Broken(err) {
		got = fault.StatusOf(err)
	}
	if got != status {
		r.t.Errorf("%v: status %q, want %q: %v", args, got, status, err)
	}
	r.holds(args, err.Error(), texts)
}

func (r *Run) holds(args Args, got string, texts []string) {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			r.t.Errorf("%v: want %q in:\n%s", args, text, got)
		}
	}
}
