package llm

import (
	"cmp"
	"time"

	"praison/internal/llm/catalog"
)

// Price is what the user says a model costs, in dollars for a million tokens.
type Price struct {
	Model  string   `mapstructure:"model"`  // its name, as provider/name
	Input  *float64 `mapstructure:"input"`  // dollars for a million tokens of input
	Output *float64 `mapstructure:"output"` // dollars for a million tokens of output
	Cached float64  `mapstructure:"cached"` // dollars for a million tokens read from the prompt cache; by default the price of input
}

// rates are the facts about a model whose price is known.
type rates catalog.Model

// rates returns what the endpoint's model costs, or nil. The user's price comes first.
func (c Config) rates(e *endpoint) *rates {
	r := rates(e.listed)
	for _, price := range c.Prices {
		if price.Model == e.name+"/"+e.Model || price.Model == e.Name || e.name == openAI && price.Model == e.Model {
			r.Input = *price.Input
			r.Cached = price.Cached
			r.Output = *price.Output
			r.Write = 0
			r.LongWrite = 0
			r.Long = 0
			return &r
		}
	}
	switch {
	case e.local:
		return &rates{}
	case r.Input == 0: // LiteLLM writes 0 for a free trial too, which may have ended
		return nil
	}
	return &r
}

// price fills in what the tokens cost. Of the usage's cache writes, longWrites are those that stay for longer.
func (r *rates) price(usage Usage, longWrites int) Usage {
	const write, longWrite = 1.25, 2 // times the input, where the table does not say
	if r == nil {
		usage.Unpriced = true
		return usage
	}
	input := float64(usage.Input-usage.Cached-usage.CacheWrites)*r.Input + float64(usage.Cached)*cmp.Or(r.Cached, r.Input) +
		float64(usage.CacheWrites-longWrites)*cmp.Or(r.Write, write*r.Input) + float64(longWrites)*cmp.Or(r.LongWrite, longWrite*r.Input)
	output := float64(usage.Output) * r.Output
	if r.Long > 0 && usage.Input > r.Long {
		input, output = input*r.LongInput, output*r.LongOutput
	}
	usage.Cost = (input + output) / 1e6
	return usage
}

// tier is the price of a service tier over the standard one. Where the table does not say, it is the usual one.
func (r *rates) tier(name string) float64 {
	switch name {
	case "flex":
		return cmp.Or(r.Flex, 0.5)
	case "batch":
		return cmp.Or(r.Batch, 0.5)
	case "priority", "fast":
		return cmp.Or(r.Priority, 2)
	}
	return 1
}

// retired returns the day on which a model was retired, or "" if that has not come yet.
func retired(model catalog.Model, now time.Time) string {
	if model.Retires > now.Format(time.DateOnly) {
		return ""
	}
	return model.Retires
}
