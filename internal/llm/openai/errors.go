package openai

import (
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"praison/internal/llm/wire"
)

// Explain says what an error means.
func (Dialect) Explain(err *wire.Error) wire.Problem {
	problem := wire.Problem{Kind: kind(err), Message: err.Body, After: err.RetryAfter()}
	for _, path := range []string{"error.metadata.raw", "error.message", "0.error.message", "message", "detail", "error"} {
		if found := gjson.Get(err.Body, path); found.String() != "" && gjson.Valid(err.Body) {
			problem.Message = found.String()
			break
		}
	}
	google := gjson.Get(strings.TrimLeft(err.Body, "[ \n"), "error.details.#(retryDelay).retryDelay").Str
	if delay, invalid := time.ParseDuration(google); problem.After == nil && invalid == nil && delay >= 0 {
		problem.After = &delay
	}
	return problem
}

func kind(e *wire.Error) wire.Kind {
	queued := e.Mentions("in_flight_budget_exhausted") // OpenRouter's 402 for too many requests at once
	limited := queued || e.Status == http.StatusTooManyRequests || e.Status == 0 && e.Mentions("rate_limit")
	switch {
	case e.Mentions("tool_use_failed", "json_validate_failed", "output_parse_failed"): // these quote the model, which may say anything
		return wire.BadSample
	case !queued && (e.Status == http.StatusPaymentRequired || noQuota(e) || limited && e.Mentions("perday", "per-day", "limit: 0,")):
		return wire.NoQuota
	case e.Status == http.StatusRequestEntityTooLarge || e.Mentions("request too large") || !limited && windowFull(e):
		return wire.TooLong
	case e.Mentions("content_filter", "content_policy", "policy_violation", "bio_policy", "flagged", "invalid_prompt",
		"violates usage guidelines", "safety_check_type"): // xAI and OpenRouter say it with a 403
		return wire.Filtered
	case e.Mentions("does not support tools", "support tool use", "--jinja", "enable-auto-tool-choice"): // OpenRouter says this and the next with a 404
		return wire.NoTools
	case e.Mentions("image input is not supported", "image inputs are not supported", "support image", "unknown variant `image_url`", "image_url is only supported",
		"required for image input", "not a multimodal model", "not support multimodal", "image input is not enabled", "content must be a string"):
		return wire.NoImages
	case e.Status == http.StatusNotFound && !e.Mentions("tool_choice") || e.Mentions("model_not_found", "invalid model", "invalid_model",
		"not a valid model", "model not exist", "model not found", "model_decommissioned", "supported api model names"):
		return wire.NotFound
	case e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden || e.Mentions("invalid_api_key", "api key not valid", "api_key_invalid",
		"valid api key", "incorrect api key", "authentication_error"):
		return wire.BadKey
	case limited:
		return wire.RateLimited
	case e.Status == http.StatusRequestTimeout || e.Status >= 500 && e.Status != http.StatusNotImplemented ||
		e.Status == 0 && !e.Mentions("invalid_request", "_image", "image_", "data_residency"):
		return wire.Unavailable
	}
	return wire.BadRequest
}

func noQuota(e *wire.Error) bool {
	return e.Mentions(
		"insufficient_quota", "billing_hard_limit", "billing_not_active", "credit_balance", "spend_limit", "usage_limit_exceeded", // OpenAI
		"credit balance", "api usage limits", // Anthropic
		"credits are depleted", "spending cap", // Gemini
		"blocked_api_access",                                 // Groq
		"insufficient balance",                               // DeepSeek
		"available credits", "any credits", "spending limit", // xAI
		"key limit exceeded", // OpenRouter
	)
}

func windowFull(e *wire.Error) bool {
	return e.Mentions("context_length", "context length", "context window", "context size", "context limit", "context_size", "context_window",
		"prompt is too long", "prompt too long", "input is too long", "input too long", "prompt exceeds max length", "request_too_large",
		"maximum prompt length", "maximum input length", "maximum allowed input length", "maximum model length", "max_model_len", "range of input length",
		"input token count", "prompt token count", "model token limit", "token limit exceeded", "too many tokens", "reduce the length", "`inputs` tokens")
}

// Parameter is a member of a body that a server may refuse.
type Parameter struct {
	Feature wire.Feature
	Path    string   // where it is in the body
	Phrases []string // one of which such an error has
}

// Refused returns the feature that an error objects to: one of a format's own parameters, or one that both formats have.
func Refused(err *wire.Error, body []byte, own []Parameter) wire.Feature {
	own = append(own, Parameter{wire.ToolChoice, "tool_choice", []string{"tool_choice"}})
	// A value that is out of range is the user's to correct.
	if err.Mentions("unsupported", "not support", "deprecated", "cannot both", "is allowed for this model", "may only be set") {
		own = append(own, Parameter{wire.TopP, "top_p", []string{"top_p"}}, Parameter{wire.Temperature, "temperature", []string{"temperature"}})
	}
	for _, parameter := range own {
		if err.Mentions(parameter.Phrases...) && gjson.GetBytes(body, parameter.Path).Exists() {
			return parameter.Feature
		}
	}
	return 0
}
