package llm

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"praison/internal/llm/wire"
)

const (
	maxReply = 256 << 20 // bytes on the wire, where each token takes a few hundred
	// How long a server gets to send the usage after its finish reason, and to end the response after its last event.
	// The connection can be used again only if it does.
	usageGrace = 2 * time.Second
	closeGrace = 100 * time.Millisecond
)

var errTimeout = errors.New("timed out")

// client sends one request to one model, and reads the reply.
type client struct {
	*endpoint
	*learnt
	spec    Spec
	http    *http.Client
	timeout time.Duration // how long a request waits for the model to write
	flex    bool          // its requests ask for the flex tier
}

// attempt is one exchange with a server.
type attempt struct {
	format  wire.Format
	request *wire.Request
	body    []byte
	header  http.Header // of the response, if that is a success
	onBegun func()
	wire.Draft
}

// send makes one attempt. A reply that cannot be used still has a usage.
// Wait is what earlier attempts have left of the timeout, and send takes its own share off.
func (c *client) send(ctx context.Context, request *Request, wait *time.Duration) (Message, Usage, error) {
	if err := c.checkTools(ctx, request, c.llamaCpp); err != nil {
		return Message{}, Usage{}, err
	}
	a := c.prepare(request)
	err := c.exchange(ctx, a, wait)
	usage := c.used(a, request, err)
	if err != nil {
		return Message{}, usage, c.failed(a, err)
	}
	if c.API == embeddingsAPI { // the checks below are of a conversation
		return Message{Extra: a.Extra}, usage, nil
	}
	if err := c.checkTools(ctx, request, a.header.Get("Server") == "llama.cpp"); err != nil {
		return Message{}, usage, err
	}
	if err := c.checkWindow(ctx, a); err != nil {
		return Message{}, usage, err
	}
	c.checkTier(a, request)
	c.replies.add(usage.Output)
	message, err := c.message(a, request)
	return message, usage, err
}

// exchange sends the request and fills the draft. Only what the model writes renews the timeout, since keep-alives
// and empty chunks may come for ever, and a model that is thinking may send neither.
func (c *client) exchange(ctx context.Context, a *attempt, wait *time.Duration) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	deadline := time.Now().Add(*wait)
	watchdog := time.AfterFunc(*wait, func() { cancel(errTimeout) })
	defer func() {
		watchdog.Stop()
		*wait = time.Until(deadline)
	}()
	a.OnProgress = func() {
		if a.onBegun != nil {
			a.onBegun()
		}
		deadline = time.Now().Add(c.timeout)
		switch {
		case a.Ended:
			watchdog.Reset(closeGrace)
		case a.Finish != "":
			watchdog.Reset(usageGrace)
		default:
			watchdog.Reset(c.timeout)
		}
	}
	var path string
	path, a.body = a.format.Encode(a.request)
	response, err := c.post(ctx, a.format, path, a.body)
	if err == nil {
		defer response.Body.Close()
		a.header = response.Header
		err = c.read(response.Body, a)
	}
	if err != nil && errors.Is(context.Cause(ctx), errTimeout) {
		return errTimeout
	}
	return err
}

func (c *client) read(response io.Reader, a *attempt) error {
	limited := &io.LimitedReader{R: response, N: maxReply}
	body := bufio.NewReaderSize(limited, 16)
	start, err := skipSpace(body)
	switch {
	case errors.Is(err, io.EOF):
		return wire.Malformed("sent an empty response")
	case err != nil:
		return err
	case start == '<':
		return c.final(ErrFatal, "answers with a web page at %s", c.Address).WithHint("check %s, which usually ends in /v1", c.addressSource())
	}
	if err = a.format.Read(body, a.request, &a.Draft); err == nil && a.Ended {
		_, _ = io.Copy(io.Discard, body) // at worst, the connection is not used again
	}
	if limited.N == 0 {
		return c.final(nil, "sent more than %d MB in one reply", maxReply>>20).WithHint("set max_tokens")
	}
	return err
}

func skipSpace(body *bufio.Reader) (byte, error) {
	for {
		r, _, err := body.ReadRune()
		if err != nil {
			return 0, err
		}
		if !strings.ContainsRune(" \t\r\n\ufeff", r) {
			return byte(min(r, 0xff)), body.UnreadRune()
		}
	}
}
