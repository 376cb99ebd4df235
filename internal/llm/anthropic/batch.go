package anthropic

import (
	"cmp"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"praison/internal/llm/wire"
)

// The Message Batches API: its path, what stands around a batch's items, and the most that one batch holds.
const (
	BatchesPath = "/messages/batches"
	BatchStart  = `{"requests":[`
	BatchEnd    = `]}`

	MaxBatchItems = 100_000
	MaxBatchBytes = 256_000_000
)

// BatchItem writes one request of a batch. The id has at most 64 letters, digits and dashes.
func BatchItem(id string, params []byte) []byte {
	return new(wire.Body).Raw(`{"custom_id":`).Str(id).Raw(`,"params":`).Raw(string(params)).Raw("}").Bytes
}

// Batch is a message batch as the server describes it.
type Batch struct {
	ID       string
	Created  time.Time
	Items    int
	Ended    bool
	Archived bool // its results are gone
}

// ReadBatch reads the description of a batch.
func ReadBatch(batch gjson.Result) (Batch, error) {
	b := Batch{ID: batch.Get("id").Str, Created: batch.Get("created_at").Time(), Ended: batch.Get("processing_status").Str == "ended",
		Archived: batch.Get("archived_at").Str != ""}
	for _, count := range batch.Get("request_counts").ForEach {
		b.Items += int(count.Int())
	}
	if b.ID == "" {
		return b, wire.Malformed("did not describe a message batch: " + batch.Raw)
	}
	return b, nil
}

// ErrCanceled is the result of an item whose batch somebody has canceled.
const ErrCanceled = wire.Malformed("was not asked, because its message batch was canceled")

// ReadResult fills the draft from the result of a batch's item. Its errors are those of Read.
func ReadResult(result gjson.Result, request *wire.Request, draft *wire.Draft) error {
	switch result.Get("type").Str {
	case "succeeded":
		draft.Tier = "batch"
		return ReadMessage(result.Get("message"), request, draft)
	case "errored":
		status := map[string]int{"invalid_request_error": http.StatusBadRequest, "authentication_error": http.StatusUnauthorized,
			"billing_error": http.StatusPaymentRequired, "permission_error": http.StatusForbidden, "not_found_error": http.StatusNotFound,
			"request_too_large": http.StatusRequestEntityTooLarge}[result.Get("error.error.type").Str]
		return &wire.Error{Status: cmp.Or(status, http.StatusInternalServerError), Body: result.Get("error").Raw}
	case "expired":
		return wire.Malformed("did not come to the request before its message batch expired")
	case "canceled":
		return ErrCanceled
	}
	return wire.Malformed("sent no result: " + result.Raw)
}
