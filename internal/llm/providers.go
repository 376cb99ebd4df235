package llm

import (
	"cmp"
	"strings"

	"praison/internal/guard"
	"praison/internal/llm/anthropic"
	"praison/internal/llm/chat"
	"praison/internal/llm/openai"
	"praison/internal/llm/responses"
	"praison/internal/llm/wire"
)

// The wire formats.
const (
	ChatAPI      = "chat"
	ResponsesAPI = "responses"
	MessagesAPI  = "messages"
)

// wireFormat returns the format of that name, as the provider speaks it.
func (p *provider) wireFormat(api string) wire.Format {
	switch api {
	case ResponsesAPI:
		return responses.Format{Dialect: p.dialect}
	case MessagesAPI:
		return p.messages
	case embeddingsAPI:
		return embeddings{p.dialect}
	}
	return chat.Format{Dialect: p.dialect}
}

// The kinds of structured output.
const (
	formatSchema = "json_schema"
	formatObject = "json_object" // any JSON object, whatever the schema
	formatNone   = "none"
)

const (
	openAI = "openai"
	ollama = "ollama"
)

// provider is a row of the table: where a server is, and how it differs from plain Chat Completions.
type provider struct {
	name           string
	alias          string                            // another of LiteLLM's names for it
	family         string                            // starts the bare names that are its alone
	address        string                            // the default
	path           string                            // completes an address that has none
	addresses      []string                          // variables for the address, besides NAME_BASE_URL and NAME_API_BASE
	keys           []string                          // variables for the key, in order
	keyless        bool                              // it may need no key
	local          bool                              // it runs on the user's machine: it costs nothing, and only its window ends a long reply
	start          string                            // how to start it
	widen          string                            // how to give it a larger window
	cloud          func(e *endpoint, env *guard.Env) // fills in what depends on the region and the model
	cheaperService string                            // for work that can wait: flexTier or messageBatches
	llamaCpp       bool                              // its /props says whether the model can call tools

	api             string // its wire format; ChatAPI if empty
	dialect         openai.Dialect
	messages        anthropic.Format
	refuses         wire.Feature // or takes and ignores
	format          string       // its structured output; formatSchema if empty
	formatWithTools bool         // elsewhere a format is refused beside tools, or keeps the model from calling them
	defaultLimit    int          // sent as the limit on output if the user sets none
	breakpoints     bool         // over Chat Completions, it passes a prompt's breakpoints to the model
	ownCost         bool         // its replies state their cost
}

// unsignedCall has Gemini take a call that another model made.
const unsignedCall = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

func builtinProviders() []provider {
	return []provider{
		{name: openAI, address: "https://api.openai.com/v1", keys: []string{"OPENAI_API_KEY"}, cheaperService: flexTier},
		{name: "azure", path: "/openai/v1", addresses: []string{"AZURE_OPENAI_ENDPOINT"}, keys: []string{"AZURE_OPENAI_API_KEY", "AZURE_API_KEY"},
			dialect: openai.Dialect{KeyHeader: "Api-Key", PlainIDs: true}, refuses: wire.MaxTokens, formatWithTools: true, breakpoints: true, cheaperService: flexTier},
		{name: "anthropic", family: "claude-", address: "https://api.anthropic.com", path: "/v1", keys: []string{"ANTHROPIC_API_KEY"},
			api: MessagesAPI, cheaperService: messageBatches, dialect: openai.Dialect{PlainIDs: true}},
		{name: "bedrock", alias: "bedrock_mantle", keys: []string{"AWS_BEARER_TOKEN_BEDROCK"}, cloud: onBedrock, messages: anthropic.Format{Bearer: true}},
		{name: "vertex_ai", keys: []string{"VERTEX_AI_ACCESS_TOKEN"}, cloud: onVertex, messages: anthropic.Format{Bearer: true, Vertex: true},
			dialect: openai.Dialect{ForeignCall: unsignedCall}},
		{name: "gemini", family: "gemini-", address: "https://generativelanguage.googleapis.com", path: "/v1beta/openai", keys: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
			dialect: openai.Dialect{ForeignCall: unsignedCall}},
		{name: "groq", address: "https://api.groq.com", path: "/openai/v1", keys: []string{"GROQ_API_KEY"}, refuses: wire.MaxTokens,
			defaultLimit: 16_384}, // without one it stops at 2,048; each of its chat models takes this much
		{name: "mistral", address: "https://api.mistral.ai", path: "/v1", keys: []string{"MISTRAL_API_KEY"},
			dialect: openai.Dialect{ShortIDs: true, Alternates: true}, refuses: wire.StreamUsage},
		{name: "deepseek", address: "https://api.deepseek.com", keys: []string{"DEEPSEEK_API_KEY"},
			dialect: openai.Dialect{ForeignMessage: `{"reasoning_content":" "}`}, format: formatObject},
		{name: "xai", family: "grok-", address: "https://api.x.ai", path: "/v1", keys: []string{"XAI_API_KEY"}, formatWithTools: true},
		{name: "openrouter", address: "https://openrouter.ai", path: "/api/v1", keys: []string{"OPENROUTER_API_KEY"}, ownCost: true, breakpoints: true},
		{name: ollama, alias: "ollama_chat", address: "http://127.0.0.1:11434", path: "/v1", keys: []string{"OLLAMA_API_KEY"}, keyless: true, local: true,
			start: "ollama serve", widen: ollamaWindowHint, refuses: wire.ToolChoice},
		{name: "llamacpp", address: "http://127.0.0.1:8080", path: "/v1", keys: []string{"LLAMACPP_API_KEY", "LLAMA_API_KEY"}, keyless: true, local: true,
			start: "llama-server --jinja -m MODEL.gguf", widen: "start llama-server with a larger --ctx-size", llamaCpp: true},
		{name: "llamafile", address: "http://127.0.0.1:8080", path: "/v1", keys: []string{"LLAMAFILE_API_KEY"}, keyless: true, local: true, llamaCpp: true},
		{name: "lm_studio", address: "http://127.0.0.1:1234", path: "/v1", keys: []string{"LM_STUDIO_API_KEY"}, keyless: true, local: true, start: "lms server start"},
		{name: "hosted_vllm", path: "/v1", keys: []string{"HOSTED_VLLM_API_KEY"}, keyless: true},
	}
}

// providers returns the table, with the user's rows and changes.
func (c Config) providers() map[string]provider {
	table := map[string]provider{}
	for _, row := range builtinProviders() {
		table[row.name] = row
	}
	for name, user := range c.Providers {
		row, builtin := table[name]
		if !builtin {
			row = provider{name: name, keys: []string{variable(name, "API_KEY")}, keyless: user.APIKeyEnv == ""}
		}
		if user.APIKeyEnv != "" {
			row.keys = []string{user.APIKeyEnv}
		}
		row.format = cmp.Or(user.StructuredOutput, row.format)
		table[name] = row
	}
	return table
}

// variable names one of a provider's environment variables.
func variable(provider, suffix string) string {
	return strings.ToUpper(strings.ReplaceAll(provider, "-", "_")) + "_" + suffix
}
