package llm

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/yamldoc"
)

// Limits bound the use of models. A pool keeps to the rate, and a Budget to the rest. Zero is no limit.
type Limits struct {
	RPM       int
	MaxTokens int
	MaxCost   float64

	MaxCostPerDay float64 // kept only by a NewDailyBudget
}

// Pool owns a process's connections to models, its limits, and the backoff after a 429.
type Pool struct {
	config    Config
	providers func() map[string]provider
	commands  map[string]*keyCommand // by provider
	http      *http.Client
	limits    Limits
	pace      *rate.Limiter
	firstWait time.Duration // before the first retry

	deferral     Deferral
	batchClients sync.Map // of the opened models that have a batch service, by account

	mu       sync.Mutex
	gates    map[[3]string]*gate
	learnt   map[[3]string]*learnt
	trusting map[string]*http.Client // by the SSL_CERT_FILE of a recipe
}

// NewPool opens nothing.
func NewPool(config Config, limits Limits) *Pool {
	return &Pool{
		config:    config,
		providers: sync.OnceValue(config.providers),
		commands:  config.keyCommands(),
		limits:    limits,
		pace:      perMinute(limits.RPM),
		firstWait: 500 * time.Millisecond,
		gates:     map[[3]string]*gate{},
		learnt:    map[[3]string]*learnt{},
		trusting:  map[string]*http.Client{},
		http:      newHTTPClient(nil),
	}
}

// Open returns a model with its retries, fallbacks and limits. It contacts nobody. A missing key is
// fault.MissingDeps, and a cost limit on a model with no price is fault.Invalid.
func (p *Pool) Open(spec Spec, env *guard.Env) (Model, error) {
	retries, timeout, err := retrySettings(env)
	if err != nil {
		return nil, err
	}
	chain := spec.chain()
	models := make([]*retrying, len(chain))
	for i, spec := range chain {
		e, err := p.admit(spec, env)
		if err != nil {
			return nil, err
		}
		connections, err := p.connections(e, env)
		if err != nil {
			return nil, err
		}
		// Providers count their limits by key and model. What a model takes can depend on whether it reasons.
		gate, learnt := shared(p, p.gates, e.Address, e.Model, e.key), shared(p, p.learnt, e.Address, e.Model, spec.ReasoningEffort)
		models[i] = &retrying{pool: p, client: &client{endpoint: e, learnt: learnt, spec: spec, http: connections, timeout: timeout}, gate: gate, retries: retries, hasFallback: i < len(chain)-1}
	}
	if len(models) == 1 {
		return p.withDeferral(models[0], models, env), nil
	}
	return p.withDeferral(&fallback{models: models}, models, env), nil
}

// Check returns what Open would refuse, except that a key, or a variable that holds an address, is not set.
func (p *Pool) Check(spec Spec, env *guard.Env) error {
	for _, spec := range spec.chain() {
		if _, err := p.admit(spec, env); err != nil && fault.StatusOf(err) != fault.MissingDeps {
			return err
		}
	}
	_, _, err := retrySettings(env)
	return err
}

// admit resolves one model, and holds it to the pool's limits.
func (p *Pool) admit(spec Spec, env *guard.Env) (*endpoint, error) {
	e, err := p.resolve(spec, env)
	if fault.StatusOf(err) != fault.Invalid && p.limits.costFlag() != "" && !e.Priced {
		return nil, p.limits.noPrice(e)
	}
	if refused := p.checkService(e); refused != nil && fault.StatusOf(err) != fault.Invalid {
		return nil, refused
	}
	return e, err
}

// retrySettings reads how often to ask again, and how long to wait for a model to write.
func retrySettings(env *guard.Env) (retries int, timeout time.Duration, err error) {
	retries, timeout = defaultRetries, defaultTimeout
	if s := lookup(env, "PRAISON_MODEL_RETRIES"); s.value != "" {
		if retries, err = strconv.Atoi(s.value); err != nil || retries < 0 {
			return 0, 0, fault.New(fault.Invalid, "%s is %q", s.from, s.value).WithHint("write a whole number, such as 4")
		}
	}
	if s := lookup(env, "PRAISON_MODEL_TIMEOUT"); s.value != "" {
		var ok bool
		if timeout, ok = yamldoc.ParseDuration(s.value); !ok {
			return 0, 0, fault.New(fault.Invalid, "%s is %q", s.from, s.value).WithHint("write a time, such as 90s or 10m")
		}
	}
	return retries, timeout, nil
}

// shared returns the one value that a pool has for an id.
func shared[T any](p *Pool, values map[[3]string]*T, id ...string) *T {
	p.mu.Lock()
	defer p.mu.Unlock()
	if values[[3]string(id)] == nil {
		values[[3]string(id)] = new(T)
	}
	return values[[3]string(id)]
}

// Close ends idle connections.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.http.CloseIdleConnections()
	for _, each := range p.trusting {
		each.CloseIdleConnections()
	}
}

// connections returns the client for an endpoint. Recipes that trust other authorities share no connection.
func (p *Pool) connections(e *endpoint, env *guard.Env) (*http.Client, error) {
	if e.base.Scheme != "https" {
		return p.http, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	file := env.Get("SSL_CERT_FILE")
	if p.trusting[file] == nil {
		trust, err := env.TLS()
		if trust == nil {
			return p.http, err
		}
		p.trusting[file] = newHTTPClient(trust)
	}
	return p.trusting[file], nil
}
