package llm

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/llm/wire"
	"praison/internal/plaintext"
	"praison/internal/tools"
)

// failure is why one attempt gave no reply.
type failure struct {
	text string
	kind error // ErrTooLong, ErrFatal, ErrGaveUp or nil

	transient bool // another attempt may succeed
	limited   bool // by a rate limit
	adapted   bool // the next attempt differs, so this one does not count
	reported  bool
	advice    string         // for the model, in the next attempts
	prompt    string         // like advice, but in a message of its own, and for one more attempt only
	noServer  bool           // nothing listens at the address
	after     *time.Duration // the wait that the server asked for
	room      int            // with ErrTooLong, the tokens that a prompt may have
	hint      string         // for when the attempts run out
}

func (f *failure) Error() string { return f.text }
func (f *failure) Unwrap() error { return f.kind }

// transient returns a failure that is worth another attempt.
func (e *endpoint) transient(format string, args ...any) *failure {
	return &failure{text: e.Name + " " + fmt.Sprintf(format, args...), transient: true, hint: "try again later, or name a fallback model"}
}

// final returns a failure that another attempt would only repeat.
func (e *endpoint) final(kind error, format string, args ...any) *fault.Error {
	return &fault.Error{Status: fault.Failed, Err: &failure{text: e.Name + " " + fmt.Sprintf(format, args...), kind: kind}}
}

// failed words the error of an exchange, and decides what follows it.
func (c *client) failed(a *attempt, err error) error {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		problem := a.format.Explain(refusal)
		if f := c.adapt(a, refusal, problem); f != nil {
			return f
		}
		if err := c.noFlex(refusal, problem); err != nil {
			return err
		}
		if problem.Kind == wire.TooLong {
			c.learnWindow(refusal.Body)
		}
		return c.rejected(refusal, problem)
	}
	if malformed, ok := errors.AsType[wire.Malformed](err); ok {
		return c.transient("%s", c.quote(string(malformed)))
	}
	if _, worded := errors.AsType[*failure](err); worded {
		return err
	}
	if errors.Is(err, errTimeout) {
		return c.final(ErrGaveUp, "wrote nothing for %s", c.timeout).WithHint("if it is only slow, raise PRAISON_MODEL_TIMEOUT")
	}
	return c.unreachable(err)
}

func (e *endpoint) rejected(err *wire.Error, problem wire.Problem) error {
	if err.Status >= 300 && err.Status < 400 {
		target, _, _ := strings.Cut(err.Header.Get("Location"), "?")
		return e.final(ErrFatal, "has moved to %s (HTTP %d)", e.quote(target), err.Status).WithHint("if you trust that address, put it in %s", e.addressSource())
	}
	detail := e.detail(err, problem)
	switch problem.Kind {
	case wire.BadSample:
		return e.transient("wrote a reply that its server could not read (%s)", detail)
	case wire.NoQuota:
		return e.final(ErrFatal, "has no quota left (%s)", detail).WithHint("check the plan and billing of your %s account, or use another model", e.name)
	case wire.TooLong:
		return e.tooLong(detail)
	case wire.Filtered:
		return e.filtered(detail)
	case wire.NoTools:
		return e.final(ErrNoTools, "cannot call tools (%s)", detail).WithHint("use a model and a server that can")
	case wire.NoImages:
		return e.final(nil, "cannot see images (%s)", detail).WithHint("use a model that can")
	case wire.NotFound:
		return e.unknownModel(err, detail)
	case wire.BadKey:
		return e.badKey(detail)
	case wire.RateLimited:
		f := e.transient("is rate limited (%s)", detail)
		f.limited = true
		f.after = problem.After
		f.hint = "try again later, or lower --rpm or --jobs"
		return f
	case wire.Unavailable:
		f := e.transient("failed (%s)", detail)
		f.after = problem.After
		return f
	}
	return e.final(nil, "refused the request (%s)", detail).WithHint("check the agent's llm settings and tools against what this model supports")
}

// detail is the server's own words, on one short line.
func (e *endpoint) detail(err *wire.Error, problem wire.Problem) string {
	text := problem.Message
	if strings.HasPrefix(strings.TrimSpace(text), "<") {
		text = "" // a proxy's page
	}
	text = e.quote(cmp.Or(text, http.StatusText(err.Status)))
	if err.Status == 0 {
		return text
	}
	return fmt.Sprintf("HTTP %d: %s", err.Status, text)
}

// quote makes a server's text fit for an error message.
func (e *endpoint) quote(text string) string {
	const shortestKey = 6 // anything less is a placeholder, such as "x"
	for _, key := range e.sentKeys() {
		if len(key) >= shortestKey {
			text = strings.ReplaceAll(text, key, guard.Mask)
		}
	}
	return tools.Clip(plaintext.OneLine(text), 400)
}

func (e *endpoint) unknownModel(refusal *wire.Error, detail string) error {
	err := e.final(ErrFatal, "was not found at %s (%s)", e.Address, detail)
	switch {
	case e.Retired != "":
		return e.final(ErrFatal, "was retired on %s (%s)", e.Retired, detail).WithHint("name a current model, in the recipe or with --model")
	case !refusal.Mentions("model", "deployment"):
		return err.WithHint("check %s, which usually ends in /v1", e.addressSource())
	case e.name == ollama:
		return err.WithHint("run `ollama pull %s`", e.Model)
	case e.NameFrom == fromDefault:
		return err.WithHint("name a model with --model or PRAISON_MODEL")
	}
	return err.WithHint("check the model's name and whether it is retired, or choose another with --model")
}

func (e *endpoint) badKey(detail string) error {
	err := e.final(ErrFatal, "refused the key (%s)", detail).WithHint("check %s", e.KeyFrom)
	switch e.KeyFrom {
	case "":
		err = e.final(ErrFatal, "needs a key (%s)", detail).WithHint("set %s", cmp.Or(e.KeyVariable, "api_key beside base_url in the recipe"))
	case fromSpec, fromConfig:
		err.Hint = "check api_key in the " + e.KeyFrom
	}
	err.Status = fault.MissingDeps
	return err
}

func (e *endpoint) tooLong(detail string) error {
	hint := cmp.Or(e.widen, "use a model with a larger window") + ", or shorten the input"
	return e.final(ErrTooLong, "cannot take so long a conversation (%s)", detail).WithHint("%s", hint)
}

func (e *endpoint) filtered(detail string) error {
	return e.final(nil, "was stopped by a content filter (%s)", detail).WithHint("reword the task or its input")
}

// unreachable classes an error of the connection.
func (e *endpoint) unreachable(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // without the URL, which may hold a secret
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return e.final(ErrFatal, "has no trusted connection at %s: %v", e.Address, err).
			WithHint("check the address, or name your certificate authority in SSL_CERT_FILE")
	}
	dial, ok := errors.AsType[*net.OpError](err)
	if !ok || dial.Op != "dial" {
		return e.transient("lost its connection: %v", err)
	}
	f := e.transient("cannot be reached at %s: %v", e.Address, dial.Err)
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	f.noServer = !dial.Timeout() && (!isLookup || lookup.IsNotFound)
	f.hint = "check the network and " + e.addressSource()
	if e.start != "" {
		f.hint = "start it with `" + e.start + "`, or check " + e.addressSource()
	}
	return f
}

func (e *endpoint) addressSource() string {
	switch e.AddressFrom {
	case fromDefault:
		return variable(e.name, "BASE_URL")
	case fromSpec, fromConfig:
		return "base_url in the " + e.AddressFrom
	}
	return e.AddressFrom
}
