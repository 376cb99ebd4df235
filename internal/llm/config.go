package llm

import (
	"maps"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/guard"
)

// Config is the part of the user's config.yaml that concerns models.
type Config struct {
	Model     string              `mapstructure:"model"`     // the default
	Providers map[string]Provider `mapstructure:"providers"` // new ones, and changes to those built in
	Prices    []Price             `mapstructure:"prices"`    // a list, because a model's name has dots and capitals
}

// Provider is a model server that the user describes.
type Provider struct {
	BaseURL          string            `mapstructure:"base_url"`          // the server's address
	APIKey           string            `mapstructure:"api_key"`           // the key itself, `${VAR}` or `${VAR:-default}`
	APIKeyEnv        string            `mapstructure:"api_key_env"`       // the variable that must hold the key; without this, `NAME_API_KEY` is used if it is set
	APIKeyCommand    string            `mapstructure:"api_key_command"`   // a shell command that prints the key
	API              string            `mapstructure:"api"`               // the wire format: `chat` (the default), `responses` or `messages`
	StructuredOutput string            `mapstructure:"structured_output"` // `json_schema` (the default), `json_object` or `none`
	Headers          map[string]string `mapstructure:"headers"`           // more headers, whose values may hold `${VAR}` or `${VAR:-default}`
}

// Validate reports the first entry that cannot work.
func (c Config) Validate() error {
	for _, name := range slices.Sorted(maps.Keys(c.Providers)) {
		provider := c.Providers[name]
		if !slices.Contains([]string{"", ChatAPI, ResponsesAPI, MessagesAPI}, provider.API) {
			return fault.New(fault.Invalid, "config.yaml: providers.%s.api is %q", name, provider.API).
				WithHint("write %s, %s or %s", ChatAPI, ResponsesAPI, MessagesAPI)
		}
		if provider.APIKey != "" && provider.APIKeyCommand != "" {
			return fault.New(fault.Invalid, "config.yaml: providers.%s has both api_key and api_key_command", name).WithHint("keep one")
		}
		if !slices.Contains([]string{"", formatSchema, formatObject, formatNone}, provider.StructuredOutput) {
			return fault.New(fault.Invalid, "config.yaml: providers.%s.structured_output is %q", name, provider.StructuredOutput).
				WithHint("write %s, %s or %s", formatSchema, formatObject, formatNone)
		}
	}
	for i, price := range c.Prices {
		if price.Model == "" || price.Input == nil || price.Output == nil || min(*price.Input, *price.Output, price.Cached) < 0 {
			return fault.New(fault.Invalid, "config.yaml: entry %d of prices is incomplete or negative", i+1).
				WithHint("give model, input and output, in dollars for a million tokens")
		}
	}
	return nil
}

// Secrets returns the keys that the config and the specs hold or point to, whatever their variables are named,
// so that they can be masked. It takes getenv because a guard.Env is built from its result.
func (c Config) Secrets(getenv func(string) string, specs ...Spec) []string {
	var secrets []string
	add := func(text string) {
		if value, _ := expand(text, getenv); value != "" {
			secrets = append(secrets, value, strings.TrimPrefix(value, "Bearer "))
		}
	}
	for _, provider := range c.Providers {
		add(provider.APIKey)
		add(getenv(provider.APIKeyEnv))
		for name, value := range provider.Headers {
			if strings.EqualFold(name, "Authorization") || guard.SecretName(name) {
				add(value)
			}
		}
	}
	for _, spec := range specs {
		for _, each := range spec.chain() {
			add(each.APIKey)
		}
	}
	slices.Sort(secrets)
	return slices.Compact(secrets)
}

// expand fills in each ${VAR}, and names one that is unset, if any is.
func expand(text string, getenv func(string) string) (expanded, unset string) {
	text = guard.Expand(text, func(name string, optional bool) string {
		if getenv(name) == "" && !optional {
			unset = name
		}
		return getenv(name)
	})
	return strings.TrimSpace(text), unset
}

// chain returns the spec and its fallbacks, in the order in which they are tried.
func (s Spec) chain() []Spec {
	chain := []Spec{s}
	for _, fallback := range s.Fallback {
		chain = append(chain, fallback.chain()...)
	}
	return chain
}
