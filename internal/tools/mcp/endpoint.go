package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/tools/retry"
)

// endpoint is a server that is reached over HTTP. It is also the round tripper that adds the recipe's headers
// and waits out a rate limit.
type endpoint struct {
	url     *url.URL
	headers map[string]string
	network *guard.Network
	client  *http.Client
	next    http.RoundTripper
	queue   *retry.Queue
	tokens  auth.OAuthHandler       // nil without OAuth
	sent    *atomic.Pointer[string] // the latest token
	authErr atomic.Pointer[error]   // why there is no token, which the SDK's errors leave out
	sse     bool                    // speaks the older transport, HTTP with SSE
	status  atomic.Int32            // of the last reply to a POST, which the SDK's errors leave out

	life context.Context // of its requests
	end  context.CancelFunc
}

// reach returns the server's address, and a network for it and its authorization service.
func (c *client) reach() (*url.URL, *guard.Network, error) {
	address, ok := guard.WebAddress(strings.TrimSpace(c.filled.URL))
	if !ok {
		return nil, nil, c.fail(fault.Invalid, "has the url %q, which is no http:// or https:// address", c.URL)
	}
	network, err := guard.NewNetwork(c.options.Env, append([]string{address.Hostname()}, c.options.Hosts...))
	return address, network, err
}

func (c *client) endpoint(sse bool) (*endpoint, error) {
	address, network, err := c.reach()
	if err != nil {
		return nil, err
	}
	tokens, err := c.tokens(network)
	if err != nil {
		return nil, err
	}
	// A service's client follows no redirect to another host, so the headers go nowhere else.
	client := guard.New(guard.Policy{Net: network}, c.options.Env, nil).ServiceHTTP(address)
	e := &endpoint{url: address, headers: c.filled.Headers, network: network, client: client, next: client.Transport,
		queue: retry.NewQueue(retry.MaxWait), sse: sse, tokens: tokens, sent: &c.token}
	e.life, e.end = context.WithCancel(context.Background())
	client.Transport = e
	return e, nil
}

func (e *endpoint) RoundTrip(request *http.Request) (response *http.Response, err error) {
	if request.Method == http.MethodDelete {
		return e.send(e.life, request) // the goodbye must not outlast close
	}
	waiting, stop := context.WithCancel(request.Context())
	defer stop()
	defer context.AfterFunc(e.life, stop)()
	// Only a 429 says that the server did not take the request. After a 502 or a 504 the tool may have run.
	ended := e.queue.Do(waiting, func() (bool, http.Header) {
		if response != nil {
			response.Body.Close()
		}
		if response, err = e.authorized(request); err != nil {
			return false, nil
		}
		return response.StatusCode == http.StatusTooManyRequests, response.Header
	})
	if ended != nil {
		if response != nil {
			response.Body.Close()
		}
		return nil, ended
	}
	if err == nil && request.Method == http.MethodPost {
		e.status.Store(int32(response.StatusCode))
	}
	return response, err
}

// authorized sends a request, and once more with a new token if the server asks for one. It has then not taken the first.
func (e *endpoint) authorized(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	response, err := e.send(ctx, request)
	if err != nil {
		return nil, err
	}
	challenge := response.Header.Get("WWW-Authenticate")
	switch unauthorized := response.StatusCode == http.StatusUnauthorized; {
	case !unauthorized && (response.StatusCode != http.StatusForbidden || !strings.Contains(challenge, "insufficient_scope")):
		return response, nil
	case e.tokens == nil:
		if unauthorized && response.Request.Header.Get("Authorization") == "" && strings.Contains(strings.ToLower(challenge), "bearer") {
			e.authErr.Store(&errNoLogin)
		}
		return response, nil
	}
	refused := response.Request.Clone(ctx)
	refused.URL = e.url // a token is for the server, also where the older transport posts to another path
	if err := e.tokens.Authorize(ctx, refused, response); err != nil {
		e.authErr.Store(&err)
		return nil, err
	}
	return e.send(ctx, request)
}

// bearer gives a request the current token, if there is one.
func (e *endpoint) bearer(request *http.Request) error {
	source, err := e.tokens.TokenSource(request.Context())
	if source == nil || err != nil {
		return err
	}
	token, err := source.Token()
	if err == nil {
		e.sent.Store(&token.AccessToken)
		request.Header.Set("Authorization", "Bearer "+token.AccessToken)
	}
	return err
}

func (e *endpoint) send(ctx context.Context, request *http.Request) (*http.Response, error) {
	request = request.Clone(ctx)
	if request.GetBody != nil {
		request.Body, _ = request.GetBody() // the body is in memory
	}
	for name, value := range e.headers {
		request.Header.Set(name, strings.TrimSpace(value))
	}
	if e.tokens != nil {
		if err := e.bearer(request); err != nil {
			e.authErr.Store(&err)
			return nil, err
		}
	}
	return e.next.RoundTrip(request)
}

func (e *endpoint) transport() sdk.Transport {
	if e.sse {
		return &sdk.SSEClientTransport{Endpoint: e.url.String(), HTTPClient: e.client, MaxEventSize: maxMessage}
	}
	return &sdk.StreamableClientTransport{
		Endpoint: e.url.String(), HTTPClient: e.client, DisableStandaloneSSE: true, MaxRetries: 2, MaxEventSize: maxMessage}
}

// mayWantSSE reports whether the server refused a POST as one of the older transport does.
// The specification names these statuses, under "Backwards Compatibility".
func (e *endpoint) mayWantSSE() bool {
	status := e.status.Load()
	return status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed
}

// errBadKey is about every call, where a 403 may be about one.
var errBadKey = errors.New("it answered 401 Unauthorized; check its headers or its login")

func (e *endpoint) explain(err error) error {
	if cause := e.authErr.Swap(nil); cause != nil {
		return *cause
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // without the URL, which may hold a key
	}
	switch status := int(e.status.Load()); status {
	case http.StatusUnauthorized:
		return errBadKey
	case http.StatusForbidden:
		return fmt.Errorf("it answered %d %s; check its headers or its login", status, http.StatusText(status))
	case http.StatusTooManyRequests:
		return errors.New("it still answers 429 Too Many Requests, or asks for too long a wait; try again later")
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return fmt.Errorf("it answered %d %s; check its url, which often ends in /mcp", status, http.StatusText(status))
	}
	return err
}

func (e *endpoint) close(session *sdk.ClientSession) {
	defer e.network.Close()
	defer e.end()
	if session != nil {
		defer time.AfterFunc(grace, e.end).Stop()
		_ = session.Close() // a server that misses the goodbye forgets the session by itself
	}
}
