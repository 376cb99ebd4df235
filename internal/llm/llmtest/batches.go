package llmtest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const batchesPath = "/v1/messages/batches"

// BatchRules change how the server's Message Batches behave. Without any, a batch has ended by the time that it is first looked at.
type BatchRules struct {
	Held     bool // no batch ends
	MaxItems int  // in place of Anthropic's 100,000
	// Receipt, if set, is called once a batch exists, and says whether the client is told so.
	Receipt func() bool
	// Status, if set, may give a status with which a request to the service fails before it has any effect.
	Status func(*http.Request) int
}

type messageBatch struct {
	id      string
	created time.Time
	items   []batchItem
	results [][]byte // nil until it has ended
	counts  map[string]int
}

type batchItem struct {
	id      string
	request *Request
}

// batchService is Anthropic's Message Batches API. Each item gets the reply of the server's Func, in which
// a Finish of "expired" or "canceled" is that result.
type batchService struct {
	mu      sync.Mutex
	rules   BatchRules
	batches []*messageBatch
}

// SetBatchRules replaces the rules.
func (s *Server) SetBatchRules(rules BatchRules) {
	s.batches.mu.Lock()
	defer s.batches.mu.Unlock()
	s.batches.rules = rules
}

// Batches returns the number of items in each batch that was created.
func (s *Server) Batches() (sizes []int) {
	s.batches.mu.Lock()
	defer s.batches.mu.Unlock()
	for _, batch := range s.batches.batches {
		sizes = append(sizes, len(batch.items))
	}
	return sizes
}

func (s *Server) refuse(why string) Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refused = append(s.refused, why)
	return Reply{Status: http.StatusBadRequest, Text: why}
}

func claudeError(reply Reply) object {
	kind := map[int]string{400: "invalid_request_error", 401: "authentication_error", 404: "not_found_error", 413: "request_too_large",
		429: "rate_limit_error", 529: "overloaded_error"}[reply.Status]
	return object{"type": "error", "error": object{"type": cmp.Or(kind, "api_error"), "message": cmp.Or(reply.Text, http.StatusText(reply.Status))}}
}

func (s *Server) serveBatches(w http.ResponseWriter, r *http.Request) {
	sent, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	s.batches.mu.Lock()
	rules := s.batches.rules
	body, failure := s.answerBatches(r, sent)
	s.batches.mu.Unlock()
	if failure.Status != 0 {
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(failure.Status)
		body = encode(claudeError(failure))
	} else if r.Method == http.MethodPost && rules.Receipt != nil && !rules.Receipt() {
		panic(http.ErrAbortHandler)
	}
	_, _ = w.Write(body) // the client may have left
}

func (s *Server) answerBatches(r *http.Request, sent []byte) (body []byte, failure Reply) {
	service := &s.batches
	if service.rules.Status != nil {
		if failure.Status = service.rules.Status(r); failure.Status != 0 {
			return nil, failure
		}
	}
	if r.Header.Get("Anthropic-Version") != "2023-06-01" {
		return nil, s.refuse("the version of the API is missing")
	}
	rest := strings.TrimPrefix(r.URL.Path, batchesPath)
	if r.Method == http.MethodPost && rest == "" {
		return s.createBatch(r, sent)
	}
	for _, batch := range service.batches {
		if batch.results == nil && !service.rules.Held {
			s.process(batch)
		}
	}
	id, results := strings.CutSuffix(strings.TrimPrefix(rest, "/"), "/results")
	switch i := slices.IndexFunc(service.batches, func(b *messageBatch) bool { return b.id == id }); {
	case r.Method == http.MethodGet && rest == "":
		return s.listBatches(r)
	case r.Method != http.MethodGet || i < 0:
		return nil, Reply{Status: http.StatusNotFound}
	case !results:
		return encode(service.batches[i].describe()), Reply{}
	case service.batches[i].results == nil:
		return nil, s.refuse("the batch has no results yet")
	default:
		return slices.Concat(service.batches[i].results...), Reply{}
	}
}

func (s *Server) createBatch(r *http.Request, sent []byte) ([]byte, Reply) {
	const maxItems, maxBytes = 100_000, 256 << 20
	batch := &messageBatch{id: fmt.Sprintf("msgbatch_%d", len(s.batches.batches)+1), created: time.Now()}
	body, seen := gjson.ParseBytes(sent), map[string]bool{}
	errs := []error{fields(body, []string{"requests"}, func(string, gjson.Result) {})}
	for _, item := range body.Get("requests").ForEach {
		id := item.Get("custom_id").Str
		if errs = append(errs, fields(item, []string{"custom_id", "params"}, func(string, gjson.Result) {})); !validName(id) || len(id) > 64 || seen[id] {
			errs = append(errs, fmt.Errorf("the custom_id %q is invalid or not unique", id))
		}
		seen[id] = true
		batch.items = append(batch.items, batchItem{id, &Request{Path: "/v1/messages", Header: r.Header, Claude: true, Body: []byte(item.Get("params").Raw)}})
	}
	if !gjson.ValidBytes(sent) || batch.items == nil {
		errs = append(errs, errors.New("the body is not JSON with at least one request"))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, s.refuse(err.Error())
	}
	if len(sent) > maxBytes || len(batch.items) > cmp.Or(s.batches.rules.MaxItems, maxItems) {
		return nil, Reply{Status: http.StatusRequestEntityTooLarge}
	}
	for _, item := range batch.items {
		s.arrive(item.request.Body)
	}
	s.batches.batches = append(s.batches.batches, batch)
	return encode(batch.describe()), Reply{}
}

// process answers the items, last first, since results come in any order. Their params are checked only now, as at Anthropic.
// They are answered side by side, so only three in ten find what another has put into the prompt cache.
func (s *Server) process(batch *messageBatch) {
	batch.counts = map[string]int{}
	for i, item := range slices.Backward(batch.items) {
		var reply Reply
		if err := item.request.parse(nil); err != nil {
			reply.refuse = err.Error()
		} else if item.request.Get("stream").Bool() {
			reply.refuse = "an item of a batch cannot stream"
		} else {
			reply = s.reply(item.request)
		}
		if reply.refuse != "" {
			reply = s.refuse(reply.refuse)
		}
		result := object{"type": reply.Finish}
		switch ledger := s.ledger.Load(); {
		case reply.Status >= http.StatusBadRequest:
			result = object{"type": "errored", "error": claudeError(reply)}
		case reply.Finish != "expired" && reply.Finish != "canceled":
			if ledger != nil {
				ledger.missNext(i%10 >= 3)
				var begin func()
				reply.Usage, begin = ledger.charge(item.request, reply, "batch")
				begin()
			}
			result = object{"type": "succeeded", "message": gjson.ParseBytes(reply.render(item.request)).Value()}
		}
		batch.counts[fmt.Sprint(result["type"])]++
		batch.results = append(batch.results, append(encode(object{"custom_id": item.id, "result": result}), '\n'))
	}
}

// missNext empties the prompt cache, if the next request is to miss it.
func (l *ledger) missNext(miss bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if miss {
		clear(l.entries)
	}
}

func (s *Server) listBatches(r *http.Request) ([]byte, Reply) {
	limit, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("limit"), "20"))
	if err != nil || limit < 1 || limit > 1000 {
		return nil, s.refuse("limit ranges from 1 to 1000")
	}
	rest := s.batches.batches
	if after := r.URL.Query().Get("after_id"); after != "" {
		rest = rest[:max(0, slices.IndexFunc(rest, func(b *messageBatch) bool { return b.id == after }))]
	}
	page := []object{}
	for _, batch := range slices.Backward(rest[max(0, len(rest)-limit):]) {
		page = append(page, batch.describe())
	}
	return encode(object{"data": page, "has_more": len(rest) > limit}), Reply{}
}

func (b *messageBatch) describe() object {
	counts := object{"processing": len(b.items) - len(b.results)}
	for _, kind := range []string{"succeeded", "errored", "canceled", "expired"} {
		counts[kind] = b.counts[kind]
	}
	status := "in_progress"
	if b.results != nil {
		status = "ended"
	}
	return object{"id": b.id, "type": "message_batch", "processing_status": status, "request_counts": counts, "archived_at": nil,
		"created_at": b.created.UTC().Format(time.RFC3339Nano), "expires_at": b.created.Add(24 * time.Hour).UTC().Format(time.RFC3339Nano)}
}
