package llm

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/guard"
)

// providerOf returns the provider that a name's prefix stands for, and the rest. Any other name is OpenAI's, whole.
func (p *Pool) providerOf(name string) (row provider, model string) {
	table := p.providers()
	if prefix, rest, cut := strings.Cut(name, "/"); cut {
		prefix = strings.ToLower(prefix)
		if row, known := table[prefix]; known {
			return row, rest
		}
		for _, row := range table {
			if row.alias != "" && row.alias == prefix {
				return row, rest
			}
		}
	}
	return table[openAI], name
}

// maker returns the provider of a name that only its maker serves, such as claude-sonnet-5.
func (p *Pool) maker(name string) (row provider, model string, found bool) {
	model = strings.TrimPrefix(name, "google/") // as CrewAI writes it
	for _, row := range p.providers() {
		if row.family != "" && strings.HasPrefix(model, row.family) {
			return row, model, true
		}
	}
	return provider{}, "", false
}

// openAIServes reports whether a model may be asked for at OpenAI's own address. A bare name has to look like one of
// OpenAI's. After openai/, which is how a name that is new gets there, it must only not look like another maker's.
func openAIServes(name, model string) bool {
	lower := strings.ToLower(model)
	starts := func(prefixes string) bool {
		return slices.ContainsFunc(strings.Fields(prefixes), func(prefix string) bool { return strings.HasPrefix(lower, prefix) })
	}
	switch {
	case starts("ft:"):
		return true
	case strings.ContainsAny(model, "/:") || starts("gpt-oss gpt-j gpt-neo"): // open weights, which others serve
		return false
	case name == model:
		return starts("gpt- chatgpt- chat-latest o1 o3 o4 codex- computer-use- daybreak- text-embedding-")
	}
	return !starts("claude gemini gemma grok llama meta- codellama qwen qwq mistral mixtral ministral magistral codestral devstral deepseek phi glm kimi minimax command- smollm")
}

// noProvider is the error for a name that would otherwise send the prompt to OpenAI.
func (p *Pool) noProvider(e *endpoint, env *guard.Env) error {
	names := slices.Sorted(maps.Keys(p.providers()))
	subject := e.Name
	if name, from := p.name(Spec{}, env); name == e.Name { // a variable such as MODEL_NAME may be meant for another program
		subject += ", from " + from + ","
	}
	err := fault.New(fault.Invalid, "the model %s is not one of OpenAI's, and names no other provider", subject)
	prefix, rest, cut := strings.Cut(e.Model, "/")
	if near := fault.Nearest(prefix, names); cut && near != "" {
		return err.WithHint("did you mean %s/%s?", near, rest)
	}
	return err.WithHint("write PROVIDER/%s with one of %s, or set OPENAI_BASE_URL to the server that has it", cmp.Or(rest, prefix), strings.Join(names, ", "))
}
