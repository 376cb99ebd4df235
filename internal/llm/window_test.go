package llm

import (
	"errors"
	"testing"

	"praison/internal/llm/llmtest"
)

func TestARefusalTeachesTheWindow(t *testing.T) {
	for text, want := range map[string]int{
		"This model's maximum context length is 16000 tokens. However, your messages resulted in 17000 tokens.": 15000,
		"prompt is too long: 17000 tokens > 16000 maximum":                                                      15000,
		"The input token count (17000) exceeds the maximum number of tokens allowed (16000).":                   15000,
		"Prompt contains 17000 tokens, too large for model with 16000 maximum context length":                   15000,
		"Your input exceeds the context window of this model.":                                                  0,
	} {
		r := replying(t, llmtest.Reply{Status: 400, Code: "context_length_exceeded", Text: text}, llmtest.Reply{Text: "ok"})
		_, err := r.open(Spec{Model: "mine"}).Complete(t.Context(), &Request{Messages: []Message{{Role: User, Text: "hi"}}})
		if later := r.answer("mine"); !errors.Is(err, ErrTooLong) || RoomOf(err) != want || later.Room != want {
			t.Errorf("%s: got %v with room for %d, and %d in another run", text, err, RoomOf(err), later.Room)
		}
	}
}

func TestTheTableGivesTheWindow(t *testing.T) {
	for model, want := range map[string]int{"groq/openai/gpt-oss-20b": 131072 - 8192, "gpt-4": 0} { // this gpt-4 is not at OpenAI
		if got := replying(t, llmtest.Reply{Text: "ok"}).answer(model); got.Room != want || got.Read == 0 {
			t.Errorf("%s: got %+v", model, got)
		}
	}
}

func TestLlamaCppGivesTheWindow(t *testing.T) {
	r := replying(t, llmtest.Reply{Text: "ok"})
	r.server.PlayLlamaCpp(`{"default_generation_settings":{"n_ctx":16000}}`)
	request := &Request{Messages: []Message{{Role: User, Text: "hi"}}, Tools: []ToolSpec{{Name: "f", Schema: []byte(`{"type":"object"}`)}}}
	if got := r.complete(r.open(Spec{Model: "llamacpp/x"}), request); got.Room != 15000 {
		t.Errorf("got %+v", got)
	}
}
