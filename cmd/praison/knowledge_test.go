package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"praison/internal/document/documenttest"
)

// embeddingServer stands in for an embeddings endpoint. A text's vector counts its words for animals, for vehicles and
// for anything else. It answers in reverse order, as the index of each vector allows, and logs each text as a line.
// As llama.cpp does, it fails a whole request for one text that is too long. It is busy once, and hangs on "hang" once.
func embeddingServer(log string) *httptest.Server {
	var mu sync.Mutex
	busy, hangs := true, true
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Model string
			Input []string
		}
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		if decoder.Decode(&request) != nil || r.URL.Path != "/v1/embeddings" || len(request.Input) == 0 || slices.Contains(request.Input, "") ||
			request.Model == "" || r.Header.Get("Authorization") != "Bearer embedding-key-0123" {
			http.Error(w, `{"error":{"message":"bad request"}}`, http.StatusBadRequest)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		file, _ := os.OpenFile(log, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
		defer file.Close()
		switch {
		case busy:
			busy = false
			w.Header().Set("Retry-After", "0")
			http.Error(w, `{"error":{"message":"slow down"}}`, http.StatusTooManyRequests)
			return
		case hangs && slices.Contains(request.Input, "hang"):
			hangs = false
			fmt.Fprintln(file, "waiting")
			<-r.Context().Done()
			return
		case slices.ContainsFunc(request.Input, func(text string) bool { return len(text) > 1000 }):
			http.Error(w, `{"error":{"code":500,"message":"input (702 tokens) is too large to process"}}`, http.StatusInternalServerError)
			return
		}
		var data []any
		for i, text := range slices.Backward(request.Input) {
			fmt.Fprintf(file, "%q\n", text)
			count := func(a, b string) int { return strings.Count(text, a) + strings.Count(text, b) }
			data = append(data, map[string]any{"index": i, "embedding": []int{9 * count("dog", "puppy"), 9 * count("car", "lorry"), 1}})
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"data": data, "usage": map[string]int{"prompt_tokens": 1000 * len(data), "total_tokens": 1000 * len(data)}})
	}))
}

// TestKnowledge gives each script a folder "office" of documents, and an embeddings endpoint at $EMBED that logs to embedded.txt.
func TestKnowledge(t *testing.T) {
	files := map[string]string{
		"contract.pdf": documenttest.PDF(documenttest.Text(50, 700, "The parties agree"), documenttest.Text(50, 700, "Notice is ninety days"), documenttest.Scan),
		"terms.docx":   documenttest.Word("Terms", "Invoices fall due monthly"), "old.doc": "\xD0\xCF\x11\xE0\x00", "photo.bin": "\x00ninety",
	}
	runScripts(t, "knowledge", testscript.Params{Setup: func(env *testscript.Env) error {
		server := embeddingServer(filepath.Join(env.WorkDir, "embedded.txt"))
		env.Defer(server.Close)
		env.Setenv("EMBED", server.URL+"/v1")
		env.Setenv("PDF_CACHE", documenttest.Cache(t))
		dir := filepath.Join(env.WorkDir, "office")
		err := os.Mkdir(dir, 0o755)
		for name, data := range files {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(data), 0o644))
		}
		return err
	}})
}

func TestBotChatsShareItsKnowledgeAndNotEachOthers(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.write("faq.md", "The shop opens at nine.")
		b.serve("workspace_dir: ./chats\nknowledge: [faq.md, notes, '**/*.txt']", "allowed_users: ['*']")
		b.ask(ann, `call write_file {"path":"notes/a.txt","content":"The shop owes Ann money."}`, "result")
		b.ask(ann, `call search_knowledge {"query":"shop"}`, "(?s)nine.*owes|owes.*nine")
		if post := b.ask(bob, `call search_knowledge {"query":"shop owes"}`, "nine"); strings.Contains(post.Text, "money") {
			t.Errorf("one chat found another's file: %s", post.Text)
		}
	}, "telegram")
}
