package lua

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	glua "github.com/yuin/gopher-lua"

	"praison/internal/fault"
	"praison/internal/tools"
)

const defaultHTTPTimeout = 30 * time.Second

// request is known to a recording without its headers, so that a replay needs no key.
type request struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	Body   string `json:"body,omitempty"`

	header  http.Header
	timeout time.Duration
}

type response struct {
	Status  int               `json:"status"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body,omitempty"`
	Binary  []byte            `json:"binary,omitempty"` // in a recording, a body that is not UTF-8
}

func httpModule(st *state) glua.LValue {
	methods := st.library(member{"json", func(c *call, L *glua.LState) int {
		value, err := c.decode(glua.LVAsString(L.CheckTable(1).RawGetString("body")))
		c.check(L, err)
		return push(L, value)
	}})
	methods.RawSetString("__index", methods)
	send := func(c *call, L *glua.LState, method string, at int) int {
		reply := c.exchange(L, c.newRequest(L, method, at))
		reply.Metatable = methods
		return push(L, reply)
	}
	module := st.library(member{"request", inCall(func(c *call, L *glua.LState) int {
		return send(c, L, strings.ToUpper(L.CheckString(1)), 2)
	})})
	for _, name := range [...]string{"get", "post", "put", "patch", "delete", "head"} {
		st.fill(module, member{name, inCall(func(c *call, L *glua.LState) int { return send(c, L, strings.ToUpper(name), 1) })})
	}
	return st.fill(module, member{"escape", func(_ *call, L *glua.LState) int {
		return push(L, glua.LString(strings.ReplaceAll(url.QueryEscape(L.CheckString(1)), "+", "%20")))
	}})
}

// newRequest reads a URL, which is argument number at, and the options after it.
func (c *call) newRequest(L *glua.LState, method string, at int) request {
	target, err := url.Parse(L.CheckString(at))
	c.check(L, err)
	opts := c.options(L, at+1, "headers", "query", "json", "form", "body", "timeout")
	if query := url.Values(opts.texts("query")).Encode(); query != "" {
		target.RawQuery = strings.TrimPrefix(target.RawQuery+"&"+query, "&")
	}
	target.RawQuery = strings.ReplaceAll(target.RawQuery, " ", "%20")
	req := request{
		Method: method, URL: target.String(), Body: opts.text("body"),
		header: http.Header{"User-Agent": {"praison"}}, timeout: cmp.Or(opts.seconds("timeout"), defaultHTTPTimeout),
	}
	bodies := slices.DeleteFunc([]string{"json", "form", "body"}, func(name string) bool { return opts.get(name) == glua.LNil })
	switch {
	case len(bodies) > 1:
		L.RaiseError("a request has one body, but %s are given", strings.Join(bodies, " and "))
	case slices.Contains(bodies, "json"):
		body, err := c.encode(opts.get("json"))
		c.check(L, err)
		req.Body = string(body)
		req.header.Set("Content-Type", "application/json")
	case slices.Contains(bodies, "form"):
		req.Body = url.Values(opts.texts("form")).Encode()
		req.header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for name, values := range opts.texts("headers") {
		req.header[http.CanonicalHeaderKey(name)] = values
	}
	return req
}

func (c *call) exchange(L *glua.LState, req request) *glua.LTable {
	effects := tools.Network
	if req.Method != http.MethodGet && req.Method != http.MethodHead {
		c.check(L, c.mayChange("send a "+req.Method+" request"))
		effects |= tools.Changes
	}
	var live, reply response
	var err error
	c.wait(func() {
		reply, err = tools.Outside(c.ctx, c.run, "http", effects, req, func() (_ response, err error) {
			live, err = req.send(c.ctx, c.run.Guard.HTTP())
			return live.recorded(), err
		})
	})
	c.check(L, err)
	if live.Status != 0 {
		reply = live
	}
	headers := c.newObject(len(reply.Headers))
	for _, name := range slices.Sorted(maps.Keys(reply.Headers)) {
		headers.RawSetString(name, glua.LString(reply.Headers[name]))
	}
	table := c.newObject(5)
	table.RawSetString("ok", glua.LBool(reply.Status/100 == 2))
	table.RawSetString("status", glua.LNumber(reply.Status))
	table.RawSetString("url", glua.LString(reply.URL))
	table.RawSetString("headers", headers)
	table.RawSetString("body", glua.LString(reply.Body+string(reply.Binary)))
	return table
}

// recorded returns a response without what would make a recording differ each time or hold a credential.
func (r response) recorded() response {
	r.Headers = maps.Clone(r.Headers)
	delete(r.Headers, "date")
	delete(r.Headers, "set-cookie")
	if !utf8.ValidString(r.Body) {
		r.Body, r.Binary = "", []byte(r.Body)
	}
	return r
}

func (r request) send(ctx context.Context, client *http.Client) (response, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.timeout, fmt.Errorf("no answer within %s", r.timeout))
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, r.Method, r.URL, strings.NewReader(r.Body))
	if err != nil {
		return response{}, err
	}
	req.Header = r.header
	limit := client.CheckRedirect
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if next.URL.Host != req.URL.Host || next.URL.Scheme != req.URL.Scheme {
			// Go drops only Authorization and Cookie, and a key may be in any header.
			maps.DeleteFunc(next.Header, func(name string, _ []string) bool {
				return name != "User-Agent" && name != "Accept" && name != "Content-Type"
			})
		}
		return limit(next, via)
	}
	res, err := client.Do(req)
	if err != nil {
		return response{}, unreachable(req, err)
	}
	defer res.Body.Close()
	body, err := readCapped(res.Body)
	if err != nil {
		return response{}, unreachable(req, err)
	}
	reply := response{Status: res.StatusCode, URL: res.Request.URL.Redacted(), Headers: map[string]string{}, Body: body}
	for name, values := range res.Header {
		reply.Headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	return reply, nil
}

// unreachable keeps a refusal as it is. Any other failure names the host alone, since a query may hold a key.
func unreachable(req *http.Request, err error) error {
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return refusal
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return fault.New(fault.Failed, "%s %s: %w", req.Method, req.URL.Host, err)
}

func readCapped(reader io.Reader) (string, error) {
	var text strings.Builder
	size, err := io.Copy(&text, io.LimitReader(reader, maxString+1))
	if size > maxString {
		err = fmt.Errorf("it is larger than %d MiB", maxString>>20)
	}
	return text.String(), err
}
