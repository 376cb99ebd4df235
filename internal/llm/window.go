package llm

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"sync"
)

// statedWindow finds the window in a refusal, as OpenAI, vLLM, xAI, Gemini, llama.cpp, Anthropic and Mistral word it.
var statedWindow = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:maximum (?:context|prompt) length is |configured limit of |tokens allowed \(?|"n_ctx": ?)(\d+)|(\d+) maximum`)
})

// learnWindow keeps the window that a refusal states, for all the runs of the process.
func (c *client) learnWindow(refusal string) {
	if match := statedWindow().FindStringSubmatch(refusal); match != nil {
		window, _ := strconv.ParseInt(match[1]+match[2], 10, 32) // digits; too many give the greatest number
		c.window.Store(window)
	}
}

// room is how many tokens a prompt may have so that a reply fits too, or 0 if the window is unknown.
// What the server says of its window comes before the table.
func (c *client) room() int {
	const longReply = 8192
	window := cmp.Or(int(c.window.Load()), c.listed.Window)
	return window - min(max(c.spec.MaxTokens, min(window/16, longReply)), window/2)
}

// withRoom notes the model's room in an ErrTooLong.
func (c *client) withRoom(err error) error {
	if f, ok := errors.AsType[*failure](err); ok && errors.Is(err, ErrTooLong) {
		f.room = c.room()
	}
	return err
}

// RoomOf returns how many tokens a prompt may have for the model that gave an ErrTooLong, or 0 if that is unknown.
func RoomOf(err error) int {
	if f, ok := errors.AsType[*failure](err); ok {
		return f.room
	}
	return 0
}
