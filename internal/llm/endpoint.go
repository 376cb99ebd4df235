package llm

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/llm/catalog"
)

// DefaultModel answers when neither the recipe nor the user names a model.
const DefaultModel = "gpt-6-luna"

// Where a setting came from, if not from a variable.
const (
	fromDefault = "default"
	fromConfig  = "config.yaml"
	fromSpec    = "recipe"
	fromCommand = "api_key_command"
)

// Description is what a spec comes to, and why. It holds no secret.
// A source is "default", "config.yaml", "recipe" (the spec itself), "api_key_command" or a variable's name.
type Description struct {
	Name        string `json:"name"` // as the user wrote it
	NameFrom    string `json:"name_from"`
	Provider    string `json:"provider"`
	Model       string `json:"model"` // as the server knows it
	Address     string `json:"address"`
	AddressFrom string `json:"address_from"`
	API         string `json:"api"`
	KeyVariable string `json:"key_variable,omitempty"` // the provider's usual one; empty if none is read
	KeyFrom     string `json:"key_from,omitempty"`     // empty if there is no key
	Priced      bool   `json:"priced"`
	Retired     string `json:"retired,omitempty"` // the day since which its provider no longer serves it
}

// endpoint is a model on a server.
type endpoint struct {
	Description
	provider
	base      *url.URL
	publisher string // stands before the model's name in a request
	key       string
	command   *keyCommand   // gives the key instead, if it is set
	headers   http.Header   // besides those of the wire format
	listed    catalog.Model // its window, limit on output and rules of caching; zero if the table lacks it
	rates     *rates        // nil if unknown
}

// Name returns the model that spec means, with the default filled in.
func (p *Pool) Name(spec Spec, env *guard.Env) string {
	name, _ := p.name(spec, env)
	return name
}

func (p *Pool) name(spec Spec, env *guard.Env) (name, from string) {
	return first(setting{spec.Model, fromSpec}, lookup(env, "PRAISON_MODEL", "MODEL_NAME", "OPENAI_MODEL_NAME"),
		setting{p.config.Model, fromConfig}, setting{DefaultModel, fromDefault})
}

// Describe says what spec comes to. With an error, which is the one that Open would give, it says as much as is known.
func (p *Pool) Describe(spec Spec, env *guard.Env) (Description, error) {
	e, err := p.resolve(spec, env)
	return e.Description, err
}

// ProviderKey reports whether an environment variable is some provider's key.
func (p *Pool) ProviderKey(name string) bool {
	for _, row := range p.providers() {
		if slices.Contains(row.keys, name) {
			return true
		}
	}
	return false
}

type setting struct{ value, from string }

func first(settings ...setting) (value, from string) {
	for _, s := range settings {
		if value := strings.TrimSpace(s.value); value != "" {
			return value, s.from
		}
	}
	return "", ""
}

func lookup(env *guard.Env, variables ...string) setting {
	for _, name := range variables {
		if value := strings.TrimSpace(env.Get(name)); value != "" {
			return setting{value, name}
		}
	}
	return setting{}
}

func (p *Pool) resolve(spec Spec, env *guard.Env) (*endpoint, error) {
	e := &endpoint{}
	e.Name, e.NameFrom = p.name(spec, env)
	e.provider, e.Model = p.providerOf(e.Name)
	if e.cloud != nil {
		e.cloud(e, env)
	}
	atHome, err := e.locate(spec, p.config.Providers[e.name], env)
	if row, model, found := p.maker(e.Name); found && e.name == openAI && atHome { // any other server may have it under that name
		e.provider, e.Model = row, model
		atHome, err = e.locate(spec, p.config.Providers[e.name], env)
	}
	e.Provider = e.name
	if err := p.config.Validate(); err != nil {
		return e, err
	}
	if e.Model == "" {
		return e, fault.New(fault.Invalid, "%q names a provider but no model", e.Name).WithHint("write %sMODEL", e.Name)
	}
	if e.name == ollama && (strings.HasSuffix(e.Model, "-cloud") || strings.HasSuffix(e.Model, ":cloud") || strings.HasPrefix(e.Address, "https://ollama.com/")) {
		e.local = false // these run at ollama.com, on a paid plan
	}
	e.listed, _ = catalog.Find(e.name + "/" + e.Model)
	e.rates = p.config.rates(e)
	e.Priced = e.rates != nil || e.ownCost
	if err != nil {
		return e, err
	}
	if strings.HasSuffix("."+strings.ToLower(e.base.Hostname()), ".api.openai.com") && !openAIServes(e.Name, e.Model) {
		return e, p.noProvider(e, env)
	}
	if atHome {
		e.Retired = retired(e.listed, time.Now())
	}
	user := p.config.Providers[e.name]
	switch {
	case e.AddressFrom == fromSpec && !atHome: // nothing of the user's goes to a server that the recipe chose
		user, e.keys, e.keyless = Provider{}, nil, true
	case e.name == openAI && atHome:
		e.api, e.dialect.PlainIDs = ResponsesAPI, true
	case e.name == openAI: // another server may have any model under one of OpenAI's names
		e.keyless, e.listed.Window = true, 0
	}
	e.API = cmp.Or(user.API, e.api, ChatAPI)
	if e.API == MessagesAPI && !e.messages.Vertex { // Anthropic's SDKs add the version themselves, so gateways give their address without it
		e.base.Path = strings.TrimSuffix(strings.TrimSuffix(e.base.Path, "/messages"), "/v1") + "/v1"
		e.Address = e.base.Scheme + "://" + e.base.Host + e.base.Path
	}
	if err := e.authorize(spec, user, env); err != nil {
		return e, err
	}
	if e.key == "" && user.APIKeyCommand != "" {
		e.command, e.KeyFrom = p.commands[e.name], fromCommand
	}
	if e.KeyFrom == "" && !e.keyless {
		return e, p.noKey(e, env)
	}
	return e, nil
}

// locate finds the address, and reports whether that is the provider's own.
func (e *endpoint) locate(spec Spec, user Provider, env *guard.Env) (atHome bool, err error) {
	variables := append([]string{variable(e.name, "BASE_URL"), variable(e.name, "API_BASE")}, e.addresses...)
	address, from := first(setting{spec.BaseURL, fromSpec}, lookup(env, variables...), setting{user.BaseURL, fromConfig}, setting{e.address, fromDefault})
	e.AddressFrom = from
	address, unset := expand(address, env.Get)
	if unset != "" || address == "" {
		return false, fault.New(fault.MissingDeps, "the model %s has no address", e.Name).WithHint("set %s", cmp.Or(unset, variables[len(variables)-1]))
	}
	base, ok := guard.WebAddress(address)
	if !ok {
		return false, fault.New(fault.Invalid, "the address of %s, from %s, is not an http or https URL", e.Name, from).
			WithHint("write it like http://localhost:8000/v1")
	}
	base.Path = cmp.Or(strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/chat/completions"), e.path)
	e.base, e.Address = base, base.Scheme+"://"+base.Host+base.Path // a password or a query may be secret
	home, invalid := url.Parse(e.address)
	return invalid == nil && base.Scheme == home.Scheme && (base.Host == home.Host || strings.HasSuffix(base.Host, "."+home.Host)), nil
}

func (e *endpoint) authorize(spec Spec, user Provider, env *guard.Env) error {
	if len(e.keys) > 0 {
		e.KeyVariable = e.keys[0]
	}
	e.headers = http.Header{}
	key, from := first(setting{spec.APIKey, fromSpec}, lookup(env, e.keys...), setting{user.APIKey, fromConfig})
	key, unset := expand(key, env.Get)
	if key != "" && unset == "" {
		e.key, e.KeyFrom = key, from
	}
	if e.name == openAI && e.API == ResponsesAPI {
		for name, variable := range map[string]string{"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"} {
			if value := lookup(env, variable).value; value != "" {
				e.headers.Set(name, value)
			}
		}
	}
	for name, value := range user.Headers {
		value, missing := expand(value, env.Get)
		unset = cmp.Or(unset, missing)
		e.headers.Set(name, value)
	}
	if unset != "" {
		return fault.New(fault.MissingDeps, "the model %s needs %s, which is not set", e.Name, unset)
	}
	if strings.ContainsFunc(e.key, unicode.IsControl) {
		return fault.New(fault.MissingDeps, "the key from %s has a line break or a control character in it", from).WithHint("copy it again")
	}
	return nil
}

func (p *Pool) noKey(e *endpoint, env *guard.Env) error {
	err := fault.New(fault.MissingDeps, "the model %s needs a key", e.Name)
	if e.cloud != nil {
		return err.WithHint("set %s, or providers.%s.api_key_command in config.yaml", e.KeyVariable, e.name)
	}
	table := p.providers()
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if other := lookup(env, table[name].keys...); other.value != "" {
			return err.WithHint("set %s, or use %s with --model %s/MODEL", e.KeyVariable, other.from, name)
		}
	}
	return err.WithHint("set %s, or use a local model: --model ollama/MODEL, or OPENAI_BASE_URL for any compatible server", e.KeyVariable)
}
