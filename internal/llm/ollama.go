package llm

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"praison/internal/llm/chat"
	"praison/internal/llm/wire"
)

const ollamaWindowHint = "start Ollama with a larger OLLAMA_CONTEXT_LENGTH"

// smallWindow is a number of tokens that any window holds.
const smallWindow = 1024

// checkWindow finds out whether Ollama cut the prompt, which it does without a word. It drops the oldest messages
// after the system's, the task first, until the rest fits, and then cuts what is still too long.
// If the reply fills the window, it drops the older half of that too.
func (c *client) checkWindow(ctx context.Context, a *attempt) error {
	const perMessage = 16 // tokens that a chat template adds
	request, read := a.request, a.Usage.Input
	if c.name != ollama && a.Fingerprint != "fp_ollama" || read == 0 {
		return nil
	}
	filled := read + a.Usage.Output
	text, images := wire.Size(request.Messages, request.Tools)
	most := filled + text + images*tokensPerImage + perMessage*len(request.Messages) // had all been dropped, and each byte a token
	if most < smallWindow {
		return nil
	}
	cut := func(format string, args ...any) error {
		return c.final(ErrTooLong, "had its prompt cut to Ollama's window (%s)", fmt.Sprintf(format, args...)).WithHint(ollamaWindowHint + ", or shorten the input")
	}
	least := 0
	for _, message := range request.Messages {
		least += leastTokens(message.Text)
	}
	if least >= smallWindow && read < least*9/10 { // this holds even where the window is not known
		return cut("it read %d tokens of at least %d", read, least)
	}
	window, answered := c.ollamaWindow(ctx)
	c.window.Store(int64(window))
	switch {
	case !answered, window == 0 && !c.local, most <= window: // a cloud model would bill the probe
		return nil
	case window > 0 && filled > window:
		return cut("with the reply it takes %d tokens or more, and the window holds %d", filled, window)
	}
	if fits, err := c.ollamaFits(ctx, a); fits || err != nil {
		return err
	}
	return cut("it read only %d tokens", read)
}

// ollamaFits puts a short exchange in front of the conversation. Ollama drops that first, so it survives only if
// everything fits. Ollama shows the prompt without running the model. One that cannot counts more tokens than it read.
func (c *client) ollamaFits(ctx context.Context, a *attempt) (bool, error) {
	const marker = "praisonprobe"
	probe, format := *a.request, chat.Format{}
	first := max(0, slices.IndexFunc(probe.Messages, func(m Message) bool { return m.Role != System }))
	probe.ToolChoice = ""
	probe.Messages = slices.Concat(probe.Messages[:first], []Message{{Role: User, Text: marker}, {Role: Assistant, Text: "ok"}}, probe.Messages[first:])

	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	path, body := format.EncodeRenderOnly(&probe)
	response, err := c.post(ctx, format, path, body)
	if err != nil {
		return false, c.failed(a, err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil {
		return false, c.failed(a, err)
	}
	return bytes.Contains(reply, []byte(marker)) || int(gjson.GetBytes(reply, "usage.prompt_tokens").Int()) > a.Usage.Input, nil
}

// ollamaWindow asks for the window with which the model is loaded. It is 0 if the model is not loaded.
func (c *client) ollamaWindow(ctx context.Context) (window int, answered bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	loaded := c.ask(ctx, "/api/ps", url.Values{}).Get("models")
	for _, model := range loaded.ForEach {
		if name := model.Get("name").Str; strings.EqualFold(name, c.Model) || strings.EqualFold(name, c.Model+":latest") {
			return int(model.Get("context_length").Int()), true
		}
	}
	return 0, loaded.Exists()
}

// leastTokens is a count that tokenizers do not go below: they split at words, after three digits and around punctuation.
func leastTokens(text string) int {
	const space, letter, digit, ideograph, mark = 0, 1, 2, 3, 4
	longest := [...]int{space: 1 << 30, letter: 16, digit: 3, ideograph: 3, mark: 64}
	tokens, last, run := 0, space, 0
	for _, r := range text {
		class := mark
		switch {
		case unicode.IsSpace(r):
			class = space
		case r >= 0x2e80 && unicode.IsLetter(r):
			class = ideograph
		case unicode.IsLetter(r) || unicode.IsMark(r):
			class = letter
		case unicode.IsDigit(r):
			class = digit
		}
		joined := class == letter && last == mark && run == 1 // as in "'s" and ".go"
		if class != last || run == longest[class] {
			run = 0
			if class != space && !joined {
				tokens++
			}
		}
		last, run = class, run+1
	}
	return tokens
}
