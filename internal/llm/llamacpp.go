package llm

import (
	"context"
	"net/url"
)

// checkTools fails if a request has tools and llama.cpp would drop them without a word, as it does when the model's
// chat template has no place for them. A server that does not say is asked as usual.
func (c *client) checkTools(ctx context.Context, request *Request, isLlamaCpp bool) error {
	if !isLlamaCpp || len(request.Tools) == 0 || c.toolsChecked.Load() {
		return nil
	}
	props := c.ask(ctx, "/props", url.Values{"model": {c.Model}})
	if props.Get("chat_template_caps.supports_tools").Raw == "false" && props.Get("chat_template_tool_use").Str == "" {
		return c.final(ErrNoTools, "cannot call tools: its chat template has none, so llama.cpp would drop them").
			WithHint("use a model that can, or start llama-server with a --chat-template-file that has tools")
	}
	c.window.CompareAndSwap(0, props.Get("default_generation_settings.n_ctx").Int())
	c.toolsChecked.Store(props.Exists())
	return nil
}
