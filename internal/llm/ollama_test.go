package llm

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// ollamaStandIn cuts a prompt as Ollama does. To it a word is a token, and so is a digit.
type ollamaStandIn struct {
	cutTo   int  // what is left of a last message that is too long: the window in 0.24, half of it in 0.33
	output  int  // tokens
	unloads bool // at once, so that it names no window
	renders bool // it knows _debug_render_only
}

const standInWindow = 4096

func (o ollamaStandIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/api/ps" {
		if o.unloads {
			fmt.Fprint(w, `{"models":[]}`)
			return
		}
		fmt.Fprintf(w, `{"models":[{"name":"m:latest","context_length":%d}]}`, standInWindow)
		return
	}
	body, _ := io.ReadAll(r.Body)
	request := gjson.ParseBytes(body)
	messages, prompt, read := request.Get("messages").Array(), "", 0
	for first := range messages {
		prompt = ""
		for i, message := range messages {
			if i >= first || message.Get("role").Str == "system" {
				prompt += " <turn> " + message.Get("content").Str
			}
		}
		if read = len(strings.Fields(strings.ReplaceAll(prompt, "7", " 7"))); read <= standInWindow {
			break
		}
	}
	if read > standInWindow {
		read = o.cutTo
	}
	usage := fmt.Sprintf(`"system_fingerprint":"fp_ollama","usage":{"prompt_tokens":%d,"completion_tokens":%d}`, read, cmp.Or(o.output, 1))
	switch {
	case request.Get("stream").Bool():
		fmt.Fprint(w, events(delta(`{"content":"ok"}`), finish("stop"), `{"choices":[],`+usage+`}`))
	case o.renders && request.Get("_debug_render_only").Bool():
		fmt.Fprintf(w, `{"usage":{"prompt_tokens":0},"_debug_info":{"rendered_template":%s}}`, strconv.Quote(prompt))
	default:
		fmt.Fprint(w, "{"+usage+"}")
	}
}

func TestAPromptThatOllamaCut(t *testing.T) {
	words := func(n int) string { return strings.Repeat("some words ", n/2) }
	numbers := strings.Repeat("777777777 ", 500)
	round := func(n int) []Message {
		return []Message{{Role: Assistant, Calls: []Call{{ID: "x", Name: "f", Args: "{}"}}}, {Role: Tool, CallID: "x", Text: words(n)}}
	}
	for name, test := range map[string]struct {
		model, task string
		rest        []Message
		server      ollamaStandIn
		cut         bool
	}{
		"halved":                        {"ollama/m", words(9000), nil, ollamaStandIn{cutTo: 2051}, true},
		"behind OPENAI_BASE_URL":        {"m", words(9000), nil, ollamaStandIn{cutTo: 2051}, true},
		"a little too long":             {"ollama/m", words(4200), nil, ollamaStandIn{cutTo: standInWindow}, true},
		"many tokens a word":            {"ollama/m", numbers, nil, ollamaStandIn{cutTo: standInWindow}, true},
		"many tokens a word, halved":    {"ollama/m", numbers, nil, ollamaStandIn{cutTo: 2051}, true},
		"only the task was dropped":     {"ollama/m", words(300), round(3900), ollamaStandIn{}, true},
		"only a short task":             {"ollama/m", words(20), round(4080), ollamaStandIn{}, true},
		"the reply pushed the task out": {"ollama/m", words(100), nil, ollamaStandIn{output: 4000}, true},
		"dropped, with no window known": {"ollama/m", words(300), round(3900), ollamaStandIn{unloads: true}, true},
		"fits, with no window known":    {"ollama/m", words(300), round(3700), ollamaStandIn{unloads: true}, false},
		"a long task that fits":         {"ollama/m", words(3000), nil, ollamaStandIn{}, false},
		"a task of half the window":     {"ollama/m", words(2048), nil, ollamaStandIn{}, false},
		"a conversation that fits":      {"ollama/m", words(20), round(3700), ollamaStandIn{}, false},
		"one that nearly fills it":      {"ollama/m", words(300), round(3700), ollamaStandIn{}, false},
		"a long task and a response":    {"ollama/m", words(2500), []Message{{Role: Assistant, Text: "a"}, {Role: User, Text: "b"}}, ollamaStandIn{}, false},
	} {
		for _, test.server.renders = range []bool{true, false} {
			t.Run(name, func(t *testing.T) {
				server := httptest.NewServer(test.server)
				defer server.Close()
				r := newRig(t, nil, Limits{}, vars{"OLLAMA_BASE_URL": server.URL, "OPENAI_BASE_URL": server.URL + "/v1"})
				messages := append([]Message{{Role: System, Text: "Help."}, {Role: User, Text: test.task}}, test.rest...)
				_, err := r.open(Spec{Model: test.model}).Complete(t.Context(), &Request{Messages: messages})
				if errors.Is(err, ErrTooLong) != test.cut || test.cut != (err != nil) || test.cut && !strings.Contains(err.Error(), "OLLAMA_CONTEXT_LENGTH") {
					t.Errorf("got %v", err)
				}
			})
		}
	}
}
