package llm

import (
	"slices"
	"strings"
	"time"
)

// retirements are the days from which providers no longer serve some models, from the same source as listPrices.
var retirements = [...]struct{ day, provider, models string }{
	{"2026-07-23", openAI, "gpt-5-codex gpt-5.1-codex gpt-5.1-codex-mini gpt-5.1-codex-max gpt-5.2-codex gpt-5-chat-latest gpt-5.1-chat-latest"},
	{"2026-08-10", openAI, "gpt-5.2-chat-latest gpt-5.3-chat-latest"},
	{"2026-10-23", openAI, "gpt-3.5-turbo gpt-3.5-turbo-0125 gpt-3.5-turbo-16k gpt-4 gpt-4-0613 gpt-4-1106-preview gpt-4-turbo gpt-4.1-nano gpt-4o-2024-05-13 o1 o1-pro o3-mini o4-mini"},
	{"2026-12-11", openAI, "gpt-5 gpt-5-pro gpt-5-mini gpt-5-nano o3 o3-pro"},
	{"2027-01-14", openAI, "gpt-4.1 gpt-4.1-mini gpt-4o gpt-4o-mini"},
	{"2027-04-01", openAI, "gpt-5.1 gpt-5.3-codex gpt-5.4-nano"},
	{"2026-11-30", "anthropic", "claude-sonnet-4-5"},
	{"2027-01-22", "anthropic", "claude-opus-4-5"},
	{"2026-12-01", "gemini", "gemini-2.5-flash gemini-2.5-pro"},
	{"2027-05-07", "gemini", "gemini-3.1-flash-lite"},
	{"2026-07-31", "mistral", "devstral-latest devstral-medium-latest magistral-medium-latest magistral-small-latest open-mistral-nemo"},
	{"2026-12-31", "mistral", "codestral-latest codestral-2508"},
	{"2026-07-24", "deepseek", "deepseek-chat deepseek-reasoner"},
	{"2026-09-10", "deepseek", "deepseek-v4-flash"},
	{"2026-05-15", "xai", "grok-code-fast grok-code-fast-1"},
}

// retired returns the day on which a provider retired a model, or "" if it has not done so yet.
func retired(provider, model string, now time.Time) string {
	for _, row := range retirements {
		if row.provider == provider && row.day <= now.Format(time.DateOnly) && slices.Contains(strings.Fields(row.models), undated(model)) {
			return row.day
		}
	}
	return ""
}
