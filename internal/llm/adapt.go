package llm

import (
	"cmp"
	"net/http"
	"slices"
	"sync/atomic"

	"praison/internal/llm/anthropic"
	"praison/internal/llm/wire"
)

// learnt is what a process has found out about one model. All its runs share that, so each thing is said once.
type learnt struct {
	refused      atomic.Uint32 // a set of wire.Feature
	window       atomic.Int64  // in tokens, as the server stated it
	toolsChecked atomic.Bool
	retiredSaid  atomic.Bool
	prefixes     warmPrefixes

	replies       replySizes
	fullPriceSaid atomic.Bool // in spite of --defer
}

// prepare fits a request to what the server takes.
func (c *client) prepare(request *Request) *attempt {
	r := &wire.Request{Model: c.publisher + c.Model, Messages: request.Messages, Tools: request.Tools, ToolChoice: request.ToolChoice,
		MaxTokens: c.spec.MaxTokens, ReasoningEffort: c.spec.ReasoningEffort, ExtraBody: c.spec.ExtraBody, Refused: c.refuses | wire.Feature(c.refused.Load())}
	api := c.API
	if !r.May(wire.ChatCompletions) {
		api = ResponsesAPI
	}
	r.Owner = api + ":" + c.name + "/" + c.Model
	if r.May(wire.Temperature) {
		r.Temperature = c.spec.Temperature
	}
	if r.May(wire.TopP) {
		r.TopP = c.spec.TopP
	}
	if r.MaxTokens == 0 && r.May(wire.DefaultLimit) {
		r.MaxTokens = c.defaultLimit
		if api == MessagesAPI {
			r.MaxTokens = min(anthropic.DefaultLimit, cmp.Or(c.listed.MaxOutput, anthropic.DefaultLimit))
		}
	}
	if !r.May(wire.ToolImages) {
		r.Messages = withoutToolImages(r.Messages)
	}
	if !r.May(wire.ToolChoice) && request.chooses() {
		chooseInWords(r)
	}
	if len(request.Schema) > 0 && r.May(wire.OutputFormat) && (len(r.Tools) == 0 || c.formatWithTools || api != ChatAPI) {
		r.Output = c.output(request.Schema)
	}
	if r.May(wire.Breakpoints) {
		r.Cache = wire.Cache{Rules: c.cacheRules(api), Shared: request.cuts(), Continues: request.Chat || len(r.Tools) > 0 && r.ToolChoice != "none"}
	}
	return &attempt{format: c.wireFormat(api), request: r, onBegun: request.onBegun, Draft: wire.Draft{OnText: request.OnText}}
}

// output returns nil if the prompt alone has to ask for the schema.
func (c *client) output(schema []byte) *wire.Output {
	switch output := wire.NewOutput(schema); {
	case output == nil || c.format == formatNone || c.format == formatObject && output.Wrapped:
		return nil
	case c.API == MessagesAPI && (!output.Strict || c.format == formatObject): // it has no looser kind
		return nil
	case c.format == formatObject:
		return &wire.Output{}
	default:
		return output
	}
}

// adapt returns a failure after which the next attempt does without what the server refused, or nil.
// What a server takes differs from model to model, so no table can say.
func (c *client) adapt(a *attempt, err *wire.Error, problem wire.Problem) *failure {
	var feature wire.Feature
	switch {
	case problem.Kind == wire.NoImages && slices.ContainsFunc(a.request.Messages, showsToolImage):
		feature = wire.ToolImages
	case problem.Kind == wire.BadRequest && a.request.Cache.Rules != wire.AutomaticCache && err.Mentions("cache_control", "prompt_cache_"):
		feature = wire.Breakpoints
	case a.request.MaxTokens != c.spec.MaxTokens && (problem.Kind == wire.BadRequest && err.Mentions("max_completion_tokens", "max_tokens") ||
		problem.Kind == wire.TooLong && err.Mentions("tokens per minute")): // Groq counts the limit against a small plan's rate
		feature = wire.DefaultLimit
	case (problem.Kind == wire.BadRequest || problem.Kind == wire.NotFound) && err.Status != http.StatusNotImplemented:
		feature = a.format.Refused(err, a.body)
		if problem.Kind == wire.NotFound {
			feature &= wire.ChatCompletions
		}
	}
	if feature == 0 || !a.request.May(feature) {
		return nil
	}
	f := c.transient("%s from now on (%s)", map[wire.Feature]string{
		wire.StreamUsage:      "does not take stream_options, which is left out",
		wire.MaxTokens:        "does not take max_tokens, which is sent as max_completion_tokens",
		wire.Reasoning:        "does not take its reasoning back, which is left out",
		wire.AdaptiveThinking: "takes reasoning_effort as a number of tokens to think",
		wire.Breakpoints:      "does not take the prompt cache's breakpoints, which are left out",
		wire.ChatCompletions:  "is asked over the Responses API",
		wire.ToolChoice:       "does not take tool_choice, which is put in the prompt",
		wire.OutputFormat:     "does not take the format of the answer, which is left to the prompt",
		wire.Temperature:      "does not take temperature, which is left out",
		wire.TopP:             "does not take top_p, which is left out",
		wire.DefaultLimit:     "keeps to its server's own limit on output",
		wire.ToolImages:       "cannot see images, and gets a note in place of a tool's image",
	}[feature], c.detail(err, problem))
	f.adapted, f.reported = true, c.refused.Or(uint32(feature))&uint32(feature) != 0
	return f
}

func showsToolImage(m Message) bool { return m.Role == Tool && len(m.Images) > 0 }

func withoutToolImages(messages []Message) []Message {
	messages = slices.Clone(messages)
	for i, message := range messages {
		if showsToolImage(message) {
			messages[i].Text = message.Text + "\n[The image is left out, because you cannot see images. Do not guess what it shows.]"
			messages[i].Images = nil
		}
	}
	return messages
}

// chooseInWords does without tool_choice. The reply is still held to the choice.
func chooseInWords(r *wire.Request) {
	switch r.ToolChoice {
	case "none":
		r.Tools = nil
	case "required":
		r.Messages = withSentence(r.Messages, "Start by calling a tool.")
	default:
		r.Messages = withSentence(r.Messages, "Start by calling "+r.ToolChoice+".")
	}
	r.ToolChoice = ""
}

// withSentence returns a conversation with a sentence more in its last message.
func withSentence(messages []Message, sentence string) []Message {
	messages = slices.Clone(messages)
	messages[len(messages)-1].Text += "\n\n" + sentence
	return messages
}
