package serve

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"praison/internal/journal"
	"praison/internal/trace"
)

// handler answers a request, or returns why it does not.
type handler func(http.ResponseWriter, *http.Request) error

// refusal is an error that the caller is told of.
type refusal struct {
	status  int
	wait    time.Duration
	Code    string `json:"code"`
	Message string `json:"message"`
}

func refuse(status int, code, format string, args ...any) *refusal {
	return &refusal{status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

func (r *refusal) retryAfter(wait time.Duration) *refusal {
	r.wait = wait
	return r
}

func (r *refusal) Error() string { return r.Message }

func (s *Service) routes() (http.Handler, error) {
	description, err := s.openAPI()
	mux := http.NewServeMux()
	route := func(method, path string, handle handler) {
		mux.Handle(path, s.reporting(func(w http.ResponseWriter, r *http.Request) error {
			if name := strings.TrimPrefix(path, "/v1/recipes/"); r.Method == http.MethodGet && s.recipes[name] != nil { // one called run, say
				r.SetPathValue("name", name)
				return s.describeRecipe(w, r)
			}
			if r.Method != method && (r.Method != http.MethodHead || method != http.MethodGet) {
				w.Header().Set("Allow", method)
				return refuse(http.StatusMethodNotAllowed, "method_not_allowed", "this route takes %s", method)
			}
			return handle(w, r)
		}))
	}
	route("GET", "/health", s.health)
	route("GET", "/openapi.json", func(w http.ResponseWriter, _ *http.Request) error { return respond(w, http.StatusOK, description) })
	route("GET", "/v1/recipes", s.listRecipes)
	route("GET", "/v1/recipes/{name}", s.describeRecipe)
	route("GET", "/v1/recipes/{name}/schema", s.recipeSchema)
	route("POST", "/v1/recipes/validate", s.validateRecipe)
	route("POST", "/v1/recipes/run", s.runRecipe)
	route("POST", "/v1/recipes/stream", s.streamRecipe)
	route("GET", "/v1/runs/{id}", s.showRun)
	route("GET", "/v1/runs/{id}/events", s.followRun)
	route("POST", "/v1/runs/{id}/cancel", s.cancelRun)
	route("POST", "/v1/runs/{id}/answer", s.answerRun)
	mux.Handle("/mcp", s.mcpHandler())
	mux.Handle("/", s.reporting(func(http.ResponseWriter, *http.Request) error {
		return refuse(http.StatusNotFound, "not_found", "there is no such route; /openapi.json lists them")
	}))
	return s.reporting(func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		if r.URL.EscapedPath() != "/health" && !s.hasKey(r) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			return refuse(http.StatusUnauthorized, "unauthorized", "send the server's key as X-API-Key or as a bearer token")
		}
		if r.ContentLength > s.MaxBody {
			return s.tooLarge()
		}
		mux.ServeHTTP(w, r)
		return nil
	}), err
}

func (s *Service) hasKey(r *http.Request) bool {
	want := sha256.Sum256([]byte(s.Key)) // so that the time tells nothing of its length either
	is := func(key string) bool {
		got := sha256.Sum256([]byte(strings.TrimSpace(key)))
		return subtle.ConstantTimeCompare(got[:], want[:]) == 1
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return is(r.Header.Get("X-API-Key")) || strings.EqualFold(scheme, "Bearer") && is(token)
}

// reporting sends a handler's error in PraisonAI's form. One that is no refusal is the server's own, and goes only to its log.
func (s *Service) reporting(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := handle(w, r)
		if err == nil {
			return
		}
		refused, ok := errors.AsType[*refusal](err)
		if !ok {
			s.Notify("a request failed: " + err.Error())
			refused = refuse(http.StatusInternalServerError, "server_error", "the server failed; its log says why")
		}
		if refused.wait > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(int((refused.wait+time.Second-1)/time.Second)))
		}
		_ = respond(w, refused.status, journal.Marshal(object{"error": refused}))
	}
}

type object = map[string]any

// respond sends JSON. It returns nil, as a handler does that has answered: a client that has left is nobody's failure.
func respond(w http.ResponseWriter, status int, body []byte) error {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_ = send(w, body)
	return nil
}

// send gives up on a client that does not read.
func send(w http.ResponseWriter, data []byte) error {
	control := http.NewResponseController(w)
	err := control.SetWriteDeadline(time.Now().Add(transferTimeout))
	if err == nil {
		_, err = w.Write(data)
	}
	return errors.Join(err, control.Flush())
}

func (s *Service) tooLarge() error {
	return refuse(http.StatusRequestEntityTooLarge, "request_too_large", "the body is larger than %d bytes", s.MaxBody)
}

// readBody decodes a JSON object, and refuses a field that into lacks.
func (s *Service) readBody(w http.ResponseWriter, r *http.Request, into any) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, s.MaxBody))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return s.tooLarge()
	}
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if err != nil || !utf8.Valid(body) || !json.Valid(body) || body[0] != '{' {
		return refuse(http.StatusBadRequest, "invalid_json", "the body must be one JSON object, in UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	err = decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return invalid("%s cannot be a JSON %s", wrong.Field, wrong.Value)
	} else if err != nil {
		return invalid("%s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

func invalid(format string, args ...any) error {
	return refuse(http.StatusBadRequest, "validation_error", format, args...)
}

func parentSpan(header http.Header) trace.Context {
	return trace.Parse(header.Get("Traceparent"), strings.Join(header.Values("Tracestate"), ","))
}

const (
	// sessionless is the first version of MCP without sessions. Before it, a client needs one to cancel a call.
	sessionless = "2026-07-28"
	sessionIdle = time.Hour
)

func (s *Service) mcpHandler() http.Handler {
	handler := func(stateless bool) http.Handler {
		// A page that reaches the server by DNS rebinding lacks the key, and the SDK's check for that would refuse a reverse proxy.
		return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s.server }, &sdk.StreamableHTTPOptions{Stateless: stateless,
			SessionTimeout: sessionIdle, MaxRequestBodyBytes: s.MaxBody, PropagateRequestCancellation: true, DisableLocalhostProtection: true})
	}
	withSessions, without := handler(false), handler(true)
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet { // a stream that has no end of its own
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer context.AfterFunc(s.work, cancel)()
			r = r.WithContext(ctx)
		}
		if r.Header.Get("Mcp-Protocol-Version") >= sessionless {
			without.ServeHTTP(w, r)
		} else {
			withSessions.ServeHTTP(w, r)
		}
	}))
}
