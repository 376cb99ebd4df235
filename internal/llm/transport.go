package llm

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/webhooks"
	"github.com/tidwall/gjson"

	"praison/internal/llm/wire"
)

const maxError = 64 << 10 // bytes

func newHTTPClient(trust *tls.Config) *http.Client {
	return &http.Client{
		// A redirect would take the key and the conversation to a server that the user did not name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
			TLSClientConfig:     trust,
			TLSHandshakeTimeout: 15 * time.Second,
			ForceAttemptHTTP2:   true,
			HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second}, // or retries would reuse a dead connection
			MaxIdleConnsPerHost: 4096,                                                 // one for each job of a batch
			IdleConnTimeout:     90 * time.Second,
			DisableCompression:  true, // it holds streams back
			WriteBufferSize:     16 << 10,
		},
	}
}

// header returns the headers of a request. Those that the user set come last, so they can replace any.
func (e *endpoint) header(format wire.Format, key string) http.Header {
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"praison"}}
	if password, set := e.base.User.Password(); set {
		(&http.Request{Header: header}).SetBasicAuth(e.base.User.Username(), password)
	}
	format.Authorize(header, key)
	maps.Copy(header, e.headers)
	return header
}

// post returns a successful response, or else a *wire.Error or the error of the connection.
// A key from a command is renewed once if the server refuses it.
func (c *client) post(ctx context.Context, format wire.Format, path string, body []byte) (*http.Response, error) {
	key, err := c.currentKey(ctx, "")
	if err != nil {
		return nil, err
	}
	response, err := c.postWith(ctx, c.header(format, key), path, body)
	if refusal, ok := errors.AsType[*wire.Error](err); !ok || c.command == nil || format.Explain(refusal).Kind != wire.BadKey {
		return response, err
	}
	if key, err = c.currentKey(ctx, key); err != nil {
		return nil, err
	}
	return c.postWith(ctx, c.header(format, key), path, body)
}

// postWith sends every format through openai-go's request pipeline, which the SDK offers only by way of a service. The address
// and the body are replaced, so any service does the same, and Webhooks is the smallest: the types of Responses would add 6 MB
// to the binary and a tenth to the memory of every run, and those of Chat Completions 13 MB more.
// The SDK's constructors are left out: they read OPENAI_* variables, which belong to one provider alone. Bodies go in and out
// as bytes, because its types are encoded by reflection and drop the fields that other providers demand back.
func (c *client) postWith(ctx context.Context, header http.Header, path string, body []byte) (*http.Response, error) {
	target := *c.base
	target.Path += path
	var response *http.Response
	_, err := new(webhooks.WebhookService).New(ctx, param.NullStruct[webhooks.WebhookNewParams](),
		option.WithBaseURL(target.Scheme+"://"+target.Host+"/"),
		option.WithHTTPClient(c.http),
		option.WithMaxRetries(0), // ours also cover streams, and are shared by a batch
		option.WithRequestBody("application/json", body),
		option.WithResponseBodyInto(&response),
		option.WithMiddleware(func(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
			request.URL, request.Header = &target, header // in place of the SDK's, which describe this machine
			// net/http sends the body with the headers, in one write, only if it can see that the body is in memory.
			request.Body, _ = request.GetBody() // it is bytes, so this cannot fail
			return succeeded(next(request))
		}))
	return response, err
}

// succeeded makes a *wire.Error of a response that is no success.
func succeeded(response *http.Response, err error) (*http.Response, error) {
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxError)) // the status is the error, whatever follows
	return nil, &wire.Error{Status: response.StatusCode, Header: response.Header, Body: string(text)}
}

// ask reads what a local server says of itself at a path beside /v1. Without an answer, the result does not exist.
func (c *client) ask(ctx context.Context, path string, query url.Values) gjson.Result {
	ctx, cancel := context.WithTimeout(ctx, c.timeout) // the server may have to load the model first
	defer cancel()
	key, err := c.currentKey(ctx, "")
	if err != nil {
		return gjson.Result{}
	}
	target := *c.base
	maps.Copy(query, target.Query())
	target.Path, target.RawQuery = strings.TrimSuffix(target.Path, "/v1")+path, query.Encode()
	response, err := c.http.Do((&http.Request{URL: &target, Header: c.header(c.wireFormat(c.API), key)}).WithContext(ctx))
	if err != nil {
		return gjson.Result{}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil || response.StatusCode != http.StatusOK {
		return gjson.Result{}
	}
	return gjson.ParseBytes(body)
}
