package llm

import (
	"cmp"
	"strings"
	"time"
)

// Price is what the user says a model costs, in dollars for a million tokens.
type Price struct {
	Model  string   `mapstructure:"model"`
	Input  *float64 `mapstructure:"input"`
	Output *float64 `mapstructure:"output"`
	Cached float64  `mapstructure:"cached"` // 0 is the price of input
}

// rates are dollars for a million tokens.
type rates struct {
	input, cached, output float64
	// A prompt of more than long tokens multiplies the prices of the whole request.
	long                  int
	longInput, longOutput float64
}

// listPrices are the providers' own, as LiteLLM 1.115.1 recorded them, read on 2027-01-02.
var listPrices = [...]struct {
	model string
	rates rates
}{
	{"openai/gpt-6.2-astra", rates{8, 0.4, 40, 272_000, 2, 1.5}},
	{"openai/gpt-6.2-sol", rates{2, 0.1, 10, 272_000, 2, 1.5}},
	{"openai/gpt-6.1-sol", rates{2, 0.1, 10, 272_000, 2, 1.5}},
	{"openai/gpt-6.1-terra", rates{1, 0.05, 5, 272_000, 2, 1.5}},
	{"openai/gpt-6-astra", rates{10, 1, 50, 272_000, 2, 1.5}},
	{"openai/gpt-6-sol", rates{2, 0.2, 10, 272_000, 2, 1.5}},
	{"openai/gpt-6-luna", rates{0.1, 0.01, 0.5, 272_000, 2, 1.5}},
	{"openai/gpt-5.6-sol", rates{5, 0.5, 30, 272_000, 2, 1.5}},
	{"openai/gpt-5.6-terra", rates{2, 0.2, 12, 272_000, 2, 1.5}},
	{"openai/gpt-5.6-luna", rates{0.2, 0.02, 1.2, 272_000, 2, 1.5}},
	{"openai/gpt-5.5", rates{5, 0.5, 30, 272_000, 2, 1.5}},
	{"openai/gpt-5.4", rates{2.5, 0.25, 15, 272_000, 2, 1.5}},
	{"openai/gpt-5.4-mini", rates{0.75, 0.075, 4.5, 0, 0, 0}},
	{"openai/gpt-5.4-nano", rates{0.2, 0.02, 1.25, 0, 0, 0}},
	{"openai/gpt-5.2", rates{1.75, 0.175, 14, 0, 0, 0}},
	{"openai/gpt-5.1", rates{1.25, 0.125, 10, 0, 0, 0}},
	{"openai/gpt-5", rates{1.25, 0.125, 10, 0, 0, 0}},
	{"openai/gpt-5-mini", rates{0.25, 0.025, 2, 0, 0, 0}},
	{"openai/gpt-5-nano", rates{0.05, 0.005, 0.4, 0, 0, 0}},
	{"openai/gpt-4.1", rates{2, 0.5, 8, 0, 0, 0}},
	{"openai/gpt-4.1-mini", rates{0.4, 0.1, 1.6, 0, 0, 0}},
	{"openai/gpt-4o", rates{2.5, 1.25, 10, 0, 0, 0}},
	{"openai/gpt-4o-mini", rates{0.15, 0.075, 0.6, 0, 0, 0}},
	{"anthropic/claude-opus-5-5", rates{4, 0.2, 20, 0, 0, 0}},
	{"anthropic/claude-opus-5", rates{5, 0.5, 25, 0, 0, 0}},
	{"anthropic/claude-opus-4-8", rates{5, 0.5, 25, 0, 0, 0}},
	{"anthropic/claude-opus-4-6", rates{5, 0.5, 25, 0, 0, 0}},
	{"anthropic/claude-sonnet-5-5", rates{2, 0.1, 10, 0, 0, 0}},
	{"anthropic/claude-sonnet-5", rates{2, 0.2, 10, 0, 0, 0}},
	{"anthropic/claude-sonnet-4-6", rates{3, 0.3, 15, 0, 0, 0}},
	{"anthropic/claude-haiku-5-5", rates{0.1, 0.01, 0.5, 100_000, 5, 5}},
	{"anthropic/claude-haiku-4-5", rates{1, 0.1, 5, 0, 0, 0}},
	{"gemini/gemini-3.8-flash", rates{0.75, 0.075, 3.75, 0, 0, 0}},
	{"gemini/gemini-3.5-flash", rates{1.5, 0.15, 9, 0, 0, 0}},
	{"gemini/gemini-3.5-flash-lite", rates{0.3, 0.03, 2.5, 0, 0, 0}},
	{"gemini/gemini-3.1-flash-lite", rates{0.25, 0.025, 1.5, 0, 0, 0}},
	{"gemini/gemini-3.1-pro-preview", rates{2, 0.2, 12, 200_000, 2, 1.5}},
	{"groq/openai/gpt-oss-120b", rates{0.33, 0.165, 0.71, 0, 0, 0}},
	{"groq/openai/gpt-oss-20b", rates{0.17, 0.09, 0.36, 0, 0, 0}},
	{"mistral/mistral-large-latest", rates{0.7, 0.07, 2.1, 0, 0, 0}},
	{"mistral/mistral-medium-latest", rates{1.5, 0.15, 7.5, 0, 0, 0}},
	{"mistral/mistral-small-latest", rates{0.15, 0.015, 0.6, 0, 0, 0}},
	{"deepseek/deepseek-flash", rates{0.3, 0.006, 1.2, 0, 0, 0}},
	{"deepseek/deepseek-v4-pro", rates{1.32, 0.044, 3.96, 0, 0, 0}},
	{"xai/grok-4.7", rates{2, 0.5, 6, 200_000, 2, 2}},
	{"xai/grok-4.6", rates{2, 0.5, 6, 200_000, 2, 2}},
	{"xai/grok-4.3", rates{1.25, 0.2, 2.5, 200_000, 2, 2}},
}

// rates returns what the endpoint's model costs, or nil. The user's price comes first.
func (c Config) rates(e *endpoint) *rates {
	full := e.name + "/" + e.Model
	for _, price := range c.Prices {
		if price.Model == full || price.Model == e.Name || e.name == openAI && price.Model == e.Model {
			return &rates{input: *price.Input, cached: cmp.Or(price.Cached, *price.Input), output: *price.Output}
		}
	}
	if e.local {
		return &rates{}
	}
	for _, row := range listPrices {
		if row.model == undated(full) {
			return &row.rates
		}
	}
	return nil
}

// undated returns the model of which a name is a dated snapshot, since the two share their price and their end.
func undated(name string) string {
	for _, layout := range []string{"-2006-01-02", "-20060102"} {
		cut := max(len(name)-len(layout), 0)
		if _, err := time.Parse(layout, name[cut:]); err == nil && !strings.HasSuffix(name, "gpt-4o-2024-05-13") { // but for this one
			return name[:cut]
		}
	}
	return name
}

// cacheWriteSurcharge is added to the price of input tokens that a server says it wrote to its cache.
const cacheWriteSurcharge = 0.25

// price fills in what the tokens cost.
func (r *rates) price(usage Usage, cacheWrites int) Usage {
	if r == nil {
		usage.Unpriced = true
		return usage
	}
	input := (float64(usage.Input-usage.Cached)+float64(cacheWrites)*cacheWriteSurcharge)*r.input + float64(usage.Cached)*r.cached
	output := float64(usage.Output) * r.output
	if r.long > 0 && usage.Input > r.long {
		input, output = input*r.longInput, output*r.longOutput
	}
	usage.Cost = (input + output) / 1e6
	return usage
}
