package web

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"praison/internal/fault"
	"praison/internal/tools/retry"
)

const (
	maxBody        = 10 << 20 // after decompression
	requestTimeout = 30 * time.Second
	userAgent      = "Mozilla/5.0 (compatible; praison)"
)

// reply is a response and its whole body.
type reply struct {
	*http.Response
	body []byte
}

// send makes a request through a queue, which repeats it while the reply is busy. A status is no error.
func send(client *http.Client, req *http.Request, queue *retry.Queue, busy func(reply) bool) (resp reply, err error) {
	client.Timeout = requestTimeout
	req.Header.Set("User-Agent", userAgent)
	ended := queue.Do(req.Context(), func() (bool, http.Header) {
		if req.GetBody != nil {
			req.Body, _ = req.GetBody() // the body is in memory
		}
		if resp, err = sendOnce(client, req); err != nil {
			return false, nil
		}
		// Brave sends no Retry-After, but lists when each of its limits resets, the shortest first.
		if reset, _, listed := strings.Cut(resp.Header.Get("X-RateLimit-Reset"), ","); listed {
			resp.Header.Add("Retry-After", reset)
		}
		return busy(resp), resp.Header
	})
	return resp, cmp.Or(ended, err)
}

func sendOnce(client *http.Client, req *http.Request) (reply, error) {
	resp, err := client.Do(req)
	if err != nil {
		if known, ok := errors.AsType[*fault.Error](err); ok {
			return reply{}, known
		}
		if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err // without the URL, which may hold a query or a password
		}
		return reply{}, fault.New(fault.Failed, "cannot reach %s: %v", req.URL.Host, err)
	}
	defer resp.Body.Close()
	var body []byte
	if resp.ContentLength <= maxBody {
		if body, err = io.ReadAll(io.LimitReader(resp.Body, maxBody+1)); err != nil {
			return reply{}, fault.New(fault.Failed, "the reply from %s broke off: %v", req.URL.Host, err)
		}
	}
	if resp.ContentLength > maxBody || len(body) > maxBody {
		return reply{}, fmt.Errorf("the reply is larger than the limit of %d MB", maxBody>>20)
	}
	return reply{resp, body}, nil
}

func (r reply) busy() bool {
	switch r.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}
